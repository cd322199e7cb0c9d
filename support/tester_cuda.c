/* The context is current only inside these functions, so the library always meets a thread without one. */
#include <string.h>

#include "support/cu.h"
#include "support/tester.h"

extern const blob pattern_module;

typedef struct cuda_state {
    tester base;
    CUmodule module;
    CUfunction functions[KERNEL_COUNT];
    void *snapshot; /* pinned */
} cuda_state;

static tester *open_tester(gbt_port *port) {
    static const char *const names[KERNEL_COUNT] = {"fill_buffer",  "fill_texture", "read_buffer",
                                                    "read_texture", "fold_buffer",  "spin",
                                                    "sample_float", "sample_uint",  "sample_sint"};
    cuda_state *own = allocate(sizeof *own);
    cu_enter(port);
    own->module = cu_module(&pattern_module);
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        own->functions[i] = cu_function(own->module, names[i]);
    cu_leave();
    return &own->base;
}

static void close_tester(tester *self) {
    cuda_state *own = (cuda_state *)self;
    cu_enter(self->port);
    CU(cuMemFreeHost, own->snapshot);
    CU(cuModuleUnload, own->module);
    cu_leave();
}

static void resize_snapshot(tester *self, uint64_t size) {
    cuda_state *own = (cuda_state *)self;
    cu_enter(self->port);
    if (own->snapshot)
        CU(cuMemFreeHost, own->snapshot);
    CU(cuMemHostAlloc, &own->snapshot, size, CU_MEMHOSTALLOC_DEVICEMAP);
    cu_leave();
}

static gbt_cuda_part part_of(const tester *self, gbt_resource texture, uint32_t plane, uint32_t level,
                             uint32_t layer) {
    gbt_cuda_part part = {.struct_size = sizeof part};
    must(gbt_cuda_get_part(self->port, texture, plane, level, layer, &part));
    return part;
}

static void run(tester *self, tester_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times) {
    cuda_state *own = (cuda_state *)self;
    pattern_launch launch = {.args = *args, .snapshot = (uintptr_t)own->snapshot};
    if (tester_wants_part(kernel, args)) {
        gbt_resource_info info = resource_info(self->hub, resource);
        bool is_slice = info.shape == GBT_SHAPE_3D;
        gbt_cuda_part part = part_of(self, resource, args->plane, args->level, is_slice ? 0 : args->layer);
        launch.shared = kernel == KERNEL_FILL_TEXTURE ? part.surface : part.texture;
        launch.shape = part.shape;
        launch.args.layer = is_slice ? args->layer : part.layer;
        launch.normalized = info.levels > 1;
    } else if (kernel != KERNEL_SPIN) {
        launch.shared = kernel == KERNEL_FILL_TEXTURE   ? gbt_cuda_surface(self->port, resource)
                        : kernel == KERNEL_READ_TEXTURE ? gbt_cuda_texture(self->port, resource)
                                                        : gbt_cuda_pointer(self->port, resource);
        if (!launch.shared)
            die("%s", gbt_last_error()->message);
    }
    cu_enter(self->port);
    for (uint32_t i = 0; i < times; i++)
        cu_launch(own->functions[kernel], gbt_cuda_stream(self->port), pattern_groups(args->width),
                  pattern_groups(args->height), PATTERN_GROUP, PATTERN_GROUP, &launch);
    cu_leave();
}

static void finish(tester *self) {
    cu_enter(self->port);
    CU(cuStreamSynchronize, gbt_cuda_stream(self->port));
    cu_leave();
}

static const void *snapshot(tester *self, uint64_t size) {
    (void)size;
    return ((cuda_state *)self)->snapshot;
}

static void move_layer(const tester *self, const gbt_cuda_part *part, const texel_piece *piece, uint8_t *host,
                       uint32_t depth, bool upload) {
    CUmemorytype type = part->array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE;
    size_t row = (size_t)piece->width * gbt_format_size(piece->format);
    CUDA_MEMCPY3D copy = {.srcZ = upload ? 0 : part->layer,
                          .srcMemoryType = upload ? CU_MEMORYTYPE_HOST : type,
                          .srcHost = host,
                          .srcDevice = part->pointer,
                          .srcArray = part->array,
                          .srcPitch = upload ? row : part->row_pitch,
                          .srcHeight = piece->height,
                          .dstZ = upload ? part->layer : 0,
                          .dstMemoryType = upload ? type : CU_MEMORYTYPE_HOST,
                          .dstHost = host,
                          .dstDevice = part->pointer,
                          .dstArray = part->array,
                          .dstPitch = upload ? part->row_pitch : row,
                          .dstHeight = piece->height,
                          .WidthInBytes = row,
                          .Height = piece->height,
                          .Depth = depth};
    cu_enter(self->port);
    CU(cuMemcpy3DAsync, &copy, gbt_cuda_stream(self->port));
    cu_leave();
}

static void move_texels(tester *self, gbt_resource texture, const texel_layout *layout,
                        const uint8_t *bytes) {
    uint8_t *pinned = ((cuda_state *)self)->snapshot;
    uint32_t layers = layout->info.layers;
    if (bytes) {
        finish(self);
        memcpy(pinned, bytes, layout->size);
    }
    for (const texel_piece *piece = layout->pieces; piece < layout->pieces + layout->count; piece++) {
        for (uint32_t layer = 0; layer < layers; layer++) {
            gbt_cuda_part part = part_of(self, texture, piece->plane, piece->level, layer);
            move_layer(self, &part, piece, pinned + piece->offset + piece->size / layers * layer,
                       piece->depth / layers, bytes);
        }
    }
}

const tester_ops cuda_tester = {open_tester, close_tester, resize_snapshot, run,
                                finish,      snapshot,     move_texels};
