/* Checks a descriptor and fills in its defaults. */
#include "core/core.h"

#include <string.h>

enum {
    BUFFER_USES =
        GBT_USAGE_VERTEX | GBT_USAGE_INDEX | GBT_USAGE_INDIRECT | GBT_USAGE_UNIFORM | GBT_USAGE_STORAGE,
    TEXTURE_USES = GBT_USAGE_STORAGE | GBT_USAGE_SAMPLED | GBT_USAGE_RENDER_TARGET,
    LARGEST_SIDE = 1 << 20 /* past any device's limit; keeps sizes from overflowing */
};

static const uint64_t largest_buffer = (uint64_t)1 << 48;

static gbt_status check_common(gbti_spec *spec, gbt_usage suitable, const char *kind) {
    GBTI_TRY(gbti_check_flags(spec->usage, BUFFER_USES | TEXTURE_USES | GBT_USAGE_HOST_VISIBLE, "usage"));
    GBTI_TRY(gbti_check_flags(spec->flags, GBT_RESOURCE_ALLOW_COPY, "flags"));
    gbt_usage unsuitable = spec->usage & ~(suitable | GBT_USAGE_HOST_VISIBLE);
    if (unsuitable)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "usage 0x%x is not for a %s", unsuitable, kind);
    if (!(spec->usage & suitable))
        spec->usage |= suitable;

    uint32_t apis = 0;
    for (gbt_api api = 0; api < GBT_API_SLOTS; api++) {
        const gbti_backend *backend = gbti_backend_for(api);
        apis |= backend ? GBT_API_BIT(api) : 0;
        if (spec->native_usage[api] && !(backend && backend->has_native_usage))
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "native_usage[%u] must be 0: %s has no such flags", api,
                             gbt_api_name(api));
    }
    return gbti_check_flags(spec->later_apis, apis, "later_apis (use GBT_API_BIT)");
}

gbt_status gbti_spec_from_buffer(const gbt_buffer_desc *desc, gbti_spec *spec) {
    if (!desc->size)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "size is 0");
    if (desc->size > largest_buffer)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "size %llu is past the limit of 2^48 bytes",
                         (unsigned long long)desc->size);
    if (desc->stride && desc->size % desc->stride)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "stride %u does not divide size %llu", desc->stride,
                         (unsigned long long)desc->size);
    *spec = (gbti_spec){.kind = GBT_KIND_BUFFER,
                        .size = desc->size,
                        .padded_size = (desc->size + 3) & ~(uint64_t)3,
                        .stride = desc->stride,
                        .usage = desc->usage,
                        .flags = desc->flags,
                        .later_apis = desc->later_apis};
    memcpy(spec->native_usage, desc->native_usage, sizeof spec->native_usage);
    return check_common(spec, BUFFER_USES, "buffer");
}

gbt_status gbti_spec_from_texture(const gbt_texture_desc *desc, gbti_spec *spec) {
    const gbti_format *format = gbti_format_find(desc->format);
    if (!format)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "format %u cannot be shared; use GBT_FORMAT_RGBA8_UNORM or GBT_FORMAT_RGBA32_FLOAT",
                         desc->format);
    if (!desc->width || !desc->height || desc->width > LARGEST_SIDE || desc->height > LARGEST_SIDE)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the size is %ux%u; each side must be from 1 to %d",
                         desc->width, desc->height, LARGEST_SIDE);
    if (desc->usage & GBT_USAGE_HOST_VISIBLE)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "a texture is tiled, so it cannot be host-visible; use a "
                         "buffer, or gbt_host_read_texture and gbt_host_write_texture");
    uint64_t size = (uint64_t)desc->width * desc->height * format->texel_size;
    *spec = (gbti_spec){.kind = GBT_KIND_TEXTURE,
                        .size = size,
                        .padded_size = size,
                        .format = format,
                        .width = desc->width,
                        .height = desc->height,
                        .usage = desc->usage,
                        .flags = desc->flags,
                        .later_apis = desc->later_apis};
    memcpy(spec->native_usage, desc->native_usage, sizeof spec->native_usage);
    return check_common(spec, TEXTURE_USES, "texture");
}
