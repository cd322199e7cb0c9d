/* A launch's descriptor against its kernel's signature. */
#include "kernel/module.h"

#include <string.h>

#include "core/base/device.h"
#include "core/job/kernel_stream.h"

/* CUDA maps its memory in this range; checking any other value would only cost time. */
#define LOWEST_POINTER ((uint64_t)1 << 32)
#define HIGHEST_POINTER ((uint64_t)1 << 49)

static gbt_status check_extent(const char *what, uint32_t *extent, const uint32_t *most) {
    for (size_t i = 0; i < 3; i++) {
        if (i && !extent[i])
            extent[i] = 1;
        if (!extent[i] || extent[i] > most[i])
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%s[%zu] is %u, and must be from 1 to %u", what, i,
                             extent[i], most[i]);
    }
    return GBT_OK;
}

static gbt_status check_geometry(const gbti_signature *signature, gbt_launch_desc *desc) {
    GBTI_TRY(check_extent("grid", desc->grid, signature->most_grid));
    GBTI_TRY(check_extent("block", desc->block, signature->most_block));
    if (desc->block[0] * desc->block[1] * desc->block[2] > signature->most_threads)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "a block of %ux%ux%u is too large; it can have %u threads",
                         desc->block[0], desc->block[1], desc->block[2], signature->most_threads);
    if (desc->shared_bytes > signature->most_shared)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "shared_bytes is %u, and it can have %u", desc->shared_bytes,
                         signature->most_shared);
    for (size_t i = 0; signature->needs_cluster && i < 3; i++) {
        if (!signature->cluster[i])
            return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                             "it leaves its cluster's size open; give it in __cluster_dims__");
        if (desc->grid[i] % signature->cluster[i])
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                             "grid[%zu] is %u, and must be a multiple of its cluster's %u", i, desc->grid[i],
                             signature->cluster[i]);
    }
    return GBT_OK;
}

static gbt_status check_value(const gbt_port *port, const gbt_arg *arg, const gbti_kernel_runtime_ops *cuda) {
    if (!arg->value || arg->access || arg->resource || arg->offset || arg->plane || arg->level || arg->state)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "a value takes `value` and `size`, and nothing else");
    for (uint64_t at = 0, word;
         cuda != port->context->backend->kernel_runtime && at + sizeof word <= arg->size; at += sizeof word) {
        memcpy(&word, (const uint8_t *)arg->value + at, sizeof word);
        uint64_t mapped = 0;
        if (word >= LOWEST_POINTER && word < HIGHEST_POINTER)
            GBTI_TRY(cuda->measure_mapped(NULL, word, 1, &mapped));
        if (mapped)
            return GBTI_FAIL(
                GBT_ERROR_BAD_ARGUMENT,
                "byte %llu holds a CUDA pointer, which only a CUDA port can use; pass a resource, or "
                "adopt the memory",
                (unsigned long long)at);
    }
    return GBT_OK;
}

static gbt_status check_resource(const gbt_arg *arg) {
    if (arg->value || arg->size || (arg->offset && arg->kind != GBT_ARG_POINTER) ||
        (arg->level && arg->kind != GBT_ARG_SURFACE))
        return GBTI_FAIL(
            GBT_ERROR_BAD_ARGUMENT,
            "a resource takes no `value` or `size`; `offset` is a pointer's, and `level` a surface's");
    if (arg->kind == GBT_ARG_TEXTURE && arg->access != GBT_READ)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "a texture object only reads; write through a surface");
    return GBT_OK;
}

static gbt_status check_arg(const gbt_port *port, const gbt_arg *arg, uint32_t size,
                            const gbti_kernel_runtime_ops *cuda) {
    static const gbt_arg blank;
    if (arg->kind < GBT_ARG_VALUE || arg->kind > GBT_ARG_TEXTURE ||
        memcmp(arg->reserved, blank.reserved, sizeof blank.reserved) != 0)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "its kind %u is not a GBT_ARG_*, or it sets `reserved`",
                         arg->kind);
    uint64_t given = arg->kind == GBT_ARG_VALUE ? arg->size : sizeof(uint64_t);
    if (given != size)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "it has %llu bytes, and the parameter has %u",
                         (unsigned long long)given, size);
    return arg->kind == GBT_ARG_VALUE ? check_value(port, arg, cuda) : check_resource(arg);
}

gbt_status gbti_launch_check(const gbt_port *port, gbt_launch_desc *desc) {
    const gbt_module *module = desc->kernel->module;
    const gbti_signature *signature = &desc->kernel->signature;
    const uint32_t routes = GBT_LAUNCH_INLINE_ONLY | GBT_LAUNCH_NO_INLINE;
    const gbti_backend *cuda;
    GBTI_TRY(gbti_check_flags(desc->flags, routes, "gbt_launch_desc.flags"));
    GBTI_TRY(gbti_check_flags(desc->reserved, 0, "gbt_launch_desc.reserved"));
    if (module->hub != port->hub)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "its module is another hub's");
    if (port->context->caps.is_host)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the host has no queue; launch on a device's port");
    if (!gbti_same_device(&module->device, &port->context->device))
        return GBTI_FAIL(GBT_ERROR_DEVICE_MISMATCH, "its module is for %s, and the port is on %s",
                         gbti_device_describe(&module->device).text,
                         gbti_device_describe(&port->context->device).text);
    if (desc->flags == routes)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "its flags forbid both routes");
    if ((desc->arg_count && !desc->args) || (desc->indirect_count && !desc->indirect))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "`args` or `indirect` is NULL, and has a count");
    if (desc->arg_count != signature->count)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "it has %u parameters, and %u arguments were given",
                         signature->count, desc->arg_count);
    GBTI_TRY(check_geometry(signature, desc));
    GBTI_TRY(gbti_kernel_stream_backend(port->hub, &cuda));
    for (uint32_t i = 0; i < desc->arg_count; i++)
        GBTI_TRY(
            gbti_blame_arg(check_arg(port, &desc->args[i], signature->sizes[i], cuda->kernel_runtime), i));
    return GBT_OK;
}
