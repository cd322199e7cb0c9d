/* This file reads a codec's header, bit by bit. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct bits {
    const uint8_t *data;
    uint64_t size, at; /* Both count bits. Reading past the end gives zeros. */
} bits;

static inline uint32_t take(bits *from, uint32_t count) {
    uint32_t value = 0;
    for (; count; count--, from->at++)
        value = value << 1 | (from->at < from->size ? from->data[from->at / 8] >> (7 - from->at % 8) & 1 : 0);
    return value;
}

static inline bool is_whole(const bits *from) {
    return from->at <= from->size;
}

/* This function reads an exponential Golomb code. */
static inline uint32_t take_number(bits *from) {
    uint32_t zeros = 0;
    while (zeros < 32 && !take(from, 1))
        zeros++;
    return zeros < 32 ? (1U << zeros) - 1 + take(from, zeros) : UINT32_MAX;
}
