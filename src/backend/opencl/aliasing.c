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
    cl_command_queue queue;
    bool is_image;
    uint32_t *host;
    cl_mem object;
} probe;

static cl_int fill_word(const probe *run, size_t index, uint32_t word) {
    const size_t origin[3] = {index % WIDTH, index / WIDTH}, texel[] = {1, 1, 1};
    const cl_uint color[4] = {word};
    return run->is_image
               ? gbti_cl.EnqueueFillImage(run->queue, run->object, color, origin, texel, 0, NULL, NULL)
               : gbti_cl.EnqueueFillBuffer(run->queue, run->object, &word, sizeof word, index * sizeof word,
                                           sizeof word, 0, NULL, NULL);
}

static cl_int read_words(const probe *run, uint32_t *words) {
    const size_t origin[3] = {0}, all[] = {WIDTH, HEIGHT, 1};
    return run->is_image ? gbti_cl.EnqueueReadImage(run->queue, run->object, CL_TRUE, origin, all, 0, 0,
                                                    words, 0, NULL, NULL)
                         : gbti_cl.EnqueueReadBuffer(run->queue, run->object, CL_TRUE, 0,
                                                     COUNT * sizeof *words, words, 0, NULL, NULL);
}

static bool passes_both_ways(const probe *run) {
    uint32_t words[COUNT];
    bool same = true;
    for (uint32_t i = 0; i < COUNT; i++)
        same &= fill_word(run, i, i + 1) == CL_SUCCESS;
    same &= gbti_cl.Finish(run->queue) == CL_SUCCESS;
    for (uint32_t i = 0; i < COUNT; i++) {
        uint32_t *word = run->host + (run->is_image ? i / WIDTH * PITCH + i % WIDTH : i);
        same &= *word == i + 1;
        *word = ~i;
    }
    same = same && read_words(run, words) == CL_SUCCESS;
    for (uint32_t i = 0; same && i < COUNT; i++)
        same = words[i] == ~i;
    return same;
}

static bool aliases(cl_context context, probe run) {
    const cl_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR;
    const cl_image_format format = {CL_R, CL_UNSIGNED_INT32};
    const cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, WIDTH, HEIGHT,
                                .image_row_pitch = PITCH * sizeof(uint32_t)};
    memset(run.host, 0, desc.image_row_pitch * HEIGHT);
    run.object = run.is_image
                     ? gbti_cl.CreateImage(context, flags, &format, &desc, run.host, NULL)
                     : gbti_cl.CreateBuffer(context, flags, COUNT * sizeof *run.host, run.host, NULL);
    bool same = run.object && passes_both_ways(&run);
    if (run.object)
        gbti_cl.ReleaseMemObject(run.object);
    return same;
}

/* PoCL 3 aborts on an image command for a part of a device. */
static cl_device_id whole_of(cl_device_id device) {
    for (cl_device_id parent = device; parent;) {
        device = parent;
        if (gbti_cl.GetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent, NULL) !=
            CL_SUCCESS)
            break;
    }
    return device;
}

gbti_cl_aliasing gbti_cl_probe_aliasing(cl_device_id device, cl_uint alignment) {
    gbti_cl_aliasing found = {0};
    device = whole_of(device);
    uint8_t *pages = gbti_pages_allocate(GBTI_PAGES_ALIGNMENT);
    cl_context context = gbti_cl.CreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = context ? gbti_cl.CreateCommandQueue(context, device, 0, NULL) : NULL;
    if (pages && queue && alignment <= GBTI_PAGES_ALIGNMENT / 2) {
        /* No better aligned than a resource may be, as some implementations copy only then. */
        uint32_t *host = (void *)(pages + alignment);
        found.buffers = aliases(context, (probe){queue, false, host});
        found.images = aliases(context, (probe){queue, true, host});
    }
    if (queue)
        gbti_cl.ReleaseCommandQueue(queue);
    if (context)
        gbti_cl.ReleaseContext(context);
    gbti_pages_free(pages);
    return found;
}
