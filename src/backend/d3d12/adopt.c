/* The caller's own resources and fences. */
#include "d3d12_backend.h"

#include <stdio.h>

typedef struct d12_foreign {
    gbti_foreign base;
    gbt_d3d12_object given;
} d12_foreign;

#define SET_REASON(foreign, ...) snprintf((foreign)->base.reason, sizeof(foreign)->base.reason, __VA_ARGS__)

static gbt_status expect_own(const gbt_port *port, void *child, const char *what) {
    ID3D12Device *device;
    GBTI_TRY(GBTI_D12(GetDevice, ID3D12DeviceChild, (ID3D12DeviceChild *)child, &IID_ID3D12Device,
                      (void **)&device));
    gbti_dx_release(device);
    if (device != gbti_d12_context_of(port->context)->device)
        return GBTI_FAIL(GBT_ERROR_DEVICE_MISMATCH, "the %s is of another ID3D12Device than port '%s'", what,
                         port->label);
    return GBT_OK;
}

static gbt_status read_desc(const gbt_port *port, gbt_format wanted, d12_foreign *foreign) {
    D3D12_RESOURCE_DESC desc = gbti_d12_desc_of(foreign->given.resource);
    if (desc.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER) {
        foreign->base.size = desc.Width;
        return GBT_OK;
    }
    if (desc.Layout != D3D12_TEXTURE_LAYOUT_UNKNOWN)
        SET_REASON(foreign,
                   "importers assume the driver's own tiling; create it with D3D12_TEXTURE_LAYOUT_UNKNOWN");
    foreign->base.state = foreign->given.state == GBT_D3D12_STATE_COMMON ? 0 : foreign->given.state;
    GBTI_TRY(gbti_d12_check_state(port, foreign->base.state, desc.Flags));
    gbti_dx_texture texture = {.format = desc.Format,
                               .dimensions = desc.Dimension - D3D12_RESOURCE_DIMENSION_BUFFER,
                               .width = (uint32_t)desc.Width,
                               .height = desc.Height,
                               .depth = desc.DepthOrArraySize,
                               .levels = desc.MipLevels,
                               .samples = desc.SampleDesc.Count,
                               .is_depth = desc.Flags & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL};
    const gbti_dx_depth *depth = texture.is_depth ? gbti_dx_depth_of(desc.Format) : NULL;
    if (depth && depth->has_stencil) /* vkd3d aborts at a copy of the depth alone. */
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "Direct3D 12's depth with stencil cannot be shared; use DXGI_FORMAT_D32_FLOAT, or "
                         "draw the depth into a colour texture");
    if (depth && depth->typed == DXGI_FORMAT_D32_FLOAT)
        texture.format = depth->typed;
    else if (depth)
        gbti_dx_take_depth_as_colour(depth, &texture, &foreign->base);
    return gbti_dx_read_texture(&texture, wanted, &foreign->base);
}

static gbt_status read_heap(const gbt_port *port, d12_foreign *foreign) {
    ID3D12Heap *heap = foreign->given.heap;
    gbti_allocation *allocation = &foreign->base.allocation;
    GBTI_TRY(expect_own(port, heap, "heap"));
    D3D12_HEAP_DESC desc;
    heap->lpVtbl->GetDesc(heap, &desc);
    uint64_t offset = foreign->given.heap_offset;
    if (offset > desc.SizeInBytes || allocation->size > desc.SizeInBytes - offset ||
        offset % D3D12_SMALL_RESOURCE_PLACEMENT_ALIGNMENT)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "its %llu bytes cannot be placed at offset %llu of a heap of %llu",
                         (unsigned long long)allocation->size, (unsigned long long)offset,
                         (unsigned long long)desc.SizeInBytes);
    if (gbti_d12_desc_of(foreign->given.resource).Alignment == D3D12_SMALL_RESOURCE_PLACEMENT_ALIGNMENT)
        SET_REASON(foreign,
                   "importers cannot repeat the small placement alignment; place it with the default one");
    allocation->size = desc.SizeInBytes;
    allocation->offset = offset;
    allocation->dedicated = false;
    if (!(allocation->lacks &
          GBT_USAGE_RENDER_TARGET)) /* the private device's would be an alias that was never cleared */
        allocation->copy_reason = "it is a placed render target or depth texture; make it a committed one";
    allocation->os_memory = GBTI_MEMORY_D3D12_HEAP;
    foreign->base.allocation_name = (uintptr_t)heap;
    return GBT_OK;
}

