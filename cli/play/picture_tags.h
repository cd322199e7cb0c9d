/* These read the tags of still pictures that FFmpeg passes over, although they change what is shown. */
#pragma once

#include "cli/play/ffmpeg.h"

typedef struct picture_tags {
    uint32_t orientation;    /* This is EXIF's number, or 0. */
    bool has_separate_alpha; /* The alpha channel is a second picture. */
    const char *unreadable;  /* This names a kind of picture that FFmpeg decodes to one flat colour. */
} picture_tags;

/* The packet is a whole PNG, TIFF or WebP file. Any other codec has no tags here. */
picture_tags picture_tags_of_packet(enum AVCodecID codec, const AVPacket *packet);
/* `start` is the first bytes of an AVIF or HEIC file. */
picture_tags picture_tags_of_heif(const uint8_t *start, uint64_t size);
