/* This is the one table that maps a format to each API. */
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
    uint32_t cuda;   /* This is a CUarray_format. */
    uint32_t vulkan; /* This is a VkFormat. */
    uint32_t opengl; /* This is a sized internal format. */
    uint32_t dxgi;   /* This is a DXGI_FORMAT. */
    bool blue_first;
    /* Only a planar format lists planes. All planes but the first have half the width and height. */
    gbt_format planes[GBTI_MAX_PLANES];
    gbt_format instead; /* If no texture can have the format, this is the suggested replacement. */
} gbti_format;

/* Each function returns NULL for an unknown format. */
const gbti_format *gbti_format_find(gbt_format format);
const gbti_format *gbti_format_from_vulkan(uint32_t format);
const gbti_format *gbti_format_from_opengl(uint32_t format);
const gbti_format *gbti_format_from_dxgi(uint32_t format);
/* This function fails, and names a replacement if there is one, unless a texture can have the format. */
gbt_status gbti_format_get(gbt_format format, const gbti_format **out);

static inline bool gbti_format_is_integer(const gbti_format *format) {
    return format->number == GBT_NUMBER_UINT || format->number == GBT_NUMBER_SINT;
}
