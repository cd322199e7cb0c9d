/* An actor writes and reads the test pattern with a port's own API: kernels and shaders, not the library's
 * copies. It is how one check runs on every pair of APIs. */
#ifndef SUPPORT_ACTOR_H
#define SUPPORT_ACTOR_H

#include "support/app.h"
#include "support/embedded.h"
#include "support/kernels/pattern.h"

typedef enum actor_kernel {
    KERNEL_FILL_BUFFER,
    KERNEL_FILL_TEXTURE,
    KERNEL_READ_BUFFER,
    KERNEL_READ_TEXTURE,
    KERNEL_SPIN,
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

extern const actor_ops cuda_actor, vulkan_actor, opengl_actor, host_actor;
extern const shader *const actor_shaders[KERNEL_COUNT];

actor *actor_open(gbt_hub *hub, gbt_port *port);
/* Frees the actor's own objects; the port stays attached. NULL is ignored. */
void actor_close(actor *self);

/* These three only enqueue, and the first two need the resource held. */
void actor_fill(actor *self, gbt_resource resource, uint32_t seed);
void actor_snapshot(actor *self, gbt_resource resource);
/* Keeps the port's queue busy for about that long. The host has no queue. */
void actor_stall(actor *self, double seconds);

/* Waits for the last snapshot, and gives the offset of its first wrong byte, or -1. */
int64_t actor_first_wrong_byte(actor *self, uint32_t seed);

/* The pattern as bytes; `size` is rounded up to whole words. */
void pattern_bytes(void *out, uint64_t size, bool is_float, uint32_t seed);

static inline uint32_t pattern_groups(uint32_t threads) {
    return (threads + PATTERN_GROUP - 1) / PATTERN_GROUP;
}

#endif
