/* Textures of any format and shape as bytes, for copies made with each API's own commands. */
#pragma once

#include "support/app.h"

/* One level of one plane, packed. Its depth counts slices or layers. */
typedef struct texel_piece {
    uint32_t plane, level;
    uint32_t width, height, depth;
    gbt_format format;
    uint64_t offset, size; /* the offset suits any API */
} texel_piece;

typedef struct texel_layout {
    gbt_resource_info info;
    texel_piece pieces[32];
    uint32_t count;
    uint64_t size;
} texel_layout;

gbt_format_info format_info(gbt_format format);
texel_layout texel_layout_of(gbt_hub *hub, gbt_resource texture);
/* Values that depend on the place, the channel and the seed, and that every API keeps exactly: no NaN, no
 * denormal, no second spelling of -1. Seed 0 gives zeros. */
void texel_pattern(const texel_piece *piece, uint32_t seed, uint8_t *out);

/* How Vulkan and OpenGL name a format of one plane, from their own headers. */
typedef struct native_format {
    uint32_t vulkan;
    uint32_t gl_storage, gl_layout, gl_type;
} native_format;

native_format native_format_of(gbt_format format);
uint32_t gl_target_of(gbt_shape shape);
