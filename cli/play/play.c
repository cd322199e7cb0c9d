/* gpubaton play */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/play/appearance.h"
#include "cli/play/player.h"
#include "cli/play/readback.h"
#include "display/picture.h"
#include "display/screen.h"
#include "support/files.h"

typedef struct showing {
    player video;
    window *shown;
    screen *display; /* with a window */
    tester *reader;  /* with --md5 or --out */
    gbt_video_frame last;
    double started, reported; /* on our clock */
    bool has_progress_line;
} showing;

/* False once the window is closed. */
static bool await_position(const showing *now, double position) {
    for (;;) {
        double left = now->started + position - seconds_now();
        if (!window_stays(now->shown))
            return false;
        if (left <= 0)
            return true;
        sleep_for(fmin(left, 0.05));
    }
}

/* A terminal gets one line that changes; a log gets a line now and then. */
static void report_progress(showing *now) {
    bool is_one_line = is_terminal(stderr) && !(now->video.given->md5 && is_terminal(stdout));
    double time = seconds_now(), duration = source_duration(now->video.from);
    if (time - now->reported < (is_one_line ? 0.2 : 5))
        return;
    now->reported = time;
    now->has_progress_line = is_one_line;
    fprintf(stderr, "frame %llu, %.1f s", (unsigned long long)now->video.count, now->video.position);
    if (duration >= now->video.position)
        fprintf(stderr, " of %.1f s", duration);
    fputs(is_one_line ? "\r" : "\n", stderr);
}

/* False if the user has had enough. */
static bool use_frame(showing *now) {
    const gbt_video_texture *texture = now->last.textures;
    if (now->video.given->md5) {
        print_checksum(now->reader, &now->last);
    } else if (!now->shown) {
        must(gbt_acquire(now->video.graphics, &texture->resource, 1, GBT_READ));
        must(gbt_release(now->video.graphics, &texture->resource, 1));
    } else if (await_position(now, now->video.position)) {
        screen_show(now->display, texture->resource, (VkExtent2D){texture->width, texture->height});
    } else {
        return false;
    }
    report_progress(now);
    return now->video.count != now->video.given->frames;
}

/* Whether it came to the end of the file. */
static bool play_frames(showing *now) {
    gbt_video_frame next = {.struct_size = sizeof next};
    bool goes_on = true;
    now->started = now->reported = seconds_now();
    while (goes_on && player_next(&now->video, &next)) {
        if (now->video.count == 1)
            now->started = seconds_now();
        drop_frame(now->video.hub, &now->last);
        now->last = next;
        goes_on = use_frame(now);
    }
    /* A picture stays until its window is closed. */
    if (goes_on && now->shown && now->video.count)
        await_position(now, now->video.count == 1 && now->video.from->is_picture ? INFINITY
                                                                                 : player_end(&now->video));
    must(gbt_port_finish(now->video.graphics));
    if (now->has_progress_line)
        fprintf(stderr, "%60s\r", "");
    return goes_on;
}

static const char *matrix_name(gbt_matrix matrix) {
    return matrix == GBT_MATRIX_BT709                                     ? "BT.709"
           : matrix == GBT_MATRIX_BT601 || matrix == GBT_MATRIX_BT601_625 ? "BT.601"
           : matrix == GBT_MATRIX_BT2020                                  ? "BT.2020"
           : matrix == GBT_MATRIX_GBR                                     ? "GBR"
                                                                          : "another matrix";
}

static void print_format(const showing *now) {
    const feed *frames = now->video.frames;
    const gbt_video_format *format = &now->last.format;
    printf("video         %s, %ux%u, ", av.avcodec_get_name(now->video.from->stream->codecpar->codec_id),
           format->width, format->height);
    if (frames->rendered_from) {
        printf("from %s%s%s\n", frames->rendered_from, frames->change ? ", " : "",
               frames->change ? frames->change : "");
        return;
    }
    printf("%u-bit %s\n", format->bit_depth,
           format->chroma == GBT_CHROMA_420   ? "4:2:0"
           : format->chroma == GBT_CHROMA_422 ? "4:2:2"
                                              : "4:4:4");
    printf("colour        %s%s, %s range\n",
           format->colour.matrix == now->last.colour.matrix ? "" : "untagged, shown as ",
           matrix_name(now->last.colour.matrix), now->last.colour.full_range ? "full" : "limited");
}

