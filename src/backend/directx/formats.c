/* This file reads the format and the shape of a texture that Direct3D made. */
#include "directx.h"

#include <stdio.h>

static gbt_status refuse_unknown(DXGI_FORMAT format) {
#define NAMED(name) \
    { DXGI_FORMAT_##name, #name }
#define TYPELESS(name) NAMED(name##_TYPELESS)
#define FAMILY(name, first, second) TYPELESS(name), NAMED(name##_##first), NAMED(name##_##second)
    /* clang-format off */
    static const struct {
        DXGI_FORMAT format;
        const char *name;
    } known[] = {
        TYPELESS(R32G32B32), TYPELESS(R32G8X24), TYPELESS(R24G8), FAMILY(B8G8R8X8, UNORM, UNORM_SRGB),
        FAMILY(BC1, UNORM, UNORM_SRGB), FAMILY(BC2, UNORM, UNORM_SRGB), FAMILY(BC3, UNORM, UNORM_SRGB),
        FAMILY(BC4, UNORM, SNORM), FAMILY(BC5, UNORM, SNORM), FAMILY(BC6H, UF16, SF16), FAMILY(BC7, UNORM, UNORM_SRGB),
        NAMED(R32G32B32_UINT), NAMED(R32G32B32_SINT), NAMED(R10G10B10A2_UINT), NAMED(R11G11B10_FLOAT),
        NAMED(R9G9B9E5_SHAREDEXP), NAMED(A8_UNORM), NAMED(B5G6R5_UNORM), NAMED(B5G5R5A1_UNORM),
    };
    /* clang-format on */
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (known[i].format == format)
            return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                             "DXGI_FORMAT_%s is none of those in gpubaton/format.h", known[i].name);
    return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "DXGI_FORMAT %d is none of those in gpubaton/format.h",
                     (int)format);
}

/* DXGI numbers the members of a family right after its typeless format, except for one of BGRA. */
typedef struct format_family {
    DXGI_FORMAT typeless;
    const char *name;
    DXGI_FORMAT last, stray;
} format_family;

static const format_family *family_of_typeless(DXGI_FORMAT format) {
#define ENDING(name, last) DXGI_FORMAT_##name##_TYPELESS, #name, DXGI_FORMAT_##name##_##last
    static const format_family families[] = {{ENDING(R32G32B32A32, SINT)},
                                             {ENDING(R16G16B16A16, SINT)},
                                             {ENDING(R32G32, SINT)},
                                             {ENDING(R10G10B10A2, UINT)},
                                             {ENDING(R8G8B8A8, SINT)},
                                             {ENDING(R16G16, SINT)},
                                             {ENDING(R32, SINT)},
                                             {ENDING(R8G8, SINT)},
                                             {ENDING(R16, SINT)},
                                             {ENDING(R8, SINT)},
                                             {ENDING(B8G8R8A8, UNORM_SRGB), DXGI_FORMAT_B8G8R8A8_UNORM}};
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        if (families[i].typeless == format)
            return &families[i];
    return NULL;
}

bool gbti_dx_is_typeless(DXGI_FORMAT format) {
    return family_of_typeless(format);
}

bool gbti_dx_can_read_as(DXGI_FORMAT own, const gbti_format *format) {
    const format_family *family = family_of_typeless(own);
    DXGI_FORMAT typed = (DXGI_FORMAT)format->dxgi;
    return typed &&
           (family ? (typed > own && typed <= family->last) || typed == family->stray : typed == own);
}

