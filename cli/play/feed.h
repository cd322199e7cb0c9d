/* A source's frames as textures, from one decoder or the other. */
#pragma once

#include "cli/play/source.h"
#include "support/video.h"

/* It is the first member of that feed's own struct, which close frees. */
typedef struct feed {
    /* GBT_ERROR_CLOSED at the end, with any damage noted in the source. Another error is the library's last.
     */
    gbt_status (*next)(struct feed *self, gbt_video_frame *frame);
    void (*close)(struct feed *self);
    /* If the CPU has made the last frame's RGBA8, these name its pixel format, and what else was done or
     * NULL. */
    const char *rendered_from, *change;
} feed;

/* GBT_CODEC_NONE for one that gpubaton does not know. */
gbt_codec source_codec(const source *from);
/* NULL if the library refuses. */
feed *nvdec_feed(gbt_hub *hub, gbt_port *cuda, source *from, gbt_decoder_desc desc);
feed *software_feed(gbt_hub *hub, gbt_port *port, source *from, gbt_decoder_desc desc);

/* Takes pictures in host memory to a decoder with no codec. */
typedef struct uploader {
    gbt_hub *hub;
    gbt_port *port, *host;
    gbt_decoder *decoder;
    gbt_resource buffer;
    uint64_t room;
} uploader;

uploader uploader_open(gbt_hub *hub, gbt_port *port, gbt_decoder_desc desc);
void uploader_close(uploader *self);
/* `picture` has all but its buffer and planes. `sizes` is 0 past the last plane. */
gbt_status uploader_put(uploader *self, gbt_picture picture, const uint8_t *const *planes,
                        const uint64_t *sizes, gbt_video_frame *frame);
