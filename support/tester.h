/* A tester writes and reads the test pattern with a port's own API: kernels and shaders, not the library's
 * copies. It is how one check runs on every pair of APIs. */
#pragma once

#include "support/app.h"
#include "support/embedded.h"
#include "support/kernels/pattern.h"
#include "support/texels.h"

typedef enum tester_kernel {
    KERNEL_FILL_BUFFER,
    KERNEL_FILL_TEXTURE,
    KERNEL_READ_BUFFER,
    KERNEL_READ_TEXTURE,
    KERNEL_FOLD_BUFFER,
    KERNEL_SPIN,
    KERNEL_SAMPLE_FLOAT,
    KERNEL_SAMPLE_UINT,
    KERNEL_SAMPLE_SINT,
    KERNEL_COUNT
} tester_kernel;

typedef struct tester tester;

typedef struct tester_ops {
    tester *(*open)(gbt_port *port);
    void (*close)(tester *self);
    /* Called while the tester is idle. */
    void (*resize_snapshot)(tester *self, uint64_t size);
    /* Enqueues the kernel `times` times, each after the one before. */
    void (*run)(tester *self, tester_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times);
    void (*finish)(tester *self);
    /* Called after finish. */
    const void *(*snapshot)(tester *self, uint64_t size);
    /* Enqueues copies of every piece: from `bytes`, or if that is NULL to the snapshot. */
    void (*move_texels)(tester *self, gbt_resource texture, const texel_layout *layout, const uint8_t *bytes);
} tester_ops;

struct tester {
    const tester_ops *ops;
    gbt_hub *hub;
    gbt_port *port;
    gbt_api api;
    uint64_t snapshot_room;
    gbt_resource_info snapshot_of;
    double seconds_per_spin;
};

extern const tester_ops cuda_tester, vulkan_tester, opengl_tester, opencl_tester, d3d12_tester, d3d11_tester,
    host_tester;
extern const shader *const tester_shaders[KERNEL_COUNT];

tester *tester_open(gbt_hub *hub, gbt_port *port);
/* Frees the tester's own objects; the port stays attached. NULL is ignored. */
void tester_close(tester *self);

/* These three only enqueue, and the first two need the resource held. */
void tester_fill(tester *self, gbt_resource resource, uint32_t seed);
void tester_snapshot(tester *self, gbt_resource resource);
/* Keeps the port's queue busy for about that long. The host has no queue. */
void tester_stall(tester *self, double seconds);

/* Enqueues word = pattern_word(word, seed) on a held buffer, so a step that is lost or out of order shows for
 * ever after. Only for testers with kernels. */
void tester_fold(tester *self, gbt_resource buffer, uint32_t seed);

/* Waits for the last snapshot, and gives the offset of its first wrong byte, or -1. */
int64_t tester_first_wrong_byte(tester *self, uint32_t seed);

/* The same for textures of any format and shape, with the API's copy commands and texel_pattern. */
void tester_put_texels(tester *self, gbt_resource texture, uint32_t seed);
void tester_get_texels(tester *self, gbt_resource texture);
int64_t tester_first_wrong_texel_byte(tester *self, gbt_resource texture, uint32_t seed);

/* Samples one layer of a piece of a held 2D, array or cube texture through the API's view of that part, and
 * waits. Gives four words for each texel: floats, or integers for an integer format. Not for the host. */
const uint32_t *tester_sample(tester *self, gbt_resource texture, const texel_piece *piece, uint32_t layer);

/* A fill or a read through move_texels, for a tester with no shaders. A buffer is one piece with no format.
 */
void tester_run_by_copies(tester *self, tester_kernel kernel, gbt_resource resource,
                          const pattern_args *args);

/* The pattern as bytes; `size` is rounded up to whole words. */
void pattern_bytes(void *out, uint64_t size, bool is_float, uint32_t seed);

/* Enqueues a kernel that stores pattern_word of x and y in one layer of a piece of a held RGBA8 array or
 * cube, or on CUDA in one slice of a volume. */
void tester_fill_part(tester *self, gbt_resource texture, const texel_piece *piece, uint32_t layer,
                      uint32_t seed);

static inline bool tester_wants_part(tester_kernel kernel, const pattern_args *args) {
    return kernel > KERNEL_SPIN || args->level || args->layer;
}

static inline bool tester_binds_buffer(tester_kernel kernel) {
    return kernel == KERNEL_FILL_BUFFER || kernel == KERNEL_READ_BUFFER || kernel == KERNEL_FOLD_BUFFER;
}

/* A tester puts no barrier after these: making them visible is the library's job. */
static inline bool tester_writes_resource(tester_kernel kernel) {
    return kernel == KERNEL_FILL_BUFFER || kernel == KERNEL_FILL_TEXTURE || kernel == KERNEL_FOLD_BUFFER;
}

static inline uint32_t pattern_groups(uint32_t threads) {
    return (threads + PATTERN_GROUP - 1) / PATTERN_GROUP;
}
