/* The packets of a file's video. */
#pragma once

#include "cli/play/ffmpeg.h"

typedef struct source {
    AVFormatContext *file;
    AVStream *stream;
    AVPacket *packet;
    gbt_colour colour; /* as the container has it */
    char damage[256];  /* the first that was seen; empty if none */
} source;

/* Dies with one line that names the file and the cause. One source is open at a time. */
source *source_open(const char *path);
void source_close(source *self);
/* The next packet, which lasts until the next call; NULL at the end. */
AVPacket *source_read(source *self);
void source_note_damage(source *self, const char *what);

double source_seconds_each(const source *self);
/* Negative if it is not known. */
double source_duration(const source *self);
