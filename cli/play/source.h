/* A source gives the packets of a file's video. A picture is a video of one frame. */
#pragma once

#include "cli/play/picture_tags.h"

enum {
    MOST_KEPT_PACKETS = 256
};

typedef struct source {
    const char *path;
    AVFormatContext *file;
    AVStream *stream;
    AVPacket *packet;
    gbt_colour colour; /* as the container has it */
    picture_tags tags;
    bool is_pipe;    /* It can be read only once. */
    bool is_picture; /* Its format is one for still pictures. */
    /* A pipe's first packets are kept, so that another decoder can start again. */
    AVPacket *kept[MOST_KEPT_PACKETS];
    uint64_t read_count, given_count;
    char damage[256];    /* the first that was seen; empty if none */
    char complaint[256]; /* the first error that any part of FFmpeg has logged */
} source;

/* Dies with one line that names the file and the cause. "-" is standard input. One source is open at a time.
 */
source *source_open(const char *path);
void source_close(source *self);
/* Gives the same file from its start, in place of `self`. NULL for a pipe that has been read too far. */
source *source_restart(source *self);
/* The next packet, which lasts until the next call; NULL at the end. */
AVPacket *source_read(source *self);
void source_note_damage(source *self, const char *what);
_Noreturn void source_die_of_no_picture(const source *self);

/* What the container says of the whole stream, or NULL. */
const void *source_side_data(const source *self, enum AVPacketSideDataType type);
double source_seconds_each(const source *self);
/* These give the length of the whole file and of its video. Each is negative if it is not known. */
double source_duration(const source *self);
double source_video_duration(const source *self);
