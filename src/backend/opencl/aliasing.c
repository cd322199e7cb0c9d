/* CL_MEM_USE_HOST_PTR lets an implementation work on a copy, and some do so with no sign of it. So the device
 * fills an object, the host changes it, and each must see what the other did, with no map. */
#include "opencl_backend.h"

#include <string.h>

enum {
    WIDTH = 5,
    HEIGHT = 3,
    COUNT = WIDTH * HEIGHT,
    PITCH = 16 /* in words */
};

typedef struct probe {
    cl_context context;
    cl_command_queue queue;
    uint32_t *host;
    bool is_image;
    cl_mem object;
    gbt_status status; /* any other failure than of memory only answers no */
} probe;

static bool passed(probe *run, cl_int result, const char *call) {
    if (run->status == GBT_OK)
        run->status = gbti_cl_check_memory(result, call);
    return result == CL_SUCCESS;
}
#define PASSES(run, name, ...) passed(run, gbti_cl.name(__VA_ARGS__), "cl" #name)

static bool fill_word(probe *run, size_t index, uint32_t word) {
    const size_t origin[3] = {index % WIDTH, index / WIDTH}, texel[] = {1, 1, 1};
    const cl_uint color[4] = {word};
    return run->is_image
               ? PASSES(run, EnqueueFillImage, run->queue, run->object, color, origin, texel, 0, NULL, NULL)
               : PASSES(run, EnqueueFillBuffer, run->queue, run->object, &word, sizeof word,
                        index * sizeof word, sizeof word, 0, NULL, NULL);
}

static bool read_words(probe *run, uint32_t *words) {
    const size_t origin[3] = {0}, all[] = {WIDTH, HEIGHT, 1};
    return run->is_image ? PASSES(run, EnqueueReadImage, run->queue, run->object, CL_TRUE, origin, all, 0, 0,
                                  words, 0, NULL, NULL)
                         : PASSES(run, EnqueueReadBuffer, run->queue, run->object, CL_TRUE, 0,
                                  COUNT * sizeof *words, words, 0, NULL, NULL);
}

static bool passes_both_ways(probe *run) {
    uint32_t words[COUNT];
    bool same = true;
    for (uint32_t i = 0; i < COUNT; i++)
        same &= fill_word(run, i, i + 1);
    same &= PASSES(run, Finish, run->queue);
    for (uint32_t i = 0; i < COUNT; i++) {
        uint32_t *word = run->host + (run->is_image ? i / WIDTH * PITCH + i % WIDTH : i);
        same &= *word == i + 1;
        *word = ~i;
    }
    same = same && read_words(run, words);
    for (uint32_t i = 0; same && i < COUNT; i++)
        same = words[i] == ~i;
    return same;
}

static bool aliases(probe *run, bool is_image) {
    const cl_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR;
    const cl_image_format format = {CL_R, CL_UNSIGNED_INT32};
    const cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, WIDTH, HEIGHT,
                                .image_row_pitch = PITCH * sizeof(uint32_t)};
    cl_int result;
    memset(run->host, 0, desc.image_row_pitch * HEIGHT);
    run->is_image = is_image;
    run->object =
        is_image ? gbti_cl.CreateImage(run->context, flags, &format, &desc, run->host, &result)
                 : gbti_cl.CreateBuffer(run->context, flags, COUNT * sizeof *run->host, run->host, &result);
    bool same = passed(run, result, is_image ? "clCreateImage" : "clCreateBuffer") && passes_both_ways(run);
    if (run->object)
        gbti_cl.ReleaseMemObject(run->object);
    return same;
}

/* PoCL 3 aborts at an image command on a sub-device. So the probe runs on the root device, in a context of
 * its own. */
static cl_device_id whole_of(probe *run, cl_device_id device) {
    for (cl_device_id parent = device; parent;) {
        device = parent;
        if (!PASSES(run, GetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent, NULL))
            break;
    }
    return device;
}

static bool open_probe(probe *run, cl_device_id device) {
    cl_int result;
    device = whole_of(run, device);
    run->context = gbti_cl.CreateContext(NULL, 1, &device, NULL, NULL, &result);
    if (!passed(run, result, "clCreateContext"))
        return false;
    run->queue = gbti_cl.CreateCommandQueue(run->context, device, 0, &result);
    return passed(run, result, "clCreateCommandQueue") && run->status == GBT_OK;
}

gbt_status gbti_cl_probe_aliasing(cl_device_id device, cl_uint alignment, gbti_cl_aliasing *found) {
    uint8_t *pages = gbti_pages_allocate(GBTI_PAGES_ALIGNMENT);
    probe run = {0};
    *found = (gbti_cl_aliasing){0};
    if (!pages)
        return GBTI_NO_MEMORY();
    if (open_probe(&run, device) && alignment <= GBTI_PAGES_ALIGNMENT / 2) {
        /* No better aligned than a resource may be, as some implementations copy only then. */
        run.host = (void *)(pages + alignment);
        found->buffers = aliases(&run, false);
        found->images = aliases(&run, true);
    }
    if (run.queue)
        gbti_cl.ReleaseCommandQueue(run.queue);
    if (run.context)
        gbti_cl.ReleaseContext(run.context);
    gbti_pages_free(pages);
    return run.status;
}
