/* The context is current only inside these functions, so the library always meets a thread without one. */
#include "support/actor.h"
#include "support/cu.h"

extern const blob pattern_module;

typedef struct cuda_state {
    actor base;
    CUmodule module;
    CUfunction functions[KERNEL_COUNT];
    void *snapshot; /* pinned */
} cuda_state;

static actor *open_actor(gbt_port *port) {
    static const char *const names[KERNEL_COUNT] = {"fill_buffer", "fill_texture", "read_buffer",
                                                    "read_texture", "spin"};
    cuda_state *own = allocate(sizeof *own);
    cu_enter(port);
    own->module = cu_module(&pattern_module);
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        own->functions[i] = cu_function(own->module, names[i]);
    cu_leave();
    return &own->base;
}

static void close_actor(actor *self) {
    cuda_state *own = (cuda_state *)self;
    cu_enter(self->port);
    CU(cuMemFreeHost, own->snapshot);
    CU(cuModuleUnload, own->module);
    cu_leave();
}

static void resize_snapshot(actor *self, uint64_t size) {
    cuda_state *own = (cuda_state *)self;
    cu_enter(self->port);
    if (own->snapshot)
        CU(cuMemFreeHost, own->snapshot);
    CU(cuMemHostAlloc, &own->snapshot, size, CU_MEMHOSTALLOC_DEVICEMAP);
    cu_leave();
}

static void run(actor *self, actor_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times) {
    cuda_state *own = (cuda_state *)self;
    pattern_launch launch = {.args = *args, .snapshot = (uintptr_t)own->snapshot};
    if (kernel != KERNEL_SPIN) {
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

static void finish(actor *self) {
    cu_enter(self->port);
    CU(cuStreamSynchronize, gbt_cuda_stream(self->port));
    cu_leave();
}

static const void *snapshot(actor *self, uint64_t size) {
    (void)size;
    return ((cuda_state *)self)->snapshot;
}

const actor_ops cuda_actor = {open_actor, close_actor, resize_snapshot, run, finish, snapshot};
