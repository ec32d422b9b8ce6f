/* What the translated program is written in. Every shift is guarded and every index bounded. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))

#define DROP_PORT 511

/* Out of range, a read gives 0 and a write does nothing. */
#define CELLS(array) (sizeof(array) / sizeof *(array))
#define CELL(array, index) ((index) < CELLS(array) ? &(array)[index] : NULL)
#define READ(array, index) ((index) < CELLS(array) ? (array)[index] : 0)
#define WRITE(array, index, value) ((index) < CELLS(array) ? (void)((array)[index] = (value)) : (void)0)

struct count {
    uint64_t packets;
    uint64_t bytes;
};

INLINE void count_packet(struct count *count, uint64_t bytes) {
    if (count) {
        count->packets += 1;
        count->bytes += bytes;
    }
}

INLINE uint64_t shift_left(uint64_t value, uint64_t bits) { return bits < 64 ? value << bits : 0; }
INLINE uint64_t shift_right(uint64_t value, uint64_t bits) { return bits < 64 ? value >> bits : 0; }

/* Big-endian. Unrolled with a constant size, each becomes a move and a byte swap. */
INLINE uint64_t load_bytes(const uint8_t *bytes, int size) {
    uint64_t value = 0;
#pragma GCC unroll 8
    for (int i = 0; i < size; i++) value = value << 8 | bytes[i];
    return value;
}

INLINE void store_bytes(uint8_t *bytes, int size, uint64_t value) {
#pragma GCC unroll 8
    for (int i = 0; i < size; i++) bytes[i] = (uint8_t)(value >> 8 * (size - 1 - i));
}

INLINE uint16_t csum16(const uint8_t *bytes, size_t size) {
    uint32_t sum = size % 2 ? (uint32_t)bytes[size - 1] << 8 : 0;
    for (size_t i = 0; i + 1 < size; i += 2) sum += load_bytes(bytes + i, 2);
    while (sum >> 16) sum = (sum & 0xFFFF) + (sum >> 16);
    return (uint16_t)~sum;
}
