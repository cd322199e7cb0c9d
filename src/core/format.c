#include "core/format.h"

#include <stddef.h>

/* The APIs' own values, so that the core needs none of their headers. */
enum {
    VK_R8G8B8A8_UNORM = 37,
    VK_R32G32B32A32_SFLOAT = 109,
    CU_UNSIGNED_INT8 = 0x01,
    CU_FLOAT = 0x20,
    GL_RGBA8 = 0x8058,
    GL_RGBA32F = 0x8814,
    GL_RGBA = 0x1908,
    GL_UNSIGNED_BYTE = 0x1401,
    GL_FLOAT = 0x1406
};

static const gbti_format formats[] = {
    {GBT_FORMAT_RGBA8_UNORM, "rgba8-unorm", 4, 4, VK_R8G8B8A8_UNORM, CU_UNSIGNED_INT8, GL_RGBA8, GL_RGBA,
     GL_UNSIGNED_BYTE},
    {GBT_FORMAT_RGBA32_FLOAT, "rgba32-float", 16, 4, VK_R32G32B32A32_SFLOAT, CU_FLOAT, GL_RGBA32F, GL_RGBA,
     GL_FLOAT},
};

const gbti_format *gbti_format_find(gbt_format format) {
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (formats[i].id == format)
            return &formats[i];
    return NULL;
}

const char *gbt_format_name(gbt_format format) {
    const gbti_format *entry = gbti_format_find(format);
    return entry ? entry->name : "unknown";
}

uint32_t gbt_format_size(gbt_format format) {
    const gbti_format *entry = gbti_format_find(format);
    return entry ? entry->texel_size : 0;
}
