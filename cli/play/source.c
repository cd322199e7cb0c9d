#include "cli/play/source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/files.h"

static _Thread_local source *current; /* decoders log on threads of their own */

void source_note_damage(source *self, const char *what) {
    if (!*self->damage)
        snprintf(self->damage, sizeof self->damage, "%.*s", (int)strcspn(what, "\n"), what);
}

/* Some demuxers tell of a file that is cut off only in the log. */
static av_printf_format(3, 0) void hear(void *object, int level, const char *format, va_list arguments) {
    char line[sizeof current->damage];
    if (!current || object != current->file || level > AV_LOG_ERROR)
        return;
    vsnprintf(line, sizeof line, format, arguments);
    source_note_damage(current, line);
}

/* The name is only ever a file's, and so is anything that the file refers to. */
static void open_file(source *self, const char *path) {
    file_kind kind = kind_of_file(path);
    if (kind == MISSING_FILE)
        die("cannot read %s: %s", path, strerror(errno));
    if (kind != PLAIN_FILE)
        die("%s is %s", path, kind == EMPTY_FILE ? "empty" : "not a plain file");
    size_t room = strlen(path) + sizeof "file:";
    char *address = allocate(room);
    snprintf(address, room, "file:%s", path);
    AVDictionary *options = NULL;
    av_must(av.av_dict_set(&options, "protocol_whitelist", "file", 0), "set an option");
    int result = av.avformat_open_input(&self->file, address, NULL, &options);
    av.av_dict_free(&options);
    free(address);
    if (result < 0)
        die("cannot open %s as a video: %s", path, av_text(result));
}

source *source_open(const char *path) {
    source *self = current = allocate(sizeof *self);
    av_load();
    av.av_log_set_callback(hear);
    open_file(self, path);
    unsigned known = self->file->nb_streams; /* the next call puts a decoder's tags in place of theirs */
    gbt_colour *colours = allocate(known * sizeof *colours);
    for (unsigned i = 0; i < known; i++)
        colours[i] = av_colour(self->file->streams[i]->codecpar->color_space,
                               self->file->streams[i]->codecpar->color_range);
    av.avformat_find_stream_info(self->file, NULL); /* the decoder says more about a failure */
    int index = av.av_find_best_stream(self->file, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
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
    av.avformat_close_input(&self->file);
    free(self);
}

AVPacket *source_read(source *self) {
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
        return self->packet;
    }
}

double source_seconds_each(const source *self) {
    AVRational rate = av.av_guess_frame_rate(self->file, self->stream, NULL);
    return rate.num > 0 && rate.den > 0 ? (double)rate.den / rate.num : 1.0 / 25;
}

double source_duration(const source *self) {
    return self->file->duration > 0 ? (double)self->file->duration / AV_TIME_BASE : -1;
}
