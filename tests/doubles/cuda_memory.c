/* The stand-in's own memory, its copies, and its objects on 2D arrays. */
#include <stdatomic.h>
#include <string.h>

#include "tests/doubles/cuda_double.h"

/* NOLINTBEGIN(misc-unused-parameters): cuda.h names them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static struct {
    _Atomic(void *) start;
    size_t size;
} allocations[1024];

uint8_t *double_array_bytes(void *array) {
    RULE(array && ((cuda_array *)array)->bytes);
    return ((cuda_array *)array)->bytes;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags) {
    return made(pp, allocate(bytesize));
}
CUresult cuMemFreeHost(void *p) {
    return p ? destroyed(p) : CUDA_SUCCESS;
}
CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags) {
    ANSWER(pdptr, (uintptr_t)p);
}
CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags) {
    return made(&p, p);
}
CUresult cuMemHostUnregister(void *p) {
    return destroyed(NULL);
}

/* New memory is not zero, so that a missing clear shows. */
CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    void *memory = memset(allocate(bytesize), 0xDD, bytesize);
    size_t index = 0;
    while (!atomic_compare_exchange_strong(&allocations[index].start, &(void *){NULL}, memory))
        RULE(++index < COUNT_OF(allocations));
    allocations[index].size = bytesize;
    return made(dptr, memory);
}

/* It also ends a mapping of imported memory, whose bytes are the import's. */
CUresult cuMemFree(CUdeviceptr dptr) {
    for (size_t i = 0; i < COUNT_OF(allocations); i++) {
        if (allocations[i].start == as_pointer(dptr)) {
            allocations[i].start = NULL;
            return destroyed(as_pointer(dptr));
        }
    }
    return destroyed(NULL);
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr) {
    for (size_t i = 0; i < COUNT_OF(allocations); i++) {
        *pbase = (uintptr_t)allocations[i].start;
        *psize = allocations[i].size;
        if (*pbase && dptr - *pbase < *psize)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr) {
    RULE(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    *(int *)data = 0;
    return cuMemGetAddressRange(&(CUdeviceptr){0}, &(size_t){0}, ptr) == CUDA_SUCCESS
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
    expect_context();
    memset(as_pointer(dstDevice), uc, N);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
    expect_context();
    RULE(dst && src);
    memcpy(as_pointer(dst), as_pointer(src), ByteCount);
    return CUDA_SUCCESS;
}

static uint8_t *row_of(CUmemorytype type, const void *host, CUdeviceptr device, CUarray array, size_t pitch,
                       size_t y) {
    if (type != CU_MEMORYTYPE_ARRAY)
        return (type == CU_MEMORYTYPE_HOST ? (uint8_t *)host : (uint8_t *)as_pointer(device)) + y * pitch;
    RULE(y < ((cuda_array *)array)->height);
    return double_array_bytes(array) + y * ((cuda_array *)array)->row;
}

/* CUDA_MEMCPY2D and CUDA_MEMCPY3D name these fields alike. */
#define ROW(copy, side, y)                                                                           \
    (row_of((copy)->side##MemoryType, (copy)->side##Host, (copy)->side##Device, (copy)->side##Array, \
            (copy)->side##Pitch, (copy)->side##Y + (y)) +                                            \
     (copy)->side##XInBytes)

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream) {
    expect_context();
    for (size_t y = 0; y < pCopy->Height; y++)
        memcpy(ROW(pCopy, dst, y), ROW(pCopy, src, y), pCopy->WidthInBytes);
    return CUDA_SUCCESS;
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *pCopy, CUstream hStream) {
    expect_context();
    if (pCopy->Depth != 1 || pCopy->srcZ || pCopy->dstZ)
        return CUDA_ERROR_NOT_SUPPORTED;
    for (size_t y = 0; y < pCopy->Height; y++)
        memcpy(ROW(pCopy, dst, y), ROW(pCopy, src, y), pCopy->WidthInBytes);
    return CUDA_SUCCESS;
}

CUresult cuMipmappedArrayGetLevel(CUarray *pLevelArray, CUmipmappedArray hMipmappedArray, unsigned level) {
    RULE(level == 0);
    ANSWER(pLevelArray, (CUarray)hMipmappedArray);
}

CUresult cuSurfObjectCreate(CUsurfObject *pSurfObject, const CUDA_RESOURCE_DESC *pResDesc) {
    RULE(((cuda_array *)pResDesc->res.array.hArray)->has_surface);
    return made(pSurfObject, pResDesc->res.array.hArray);
}

CUresult cuTexObjectCreate(CUtexObject *pTexObject, const CUDA_RESOURCE_DESC *pResDesc,
                           const CUDA_TEXTURE_DESC *pTexDesc, const CUDA_RESOURCE_VIEW_DESC *pResViewDesc) {
    return made(pTexObject, pResDesc->res.array.hArray);
}

CUresult cuSurfObjectDestroy(CUsurfObject surfObject) {
    return destroyed(NULL);
}
CUresult cuTexObjectDestroy(CUtexObject texObject) {
    return destroyed(NULL);
}
/* NOLINTEND(misc-unused-parameters) */