static void print_summary(const showing *now, double seconds) {
    const player *video = &now->video;
    gbt_route route = {.struct_size = sizeof route};
    printf("device        %s\n", port_info(video->graphics).device.name);
    printf("decoder       %s\n", video->uses_nvdec ? "nvdec" : "software");
    print_format(now);
    if (video->port != video->graphics && !video->frames->rendered_from) {
        must(gbt_resource_get_route(video->port, video->graphics, now->last.textures->resource, &route));
        printf("route         %s/%s (%s -> %s)\n", gbt_memory_route_name(route.memory),
               gbt_sync_route_name(route.sync), gbt_api_name(port_info(video->port).api),
               gbt_api_name(port_info(video->graphics).api));
    }
    printf("frames        %llu in %.2f s\n", (unsigned long long)video->count, seconds);
    if (video->given->out)
        printf("wrote         %s\n", video->given->out);
}

static void open_graphics(showing *now, const options *given) {
    player *video = &now->video;
    gbt_api api = choose_graphics(given->graphics);
    const char *no_window =
        api != GBT_API_VULKAN && api != GBT_API_OPENGL ? "only Vulkan and OpenGL show frames" : NULL;
    bool reads = given->md5 || given->out;
    now->shown = reads || no_window ? NULL : window_open(api, &no_window);
    if (!now->shown && !reads)
        printf("no window     %s\n", no_window);
    if (now->shown && api == GBT_API_OPENGL)
        video->graphics = attach_graphics(video->hub, api, now->shown);
    player_attach(video);
    if (!video->graphics)
        video->graphics = attach_graphics(video->hub, api, now->shown);
    now->display = now->shown ? screen_open(video->graphics, now->shown) : NULL;
    now->reader = reads ? tester_open(video->hub, video->graphics) : NULL;
}

static void save_last(const showing *now) {
    const player *video = &now->video;
    appearance look = appearance_of(video->from, NULL);
    if (video->given->md5 && appearance_change(&look))
        fprintf(stderr, "gpubaton: with --md5, the picture is not %s\n", appearance_change(&look));
    save_frame(now->reader, video->port, &video->desc, &now->last, video->given->out);
}

static int run(const options *given) {
    showing now = {{given, .from = source_open(given->file)}};
    player *video = &now.video;
    if (given->out)
        expect_writable(given->out, given->file);
    video->hub = open_hub(given, 0);
    open_graphics(&now, given);
    player_start(video, given->md5 ? GBT_OUTPUT_PLANES : GBT_OUTPUT_RGBA8);
    bool has_ended = play_frames(&now);
    double seconds = seconds_now() - now.started;
    player_expect_picture(video);
    if (given->out)
        save_last(&now);
    if (!given->md5)
        print_summary(&now, seconds);
    if (has_ended && *video->from->damage)
        die("%s is damaged or cut off, and gave %llu frames: %s", given->file,
            (unsigned long long)video->count, video->from->damage);

    drop_frame(video->hub, &now.last);
    player_stop(video);
    tester_close(now.reader);
    if (now.display)
        screen_close(now.display);
    close_hub(video->hub);
    if (now.shown)
        window_close(now.shown);
    return EXIT_SUCCESS;
}

const command play_command = {
    "play", run,
    "Usage: gpubaton play FILE [--graphics vulkan|opengl|d3d12] [--md5] [--out FILE.png] [--frames N]\n"
    "                     [--decoder nvdec|software]\n"
    "\n"
    "Decodes a video into shared textures, and shows them in a window (Esc closes it). With --md5, --out or "
    "no\n"
    "display, it runs as fast as it can. A damaged file gives the frames that it has, then fails.\n"
    "\n"
    "  FILE             any video or picture that FFmpeg reads; - is standard input\n"
    "  --graphics API   that reads the frames; default: vulkan where there is one, else opengl\n"
    "  --md5            print only each frame's checksum: of NV12, P010, three planes of 4:4:4, or else "
    "RGBA\n"
    "  --out FILE.png   write the last frame\n"
    "  --frames N       stop after that many\n"
    "  --decoder NAME   default: nvdec where it can, else software, which is libavcodec and an upload\n"};
