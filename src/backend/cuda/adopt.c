/* The caller's own device memory. */
#include "cuda_backend.h"

#include <stdio.h>

enum {
    START_ALIGNMENT = 64 /* what Vulkan asks of a buffer that has every use */
};

/* Sets *shareable if the memory came from cuMemCreate, with a handle type that can be exported. */
static gbt_status inspect_allocation(CUdeviceptr pointer, bool *is_virtual, bool *shareable) {
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp properties = {0};
    CUresult result = gbti_cu.cuMemRetainAllocationHandle(&handle, gbti_cu_address(pointer));
    *is_virtual = result == CUDA_SUCCESS;
    *shareable = false;
    if (!*is_virtual)
        return gbti_cu_check_memory(result, "cuMemRetainAllocationHandle");
    gbt_status status = GBTI_CU(cuMemGetAllocationPropertiesFromHandle, &properties, handle);
    gbti_cu.cuMemRelease(handle);
    *shareable = properties.requestedHandleTypes & CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    return status;
}

static gbt_status expect_own_device(const gbti_cu_context *context, CUdeviceptr pointer) {
    int ordinal;
    CUdevice device;
    gbt_device_info other;
    CUresult result = gbti_cu.cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pointer);
    GBTI_TRY(gbti_cu_check_memory(result, "cuPointerGetAttribute"));
    if (result != CUDA_SUCCESS)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "0x%llx is not in memory that CUDA knows", pointer);
    GBTI_TRY(GBTI_CU(cuDeviceGet, &device, ordinal));
    if (device == context->device)
        return GBT_OK;
    GBTI_TRY(gbti_cu_describe(device, &other));
    return GBTI_FAIL(GBT_ERROR_DEVICE_MISMATCH, "the memory is on device %d, %s, and the port on another, %s",
                     ordinal, other.name, context->base.device.name);
}

static gbt_status inspect(const gbti_cu_context *context, gbti_foreign *foreign) {
    CUdeviceptr pointer = foreign->object, base;
    size_t mapped;
    bool is_virtual, shareable;
    GBTI_TRY(expect_own_device(context, pointer));
    GBTI_TRY(GBTI_CU(cuMemGetAddressRange, &base, &mapped, pointer));
    GBTI_TRY(inspect_allocation(pointer, &is_virtual, &shareable));
    foreign->allocation_name = base;
    foreign->footprint = foreign->size;
    foreign->allocation =
        (gbti_allocation){.size = mapped, .offset = pointer - base, .memory_type = GBTI_ANY_MEMORY_TYPE};

    /* Mappings that touch make one range for copies. */
    uint64_t room = base + mapped - pointer;
    bool in_one_piece = foreign->size <= room;
    CUresult result = CUDA_SUCCESS;
    while (is_virtual && foreign->size > room &&
           (result = gbti_cu.cuMemGetAddressRange(&base, &mapped, pointer + room)) == CUDA_SUCCESS)
        room += mapped;
    GBTI_TRY(gbti_cu_check_memory(result, "cuMemGetAddressRange"));
    if (foreign->size > room)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "%llu bytes at 0x%llx run past the end of the allocation, which has %llu left",
                         (unsigned long long)foreign->size, pointer, (unsigned long long)room);
    if (GBTI_IS_WINDOWS)
        snprintf(foreign->reason, sizeof foreign->reason,
                 "on Windows, only Direct3D's objects are adopted in place; let gpubaton create it");
    else if (!shareable)
        snprintf(foreign->reason, sizeof foreign->reason,
                 "%s; allocate it with cuMemCreate and CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR",
                 is_virtual ? "the memory was made with no exportable handle type"
                            : "memory from cuMemAlloc or cudaMalloc cannot be exported");
    else if (!context->base.private_device)
        /* NVIDIA's OpenGL reads zeros at an offset in cuMemCreate memory that Vulkan has not imported. So
         * the memory is shared only if there is a private device, which imports it first. */
        snprintf(foreign->reason, sizeof foreign->reason, "sharing it needs a Vulkan driver (%.200s)",
                 context->base.private_device_reason);
    else if (!in_one_piece)
        snprintf(foreign->reason, sizeof foreign->reason,
                 "the range spans several allocations; adopt each by itself");
    else if (foreign->allocation.offset % START_ALIGNMENT)
        snprintf(foreign->reason, sizeof foreign->reason,
                 "other APIs need it to start at a multiple of %d bytes; align it", START_ALIGNMENT);
    else
        foreign->exports = GBTI_HANDLE_OPAQUE;
    return GBT_OK;
}

static gbt_status inspect_in_context(gbti_context *context, gbti_foreign *foreign) {
    GBTI_CU_RETURN_IN(context, inspect(gbti_cu_context_of(context), foreign));
}

gbt_status gbt_cuda_adopt_buffer(gbt_port *port, uint64_t pointer, uint64_t size, const gbt_adopt_desc *desc,
                                 gbt_resource *buffer) {
    GBTI_TRY(gbti_adopt_begin(port, GBT_API_CUDA, buffer));
    if (!size)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "size is 0");
    gbti_foreign foreign = {
        .object = pointer, .object_type = size, .size = size}; /* a range is its two ends */
    GBTI_TRY(inspect_in_context(port->context, &foreign));
    return gbti_adopt(port, desc, &foreign, buffer);
}

gbt_status gbti_cu_wrap_foreign(gbti_context *context, const gbti_spec *spec, const gbti_foreign *foreign,
                                gbti_view **view) {
    (void)spec;
    gbti_cu_view *made = gbti_cu_view_new(context);
    if (!made)
        return GBTI_NO_MEMORY();
    made->pointer = foreign->object;
    *view = &made->base;
    return GBT_OK;
}

gbt_status gbti_cu_export_foreign(gbti_context *context, const gbti_foreign *foreign,
                                  gbti_os_handle *handle) {
    GBTI_CU_RETURN_IN(context, gbti_cu_virtual_export(foreign->object, handle));
}
