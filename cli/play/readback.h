/* Frames read back with the graphics API's own copy commands. */
#pragma once

#include "cli/play/feed.h"

/* One line on standard output: the MD5 of the planes, packed. */
void print_checksum(tester *reader, const gbt_video_frame *frame);
/* A frame of planes becomes RGB on `port` first. */
void save_frame(tester *reader, gbt_port *port, const gbt_decoder_desc *desc, const gbt_video_frame *frame,
                const char *path);
