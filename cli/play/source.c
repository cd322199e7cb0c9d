#include "cli/play/source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/files.h"

static _Thread_local source *current; /* decoders log on threads of their own */

static void keep_first(char *kept, size_t size, const char *what) {
    if (!*kept)
        snprintf(kept, size, "%.*s", (int)strcspn(what, "\n"), what);
}

void source_note_damage(source *self, const char *what) {
    keep_first(self->damage, sizeof self->damage, what);
}

static const char *advice_for(const source *self) {
    return self->is_pipe
               ? ". If its format needs seeking, as most MP4, GIF and TIFF files do, give a file's name"
               : "";
}

void source_die_of_no_picture(const source *self) {
    const char *cause = *self->complaint ? self->complaint : self->damage;
    die("%s has no picture that can be decoded%s%s%s", self->path,
        *cause ? ", and is damaged or cut off, or of a kind that FFmpeg does not read: " : "", cause,
        advice_for(self));
}

/* Some demuxers tell of a file that is cut off only in the log. */
static av_printf_format(3, 0) void hear(void *object, int level, const char *format, va_list arguments) {
    char line[sizeof current->damage];
    if (!current || level > AV_LOG_ERROR)
        return;
    vsnprintf(line, sizeof line, format, arguments);
    keep_first(current->complaint, sizeof current->complaint, line);
    if (object == current->file)
        source_note_damage(current, line);
}

/* The name is only ever a file's, and so is anything that the file refers to. */
static void open_file(source *self, const char *path) {
    bool is_input = strcmp(path, "-") == 0;
    file_kind kind = is_input ? OTHER_FILE : kind_of_file(path);
    if (kind == MISSING_FILE || kind == FOLDER)
        die("cannot read %s: %s", path, kind == FOLDER ? "it is a folder" : strerror(errno));
    if (kind == EMPTY_FILE)
        die("%s is empty", path);
    self->is_pipe = kind == OTHER_FILE;
    size_t room = strlen(path) + sizeof "pipe:0";
    char *address = allocate(room);
    snprintf(address, room, "%s%s", is_input ? "pipe:" : "file:", is_input ? "0" : path);
    AVDictionary *options = NULL;
    av_must(av.av_dict_set(&options, "protocol_whitelist", is_input ? "pipe" : "file", 0), "set an option");
    av_must(av.av_dict_set(&options, "pattern_type", "none", 0), "set an option"); /* "%d" is no number. */
    int result = av.avformat_open_input(&self->file, address, NULL, &options);
    av.av_dict_free(&options);
    free(address);
    if (result < 0)
        die("cannot open %s as a video or a picture: %s%s", path, av_text(result), advice_for(self));
    const char *format = self->file->iformat->name;
    self->is_picture = strcmp(format, "image2") == 0 || strcmp(format, "ico") == 0 || strstr(format, "_pipe");
}

/* The demuxer seeks to each packet, so it does not mind that its place in the file has moved. */
static void read_heif_tags(source *self) {
    const AVDictionaryEntry *brands = av.av_dict_get(self->file->metadata, "compatible_brands", NULL, 0);
    uint8_t start[1 << 14];
    if (!brands || !strstr(brands->value, "mif1") || av.avio_seek(self->file->pb, 0, SEEK_SET) != 0)
        return;
    int size = av.avio_read(self->file->pb, start, sizeof start);
    self->tags = picture_tags_of_heif(start, (uint64_t)FFMAX(size, 0));
}

