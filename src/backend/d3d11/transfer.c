/* Clears and uploads, which the runtime buffers, and downloads through staging resources. */
#include "d3d11_backend.h"

#include <stdlib.h>

enum {
    MOST_ZEROS = 4 << 20
};

gbti_d11_predication gbti_d11_suspend_predication(ID3D11DeviceContext *immediate) {
    gbti_d11_predication before = {0};
    ID3D11DeviceContext_GetPredication(immediate, &before.predicate, &before.value);
    if (before.predicate)
        ID3D11DeviceContext_SetPredication(immediate, NULL, FALSE);
    return before;
}

void gbti_d11_resume_predication(ID3D11DeviceContext *immediate, gbti_d11_predication before) {
    if (before.predicate)
        ID3D11DeviceContext_SetPredication(immediate, before.predicate, before.value);
    gbti_dx_release(before.predicate);
}

static ID3D11Resource *object_of(const gbti_view *view) {
    return ((const gbti_d11_view *)view)->object;
}

/* A volume's box is one subresource's, and an array's is one in each layer. */
static uint32_t part_count(const gbti_spec *spec, const gbti_copy *copy) {
    return spec->format && spec->shape != GBT_SHAPE_3D ? copy->box.depth : 1;
}

static UINT find_part(const gbti_spec *spec, const gbti_copy *copy, uint32_t index, D3D11_BOX *part) {
    const gbti_box *box = &copy->box;
    if (!spec->format) {
        *part = (D3D11_BOX){(UINT)copy->offset, 0, 0, (UINT)(copy->offset + copy->size), 1, 1};
        return 0;
    }
    bool is_volume = spec->shape == GBT_SHAPE_3D;
    *part = (D3D11_BOX){box->x,
                        box->y,
                        is_volume ? box->z : 0,
                        box->x + box->width,
                        box->y + box->height,
                        is_volume ? box->z + box->depth : 1};
    return box->level + (is_volume ? 0 : box->z + index) * spec->levels;
}

static gbt_status upload(const gbt_port *port, const gbti_view *view, const gbti_copy *copy,
                         const uint8_t *data) {
    const gbti_spec *spec = view->spec;
    bool is_constant = ((const gbti_d11_view *)view)->is_constant;
    if (is_constant && copy->size != spec->size)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "Direct3D 11 writes a constant buffer only whole");
    UINT row = spec->format ? copy->box.width * spec->format->texel_size : 0, slice = row * copy->box.height;
    ID3D11DeviceContext *immediate = gbti_d11_context_of(port->context)->immediate;
    gbti_d11_predication before = gbti_d11_suspend_predication(immediate);
    for (uint32_t i = 0; i < part_count(spec, copy); i++) {
        D3D11_BOX part;
        UINT subresource = find_part(spec, copy, i, &part);
        ID3D11DeviceContext_UpdateSubresource(immediate, object_of(view), subresource,
                                              is_constant ? NULL : &part, data + (size_t)i * slice, row,
                                              slice);
    }
    gbti_d11_resume_predication(immediate, before);
    return GBT_OK;
}

static gbt_status upload_zeros(const gbt_port *port, const gbti_view *view, const uint8_t *zeros) {
    const gbti_spec *spec = view->spec;
    for (uint64_t done = 0; !spec->format && done < spec->padded_size; done += MOST_ZEROS)
        GBTI_TRY(upload(port, view,
                        &(gbti_copy){.offset = done,
                                     .size = spec->padded_size - done < MOST_ZEROS ? spec->padded_size - done
                                                                                   : MOST_ZEROS},
                        zeros));
    for (uint32_t level = 0; spec->format && level < spec->levels; level++) {
        gbti_box all = gbti_spec_level(spec, level);
        uint32_t rows = MOST_ZEROS / (all.width * spec->format->texel_size);
        for (uint32_t z = 0; z < all.depth; z++)
            for (uint32_t y = 0; y < all.height; y += rows)
                GBTI_TRY(upload(port, view,
                                &(gbti_copy){.box = {level, 0, y, z, all.width,
                                                     all.height - y < rows ? all.height - y : rows, 1}},
                                zeros));
    }
    return GBT_OK;
}

gbt_status gbti_d11_clear(gbt_port *port, gbti_view *view) {
    uint8_t *zeros = calloc(1, MOST_ZEROS);
    gbt_status status = zeros ? GBT_OK : GBTI_NO_MEMORY();
    for (; view && status == GBT_OK; view = view->next_plane)
        status = upload_zeros(port, view, zeros);
    free(zeros);
    return status;
}

