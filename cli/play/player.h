/* A file's frames from NVDEC where it can serve, and else from libavcodec. */
#pragma once

#include "cli/cli.h"
#include "cli/play/feed.h"

typedef struct player {
    const options *given;
    gbt_hub *hub;
    gbt_port *port;     /* that makes the frames */
    gbt_port *graphics; /* set this before player_start */
    char refusal[1024]; /* why NVDEC is not used */
    source *from;
    gbt_decoder_desc desc;
    feed *frames;
    bool uses_nvdec, has_named_change;
    uint64_t count;
    int64_t timestamp; /* of the last frame, */
    double position;   /* and its seconds from the start */
} player;

/* Attaches CUDA if it is to be used. The first port chooses the device, so this comes before graphics, unless
 * the display has chosen OpenGL's already. */
void player_attach(player *self);
void player_start(player *self, gbt_video_output output);
/* False at the end. */
bool player_next(player *self, gbt_video_frame *frame);
/* Dies if there was no frame. */
void player_expect_picture(const player *self);
/* Once all frames have come, this gives the seconds from the start at which the last one ends. */
double player_end(const player *self);
/* Starts a file that is no pipe again, with the same decoder. */
void player_rewind(player *self);
void player_stop(player *self);
