/* An exact-match table: open addressing, never more than half full. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "primitives.h"

struct table_shape {
    size_t key_words;
    size_t argument_words;
    size_t capacity;
};

/* A row holds a word that says whether it is taken, then the key, the action and its arguments. */
struct table {
    struct table_shape shape;
    size_t row_words;
    size_t last_row;
    size_t entries;
    uint64_t *rows;
};

static bool table_init(struct table *table, struct table_shape shape) {
    size_t rows = 2;
    while (rows < 2 * shape.capacity) rows *= 2;
    size_t row_words = shape.key_words + shape.argument_words + 2;
    *table = (struct table){shape, row_words, rows - 1, 0, calloc(rows * row_words, 8)};
    return table->rows != NULL;
}

INLINE uint64_t *table_row(const struct table *table, size_t place) {
    return table->rows + (place & table->last_row) * table->row_words;
}

INLINE size_t table_home(const uint64_t *key, size_t key_words) {
    uint64_t hash = 0;
    for (size_t i = 0; i < key_words; i++) {
        hash = (hash ^ key[i]) * UINT64_C(0x9E3779B97F4A7C15);
        hash ^= hash >> 32;
    }
    return hash;
}

/* The key's place, or else the free one that it would take. */
INLINE size_t table_place(const struct table *table, const uint64_t *key, size_t key_words) {
    for (size_t place = table_home(key, key_words);; place++) {
        const uint64_t *row = table_row(table, place);
        if (!row[0] || memcmp(row + 1, key, key_words * 8) == 0) return place;
    }
}

/* Points at the entry's action, which its arguments follow. */
INLINE const uint64_t *table_find(const struct table *table, const uint64_t *key, size_t key_words) {
    if (table->entries == 0) return NULL;
    const uint64_t *row = table_row(table, table_place(table, key, key_words));
    return row[0] ? row + 1 + key_words : NULL;
}

static bool table_put(struct table *table, const uint64_t *key, uint64_t action,
                      const uint64_t *arguments, size_t argument_words) {
    size_t key_words = table->shape.key_words;
    uint64_t *row = table_row(table, table_place(table, key, key_words));
    if (argument_words > table->shape.argument_words) return false;
    if (!row[0] && table->entries == table->shape.capacity) return false;
    table->entries += !row[0];
    row[0] = 1;
    memcpy(row + 1, key, key_words * 8);
    row[1 + key_words] = action;
    memcpy(row + 2 + key_words, arguments, argument_words * 8);
    return true;
}

static void table_remove(struct table *table, const uint64_t *key) {
    size_t key_words = table->shape.key_words;
    size_t place = table_place(table, key, key_words);
    if (!table_row(table, place)[0]) return;
    table_row(table, place)[0] = 0;
    table->entries -= 1;

    /* Rows that had been pushed past this one would be lost behind the gap, so seat them again. */
    for (uint64_t *row; (row = table_row(table, ++place))[0];) {
        row[0] = 0;
        uint64_t *seat = table_row(table, table_place(table, row + 1, key_words));
        memmove(seat, row, table->row_words * 8);
        seat[0] = 1;
    }
}