const gbti_dx_depth *gbti_dx_depth_of(DXGI_FORMAT format) {
#define DEPTH(typed, typeless, readable, shared) \
    DXGI_FORMAT_##typed, DXGI_FORMAT_##typeless##_TYPELESS, DXGI_FORMAT_##readable, DXGI_FORMAT_##shared
    static const gbti_dx_depth depths[] = {
        {DEPTH(D16_UNORM, R16, R16_UNORM, R16_UNORM)},
        {DEPTH(D32_FLOAT, R32, R32_FLOAT, R32_FLOAT)},
        {DEPTH(D24_UNORM_S8_UINT, R24G8, R24_UNORM_X8_TYPELESS, R32_FLOAT), true},
        {DEPTH(D32_FLOAT_S8X24_UINT, R32G8X24, R32_FLOAT_X8X24_TYPELESS, R32_FLOAT), true}};
    for (size_t i = 0; i < sizeof depths / sizeof *depths; i++)
        if (depths[i].typed == format || depths[i].typeless == format)
            return &depths[i];
    return NULL;
}

void gbti_dx_take_depth_as_colour(const gbti_dx_depth *depth, gbti_dx_texture *texture,
                                  gbti_foreign *foreign) {
    texture->format = depth->shared;
    foreign->is_widened = true;
    foreign->one_way_reason = "its depth is shared as a colour";
    snprintf(foreign->reason, sizeof foreign->reason,
             "Direct3D shares no such depth texture; draw the depth into a colour texture");
}

static gbt_status choose_format(DXGI_FORMAT own, gbt_format wanted, const gbti_format **format) {
    const format_family *family = family_of_typeless(own);
    *format = family ? gbti_format_find(wanted) : gbti_format_from_dxgi(own);
    if (!family)
        return *format ? GBT_OK : refuse_unknown(own);
    if (!wanted)
        return GBTI_FAIL(
            GBT_ERROR_INCOMPATIBLE_FORMAT,
            "DXGI_FORMAT_%s_TYPELESS does not say how to read its texels; give gbt_adopt_desc.format",
            family->name);
    if (*format && gbti_dx_can_read_as(own, *format))
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "DXGI_FORMAT_%s_TYPELESS cannot be read as %s",
                     family->name, gbt_format_name(wanted));
}

static gbt_status read_samples(const gbti_dx_texture *texture, const gbti_format *format,
                               gbti_foreign *foreign) {
    if (texture->samples <= 1)
        return GBT_OK;
    if (texture->is_depth || format->number == GBT_NUMBER_UINT || format->number == GBT_NUMBER_SINT)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "Direct3D cannot resolve multisampled %s; draw into a texture with one sample",
                         texture->is_depth ? "depth" : "integers");
    foreign->is_widened = true;
    foreign->one_way_reason = "it is multisampled";
    snprintf(foreign->reason, sizeof foreign->reason,
             "no API shares a multisampled texture; resolve it yourself");
    return GBT_OK;
}

gbt_status gbti_dx_read_texture(const gbti_dx_texture *texture, gbt_format wanted, gbti_foreign *foreign) {
    const gbti_format *format;
    GBTI_TRY(choose_format(texture->format, wanted, &format));
    if (format->planes[0]) {
        foreign->is_widened = true;
        snprintf(foreign->reason, sizeof foreign->reason,
                 "Direct3D keeps the planes of %s in one allocation, and other APIs need one for each; let "
                 "gpubaton create it",
                 format->name);
    }
    GBTI_TRY(read_samples(texture, format, foreign));
    bool is_volume = texture->dimensions == 3;
    uint32_t layers = is_volume ? 1 : texture->depth;
    gbt_shape shape = is_volume                  ? GBT_SHAPE_3D
                      : texture->dimensions == 1 ? (layers > 1 ? GBT_SHAPE_1D_ARRAY : GBT_SHAPE_1D)
                      : texture->is_cube         ? (layers > 6 ? GBT_SHAPE_CUBE_ARRAY : GBT_SHAPE_CUBE)
                                                 : (layers > 1 ? GBT_SHAPE_2D_ARRAY : GBT_SHAPE_2D);
    foreign->texture = (gbt_texture_desc){.struct_size = 0,
                                          .format = format->id,
                                          .width = texture->width,
                                          .height = texture->height,
                                          .shape = shape,
                                          .depth = is_volume ? texture->depth : 1,
                                          .layers = layers,
                                          .levels = texture->levels};
    foreign->takes_shape = true;
    return GBT_OK;
}
