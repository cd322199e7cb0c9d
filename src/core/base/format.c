#include "core/base/format.h"

#include "core/base/error.h"

/* These are CUarray_format values. The table spells out such values, so the core needs no API's header. */
enum {
    U8 = 0x01,
    U16 = 0x02,
    U32 = 0x03,
    S8 = 0x08,
    S16 = 0x09,
    S32 = 0x0A,
    F16 = 0x10,
    F32 = 0x20,
    PACKED = 0x50
};

#define ROW(id, name, size, channels, number, ...) \
    { GBT_FORMAT_##id, name, size, channels, GBT_NUMBER_##number, __VA_ARGS__ }

/* clang-format off */
static const gbti_format formats[] = {
    /* After the name come the bytes, the channels, the number type, and CUDA, Vulkan, OpenGL and DXGI. */
    ROW(R8_UNORM,         "r8-unorm",          1, 1, UNORM, U8,       9, 0x8229,  61),
    ROW(R8_SNORM,         "r8-snorm",          1, 1, SNORM, S8,      10, 0x8F94,  63),
    ROW(R8_UINT,          "r8-uint",           1, 1, UINT,  U8,      13, 0x8232,  62),
    ROW(R8_SINT,          "r8-sint",           1, 1, SINT,  S8,      14, 0x8231,  64),
    ROW(RG8_UNORM,        "rg8-unorm",         2, 2, UNORM, U8,      16, 0x822B,  49),
    ROW(RG8_SNORM,        "rg8-snorm",         2, 2, SNORM, S8,      17, 0x8F95,  51),
    ROW(RG8_UINT,         "rg8-uint",          2, 2, UINT,  U8,      20, 0x8238,  50),
    ROW(RG8_SINT,         "rg8-sint",          2, 2, SINT,  S8,      21, 0x8237,  52),
    ROW(RGBA8_UNORM,      "rgba8-unorm",       4, 4, UNORM, U8,      37, 0x8058,  28),
    ROW(RGBA8_SNORM,      "rgba8-snorm",       4, 4, SNORM, S8,      38, 0x8F97,  31),
    ROW(RGBA8_UINT,       "rgba8-uint",        4, 4, UINT,  U8,      41, 0x8D7C,  30),
    ROW(RGBA8_SINT,       "rgba8-sint",        4, 4, SINT,  S8,      42, 0x8D8E,  32),
    ROW(R16_UNORM,        "r16-unorm",         2, 1, UNORM, U16,     70, 0x822A,  56),
    ROW(R16_SNORM,        "r16-snorm",         2, 1, SNORM, S16,     71, 0x8F98,  58),
    ROW(R16_UINT,         "r16-uint",          2, 1, UINT,  U16,     74, 0x8234,  57),
    ROW(R16_SINT,         "r16-sint",          2, 1, SINT,  S16,     75, 0x8233,  59),
    ROW(R16_FLOAT,        "r16-float",         2, 1, FLOAT, F16,     76, 0x822D,  54),
    ROW(RG16_UNORM,       "rg16-unorm",        4, 2, UNORM, U16,     77, 0x822C,  35),
    ROW(RG16_SNORM,       "rg16-snorm",        4, 2, SNORM, S16,     78, 0x8F99,  37),
    ROW(RG16_UINT,        "rg16-uint",         4, 2, UINT,  U16,     81, 0x823A,  36),
    ROW(RG16_SINT,        "rg16-sint",         4, 2, SINT,  S16,     82, 0x8239,  38),
    ROW(RG16_FLOAT,       "rg16-float",        4, 2, FLOAT, F16,     83, 0x822F,  34),
    ROW(RGBA16_UNORM,     "rgba16-unorm",      8, 4, UNORM, U16,     91, 0x805B,  11),
    ROW(RGBA16_SNORM,     "rgba16-snorm",      8, 4, SNORM, S16,     92, 0x8F9B,  13),
    ROW(RGBA16_UINT,      "rgba16-uint",       8, 4, UINT,  U16,     95, 0x8D76,  12),
    ROW(RGBA16_SINT,      "rgba16-sint",       8, 4, SINT,  S16,     96, 0x8D88,  14),
    ROW(RGBA16_FLOAT,     "rgba16-float",      8, 4, FLOAT, F16,     97, 0x881A,  10),
    ROW(R32_UINT,         "r32-uint",          4, 1, UINT,  U32,     98, 0x8236,  42),
    ROW(R32_SINT,         "r32-sint",          4, 1, SINT,  S32,     99, 0x8235,  43),
    ROW(R32_FLOAT,        "r32-float",         4, 1, FLOAT, F32,    100, 0x822E,  41),
    ROW(RG32_UINT,        "rg32-uint",         8, 2, UINT,  U32,    101, 0x823C,  17),
    ROW(RG32_SINT,        "rg32-sint",         8, 2, SINT,  S32,    102, 0x823B,  18),
    ROW(RG32_FLOAT,       "rg32-float",        8, 2, FLOAT, F32,    103, 0x8230,  16),
    ROW(RGBA32_UINT,      "rgba32-uint",      16, 4, UINT,  U32,    107, 0x8D70,   3),
    ROW(RGBA32_SINT,      "rgba32-sint",      16, 4, SINT,  S32,    108, 0x8D82,   4),
    ROW(RGBA32_FLOAT,     "rgba32-float",     16, 4, FLOAT, F32,    109, 0x8814,   2),
    ROW(RGBA8_SRGB,       "rgba8-srgb",        4, 4, SRGB,  U8,      43, 0x8C43,  29),
    ROW(BGRA8_UNORM,      "bgra8-unorm",       4, 4, UNORM, U8,      44, 0x8058,  87, .blue_first = true),
    ROW(BGRA8_SRGB,       "bgra8-srgb",        4, 4, SRGB,  U8,      50, 0x8C43,  91, .blue_first = true),
    ROW(RGB10A2_UNORM,    "rgb10a2-unorm",     4, 4, UNORM, PACKED,  64, 0x8059,  24),
    ROW(DEPTH32_FLOAT,    "depth32-float",     4, 1, DEPTH, F32,    126, 0x8CAC,  40),
    {GBT_FORMAT_NV12, "nv12", 0, 3, GBT_NUMBER_UNORM, .dxgi = 103, .planes = {GBT_FORMAT_R8_UNORM, GBT_FORMAT_RG8_UNORM}},
    {GBT_FORMAT_P010, "p010", 0, 3, GBT_NUMBER_UNORM, .dxgi = 104, .planes = {GBT_FORMAT_R16_UNORM, GBT_FORMAT_RG16_UNORM}},
    ROW(RGB8_UNORM,       "rgb8-unorm",        3, 3, UNORM, 0,       23, 0x8051,   0, .instead = GBT_FORMAT_RGBA8_UNORM),
    ROW(RGB8_SRGB,        "rgb8-srgb",         3, 3, SRGB,  0,       29, 0x8C41,   0, .instead = GBT_FORMAT_RGBA8_SRGB),
    ROW(RGB16_FLOAT,      "rgb16-float",       6, 3, FLOAT, 0,       90, 0x881B,   0, .instead = GBT_FORMAT_RGBA16_FLOAT),
    ROW(RGB32_FLOAT,      "rgb32-float",      12, 3, FLOAT, 0,      106, 0x8815,   6, .instead = GBT_FORMAT_RGBA32_FLOAT),
    ROW(DEPTH16_UNORM,    "depth16-unorm",     2, 1, DEPTH, 0,      124, 0x81A5,  55, .instead = GBT_FORMAT_DEPTH32_FLOAT),
    ROW(DEPTH24_UNORM,    "depth24-unorm",     4, 1, DEPTH, 0,      125, 0x81A6,   0, .instead = GBT_FORMAT_DEPTH32_FLOAT),
    ROW(DEPTH24_STENCIL8, "depth24-stencil8",  4, 2, DEPTH, 0,      129, 0x88F0,  45, .instead = GBT_FORMAT_DEPTH32_FLOAT),
    ROW(DEPTH32_STENCIL8, "depth32-stencil8",  8, 2, DEPTH, 0,      130, 0x8CAD,  20, .instead = GBT_FORMAT_DEPTH32_FLOAT),
};
/* clang-format on */

#define RETURN_FIRST_WITH(field, value)                           \
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) \
        if ((value) && formats[i].field == (value))               \
            return &formats[i];                                   \
    return NULL

