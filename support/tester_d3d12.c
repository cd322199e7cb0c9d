/* Direct3D 12's tester works by copy commands, so that it needs no shader compiler. */
#include <stdlib.h>
#include <string.h>

#include "support/d3d.h"
#include "support/tester.h"

enum {
    MOST_IN_FLIGHT = 256,
    SPIN_BYTES = 4 << 20,
    ALIGNMENT = D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT
};

typedef struct d3d12_state {
    tester base;
    void *in_flight[MOST_IN_FLIGHT];
    size_t count;
    ID3D12Resource *spinners[2];
    ID3D12Resource *read; /* what the snapshot is made of */
    texel_layout read_layout;
    uint8_t *snapshot;
} d3d12_state;

static tester *open_tester(gbt_port *port) {
    d3d12_state *own = allocate(sizeof *own);
    for (size_t i = 0; i < COUNT_OF(own->spinners); i++)
        own->spinners[i] = d3d12_object_create(gbt_d3d12_device(port), d3d12_desc_of(NULL, SPIN_BYTES),
                                               D3D12_HEAP_TYPE_DEFAULT, D3D12_HEAP_FLAG_NONE);
    return &own->base;
}

static void close_tester(tester *self) {
    d3d12_state *own = (d3d12_state *)self;
    com_release(own->spinners[0]);
    com_release(own->spinners[1]);
    com_release(own->read);
    free(own->snapshot);
}

static void resize_snapshot(tester *self, uint64_t size) {
    d3d12_state *own = (d3d12_state *)self;
    free(own->snapshot);
    own->snapshot = allocate(size);
}

static void finish(tester *self) {
    d3d12_state *own = (d3d12_state *)self;
    d3d12_finish(gbt_d3d12_queue(self->port));
    while (own->count)
        com_release(own->in_flight[--own->count]);
}

static void keep_until_finish(d3d12_state *own, void *object) {
    if (own->count == MOST_IN_FLIGHT)
        finish(&own->base);
    own->in_flight[own->count++] = object;
}

static uint64_t row_size(const texel_piece *piece) {
    return piece->size / piece->height / piece->depth;
}

static uint64_t row_pitch(const texel_piece *piece) {
    return (row_size(piece) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* Between packed bytes and a mapped buffer. With no buffer, it only gives that buffer's size. */
static uint64_t move_rows(const texel_layout *layout, ID3D12Resource *buffer, const uint8_t *from,
                          uint8_t *to) {
    uint8_t *mapped = NULL;
    uint64_t at = 0;
    if (buffer)
        COM(buffer, Map, 0, NULL, (void **)&mapped);
    for (const texel_piece *piece = layout->pieces; piece < layout->pieces + layout->count; piece++) {
        for (uint64_t row = 0; row < (uint64_t)piece->height * piece->depth; row++, at += row_pitch(piece)) {
            uint64_t packed = piece->offset + row * row_size(piece);
            if (mapped)
                memcpy(from ? mapped + at : to + packed, from ? from + packed : mapped + at, row_size(piece));
        }
    }
    if (buffer)
        ID3D12Resource_Unmap(buffer, 0, NULL);
    return at;
}

static void record_slices(ID3D12GraphicsCommandList *list, ID3D12Resource *texture,
                          const gbt_resource_info *info, const texel_piece *piece, ID3D12Resource *buffer,
                          uint64_t at, bool writing) {
    bool is_volume = info->shape == GBT_SHAPE_3D;
    for (uint32_t i = 0; i < (is_volume ? 1 : piece->depth); i++) {
        D3D12_TEXTURE_COPY_LOCATION image = {texture, D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
                                             .SubresourceIndex = piece->level + i * info->levels};
        D3D12_TEXTURE_COPY_LOCATION rows = {
            buffer, D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
            .PlacedFootprint = {at + i * row_pitch(piece) * piece->height,
                                {dxgi_format_of(piece->format), piece->width, piece->height,
                                 is_volume ? piece->depth : 1, (UINT)row_pitch(piece)}}};
        ID3D12GraphicsCommandList_CopyTextureRegion(list, writing ? &image : &rows, 0, 0, 0,
                                                    writing ? &rows : &image, NULL);
    }
}

static void move_texels(tester *self, gbt_resource resource, const texel_layout *layout,
                        const uint8_t *bytes) {
    d3d12_state *own = (d3d12_state *)self;
    ID3D12Device *device = gbt_d3d12_device(self->port);
    ID3D12Resource *buffer =
        d3d12_object_create(device, d3d12_desc_of(NULL, move_rows(layout, NULL, NULL, NULL)),
                            bytes ? D3D12_HEAP_TYPE_UPLOAD : D3D12_HEAP_TYPE_READBACK, D3D12_HEAP_FLAG_NONE);
    if (bytes)
        move_rows(layout, buffer, bytes, NULL);
    ID3D12GraphicsCommandList *list = d3d12_begin(device);
    D3D12_RESOURCE_STATES state = bytes ? D3D12_RESOURCE_STATE_COPY_DEST : D3D12_RESOURCE_STATE_COPY_SOURCE;
    uint64_t at = 0;
    for (const texel_piece *piece = layout->pieces; piece < layout->pieces + layout->count; piece++) {
        ID3D12Resource *object = piece->format ? gbt_d3d12_plane(self->port, resource, piece->plane)
                                               : gbt_d3d12_buffer(self->port, resource);
        if (!object)
            die("%s", gbt_last_error()->message);
        d3d12_transition(list, object, D3D12_RESOURCE_STATE_COMMON, state);
        if (piece->format)
            record_slices(list, object, &layout->info, piece, buffer, at, bytes);
        else
            ID3D12GraphicsCommandList_CopyBufferRegion(list, bytes ? object : buffer, 0,
                                                       bytes ? buffer : object, 0, piece->size);
        d3d12_transition(list, object, state, D3D12_RESOURCE_STATE_COMMON);
        at += row_pitch(piece) * piece->height * piece->depth;
    }
    d3d12_execute(gbt_d3d12_queue(self->port), list);
    keep_until_finish(own, list);
    keep_until_finish(own, bytes ? buffer : own->read);
    if (!bytes) {
        own->read = buffer;
        own->read_layout = *layout;
    }
}

static void spin(d3d12_state *own, uint32_t times) {
    ID3D12GraphicsCommandList *list = d3d12_begin(gbt_d3d12_device(own->base.port));
    for (uint32_t i = 0; i < times; i++) {
        d3d12_transition(list, own->spinners[0], D3D12_RESOURCE_STATE_COMMON, D3D12_RESOURCE_STATE_COPY_DEST);
        ID3D12GraphicsCommandList_CopyBufferRegion(list, own->spinners[0], 0, own->spinners[1], 0,
                                                   SPIN_BYTES);
        d3d12_transition(list, own->spinners[0], D3D12_RESOURCE_STATE_COPY_DEST, D3D12_RESOURCE_STATE_COMMON);
    }
    d3d12_execute(gbt_d3d12_queue(own->base.port), list);
    keep_until_finish(own, list);
}

static void run(tester *self, tester_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times) {
    if (kernel == KERNEL_SPIN)
        spin((d3d12_state *)self, times);
    else
        tester_run_by_copies(self, kernel, resource, args);
}

static const void *snapshot(tester *self, uint64_t size) {
    (void)size;
    d3d12_state *own = (d3d12_state *)self;
    move_rows(&own->read_layout, own->read, NULL, own->snapshot);
    return own->snapshot;
}

const tester_ops d3d12_tester = {open_tester, close_tester, resize_snapshot, run,
                                 finish,      snapshot,     move_texels};
