#include "cli/play/player.h"

#include <math.h>
#include <stdio.h>

#include "cli/play/appearance.h"

/* NVDEC's frames are shown as they are stored. */
static bool needs_change(player *self, const appearance *look) {
    const char *change = self->given->md5 ? NULL : appearance_change(look);
    if (change && self->given->decoder == DECODER_NVDEC) {
        if (!self->has_named_change)
            fprintf(stderr, "gpubaton: with --decoder nvdec, the picture is not %s\n", change);
        self->has_named_change = true;
        return false;
    }
    if (change)
        snprintf(self->refusal, sizeof self->refusal, "the picture has to be %s", change);
    return change;
}

void player_attach(player *self) {
    appearance look = appearance_of(self->from, NULL);
    if (self->given->decoder == DECODER_SOFTWARE || needs_change(self, &look))
        return;
    if (!source_codec(self->from))
        snprintf(self->refusal, sizeof self->refusal,
                 "gpubaton's decoder has h264, hevc, vp9 and av1, not %s",
                 av.avcodec_get_name(self->from->stream->codecpar->codec_id));
    else if (make_port(self->hub, GBT_API_CUDA, &self->port) != GBT_OK)
        snprintf(self->refusal, sizeof self->refusal, "%s", gbt_last_error()->message);
}

static void give_up_nvdec(const player *self, const char *refusal) {
    if (self->given->decoder == DECODER_NVDEC)
        die("NVDEC cannot decode %s: %s", self->given->file, refusal);
    if (!self->from->is_picture)
        fprintf(stderr, "gpubaton: decoding in software, as NVDEC cannot: %s\n", refusal);
}

static void start_software(player *self) {
    if (!self->port && port_info(self->graphics).api == GBT_API_VULKAN)
        self->port = self->graphics;
    if (!self->port && make_port(self->hub, GBT_API_CUDA, &self->port) != GBT_OK &&
        make_port(self->hub, GBT_API_VULKAN, &self->port) != GBT_OK)
        die("play needs CUDA or Vulkan to make textures with: %s", gbt_last_error()->message);
    self->frames = software_feed(self->hub, self->port, self->from, self->desc);
}

void player_start(player *self, gbt_video_output output) {
    self->desc = (gbt_decoder_desc){sizeof self->desc, .output = output, .assumed = self->from->colour};
    self->frames = self->port ? nvdec_feed(self->hub, self->port, self->from, self->desc) : NULL;
    self->uses_nvdec = self->frames;
    if (!self->given->md5)
        appearance_name_dropped(self->from, NULL);
    if (self->uses_nvdec)
        return;
    if (self->given->decoder != DECODER_SOFTWARE)
        give_up_nvdec(self, self->port ? gbt_last_error()->message : self->refusal);
    start_software(self);
}

/* Starts the file again, and passes over the frames that NVDEC has given. */
static gbt_status change_to_software(player *self, gbt_video_frame *frame) {
    self->frames->close(self->frames);
    self->from = source_restart(self->from);
    if (!self->from)
        die("%s is a pipe, which cannot be read again; give --decoder software", self->given->file);
    self->uses_nvdec = false;
    start_software(self);
    for (uint64_t i = 0; i < self->count; i++) {
        TRY(self->frames->next(self->frames, frame));
        drop_frame(self->hub, frame);
    }
    return self->frames->next(self->frames, frame);
}

/* By the timestamps where they run on, and else by the frame rate. Only a broadcast's timestamps may jump. */
static void advance(player *self, int64_t timestamp) {
    const double longest_gap = self->from->file->iformat->flags & AVFMT_TS_DISCONT ? 60 : INFINITY;
    double gap = ((double)timestamp - (double)self->timestamp) * av_q2d(self->from->stream->time_base);
    if (self->count++)
        self->position += self->timestamp != AV_NOPTS_VALUE && gap > 0 && gap < longest_gap
                              ? gap
                              : source_seconds_each(self->from);
    self->timestamp = timestamp;
}

bool player_next(player *self, gbt_video_frame *frame) {
    gbt_status status = self->frames->next(self->frames, frame);
    /* NVDEC's parser finds no picture in a profile that it does not know. */
    bool found_nothing = status == GBT_ERROR_CLOSED && !self->count && *self->from->damage;
    if (self->uses_nvdec && (status == GBT_ERROR_UNSUPPORTED || found_nothing)) {
        give_up_nvdec(self, found_nothing ? self->from->damage : gbt_last_error()->message);
        status = change_to_software(self, frame);
    } else if (self->uses_nvdec && status == GBT_OK) {
        appearance look = appearance_of_colour(frame->colour.primaries, frame->colour.transfer);
        if (needs_change(self, &look)) {
            give_up_nvdec(self, self->refusal);
            drop_frame(self->hub, frame);
            status = change_to_software(self, frame);
        }
    }
    if (status == GBT_ERROR_CLOSED)
        return false;
    must(status);
    advance(self, frame->timestamp);
    return true;
}

void player_expect_picture(const player *self) {
    if (!self->count)
        source_die_of_no_picture(self->from);
}

double player_end(const player *self) {
    double one_more = self->position + source_seconds_each(self->from),
           stated = source_video_duration(self->from);
    return *self->from->damage ? one_more : fmax(one_more, stated);
}

void player_rewind(player *self) {
    self->frames->close(self->frames);
    self->from = source_restart(self->from);
    self->frames =
        (self->uses_nvdec ? nvdec_feed : software_feed)(self->hub, self->port, self->from, self->desc);
    if (!self->frames)
        must(gbt_last_error()->status);
    self->count = 0;
    self->position = 0;
}

void player_stop(player *self) {
    self->frames->close(self->frames);
    source_close(self->from);
}
