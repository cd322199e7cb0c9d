/* The one table that maps a format to each API. */
#pragma once

#include <gpubaton/gpubaton.h>
#include <stdbool.h>

enum {
    GBTI_MAX_PLANES = 2
};

typedef struct gbti_format { /* NOLINT(clang-analyzer-optin.performance.Padding): in the table's order */
    gbt_format id;
    const char *name;
    uint32_t texel_size;
    uint32_t channels;
    gbt_number number;
    uint32_t cuda;   /* CUarray_format */
    uint32_t vulkan; /* VkFormat */
    uint32_t opengl; /* sized internal format */
    uint32_t dxgi;   /* DXGI_FORMAT */
    bool blue_first;
    gbt_format planes[GBTI_MAX_PLANES]; /* if it has several; all but the first are half the size */
    gbt_format instead;                 /* if no texture can have it */
} gbti_format;

/* Each gives NULL for an unknown format. */
const gbti_format *gbti_format_find(gbt_format format);
const gbti_format *gbti_format_from_vulkan(uint32_t format);
const gbti_format *gbti_format_from_opengl(uint32_t format);
const gbti_format *gbti_format_from_dxgi(uint32_t format);
/* A format that a texture can have, or the error with the way out. */
gbt_status gbti_format_get(gbt_format format, const gbti_format **out);

static inline bool gbti_format_is_integer(const gbti_format *format) {
    return format->number == GBT_NUMBER_UINT || format->number == GBT_NUMBER_SINT;
}
