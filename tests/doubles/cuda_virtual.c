/* On Linux, the stand-in's virtual memory lies in memory files, which other processes can map. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/doubles/cuda_double.h"

/* NOLINTBEGIN(misc-unused-parameters): cuda.h names them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum {
    GRANULARITY = 2 << 20
};

/* An allocation's handle is a file descriptor, and each mapping keeps one of its own. */
static struct mapping {
    CUdeviceptr start;
    int file;
} mappings[256];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct mapping *find_locked(CUdeviceptr start) {
    for (size_t i = 0; i < COUNT_OF(mappings); i++)
        if (mappings[i].start == start)
            return &mappings[i];
    return NULL;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option) {
    ANSWER(granularity, GRANULARITY);
}

/* New memory is not zero, so that a missing clear shows. */
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *prop,
                     unsigned long long flags) {
    RULE(size % GRANULARITY == 0);
    int file = memfd_create("cuda-double", MFD_CLOEXEC);
    RULE(file >= 0 && ftruncate(file, (off_t)size) == 0);
    munmap(memset(mmap(NULL, size, PROT_WRITE, MAP_SHARED, file, 0), 0xDD, size), size);
    ANSWER(handle, file);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    RULE(close((int)handle) == 0);
    return CUDA_SUCCESS;
}

CUresult cuMemExportToShareableHandle(void *shareableHandle, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType handleType, unsigned long long flags) {
    ANSWER((int *)shareableHandle, dup((int)handle));
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *osHandle,
                                        CUmemAllocationHandleType shHandleType) {
    ANSWER(handle, dup((int)(intptr_t)osHandle));
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags) {
    return made(ptr, mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size) {
    RULE(munmap(as_pointer(ptr), size) == 0);
    return destroyed(NULL);
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
    RULE(lseek((int)handle, 0, SEEK_END) == (off_t)size);
    RULE(mmap(as_pointer(ptr), size, PROT_NONE, MAP_SHARED | MAP_FIXED, (int)handle, 0) != MAP_FAILED);
    pthread_mutex_lock(&lock);
    *find_locked(0) = (struct mapping){.start = ptr, .file = dup((int)handle)};
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count) {
    RULE(mprotect(as_pointer(ptr), size, PROT_READ | PROT_WRITE) == 0);
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size) {
    pthread_mutex_lock(&lock);
    struct mapping *found = find_locked(ptr);
    RULE(found && close(found->file) == 0 && mprotect(as_pointer(ptr), size, PROT_NONE) == 0);
    found->start = 0;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *addr) {
    pthread_mutex_lock(&lock);
    const struct mapping *found = find_locked((uintptr_t)addr);
    *handle = found ? dup(found->file) : 0;
    pthread_mutex_unlock(&lock);
    return found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr addr, cuuint64_t value, unsigned flags) {
    expect_context();
    __atomic_store_n((uint64_t *)as_pointer(addr), value, __ATOMIC_RELEASE);
    return CUDA_SUCCESS;
}

/* Every signal has run by the time that anyone hears of it. */
CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr addr, cuuint64_t value, unsigned flags) {
    expect_context();
    RULE(__atomic_load_n((uint64_t *)as_pointer(addr), __ATOMIC_ACQUIRE) >= value);
    return CUDA_SUCCESS;
}
/* NOLINTEND(misc-unused-parameters) */