/* An icon has the same picture at several sizes. */
static int choose_stream(const source *self) {
    int best = av.av_find_best_stream(self->file, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    AVStream *const *all = self->file->streams;
    for (unsigned i = 0; best >= 0 && self->is_picture && i < self->file->nb_streams; i++)
        if (all[i]->codecpar->width > all[best]->codecpar->width)
            best = (int)i;
    return best;
}

source *source_open(const char *path) {
    source *self = current = allocate(sizeof *self);
    self->path = path;
    av_load();
    av.av_log_set_callback(hear);
    open_file(self, path);
    read_heif_tags(self);
    unsigned known = self->file->nb_streams; /* the next call puts a decoder's tags in place of theirs */
    gbt_colour *colours = allocate(known * sizeof *colours);
    for (unsigned i = 0; i < known; i++)
        colours[i] = av_colour(self->file->streams[i]->codecpar->color_space,
                               self->file->streams[i]->codecpar->color_range);
    av.avformat_find_stream_info(self->file, NULL); /* the decoder says more about a failure */
    int index = choose_stream(self);
    if (index < 0)
        die("%s has no video", path);
    self->stream = self->file->streams[index];
    self->colour = (unsigned)index < known ? colours[index] : (gbt_colour){0};
    free(colours);
    self->packet = av_made(av.av_packet_alloc());
    return self;
}

void source_close(source *self) {
    current = NULL;
    av.av_packet_free(&self->packet);
    for (size_t i = 0; i < MOST_KEPT_PACKETS; i++)
        av.av_packet_free(&self->kept[i]);
    av.avformat_close_input(&self->file);
    free(self);
}

source *source_restart(source *self) {
    const char *path = self->path;
    if (self->is_pipe) {
        self->given_count = 0;
        *self->damage = '\0';
        return self->read_count <= MOST_KEPT_PACKETS ? self : NULL;
    }
    source_close(self);
    return source_open(path);
}

static AVPacket *read_new(source *self) {
    for (;;) {
        av.av_packet_unref(self->packet);
        int result = av.av_read_frame(self->file, self->packet);
        if (result < 0 && result != AVERROR_EOF)
            source_note_damage(self, av_text(result));
        if (result < 0)
            return NULL;
        if (self->packet->stream_index != self->stream->index || !self->packet->size)
            continue;
        if (self->packet->flags & AV_PKT_FLAG_CORRUPT)
            source_note_damage(self, "a packet is cut off or corrupt");
        if (self->is_picture)
            self->tags = picture_tags_of_packet(self->stream->codecpar->codec_id, self->packet);
        if (self->tags.unreadable)
            die("%s is %s, which FFmpeg does not read", self->path, self->tags.unreadable);
        return self->packet;
    }
}

AVPacket *source_read(source *self) {
    if (self->given_count < self->read_count)
        return self->kept[self->given_count++];
    AVPacket *packet = read_new(self);
    if (packet && self->is_pipe && self->read_count < MOST_KEPT_PACKETS)
        self->kept[self->read_count] = av_made(av.av_packet_clone(packet));
    self->given_count = self->read_count += packet != NULL;
    return packet;
}

const void *source_side_data(const source *self, enum AVPacketSideDataType type) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
    const AVPacketSideData *all = self->stream->codecpar->coded_side_data;
    int count = self->stream->codecpar->nb_coded_side_data;
#else
    const AVPacketSideData *all = self->stream->side_data;
    int count = self->stream->nb_side_data;
#endif
    for (int i = 0; i < count; i++)
        if (all[i].type == type)
            return all[i].data;
    return NULL;
}

double source_seconds_each(const source *self) {
    AVRational rate = av.av_guess_frame_rate(self->file, self->stream, NULL);
    return rate.num > 0 && rate.den > 0 ? (double)rate.den / rate.num : 1.0 / 25;
}

double source_duration(const source *self) {
    return self->file->duration > 0 ? (double)self->file->duration / AV_TIME_BASE : -1;
}

double source_video_duration(const source *self) {
    if (self->file->duration_estimation_method == AVFMT_DURATION_FROM_BITRATE)
        return -1;
    return self->stream->duration > 0    ? (double)self->stream->duration * av_q2d(self->stream->time_base)
           : self->file->nb_streams == 1 ? source_duration(self)
                                         : -1;
}
