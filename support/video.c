#include "support/video.h"

#include <stdlib.h>
#include <string.h>

host_planes read_frame(tester *reader, const gbt_video_frame *frame) {
    host_planes read = {0};
    for (uint32_t i = 0; i < frame->texture_count; i++) {
        gbt_resource texture = frame->textures[i].resource;
        texel_layout layout = texel_layout_of(reader->hub, texture);
        must(gbt_acquire(reader->port, &texture, 1, GBT_READ));
        tester_get_texels(reader, texture);
        must(gbt_release(reader->port, &texture, 1));
        reader->ops->finish(reader);
        const uint8_t *bytes = reader->ops->snapshot(reader, layout.size);
        for (const texel_piece *piece = layout.pieces; piece < layout.pieces + layout.count; piece++) {
            read.sizes[read.count] = piece->size;
            read.planes[read.count++] = memcpy(allocate(piece->size), bytes + piece->offset, piece->size);
        }
    }
    return read;
}

void free_planes(host_planes *read) {
    while (read->count)
        free(read->planes[--read->count]);
}

void drop_frame(gbt_hub *hub, gbt_video_frame *frame) {
    while (frame->texture_count)
        must(gbt_resource_destroy(hub, frame->textures[--frame->texture_count].resource));
}
