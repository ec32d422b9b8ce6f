/* A hash table from keys to sums, which keeps its keys in the order of their arrival. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "hash.h"

struct entry {
    size_t key_start;
    uint32_t key_size;
    uint32_t hash;
    int64_t sum;
    uint64_t records;
};

struct sums {
    uint64_t seed;
    struct entry *entries;
    size_t count, capacity;
    uint32_t *places; /* Twice `capacity` of them. Each is 0, or an entry's number from 1. */
    char *keys;
    size_t keys_size, keys_capacity;
};

static bool grow_entries(struct sums *sums) {
    size_t capacity = sums->capacity ? 2 * sums->capacity : 64, last = 2 * capacity - 1;
    if (capacity > INT32_MAX) return false;
    struct entry *entries = realloc(sums->entries, capacity * sizeof *entries);
    if (!entries) return false;
    sums->entries = entries;
    uint32_t *places = calloc(last + 1, sizeof *places);
    if (!places) return false;

    for (size_t i = 0; i < sums->count; i++) {
        size_t place = entries[i].hash & last;
        while (places[place]) place = (place + 1) & last;
        places[place] = i + 1;
    }
    free(sums->places);
    sums->places = places;
    sums->capacity = capacity;
    return true;
}

static bool keep_key(struct sums *sums, const char *key, size_t size) {
    if (sums->keys_size + size >= sums->keys_capacity) {
        size_t capacity = 2 * (sums->keys_size + size) + 256;
        char *keys = realloc(sums->keys, capacity);
        if (!keys) return false;
        sums->keys = keys;
        sums->keys_capacity = capacity;
    }
    memcpy(sums->keys + sums->keys_size, key, size);
    sums->keys_size += size;
    return true;
}

/* The key's entry, made if it is new. NULL means that memory has run out. */
static inline struct entry *entry_for(struct sums *sums, const char *key, size_t size) {
    if (size > UINT32_MAX || (sums->count == sums->capacity && !grow_entries(sums))) return NULL;
    uint32_t hash = hash_key(sums->seed, key, size);
    size_t last = 2 * sums->capacity - 1, place = hash & last;
    for (; sums->places[place]; place = (place + 1) & last) {
        struct entry *entry = &sums->entries[sums->places[place] - 1];
        if (entry->hash == hash && entry->key_size == size &&
            memcmp(sums->keys + entry->key_start, key, size) == 0) {
            return entry;
        }
    }

    if (!keep_key(sums, key, size)) return NULL;
    struct entry *entry = &sums->entries[sums->count];
    *entry = (struct entry){.key_start = sums->keys_size - size, .key_size = size, .hash = hash};
    sums->places[place] = ++sums->count;
    return entry;
}

static void clear_sums(struct sums *sums) {
    if (sums->places) memset(sums->places, 0, 2 * sums->capacity * sizeof *sums->places);
    sums->count = sums->keys_size = 0;
}

static void free_sums(struct sums *sums) {
    free(sums->entries);
    free(sums->places);
    free(sums->keys);
}
