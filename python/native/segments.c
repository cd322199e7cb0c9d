/* The allocator under the frameworks' own pools. */
#include "driver.h"

#include <pthread.h>

typedef struct segment {
    struct segment *next;
    CUdeviceptr base;
    size_t size;
    CUdevice device;
    CUcontext context; /* the device's primary one, retained */
    int pins;          /* the framework has one, until it frees the segment */
    bool is_freed;
} segment;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static segment *segments;

typedef struct anchor {
    struct anchor *next;
    gbt_hub *hub;
    uint64_t base;
    gbt_resource resource;
} anchor;

/* It comes before the other lock, and keeps each anchor's hub from being destroyed. */
static pthread_mutex_t anchor_lock = PTHREAD_MUTEX_INITIALIZER;
static anchor *anchors;

/* The mapping alone keeps the memory. */
static gbt_status back_addresses(const segment *made, const CUmemAllocationProp *properties) {
    CUmemGenericAllocationHandle memory;
    TRY(CU(cuMemCreate, &memory, made->size, properties, 0));
    gbt_status status = CU(cuMemMap, made->base, made->size, 0, memory, 0);
    driver.cuMemRelease(memory);
    TRY(status);
    CUmemAccessDesc access = {properties->location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    status = CU(cuMemSetAccess, made->base, made->size, &access, 1);
    if (status != GBT_OK)
        driver.cuMemUnmap(made->base, made->size);
    return status;
}

static gbt_status map(segment *made, int device) {
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR};
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = device;
    size_t granule;
    TRY(CU(cuMemGetAllocationGranularity, &granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    if (made->size > SIZE_MAX / 2)
        return fail(GBT_ERROR_OUT_OF_MEMORY, 0, "no GPU has %zu bytes", made->size);
    made->size = made->size ? (made->size + granule - 1) / granule * granule : granule;
    TRY(CU(cuMemAddressReserve, &made->base, made->size, 0, 0, 0));
    gbt_status status = back_addresses(made, &properties);
    if (status != GBT_OK)
        driver.cuMemAddressFree(made->base, made->size);
    return status;
}

static gbt_status open_segment(segment *made, int device) {
    CUstreamCaptureMode before;
    TRY(gbt_device_list(GBT_API_CUDA, NULL, 0, &(uint32_t){0})); /* starts the driver, or says why not */
    TRY(driver_load());
    TRY(CU(cuDeviceGet, &made->device, device));
    TRY(CU(cuDevicePrimaryCtxRetain, &made->context, made->device));
    gbt_status status = driver_enter(made->context, &before);
    if (status == GBT_OK)
        status = driver_leave(&before, map(made, device));
    if (status != GBT_OK)
        driver.cuDevicePrimaryCtxRelease(made->device);
    return status;
}

static void close_segment(segment *gone) {
    CUstreamCaptureMode before;
    if (driver_enter(gone->context, &before) == GBT_OK) { /* not so once the process is ending */
        driver.cuMemUnmap(gone->base, gone->size);
        driver.cuMemAddressFree(gone->base, gone->size);
        driver_leave(&before, GBT_OK);
        driver.cuDevicePrimaryCtxRelease(gone->device);
    }
    free(gone);
}

gbt_status segment_allocate(uint64_t size, int device, uint64_t *base) {
    segment *made = malloc(sizeof *made);
    if (!made)
        return fail(GBT_ERROR_OUT_OF_MEMORY, 0, "the host is out of memory");
    *made = (segment){.size = size, .pins = 1};
    gbt_status status = open_segment(made, device);
    if (status != GBT_OK) {
        free(made);
        return status;
    }
    *base = made->base;
    pthread_mutex_lock(&lock);
    made->next = segments;
    segments = made;
    pthread_mutex_unlock(&lock);
    return GBT_OK;
}

/* Locked. The link to the segment that `pointer` lies in, or the list's end. */
static segment **link_to(uint64_t pointer) {
    segment **link = &segments;
    while (*link && pointer - (*link)->base >= (*link)->size)
        link = &(*link)->next;
    return link;
}

void segment_find(uint64_t pointer, uint64_t *base) {
    pthread_mutex_lock(&lock);
    const segment *found = *link_to(pointer);
    *base = found && !found->is_freed ? found->base : 0;
    pthread_mutex_unlock(&lock);
}

static void add_pins(uint64_t base, int count) {
    pthread_mutex_lock(&lock);
    segment **link = link_to(base), *found = *link;
    bool is_last = found && !(found->pins += count);
    if (is_last)
        *link = found->next;
    pthread_mutex_unlock(&lock);
    if (is_last)
        close_segment(found);
}

static void unpin(void *base) {
    add_pins((uintptr_t)base, -1);
}

/* Under anchor_lock. */
static gbt_status add_anchor(gbt_hub *hub, gbt_port *port, uint64_t base) {
    enum {
        ANCHOR_SIZE = 4 /* which no shared range has */
    };
    anchor *made = malloc(sizeof *made);
    if (!made)
        return fail(GBT_ERROR_OUT_OF_MEMORY, 0, "the host is out of memory");
    *made = (anchor){anchors, hub, base};
    void *user = (void *)(uintptr_t)base; /* NOLINT(performance-no-int-to-ptr) */
    gbt_status status = gbt_cuda_adopt_buffer(port, base, ANCHOR_SIZE,
                                              GBT_DESC(gbt_adopt_desc, .label = "a segment", .ports = &port,
                                                       .port_count = 1, .done = unpin, .user = user),
                                              &made->resource);
    if (status != GBT_OK) {
        free(made);
        return status;
    }
    add_pins(base, 1);
    anchors = made;
    return GBT_OK;
}

gbt_status segment_anchor(gbt_hub *hub, gbt_port *port, uint64_t base, gbt_resource *resource) {
    pthread_mutex_lock(&anchor_lock);
    const anchor *found = anchors;
    while (found && (found->hub != hub || found->base != base))
        found = found->next;
    gbt_status status = found ? GBT_OK : add_anchor(hub, port, base);
    if (status == GBT_OK)
        *resource = (found ? found : anchors)->resource;
    pthread_mutex_unlock(&anchor_lock);
    return status;
}

gbt_status segment_adopt(gbt_port *port, uint64_t base, gbt_resource *resource) {
    pthread_mutex_lock(&lock);
    segment *found = *link_to(base);
    uint64_t size = found ? found->size : 0;
    if (found)
        found->pins++;
    pthread_mutex_unlock(&lock);
    if (!found)
        return fail(GBT_ERROR_STALE_HANDLE, 0, "an array that the graph uses was freed");
    void *user = (void *)(uintptr_t)base; /* NOLINT(performance-no-int-to-ptr) */
    gbt_status status =
        gbt_cuda_adopt_buffer(port, base, size,
                              GBT_DESC(gbt_adopt_desc, .flags = GBT_ADOPT_ALIASED,
                                       .label = "a graph's arrays", .done = unpin, .user = user),
                              resource);
    if (status != GBT_OK)
        unpin(user);
    return status;
}

/* Those of the hub, and those of the segment. */
static void drop_anchors(const gbt_hub *hub, uint64_t base) {
    pthread_mutex_lock(&anchor_lock);
    for (anchor **link = &anchors, *each; (each = *link);) {
        if (each->hub != hub && each->base != base) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        gbt_resource_destroy(each->hub, each->resource);
        free(each);
    }
    pthread_mutex_unlock(&anchor_lock);
}

void segments_leave_hub(gbt_hub *hub) {
    drop_anchors(hub, 0);
}

void segment_free(uint64_t base) {
    pthread_mutex_lock(&lock);
    segment *found = *link_to(base);
    CUcontext context = found && !found->is_freed ? found->context : NULL;
    if (context)
        found->is_freed = true;
    pthread_mutex_unlock(&lock);
    if (!context)
        return;
    CUstreamCaptureMode before;
    if (driver_enter(context, &before) == GBT_OK)
        driver_leave(&before, driver_check(driver.cuCtxSynchronize(), "cuCtxSynchronize"));
    drop_anchors(NULL, base);
    add_pins(base, -1);
}

/* torch.cuda.memory.CUDAPluggableAllocator looks these two up by name. */

Py_EXPORTED_SYMBOL void *gpubaton_torch_allocate(size_t size, int device, CUstream stream) {
    (void)stream;
    uint64_t base = 0;
    segment_allocate(size, device, &base);
    return (void *)(uintptr_t)base; /* NOLINT(performance-no-int-to-ptr) */
}

Py_EXPORTED_SYMBOL void gpubaton_torch_free(void *base, size_t size, int device, CUstream stream) {
    (void)size, (void)device, (void)stream;
    segment_free((uintptr_t)base);
}
