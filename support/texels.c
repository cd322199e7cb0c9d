#include "support/texels.h"

#include <string.h>

#include "support/gl.h"
#include "support/kernels/pattern.h"
#include "support/vk.h"

gbt_format_info format_info(gbt_format format) {
    gbt_format_info info = {.struct_size = sizeof info};
    must(gbt_format_get_info(format, &info));
    return info;
}

static uint32_t at_level(uint32_t side, uint32_t level) {
    return side >> level ? side >> level : 1;
}

texel_layout texel_layout_of(gbt_hub *hub, gbt_resource texture) {
    texel_layout layout = {resource_info(hub, texture)};
    const gbt_resource_info *info = &layout.info;
    gbt_format_info format = format_info(info->format);
    for (uint32_t plane = 0; plane < format.plane_count; plane++) {
        for (uint32_t level = 0; level < info->levels; level++) {
            texel_piece *piece = &layout.pieces[layout.count++];
            *piece = (texel_piece){plane,
                                   level,
                                   plane ? (info->width + 1) / 2 : at_level(info->width, level),
                                   plane ? (info->height + 1) / 2 : at_level(info->height, level),
                                   at_level(info->depth, level) * info->layers,
                                   format.planes[plane],
                                   layout.size};
            piece->size =
                (uint64_t)piece->width * piece->height * piece->depth * gbt_format_size(piece->format);
            layout.size += (piece->size + 15) / 16 * 16;
        }
    }
    return layout;
}

static uint32_t tame(uint32_t word, gbt_number number, uint32_t bytes) {
    uint32_t sign = 1U << (8 * bytes - 1);
    if (number == GBT_NUMBER_DEPTH)
        return (word & 0x007FFFFF) | 0x3E800000; /* from 0.25 to 0.5 */
    if (number == GBT_NUMBER_FLOAT)
        return bytes == 2 ? (word & 0x9FFF) | 0x2000 : (word & 0x81FFFFFF) | 0x40000000;
    return number == GBT_NUMBER_SNORM && (word & (2 * sign - 1)) == sign ? sign + 1 : word;
}

void texel_pattern(const texel_piece *piece, uint32_t seed, uint8_t *out) {
    gbt_format_info format = format_info(piece->format);
    uint32_t bytes = format.texel_size / format.channels;
    for (uint64_t at = 0; at < piece->size; at += bytes) {
        uint32_t value =
            seed ? tame(pattern_word((uint32_t)(piece->offset + at), seed), format.number, bytes) : 0;
        memcpy(out + at, &value, bytes);
    }
}

/* Each of R, RG and RGBA. */
#define FAMILY(bits, number, vulkan, gl_suffix, layout_suffix, type)                                  \
    [GBT_FORMAT_R##bits##_##                                                                          \
        number] = {VK_FORMAT_R##bits##_##vulkan, GL_R##bits##gl_suffix, GL_RED##layout_suffix, type}, \
   [GBT_FORMAT_RG##bits##_##number] = {VK_FORMAT_R##bits##G##bits##_##vulkan, GL_RG##bits##gl_suffix, \
                                       GL_RG##layout_suffix, type},                                   \
   [GBT_FORMAT_RGBA##bits##_##number] = {VK_FORMAT_R##bits##G##bits##B##bits##A##bits##_##vulkan,     \
                                         GL_RGBA##bits##gl_suffix, GL_RGBA##layout_suffix, type}

native_format native_format_of(gbt_format format) {
    static const native_format formats[] = {
        FAMILY(8, UNORM, UNORM, , , GL_UNSIGNED_BYTE),
        FAMILY(8, SNORM, SNORM, _SNORM, , GL_BYTE),
        FAMILY(8, UINT, UINT, UI, _INTEGER, GL_UNSIGNED_BYTE),
        FAMILY(8, SINT, SINT, I, _INTEGER, GL_BYTE),
        FAMILY(16, UNORM, UNORM, , , GL_UNSIGNED_SHORT),
        FAMILY(16, SNORM, SNORM, _SNORM, , GL_SHORT),
        FAMILY(16, UINT, UINT, UI, _INTEGER, GL_UNSIGNED_SHORT),
        FAMILY(16, SINT, SINT, I, _INTEGER, GL_SHORT),
        FAMILY(16, FLOAT, SFLOAT, F, , GL_HALF_FLOAT),
        FAMILY(32, UINT, UINT, UI, _INTEGER, GL_UNSIGNED_INT),
        FAMILY(32, SINT, SINT, I, _INTEGER, GL_INT),
        FAMILY(32, FLOAT, SFLOAT, F, , GL_FLOAT),
        [GBT_FORMAT_RGBA8_SRGB] = {VK_FORMAT_R8G8B8A8_SRGB, GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE},
        [GBT_FORMAT_BGRA8_UNORM] = {VK_FORMAT_B8G8R8A8_UNORM, 0, GL_BGRA, GL_UNSIGNED_BYTE},
        [GBT_FORMAT_BGRA8_SRGB] = {VK_FORMAT_B8G8R8A8_SRGB, 0, GL_BGRA, GL_UNSIGNED_BYTE},
        [GBT_FORMAT_RGB10A2_UNORM] = {VK_FORMAT_A2B10G10R10_UNORM_PACK32, GL_RGB10_A2, GL_RGBA,
                                      GL_UNSIGNED_INT_2_10_10_10_REV},
        [GBT_FORMAT_DEPTH32_FLOAT] = {VK_FORMAT_D32_SFLOAT, GL_DEPTH_COMPONENT32F, GL_DEPTH_COMPONENT,
                                      GL_FLOAT},
        [GBT_FORMAT_RGB8_UNORM] = {VK_FORMAT_R8G8B8_UNORM, GL_RGB8},
        [GBT_FORMAT_DEPTH16_UNORM] = {VK_FORMAT_D16_UNORM, GL_DEPTH_COMPONENT16},
        [GBT_FORMAT_DEPTH24_STENCIL8] = {VK_FORMAT_D24_UNORM_S8_UINT, GL_DEPTH24_STENCIL8},
    };
    return format < COUNT_OF(formats) ? formats[format] : (native_format){0};
}

uint32_t gl_target_of(gbt_shape shape) {
    static const GLenum targets[] = {
        GL_TEXTURE_2D,       GL_TEXTURE_1D,       GL_TEXTURE_2D,       GL_TEXTURE_3D,
        GL_TEXTURE_CUBE_MAP, GL_TEXTURE_1D_ARRAY, GL_TEXTURE_2D_ARRAY, GL_TEXTURE_CUBE_MAP_ARRAY};
    return targets[shape];
}