const gbti_format *gbti_format_find(gbt_format format) {
    RETURN_FIRST_WITH(id, format);
}

const gbti_format *gbti_format_from_vulkan(uint32_t format) {
    RETURN_FIRST_WITH(vulkan, format);
}

const gbti_format *gbti_format_from_opengl(uint32_t format) {
    RETURN_FIRST_WITH(opengl, format);
}

const gbti_format *gbti_format_from_dxgi(uint32_t format) {
    RETURN_FIRST_WITH(dxgi, format);
}

gbt_status gbti_format_get(gbt_format format, const gbti_format **out) {
    const gbti_format *entry = *out = gbti_format_find(format);
    if (!entry)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "format %u is not a gbt_format", format);
    if (entry->instead && entry->channels == 3)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "%s has three channels, which no route can share as a texture; use %s, or a buffer",
                         entry->name, gbt_format_name(entry->instead));
    if (entry->instead)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "%s cannot be read exactly on any route; use %s, and keep stencil apart",
                         entry->name, gbt_format_name(entry->instead));
    return GBT_OK;
}

const char *gbt_format_name(gbt_format format) {
    const gbti_format *entry = gbti_format_find(format);
    return entry ? entry->name : "unknown";
}

uint32_t gbt_format_size(gbt_format format) {
    const gbti_format *entry = gbti_format_find(format);
    return entry ? entry->texel_size : 0;
}

gbt_status gbt_format_get_info(gbt_format format, gbt_format_info *info) {
    GBTI_REQUIRE(info);
    const gbti_format *entry;
    GBTI_TRY(gbti_format_get(format, &entry));
    gbt_format_info value = {.struct_size = 0,
                             .texel_size = entry->texel_size,
                             .channels = entry->channels,
                             .number = entry->number,
                             .plane_count = 1,
                             .planes = {format}};
    for (uint32_t i = 0; i < GBTI_MAX_PLANES && entry->planes[i]; i++) {
        value.planes[i] = entry->planes[i];
        value.plane_count = i + 1;
    }
    return gbti_desc_write(info, &value, sizeof value, "gbt_format_info");
}
