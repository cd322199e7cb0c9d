/* FFmpeg's libraries, which are loaded at run time so that the other commands start without them. */
#pragma once

#include <libavcodec/avcodec.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
#include <libavformat/avformat.h>
#include <libavutil/imgutils.h>
#include <libavutil/md5.h>
#include <libavutil/pixdesc.h>
#include <libavutil/stereo3d.h>

#include <gpubaton/video.h>

#include "support/app.h"

/* clang-format off */
#define AVUTIL_FUNCTIONS(X) \
    X(av_dict_free) X(av_dict_get) X(av_dict_parse_string) X(av_dict_set) X(av_frame_alloc) X(av_frame_free) \
    X(av_frame_get_side_data) X(av_frame_unref) X(av_free) X(av_image_copy_plane) X(av_log_set_callback) \
    X(av_md5_alloc) X(av_md5_final) X(av_md5_init) X(av_md5_update) X(av_pix_fmt_desc_get) X(av_strerror)
#define AVCODEC_FUNCTIONS(X) \
    X(av_packet_alloc) X(av_packet_clone) X(av_packet_free) X(av_packet_unref) X(avcodec_alloc_context3) \
    X(av_packet_rescale_ts) X(avcodec_find_decoder) X(avcodec_find_encoder_by_name) X(avcodec_free_context) \
    X(avcodec_get_name) X(avcodec_open2) X(avcodec_parameters_from_context) X(avcodec_parameters_to_context) \
    X(avcodec_receive_frame) X(avcodec_receive_packet) X(avcodec_send_frame) X(avcodec_send_packet)
#define AVFORMAT_FUNCTIONS(X) \
    X(av_find_best_stream) X(av_guess_frame_rate) X(av_guess_sample_aspect_ratio) X(av_read_frame) \
    X(avformat_close_input) X(avformat_find_stream_info) X(avformat_open_input) X(avio_read) X(avio_seek) \
    X(av_write_frame) X(av_write_trailer) X(avformat_alloc_output_context2) X(avformat_free_context) \
    X(avformat_new_stream) X(avformat_write_header) X(avio_closep) X(avio_open)
#define AVFILTER_FUNCTIONS(X) \
    X(av_buffersink_get_frame) X(av_buffersrc_write_frame) X(avfilter_get_by_name) X(avfilter_graph_alloc) \
    X(avfilter_graph_config) X(avfilter_graph_free) X(avfilter_graph_parse2)
/* clang-format on */

#define AV_DECLARE(name) __typeof__(&name) name; /* NOLINT(bugprone-macro-parentheses) */
extern struct av_functions {
    AVUTIL_FUNCTIONS(AV_DECLARE)
    AVCODEC_FUNCTIONS(AV_DECLARE)
    AVFORMAT_FUNCTIONS(AV_DECLARE)
    AVFILTER_FUNCTIONS(AV_DECLARE)
} av;

/* Dies if they are missing. */
void av_load(void);
/* Valid until the next call. */
const char *av_text(int error);
void av_must(int result, const char *what);
/* Dies of NULL. */
void *av_made(void *object);
gbt_colour av_colour(enum AVColorSpace space, enum AVColorRange range);
