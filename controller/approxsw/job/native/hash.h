/* A fast hash of a key. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint32_t hash_key(uint64_t seed, const char *key, size_t size) {
    uint64_t hash = seed + size, word;
    for (; size >= 8; key += 8, size -= 8) {
        memcpy(&word, key, 8);
        hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
        hash ^= hash >> 29;
    }
    for (word = 0; size > 0; size--) word = word << 8 | (uint8_t)key[size - 1];
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return ((hash ^ hash >> 32) * UINT64_C(0xD6E8FEB86659FD93)) >> 32;
}
