/* Clears, and copies through bounce buffers, in which rows and slices have Direct3D's alignment. */
#include "d3d12_backend.h"

#include <string.h>

enum {
    MOST_ZEROS = 4 << 20
};

static uint64_t aligned(uint64_t size, uint64_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

static uint64_t row_pitch(const gbti_box *box, uint32_t texel_size) {
    return aligned((uint64_t)box->width * texel_size, D3D12_TEXTURE_DATA_PITCH_ALIGNMENT);
}

static uint64_t slice_pitch(const gbti_box *box, uint32_t texel_size) {
    return aligned(row_pitch(box, texel_size) * box->height, D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT);
}

void gbti_d12_move_bounced(const gbti_copy *copy, uint32_t texel_size, void *bounced) {
    for (uint32_t z = 0; z < (texel_size ? copy->box.depth : 1); z++)
        gbti_dx_move_slice(copy, texel_size, z, (uint8_t *)bounced + z * slice_pitch(&copy->box, texel_size),
                           row_pitch(&copy->box, texel_size));
}

static bool is_whole_slice(const gbti_spec *spec, const gbti_box *box) {
    gbti_box all = gbti_spec_level(spec, box->level);
    return box->width == all.width && box->height == all.height;
}

/* Slices lie `stride` apart in the bounce buffer. */
static void record_box(const gbti_d12_job *job, const gbti_view *view, const gbti_box *box, bool download,
                       uint64_t stride) {
    const gbti_spec *spec = view->spec;
    bool is_volume = spec->shape == GBT_SHAPE_3D;
    for (uint32_t i = 0; i < box->depth; i++) {
        uint32_t z = is_volume ? box->z + i : 0, layer = is_volume ? 0 : box->z + i;
        D3D12_TEXTURE_COPY_LOCATION texture = {((const gbti_d12_view *)view)->object,
                                               D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
                                               .SubresourceIndex = box->level + layer * spec->levels};
        D3D12_TEXTURE_COPY_LOCATION bounce = {
            download ? job->download.buffer : job->upload.buffer, D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
            .PlacedFootprint = {i * stride,
                                {(DXGI_FORMAT)spec->format->dxgi, box->width, box->height, 1,
                                 (UINT)row_pitch(box, spec->format->texel_size)}}};
        D3D12_BOX part = {box->x, box->y, z, box->x + box->width, box->y + box->height, z + 1};
        if (download)
            ID3D12GraphicsCommandList_CopyTextureRegion(job->list, &bounce, 0, 0, 0, &texture,
                                                        gbti_spec_is_depth(spec) ? NULL : &part);
        else
            ID3D12GraphicsCommandList_CopyTextureRegion(job->list, &texture, box->x, box->y, z, &bounce,
                                                        NULL);
    }
}

/* The rows that one copy of zeros fills. Depth can only be copied a whole slice at a time. */
static gbti_box band_of(const gbti_spec *spec, uint32_t level) {
    gbti_box band = gbti_spec_level(spec, level);
    uint64_t most = MOST_ZEROS / row_pitch(&band, spec->format->texel_size);
    band.height = gbti_spec_is_depth(spec) || band.height < most ? band.height : (uint32_t)most;
    return band;
}

static void record_zeros(const gbti_d12_job *job, const gbti_view *view, uint64_t zeros) {
    const gbti_spec *spec = view->spec;
    for (uint64_t done = 0; !spec->format && done < spec->padded_size; done += zeros)
        ID3D12GraphicsCommandList_CopyBufferRegion(
            job->list, ((const gbti_d12_view *)view)->object, done, job->upload.buffer, 0,
            spec->padded_size - done < zeros ? spec->padded_size - done : zeros);
    for (uint32_t level = 0; spec->format && level < spec->levels; level++) {
        uint32_t height = gbti_spec_level(spec, level).height;
        for (gbti_box band = band_of(spec, level); band.y < height; band.y += band.height) {
            band.height = height - band.y < band.height ? height - band.y : band.height;
            record_box(job, view, &band, false, 0);
        }
    }
}

static uint64_t zeros_for(const gbti_spec *spec) {
    uint64_t most = spec->format ? 0 : spec->padded_size < MOST_ZEROS ? spec->padded_size : MOST_ZEROS;
    for (uint32_t level = 0; spec->format && level < spec->levels; level++) {
        gbti_box band = band_of(spec, level);
        uint64_t size = slice_pitch(&band, spec->format->texel_size);
        most = size > most ? size : most;
    }
    return most;
}

/* Windows gives committed resources as zeros, and vkd3d does not. */
gbt_status gbti_d12_clear(gbt_port *port, gbti_view *view) {
    for (; view; view = view->next_plane) {
        gbti_d12_job *job;
        uint64_t zeros = zeros_for(view->spec);
        GBTI_TRY(gbti_d12_job_begin(port, &job));
        gbt_status status = gbti_d12_reserve_bounce(port, job, false, zeros);
        if (status == GBT_OK) {
            memset(job->upload.data, 0, zeros);
            gbti_d12_record_transition(job, view, D3D12_RESOURCE_STATE_COMMON,
                                       D3D12_RESOURCE_STATE_COPY_DEST);
            record_zeros(job, view, zeros);
            gbti_d12_record_transition(job, view, D3D12_RESOURCE_STATE_COPY_DEST,
                                       D3D12_RESOURCE_STATE_COMMON);
        }
        GBTI_TRY(gbti_d12_job_run(port, job, status));
    }
    return GBT_OK;
}

static void record_copy(const gbti_d12_job *job, const gbti_view *view, const gbti_copy *copy) {
    ID3D12Resource *object = ((const gbti_d12_view *)view)->object;
    uint32_t state = copy->to_staging ? D3D12_RESOURCE_STATE_COPY_SOURCE : D3D12_RESOURCE_STATE_COPY_DEST;
    gbti_d12_record_transition(job, view, D3D12_RESOURCE_STATE_COMMON, state);
    if (view->spec->format)
        record_box(job, view, &copy->box, copy->to_staging,
                   slice_pitch(&copy->box, view->spec->format->texel_size));
    else if (copy->to_staging)
        ID3D12GraphicsCommandList_CopyBufferRegion(job->list, job->download.buffer, 0, object, copy->offset,
                                                   copy->size);
    else
        ID3D12GraphicsCommandList_CopyBufferRegion(job->list, object, copy->offset, job->upload.buffer, 0,
                                                   copy->size);
    gbti_d12_record_transition(job, view, state, D3D12_RESOURCE_STATE_COMMON);
}

gbt_status gbti_d12_copy(gbt_port *port, gbti_view *view, const gbti_copy *copy) {
    gbti_d12_port *own = port->native;
    uint32_t texel_size = view->spec->format ? view->spec->format->texel_size : 0;
    if (view->allocation->copy_reason)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "it cannot be copied, as %s", view->allocation->copy_reason);
    if (gbti_spec_is_depth(view->spec) && !is_whole_slice(view->spec, &copy->box))
        return GBTI_FAIL(
            GBT_ERROR_UNSUPPORTED,
            "Direct3D 12 copies depth only by whole layers, and gpubaton only those of up to 16 MiB");
    gbti_d12_job *job;
    GBTI_TRY(gbti_d12_job_begin(port, &job));
    gbt_status status = gbti_d12_reserve_bounce(
        port, job, copy->to_staging,
        texel_size ? slice_pitch(&copy->box, texel_size) * copy->box.depth : copy->size);
    if (status == GBT_OK && !copy->to_staging)
        gbti_d12_move_bounced(copy, texel_size, job->upload.data);
    if (status == GBT_OK)
        record_copy(job, view, copy);
    GBTI_TRY(gbti_d12_job_run(port, job, status));
    gbti_mutex_lock(&own->lock);
    job->pending = copy->to_staging ? *copy : (gbti_copy){0};
    job->texel_size = texel_size;
    gbti_mutex_unlock(&own->lock);
    return GBT_OK;
}

