/* This is memory of cuMemCreate's, which is the only kind that CUDA can export as a file descriptor. */
#include "cuda_backend.h"

static CUmemLocation location_of(const gbti_cu_context *context) {
    return (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context->device};
}

static gbt_status map_at(const gbti_cu_context *context, CUmemGenericAllocationHandle memory,
                         CUdeviceptr base, size_t size) {
    CUmemAccessDesc access = {.location = location_of(context), .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    GBTI_TRY(GBTI_CU(cuMemMap, base, size, 0, memory, 0));
    gbt_status status = GBTI_CU(cuMemSetAccess, base, size, &access, 1);
    if (status != GBT_OK)
        gbti_cu.cuMemUnmap(base, size);
    return status;
}

/* This function releases `memory`, which the mapping then keeps alive. */
static gbt_status map(const gbti_cu_context *context, CUmemGenericAllocationHandle memory, size_t size,
                      gbti_cu_external_memory *external) {
    CUdeviceptr base;
    gbt_status status = GBTI_CU(cuMemAddressReserve, &base, size, 0, 0, 0);
    if (status == GBT_OK && (status = map_at(context, memory, base, size)) != GBT_OK)
        gbti_cu.cuMemAddressFree(base, size);
    gbti_cu.cuMemRelease(memory);
    if (status == GBT_OK)
        *external = (gbti_cu_external_memory){.base = base, .virtual_size = size};
    return status;
}

gbt_status gbti_cu_virtual_allocate(const gbti_cu_context *context, uint64_t size,
                                    gbti_cu_external_memory *external) {
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                      .location = location_of(context)};
    CUmemGenericAllocationHandle memory;
    size_t unit;
    GBTI_TRY(GBTI_CU(cuMemGetAllocationGranularity, &unit, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    size = (size + unit - 1) / unit * unit;
    GBTI_TRY(GBTI_CU(cuMemCreate, &memory, size, &properties, 0));
    return map(context, memory, size, external);
}

gbt_status gbti_cu_virtual_import(const gbti_cu_context *context, gbti_os_handle handle, uint64_t size,
                                  gbti_cu_external_memory *external) {
    CUmemGenericAllocationHandle memory;
    GBTI_TRY(GBTI_CU(cuMemImportFromShareableHandle, &memory, gbti_cu_address(handle),
                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
    return map(context, memory, size, external);
}

void gbti_cu_virtual_free(const gbti_cu_external_memory *external) {
    gbti_cu.cuMemUnmap(external->base, external->virtual_size);
    gbti_cu.cuMemAddressFree(external->base, external->virtual_size);
}

gbt_status gbti_cu_virtual_export(CUdeviceptr pointer, gbti_os_handle *exported) {
    CUmemGenericAllocationHandle memory;
    GBTI_TRY(GBTI_CU(cuMemRetainAllocationHandle, &memory, gbti_cu_address(pointer)));
    gbt_status status =
        GBTI_CU(cuMemExportToShareableHandle, exported, memory, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
    gbti_cu.cuMemRelease(memory);
    return status;
}
