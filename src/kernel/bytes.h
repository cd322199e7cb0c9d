/* Reads binary code that may be cut short or damaged. */
#pragma once

#include "core/base/kernels.h"

static inline bool has(gbti_bytes bytes, uint64_t offset, uint64_t size) {
    return offset <= bytes.size && size <= bytes.size - offset;
}

/* Empty if it does not fit. */
static inline gbti_bytes slice(gbti_bytes bytes, uint64_t offset, uint64_t size) {
    return has(bytes, offset, size) && size
               ? (gbti_bytes){.data = (const uint8_t *)bytes.data + offset, .size = size}
               : (gbti_bytes){0};
}

/* A little-endian number; 0 past the end. */
static inline uint64_t number(gbti_bytes bytes, uint64_t offset, size_t size) {
    uint64_t value = 0;
    for (size_t i = has(bytes, offset, size) ? size : 0; i--;)
        value = value << 8 | ((const uint8_t *)bytes.data)[offset + i];
    return value;
}
