/* libavcodec before FFmpeg 8 gives no orientation for a PNG or a TIFF. */
#pragma once

#include "cli/play/ffmpeg.h"

/* This gives EXIF's number for the orientation of the packet's picture, or 0. */
uint32_t exif_orientation(enum AVCodecID codec, const AVPacket *packet);