static gbt_status read_memory(const gbt_port *port, d12_foreign *foreign) {
    D3D12_HEAP_PROPERTIES heap = {D3D12_HEAP_TYPE_DEFAULT};
    D3D12_HEAP_FLAGS flags = D3D12_HEAP_FLAG_NONE;
    GBTI_TRY(GBTI_D12_ASK(GetHeapProperties, ID3D12Resource, foreign->given.resource, &heap, &flags));
    if (heap.Type == D3D12_HEAP_TYPE_UPLOAD || heap.Type == D3D12_HEAP_TYPE_READBACK)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "a resource in an upload or readback heap cannot change its "
                                                "state; create it in D3D12_HEAP_TYPE_DEFAULT");
    gbti_d12_measure(gbti_d12_context_of(port->context), foreign->given.resource, &foreign->base.allocation);
    foreign->base.allocation_name = foreign->base.object;
    if (foreign->given.heap)
        GBTI_TRY(read_heap(port, foreign));
    else if (foreign->given.heap_offset)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "gbt_d3d12_object.heap_offset goes with a heap");
    if (foreign->base.is_widened)
        return GBT_OK;
    if (!GBTI_IS_WINDOWS)
        SET_REASON(foreign, "vkd3d cannot export its resources; let gpubaton create it");
    else if (!(flags & D3D12_HEAP_FLAG_SHARED))
        SET_REASON(foreign, "it is not shareable; create it, or its heap, with D3D12_HEAP_FLAG_SHARED");
    else if (!port->context->private_device)
        SET_REASON(foreign, "%.250s",
                   port->context->caps.imports ? port->context->private_device_reason
                                               : port->context->caps.memory_reason);
    foreign->base.exports = *foreign->base.reason ? 0 : GBTI_HANDLE_OPAQUE;
    return GBT_OK;
}

gbt_status gbt_d3d12_adopt(gbt_port *port, const gbt_d3d12_object *object, const gbt_adopt_desc *desc,
                           gbt_resource *resource) {
    GBTI_TRY(gbti_adopt_begin(port, GBT_API_D3D12, resource));
    d12_foreign foreign = {0};
    GBTI_TRY(gbti_desc_read(&foreign.given, sizeof foreign.given, object, "gbt_d3d12_object"));
    if (!foreign.given.resource)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "gbt_d3d12_object.resource is NULL");
    foreign.base.object = (uintptr_t)foreign.given.resource;
    GBTI_TRY(GBTI_DX_EXPECT(GBT_API_D3D12, foreign.given.resource, ID3D12Resource));
    GBTI_TRY(expect_own(port, foreign.given.resource, "resource"));
    gbt_adopt_desc given;
    GBTI_TRY(gbti_adopt_read_desc(desc, &given));
    GBTI_TRY(read_desc(port, given.format, &foreign));
    if (foreign.base.is_widened &&
        ((const gbti_d12_port *)port->native)->type != D3D12_COMMAND_LIST_TYPE_DIRECT)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s, and only a direct queue can make its copy",
                         foreign.base.reason);
    GBTI_TRY(read_memory(port, &foreign));
    /* Any square array can be viewed as cubes. */
    if (foreign.base.texture.shape == GBT_SHAPE_2D_ARRAY && gbti_shape_is_cube(given.shape))
        foreign.base.texture.shape = given.shape;
    return gbti_adopt(port, desc, &foreign.base, resource);
}

gbt_status gbti_d12_wrap_foreign(gbti_context *context, const gbti_spec *spec, const gbti_foreign *foreign,
                                 gbti_view **view) {
    (void)spec;
    return gbti_d12_view_of(context, gbti_dx_retain(((const d12_foreign *)foreign)->given.resource), view);
}

uint64_t gbti_d12_object_of(const gbti_view *view) {
    return (uintptr_t)((const gbti_d12_view *)view)->object;
}

gbt_status gbti_d12_export_foreign(gbti_context *context, const gbti_foreign *foreign,
                                   gbti_os_handle *handle) {
    const gbt_d3d12_object *given = &((const d12_foreign *)foreign)->given;
    gbt_status status = gbti_d12_export(context, given->heap ? (void *)given->heap : given->resource, handle);
    if (status != GBT_OK && !given->heap)
        gbti_error_append("; if it is placed, give its heap");
    return status;
}

gbt_status gbt_d3d12_adopt_fence(gbt_port *port, ID3D12Fence *object, const char *label, gbt_fence **fence) {
    GBTI_REQUIRE(fence);
    *fence = NULL;
    GBTI_TRY(gbti_port_expect(port, GBT_API_D3D12));
    GBTI_REQUIRE(object);
    GBTI_TRY(expect_own(port, object, "fence"));
    gbti_os_handle handle;
    gbt_status status = gbti_d12_export(port->context, object, &handle);
    if (status == GBT_ERROR_DRIVER && gbt_last_error()->driver_code == E_INVALIDARG)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "the fence is not shareable; create it with D3D12_FENCE_FLAG_SHARED");
    GBTI_TRY(status);
    return gbti_fence_adopt(port, handle, label, fence);
}
