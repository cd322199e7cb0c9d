/* Video frames for programs. */
#pragma once

#include <gpubaton/video.h>

#include "support/tester.h"

/* Every plane of every texture of a frame, packed. */
typedef struct host_planes {
    size_t count;
    uint8_t *planes[GBT_MAX_VIDEO_PLANES];
    uint64_t sizes[GBT_MAX_VIDEO_PLANES];
} host_planes;

/* With the tester's own copy commands. */
host_planes read_frame(tester *reader, const gbt_video_frame *frame);
void free_planes(host_planes *read);
/* Destroys a frame's textures, and leaves it with none. */
void drop_frame(gbt_hub *hub, gbt_video_frame *frame);