/* Under the lock. */
static gbt_status reserve_download(const gbt_port *port, const gbti_spec *spec, const gbti_copy *copy,
                                   gbti_d11_download **out) {
    gbti_d11_port *own = port->native;
    gbti_d11_download *spare = own->downloads;
    while (spare && spare->pending.staging)
        spare = spare->next;
    if (!spare) {
        spare = malloc(sizeof *spare);
        if (!spare)
            return GBTI_NO_MEMORY();
        *spare = (gbti_d11_download){.next = own->downloads};
        own->downloads = spare;
    }
    *out = spare;
    if (!spec->format && spare->buffer_size >= copy->size)
        return GBT_OK;
    bool is_volume = spec->shape == GBT_SHAPE_3D;
    gbti_spec staging = {.padded_size = copy->size,
                         .format = spec->format,
                         .shape = spec->shape,
                         .width = copy->box.width,
                         .height = copy->box.height,
                         .depth = is_volume ? copy->box.depth : 1,
                         .layers = is_volume ? 1 : copy->box.depth,
                         .levels = 1};
    ID3D11Resource *object;
    GBTI_TRY(
        gbti_d11_create(gbti_d11_context_of(port->context), &staging, D3D11_USAGE_STAGING, false, &object));
    gbti_dx_release(spare->object);
    *spare = (gbti_d11_download){.next = spare->next,
                                 .object = object,
                                 .buffer_size = spec->format ? 0 : copy->size,
                                 .texel_size = spec->format ? spec->format->texel_size : 0,
                                 .is_volume = is_volume};
    return GBT_OK;
}

/* Under the lock. */
static gbt_status download(const gbt_port *port, const gbti_view *view, const gbti_copy *copy) {
    gbti_d11_download *through;
    GBTI_TRY(reserve_download(port, view->spec, copy, &through));
    ID3D11DeviceContext *immediate = gbti_d11_context_of(port->context)->immediate;
    gbti_d11_predication before = gbti_d11_suspend_predication(immediate);
    for (uint32_t i = 0; i < part_count(view->spec, copy); i++) {
        D3D11_BOX part;
        UINT subresource = find_part(view->spec, copy, i, &part);
        ID3D11DeviceContext_CopySubresourceRegion(immediate, through->object, i, 0, 0, 0, object_of(view),
                                                  subresource, &part);
    }
    gbti_d11_resume_predication(immediate, before);
    through->pending = *copy;
    through->busy_until = ((const gbti_d11_port *)port->native)->released + 1;
    return GBT_OK;
}

gbt_status gbti_d11_copy(gbt_port *port, gbti_view *view, const gbti_copy *copy) {
    gbti_d11_port *own = port->native;
    if (!copy->to_staging)
        return upload(port, view, copy, (const uint8_t *)copy->staging->data + copy->staging_offset);
    gbti_mutex_lock(&own->lock);
    gbt_status status = download(port, view, copy);
    gbti_mutex_unlock(&own->lock);
    return status;
}

gbt_status gbti_d11_end_downloads(const gbt_port *port) {
    const gbti_d11_port *own = port->native;
    ID3D11DeviceContext *immediate = gbti_d11_context_of(port->context)->immediate;
    for (gbti_d11_download *each = own->downloads; each; each = each->next) {
        if (!each->pending.staging || each->busy_until > own->reached)
            continue;
        for (uint32_t z = 0; z < (each->texel_size ? each->pending.box.depth : 1); z++) {
            D3D11_MAPPED_SUBRESOURCE mapped;
            UINT subresource = each->is_volume ? 0 : z;
            GBTI_TRY(GBTI_D11(Map, ID3D11DeviceContext, immediate, each->object, subresource, D3D11_MAP_READ,
                              0, &mapped));
            gbti_dx_move_slice(&each->pending, each->texel_size, z,
                               (uint8_t *)mapped.pData +
                                   (each->is_volume ? (size_t)z * mapped.DepthPitch : 0),
                               mapped.RowPitch);
            ID3D11DeviceContext_Unmap(immediate, each->object, subresource);
        }
        each->pending.staging = NULL;
    }
    return GBT_OK;
}

void gbti_d11_downloads_free(gbti_d11_port *own) {
    for (gbti_d11_download *next; own->downloads; own->downloads = next) {
        next = own->downloads->next;
        gbti_dx_release(own->downloads->object);
        free(own->downloads);
    }
}
