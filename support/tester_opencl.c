/* It orders nothing itself, so on an out-of-order queue only the library does. */
#include <stdlib.h>

#include "support/cl.h"
#include "support/tester.h"

extern const blob pattern_program;

typedef struct opencl_state {
    tester base;
    cl_program program;
    cl_kernel kernels[KERNEL_SPIN + 1];
    cl_mem snapshot;
    void *copy;
} opencl_state;

static tester *open_tester(gbt_port *port) {
    static const char *const names[] = {"fill_buffer",  "fill_texture", "read_buffer",
                                        "read_texture", "fold_buffer",  "spin"};
    opencl_state *own = allocate(sizeof *own);
    own->program = cl_build(port, &pattern_program);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        own->kernels[i] = CL_MAKE(CreateKernel, own->program, names[i]);
    return &own->base;
}

static void close_tester(tester *self) {
    opencl_state *own = (opencl_state *)self;
    for (size_t i = 0; i < COUNT_OF(own->kernels); i++)
        CL(ReleaseKernel, own->kernels[i]);
    CL(ReleaseProgram, own->program);
    CL(ReleaseMemObject, own->snapshot);
    free(own->copy);
}

static void resize_snapshot(tester *self, uint64_t size) {
    opencl_state *own = (opencl_state *)self;
    if (own->snapshot)
        CL(ReleaseMemObject, own->snapshot);
    free(own->copy);
    own->snapshot = CL_MAKE(CreateBuffer, gbt_opencl_context(self->port), CL_MEM_READ_WRITE, size, NULL);
    own->copy = allocate(size);
}

static cl_mem expect_view(cl_mem view) {
    if (!view)
        die("%s", gbt_last_error()->message);
    return view;
}

static void run(tester *self, tester_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times) {
    opencl_state *own = (opencl_state *)self;
    if (tester_wants_part(kernel, args))
        die("OpenCL has no parts of textures");
    CL_ARG(own->kernels[kernel], 0, *args);
    CL_ARG(own->kernels[kernel], 1, own->snapshot);
    if (kernel != KERNEL_SPIN) {
        bool is_image = kernel == KERNEL_FILL_TEXTURE || kernel == KERNEL_READ_TEXTURE;
        cl_mem view = expect_view((is_image ? gbt_opencl_image : gbt_opencl_buffer)(self->port, resource));
        CL_ARG(own->kernels[kernel], 2, view);
    }
    for (uint32_t i = 0; i < times; i++)
        cl_launch(self->port, own->kernels[kernel], args->width, args->height, PATTERN_GROUP);
}

static void finish(tester *self) {
    CL(Finish, gbt_opencl_queue(self->port));
}

static const void *snapshot(tester *self, uint64_t size) {
    opencl_state *own = (opencl_state *)self;
    CL(EnqueueReadBuffer, gbt_opencl_queue(self->port), own->snapshot, CL_TRUE, 0, size, own->copy, 0, NULL,
       NULL);
    return own->copy;
}

static void move_texels(tester *self, gbt_resource texture, const texel_layout *layout,
                        const uint8_t *bytes) {
    cl_command_queue queue = gbt_opencl_queue(self->port);
    cl_mem packed = ((opencl_state *)self)->snapshot;
    if (bytes)
        CL(EnqueueWriteBuffer, queue, packed, CL_TRUE, 0, layout->size, bytes, 0, NULL, NULL);
    for (const texel_piece *piece = layout->pieces; piece < layout->pieces + layout->count; piece++) {
        cl_mem image = expect_view(gbt_opencl_plane_image(self->port, texture, piece->plane));
        const size_t origin[3] = {0}, region[] = {piece->width, piece->height, piece->depth};
        if (bytes)
            CL(EnqueueCopyBufferToImage, queue, packed, image, piece->offset, origin, region, 0, NULL, NULL);
        else
            CL(EnqueueCopyImageToBuffer, queue, image, packed, origin, region, piece->offset, 0, NULL, NULL);
    }
}

const tester_ops opencl_tester = {open_tester, close_tester, resize_snapshot, run,
                                  finish,      snapshot,     move_texels};
