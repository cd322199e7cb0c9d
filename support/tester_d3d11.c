/* Direct3D 11's tester works by copy commands, so that it needs no shader compiler. */
#include <stdlib.h>
#include <string.h>

#include "support/d3d.h"
#include "support/tester.h"

enum {
    SPIN_BYTES = 4 << 20,
    MOST_PLANES = 2
};

typedef struct d3d11_state {
    tester base;
    ID3D11Resource *spinners[2];
    ID3D11Resource *read[MOST_PLANES]; /* what the snapshot is made of */
    texel_layout read_layout;
    uint8_t *snapshot;
} d3d11_state;

static tester *open_tester(gbt_port *port) {
    d3d11_state *own = allocate(sizeof *own);
    for (size_t i = 0; i < COUNT_OF(own->spinners); i++)
        own->spinners[i] =
            d3d11_object_create(gbt_d3d11_device(port), NULL, SPIN_BYTES, D3D11_USAGE_DEFAULT, 0);
    return &own->base;
}

static void close_tester(tester *self) {
    d3d11_state *own = (d3d11_state *)self;
    for (size_t i = 0; i < 2; i++) {
        com_release(own->spinners[i]);
        com_release(own->read[i]);
    }
    free(own->snapshot);
}

static void resize_snapshot(tester *self, uint64_t size) {
    d3d11_state *own = (d3d11_state *)self;
    free(own->snapshot);
    own->snapshot = allocate(size);
}

static void finish(tester *self) {
    ID3D11DeviceContext *context = gbt_d3d11_context(self->port);
    ID3D11Query *event;
    COM(gbt_d3d11_device(self->port), CreateQuery, &(D3D11_QUERY_DESC){D3D11_QUERY_EVENT}, &event);
    ID3D11DeviceContext_End(context, (ID3D11Asynchronous *)event);
    while (ID3D11DeviceContext_GetData(context, (ID3D11Asynchronous *)event, NULL, 0, 0) == S_FALSE)
        pause_briefly();
    com_release(event);
}

static uint32_t layers_of(const texel_layout *layout) {
    return layout->info.kind == GBT_KIND_BUFFER ? 1 : layout->info.layers;
}

static ID3D11Resource *make_staging(tester *self, const texel_layout *layout, const texel_piece *first) {
    const gbt_resource_info *info = &layout->info;
    gbt_texture_desc texture = {0,           first->format, first->width, first->height,
                                info->shape, info->depth,   info->layers, info->levels};
    ID3D11Resource *made = d3d11_object_create(gbt_d3d11_device(self->port), first->format ? &texture : NULL,
                                               first->size, D3D11_USAGE_STAGING, 0);
    if (!made)
        die("Direct3D 11 has no staging texture of %s", gbt_format_name(first->format));
    return made;
}

static void move_texels(tester *self, gbt_resource resource, const texel_layout *layout,
                        const uint8_t *bytes) {
    d3d11_state *own = (d3d11_state *)self;
    ID3D11DeviceContext *context = gbt_d3d11_context(self->port);
    for (const texel_piece *piece = layout->pieces; piece < layout->pieces + layout->count; piece++) {
        ID3D11Resource *object = piece->format ? gbt_d3d11_plane(self->port, resource, piece->plane)
                                               : (ID3D11Resource *)gbt_d3d11_buffer(self->port, resource);
        if (!object)
            die("%s", gbt_last_error()->message);
        if (!bytes && !piece->level) {
            com_release(own->read[piece->plane]);
            own->read[piece->plane] = make_staging(self, layout, piece);
            own->read_layout = *layout;
        }
        UINT slice = (UINT)(piece->size / piece->depth);
        const D3D11_BOX range = {0, 0, 0, slice, 1, 1}, *box = piece->format ? NULL : &range;
        for (uint32_t layer = 0; layer < layers_of(layout); layer++) {
            UINT part = piece->level + layer * layout->info.levels;
            if (bytes)
                ID3D11DeviceContext_UpdateSubresource(context, object, part, box,
                                                      bytes + piece->offset + (size_t)layer * slice,
                                                      slice / piece->height, slice);
            else
                ID3D11DeviceContext_CopySubresourceRegion(context, own->read[piece->plane], part, 0, 0, 0,
                                                          object, part, box);
        }
    }
}

static void run(tester *self, tester_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times) {
    d3d11_state *own = (d3d11_state *)self;
    if (kernel != KERNEL_SPIN)
        tester_run_by_copies(self, kernel, resource, args);
    for (uint32_t i = 0; kernel == KERNEL_SPIN && i < times; i++)
        ID3D11DeviceContext_CopyResource(gbt_d3d11_context(self->port), own->spinners[i % 2],
                                         own->spinners[1 - i % 2]);
}

static const void *snapshot(tester *self, uint64_t size) {
    (void)size;
    d3d11_state *own = (d3d11_state *)self;
    ID3D11DeviceContext *context = gbt_d3d11_context(self->port);
    const texel_layout *layout = &own->read_layout;
    bool is_volume = layout->info.shape == GBT_SHAPE_3D;
    for (const texel_piece *piece = layout->pieces; piece < layout->pieces + layout->count; piece++) {
        uint64_t row = piece->size / piece->depth / piece->height;
        for (uint32_t z = 0; z < piece->depth; z++) {
            D3D11_MAPPED_SUBRESOURCE mapped;
            UINT part = piece->level + (is_volume ? 0 : z * layout->info.levels);
            COM(context, Map, own->read[piece->plane], part, D3D11_MAP_READ, 0, &mapped);
            for (uint32_t y = 0; y < piece->height; y++)
                memcpy(own->snapshot + piece->offset + ((uint64_t)z * piece->height + y) * row,
                       (uint8_t *)mapped.pData + (is_volume ? (size_t)z * mapped.DepthPitch : 0) +
                           (size_t)y * mapped.RowPitch,
                       row);
            ID3D11DeviceContext_Unmap(context, own->read[piece->plane], part);
        }
    }
    return own->snapshot;
}

const tester_ops d3d11_tester = {open_tester, close_tester, resize_snapshot, run,
                                 finish,      snapshot,     move_texels};
