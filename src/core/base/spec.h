/* A spec is a checked descriptor. This file also works out a texture's geometry. */
#pragma once

#include "core/base/format.h"

#define GBTI_LARGEST_SIZE ((uint64_t)1 << 48)

/* A spec has its defaults filled in. A backend is only ever given the spec of a single plane. */
typedef struct gbti_spec {
    gbt_resource_kind kind;
    uint32_t stride;
    uint64_t size;
    uint64_t padded_size; /* A native buffer has this size. */
    const gbti_format *format;
    gbt_shape shape;
    uint32_t width, height, depth, layers, levels;
    gbt_usage usage;
    bool usage_is_default; /* With the default usage, a use that the format lacks is no error. */
    uint32_t flags;
    uint32_t later_apis;
    uint32_t native_usage[GBT_API_SLOTS];
} gbti_spec;

/* A box holds texels of one level. z counts the slices of a 3D texture, and otherwise counts layers. */
typedef struct gbti_box {
    uint32_t level;
    uint32_t x, y, z;
    uint32_t width, height, depth;
} gbti_box;

gbt_status gbti_spec_from_buffer(const gbt_buffer_desc *desc, gbti_spec *spec);
gbt_status gbti_spec_from_texture(const gbt_texture_desc *desc, gbti_spec *spec);
/* This function tells whether two specs describe the same contents, laid out alike. */
bool gbti_spec_same_contents(const gbti_spec *a, const gbti_spec *b);
bool gbti_spec_equal(const gbti_spec *a, const gbti_spec *b);
uint32_t gbti_spec_plane_count(const gbti_spec *spec);
gbti_spec gbti_spec_plane(const gbti_spec *spec, uint32_t plane);

/* These functions take the spec of a single plane. */
uint32_t gbti_spec_most_levels(const gbti_spec *spec);
gbti_box gbti_spec_level(const gbti_spec *spec, uint32_t level);
/* This function gives a level's offset if all levels are packed, or their total size for spec->levels. */
uint64_t gbti_spec_level_offset(const gbti_spec *spec, uint32_t level);

static inline uint64_t gbti_box_size(const gbti_spec *spec, const gbti_box *box) {
    return (uint64_t)box->width * box->height * box->depth * spec->format->texel_size;
}

static inline bool gbti_spec_is_linear(const gbti_spec *spec) {
    return spec->flags & GBT_RESOURCE_LINEAR;
}

static inline bool gbti_spec_is_depth(const gbti_spec *spec) {
    return spec->format && spec->format->number == GBT_NUMBER_DEPTH;
}

static inline bool gbti_spec_can_be_linear(const gbti_spec *spec) {
    return spec->shape == GBT_SHAPE_2D && spec->levels == 1 && !gbti_spec_is_depth(spec);
}

static inline bool gbti_shape_is_1d(gbt_shape shape) {
    return shape == GBT_SHAPE_1D || shape == GBT_SHAPE_1D_ARRAY;
}

static inline bool gbti_shape_is_cube(gbt_shape shape) {
    return shape == GBT_SHAPE_CUBE || shape == GBT_SHAPE_CUBE_ARRAY;
}

static inline bool gbti_shape_is_array(gbt_shape shape) {
    return shape == GBT_SHAPE_1D_ARRAY || shape == GBT_SHAPE_2D_ARRAY || shape == GBT_SHAPE_CUBE_ARRAY;
}

static inline gbt_shape gbti_shape_of_layer(gbt_shape shape) {
    return gbti_shape_is_1d(shape) ? GBT_SHAPE_1D : shape == GBT_SHAPE_3D ? shape : GBT_SHAPE_2D;
}
