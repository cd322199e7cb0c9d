/* A 4K tensor of floats into an RGBA8 texture, beside a copy that reads and writes as many bytes in all. */
#include <gpubaton/convert.h>
#include <math.h>
#include <stdlib.h>

#include "bench/rig.h"

enum {
    BATCH = 24,
    TURNS = 4, /* of inputs and outputs, which together are many times the cache */
    PIXELS = FRAME_WIDTH * FRAME_HEIGHT,
    TENSOR_SIZE = 3 * PIXELS * (int)sizeof(float),
    COPY_SIZE = (TENSOR_SIZE + 4 * PIXELS) / 2
};

typedef struct way {
    contender base;
    const rig *bench;
    const CUdeviceptr *tensors;
    CUdeviceptr copies[TURNS];
    gbt_resource textures[TURNS];
} way;

static void convert_trip(contender *self) {
    const way *own = (way *)self;
    must(gbt_convert_to_texture(own->bench->cuda,
                                GBT_DESC(gbt_convert_desc, .pointer = own->tensors[self->turn % TURNS],
                                         .element = GBT_ELEMENT_F32, .layout = GBT_LAYOUT_CHW,
                                         .channels = "rgb", .texture = own->textures[self->turn % TURNS])));
}

static void copy_trip(contender *self) {
    const way *own = (way *)self;
    CU(cuMemcpyAsync, own->copies[self->turn % TURNS], own->tensors[self->turn % TURNS], COPY_SIZE,
       own->bench->stream);
}

/* Waiting for the Vulkan queue too would add two changes of context to each batch. */
static void finish(contender *self) {
    CU(cuStreamSynchronize, ((way *)self)->bench->stream);
}

static void expect_texels(const rig *bench, gbt_resource texture, uint32_t seed) {
    uint8_t *texels = allocate(4 * PIXELS);
    must(gbt_host_read_texture(bench->host, texture, NULL, texels, 4 * PIXELS));
    for (uint32_t at = 0; at < 4 * PIXELS; at++)
        if (texels[at] != (at % 4 == 3 ? 255 : lrintf(255 * random_float(at % 4 * PIXELS + at / 4, seed))))
            die("the conversion gave a wrong byte at %u", at);
    free(texels);
}

void bench_convert(rig *bench, bench_row *rows) {
    CUdeviceptr tensors[TURNS];
    way library = {{convert_trip, .finish = finish, .bytes_copied = TENSOR_SIZE}, bench, tensors},
        copy = {{copy_trip, .finish = finish}, bench, tensors};
    for (uint32_t i = 0; i < TURNS; i++) {
        CU(cuMemAlloc, &tensors[i], TENSOR_SIZE);
        CU(cuMemAlloc, &copy.copies[i], COPY_SIZE);
        rig_fill_randomly(bench, tensors[i], 3 * PIXELS, i);
        must(gbt_texture_create(bench->hub,
                                GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, FRAME_WIDTH, FRAME_HEIGHT),
                                &library.textures[i]));
    }
    measure(bench, (contender *[]){&library.base, &copy.base}, 2, BATCH);
    fill_row(&rows[ROW_CONVERT_4K], library.base.us, copy.base.us);
    for (uint32_t i = 0; i < TURNS; i++) {
        expect_texels(bench, library.textures[i], i);
        must(gbt_resource_destroy(bench->hub, library.textures[i]));
        CU(cuMemFree, tensors[i]);
        CU(cuMemFree, copy.copies[i]);
    }
}
