/* The host's tester: in place where the buffer is host-visible, else by the port's reads and writes. */
#include <gpubaton/host.h>
#include <stdlib.h>
#include <string.h>

#include "support/tester.h"

typedef struct host_state {
    tester base;
    void *snapshot;
} host_state;

static tester *open_tester(gbt_port *port) {
    (void)port;
    return allocate(sizeof(host_state));
}

static void close_tester(tester *self) {
    free(((host_state *)self)->snapshot);
}

static void resize_snapshot(tester *self, uint64_t size) {
    close_tester(self);
    ((host_state *)self)->snapshot = allocate(size);
}

static void *in_place(tester *self, gbt_resource resource) {
    void *memory = gbt_host_pointer(self->port, resource);
    if (!memory)
        die("%s", gbt_last_error()->message);
    return memory;
}

static void fill(tester *self, gbt_resource resource, const gbt_resource_info *info,
                 const pattern_args *args) {
    void *bytes = allocate(info->size + 3);
    pattern_bytes(bytes, info->size, args->is_float, args->seed);
    if (info->usage & GBT_USAGE_HOST_VISIBLE)
        memcpy(in_place(self, resource), bytes, info->size);
    else if (info->kind == GBT_KIND_BUFFER)
        must(gbt_host_write(self->port, resource, 0, bytes, info->size));
    else
        must(gbt_host_write_texture(self->port, resource, NULL, bytes, info->size));
    free(bytes);
}

static void run(tester *self, tester_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times) {
    (void)times;
    gbt_resource_info info = resource_info(self->hub, resource);
    void *snapshot = ((host_state *)self)->snapshot;
    if (kernel == KERNEL_FILL_BUFFER || kernel == KERNEL_FILL_TEXTURE)
        fill(self, resource, &info, args);
    else if (info.usage & GBT_USAGE_HOST_VISIBLE)
        memcpy(snapshot, in_place(self, resource), info.size);
    else if (kernel == KERNEL_READ_BUFFER)
        must(gbt_host_read(self->port, resource, 0, snapshot, info.size));
    else
        must(gbt_host_read_texture(self->port, resource, NULL, snapshot, info.size));
}

static void finish(tester *self) {
    (void)self;
}

static const void *snapshot(tester *self, uint64_t size) {
    (void)size;
    return ((host_state *)self)->snapshot;
}

static void move_texels(tester *self, gbt_resource texture, const texel_layout *layout,
                        const uint8_t *bytes) {
    uint8_t *snapshot = ((host_state *)self)->snapshot;
    for (const texel_piece *piece = layout->pieces; piece < layout->pieces + layout->count; piece++) {
        const gbt_region *region = GBT_DESC(gbt_region, .level = piece->level, .plane = piece->plane);
        must(bytes
                 ? gbt_host_write_texture(self->port, texture, region, bytes + piece->offset, piece->size)
                 : gbt_host_read_texture(self->port, texture, region, snapshot + piece->offset, piece->size));
    }
}

const tester_ops host_tester = {open_tester, close_tester, resize_snapshot, run,
                                finish,      snapshot,     move_texels};