/* Direct3D numbers a texture's subresources by level, then by layer, and then by plane. */
static void record_plane(const gbti_d12_job *job, ID3D12Resource *object, const gbti_view *twin,
                         uint32_t plane, bool to_twin) {
    UINT count = twin->spec->levels * twin->spec->layers;
    for (UINT i = 0; i < count; i++) {
        D3D12_TEXTURE_COPY_LOCATION ends[] = {
            {object, D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX, .SubresourceIndex = plane * count + i},
            {((const gbti_d12_view *)twin)->object, D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
             .SubresourceIndex = i}};
        ID3D12GraphicsCommandList_CopyTextureRegion(job->list, &ends[to_twin], 0, 0, 0, &ends[!to_twin],
                                                    NULL);
    }
}

static void record_transitions(const gbti_d12_job *job, const gbti_view *view, uint32_t from, uint32_t to) {
    for (; view; view = view->next_plane)
        gbti_d12_record_transition(job, view, from, to);
}

/* The two buffers may differ in their padding. */
void gbti_d12_record_twin_copy(const gbti_d12_job *job, gbti_view *view, bool to_twin) {
    const gbti_view *to = to_twin ? view->twin : view, *from = to_twin ? view : view->twin;
    ID3D12Resource *target = ((const gbti_d12_view *)to)->object,
                   *source = ((const gbti_d12_view *)from)->object;
    bool resolves = gbti_d12_desc_of(source).SampleDesc.Count > 1;
    uint32_t writing = resolves ? D3D12_RESOURCE_STATE_RESOLVE_DEST : D3D12_RESOURCE_STATE_COPY_DEST;
    uint32_t reading = resolves ? D3D12_RESOURCE_STATE_RESOLVE_SOURCE : D3D12_RESOURCE_STATE_COPY_SOURCE;
    record_transitions(job, to, D3D12_RESOURCE_STATE_COMMON, writing);
    record_transitions(job, from, D3D12_RESOURCE_STATE_COMMON, reading);
    if (resolves)
        for (UINT layer = 0; layer < to->spec->layers; layer++)
            ID3D12GraphicsCommandList_ResolveSubresource(job->list, target, layer, source, layer,
                                                         (DXGI_FORMAT)to->spec->format->dxgi);
    else if (view->is_widened)
        for (uint32_t plane = 0; plane < view->replica->plane_count; plane++)
            record_plane(job, to_twin ? source : target, gbti_view_plane(view->twin, plane), plane, to_twin);
    else if (to->spec->format)
        ID3D12GraphicsCommandList_CopyResource(job->list, target, source);
    else
        ID3D12GraphicsCommandList_CopyBufferRegion(job->list, target, 0, source, 0, to->spec->size);
    record_transitions(job, to, writing, D3D12_RESOURCE_STATE_COMMON);
    record_transitions(job, from, reading, D3D12_RESOURCE_STATE_COMMON);
}
