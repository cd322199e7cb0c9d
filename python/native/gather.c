#include "native.h"

static char *gather_row(char *to, const char *from, int64_t count, int64_t stride, uint32_t item_size) {
    if (stride == item_size)
        return (char *)memcpy(to, from, (size_t)count * item_size) + count * item_size;
    for (int64_t i = 0; i < count; i++, to += item_size)
        memcpy(to, from + i * stride, item_size);
    return to;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each dimension */
static char *gather_from(char *to, const char *from, const int64_t *shape, const int64_t *strides,
                         uint32_t dimensions, uint32_t item_size) {
    if (dimensions <= 1)
        return gather_row(to, from, dimensions ? *shape : 1, dimensions ? *strides : item_size, item_size);
    for (int64_t i = 0; i < *shape; i++)
        to = gather_from(to, from + i * *strides, shape + 1, strides + 1, dimensions - 1, item_size);
    return to;
}

void gather(void *to, const void *from, const int64_t *shape, const int64_t *strides, uint32_t dimensions,
            uint32_t item_size) {
    gather_from(to, from, shape, strides, dimensions, item_size);
}
