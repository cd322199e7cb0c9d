#include "stand_in.h"

#include <gpubaton/cuda.h>
#include <stdlib.h>
#include <string.h>

/* The stand-in's memory is the host's, so CUDA's tester only copies. */
typedef struct stand_in {
    tester base;
    uint8_t *snapshot;
} stand_in;

static void free_snapshot(tester *self) {
    free(((stand_in *)self)->snapshot);
}

static void resize_snapshot(tester *self, uint64_t size) {
    free_snapshot(self);
    ((stand_in *)self)->snapshot = allocate(size);
}

static void run(tester *self, tester_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times) {
    (void)times;
    tester_run_by_copies(self, kernel, resource, args);
}

static void finish(tester *self) {
    (void)self;
}

static const void *snapshot(tester *self, uint64_t size) {
    (void)size;
    return ((stand_in *)self)->snapshot;
}

static void move_texels(tester *self, gbt_resource resource, const texel_layout *layout,
                        const uint8_t *bytes) {
    uint8_t *memory = layout->info.format ? double_array_bytes(gbt_cuda_array(self->port, resource))
                                          : as_pointer(gbt_cuda_pointer(self->port, resource));
    EXPECT(memory);
    memcpy(bytes ? memory : ((stand_in *)self)->snapshot, bytes ? bytes : memory, layout->pieces->size);
}

tester *need_cuda(void) {
    static const tester_ops ops = {NULL, free_snapshot, resize_snapshot, run, finish, snapshot, move_texels};
    stand_in *made = allocate(sizeof *made);
    made->base = (tester){&ops, hub, .api = GBT_API_CUDA};
    OK(make_port(hub, GBT_API_CUDA, &made->base.port));
    return keep(&made->base);
}

gbt_resource adopt_shared(const tester *d3d11, uint32_t width, uint32_t height, UINT misc_flags,
                          uint32_t flags) {
    gbt_texture_desc desc = flat(GBT_FORMAT_RGBA8_UNORM, width, height);
    ID3D11Resource *object =
        d3d11_object_create(gbt_d3d11_device(d3d11->port), &desc, 0, D3D11_USAGE_DEFAULT, misc_flags);
    gbt_resource texture;
    OK(gbt_d3d11_adopt(d3d11->port, object,
                       GBT_DESC(gbt_adopt_desc, .flags = flags, .done = com_release, object), &texture));
    return texture;
}
