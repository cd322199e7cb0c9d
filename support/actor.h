/* An actor writes and reads the test pattern with a port's own API: kernels and shaders, not the library's
 * copies. It is how one check runs on every pair of APIs. */
#pragma once

#include "support/app.h"
#include "support/embedded.h"
#include "support/kernels/pattern.h"
#include "support/texels.h"

typedef enum actor_kernel {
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
} actor_kernel;

typedef struct actor actor;

typedef struct actor_ops {
    actor *(*open)(gbt_port *port);
    void (*close)(actor *self);
    /* Called while the actor is idle. */
    void (*resize_snapshot)(actor *self, uint64_t size);
    /* Enqueues the kernel `times` times, each after the one before. */
    void (*run)(actor *self, actor_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times);
    void (*finish)(actor *self);
    /* Called after finish. */
    const void *(*snapshot)(actor *self, uint64_t size);
    /* Enqueues copies of every piece: from `bytes`, or if that is NULL to the snapshot. */
    void (*move_texels)(actor *self, gbt_resource texture, const texel_layout *layout, const uint8_t *bytes);
} actor_ops;

struct actor {
    const actor_ops *ops;
    gbt_hub *hub;
    gbt_port *port;
    gbt_api api;
    uint64_t snapshot_room;
    gbt_resource_info snapshot_of;
    double seconds_per_spin;
};

extern const actor_ops cuda_actor, vulkan_actor, opengl_actor, opencl_actor, d3d12_actor, d3d11_actor,
    host_actor;
extern const shader *const actor_shaders[KERNEL_COUNT];

actor *actor_open(gbt_hub *hub, gbt_port *port);
/* Frees the actor's own objects; the port stays attached. NULL is ignored. */
void actor_close(actor *self);

/* These three only enqueue, and the first two need the resource held. */
void actor_fill(actor *self, gbt_resource resource, uint32_t seed);
void actor_snapshot(actor *self, gbt_resource resource);
/* Keeps the port's queue busy for about that long. The host has no queue. */
void actor_stall(actor *self, double seconds);

/* Enqueues word = pattern_word(word, seed) on a held buffer, so a step that is lost or out of order shows for
 * ever after. Only for actors with kernels. */
void actor_fold(actor *self, gbt_resource buffer, uint32_t seed);

/* Waits for the last snapshot, and gives the offset of its first wrong byte, or -1. */
int64_t actor_first_wrong_byte(actor *self, uint32_t seed);

/* The same for textures of any format and shape, with the API's copy commands and texel_pattern. */
void actor_put_texels(actor *self, gbt_resource texture, uint32_t seed);
void actor_get_texels(actor *self, gbt_resource texture);
int64_t actor_first_wrong_texel_byte(actor *self, gbt_resource texture, uint32_t seed);

/* Samples one layer of a piece of a held 2D, array or cube texture through the API's view of that part, and
 * waits. Gives four words for each texel: floats, or integers for an integer format. Not for the host. */
const uint32_t *actor_sample(actor *self, gbt_resource texture, const texel_piece *piece, uint32_t layer);

/* A fill or a read through move_texels, for an actor with no shaders. A buffer is one piece with no format.
 */
void actor_run_by_copies(actor *self, actor_kernel kernel, gbt_resource resource, const pattern_args *args);

/* The pattern as bytes; `size` is rounded up to whole words. */
void pattern_bytes(void *out, uint64_t size, bool is_float, uint32_t seed);

/* Enqueues a kernel that stores pattern_word of x and y in one layer of a piece of a held RGBA8 array or
 * cube, or on CUDA in one slice of a volume. */
void actor_fill_part(actor *self, gbt_resource texture, const texel_piece *piece, uint32_t layer,
                     uint32_t seed);

static inline bool actor_wants_part(actor_kernel kernel, const pattern_args *args) {
    return kernel > KERNEL_SPIN || args->level || args->layer;
}

static inline bool actor_binds_buffer(actor_kernel kernel) {
    return kernel == KERNEL_FILL_BUFFER || kernel == KERNEL_READ_BUFFER || kernel == KERNEL_FOLD_BUFFER;
}

/* An actor puts no barrier after these: making them visible is the library's job. */
static inline bool actor_writes_resource(actor_kernel kernel) {
    return kernel == KERNEL_FILL_BUFFER || kernel == KERNEL_FILL_TEXTURE || kernel == KERNEL_FOLD_BUFFER;
}

static inline uint32_t pattern_groups(uint32_t threads) {
    return (threads + PATTERN_GROUP - 1) / PATTERN_GROUP;
}
