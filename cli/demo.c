/* gpubaton demo */
#include "demo/demo.h"

#include <gpubaton/host.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "display/screen.h"
#include "support/files.h"

typedef struct stage {
    gbt_hub *hub;
    window *shown;
    gbt_port *compute, *graphics, *host;
} stage;

static void attach_compute(stage *set, gbt_api asked) {
    if (asked)
        must(make_port(set->hub, asked, &set->compute));
    else if (make_port(set->hub, GBT_API_CUDA, &set->compute) != GBT_OK &&
             make_port(set->hub, GBT_API_VULKAN, &set->compute) != GBT_OK)
        die("the demo needs CUDA or Vulkan to compute with: %s", gbt_last_error()->message);
}

/* The first port chooses the device. That is compute, unless the display has chosen OpenGL's already. */
static void attach_ports(stage *set, const options *given, gbt_api graphics) {
    if (set->shown && graphics == GBT_API_OPENGL)
        set->graphics = attach_graphics(set->hub, graphics, set->shown);
    attach_compute(set, given->compute);
    if (!set->graphics)
        set->graphics = attach_graphics(set->hub, graphics, set->shown);
    must(gbt_host_attach(set->hub, NULL, &set->host));
}

static void make_views(const stage *set, const scene *made) {
    gbt_resource crossing[] = {made->picture, made->particles};
    for (size_t i = 0; i < COUNT_OF(crossing); i++) {
        must(gbt_resource_register(set->compute, crossing[i]));
        must(gbt_resource_register(set->graphics, crossing[i]));
    }
    must(gbt_resource_register(set->graphics, made->canvas));
}

/* A buffer has an address on a Vulkan port exactly if kernels can run there. */
static bool chooses_inline(const stage *set, const options *given, gbt_resource buffer) {
    bool could =
        port_info(set->compute).api == GBT_API_CUDA && port_info(set->graphics).api == GBT_API_VULKAN;
    if (given->sync == GBT_SYNC_GPU || (!could && !given->sync))
        return false;
    if (!could)
        die("--sync inline needs CUDA to compute and Vulkan to draw; see gpubaton doctor");
    bool can = gbt_vulkan_address(set->graphics, buffer);
    if (!can && given->sync)
        die("kernels cannot run inline: %s", gbt_last_error()->message);
    return can;
}

static side *open_compute(const stage *set, const scene *start) {
#ifdef HAVE_CUDA
    if (port_info(set->compute).api == GBT_API_CUDA)
        return cuda_compute(set->hub, start->is_inline ? set->graphics : set->compute, start);
#endif
    return (port_info(set->compute).api == GBT_API_OPENCL ? opencl_compute : vulkan_compute)(set->compute,
                                                                                             start);
}

static void print_route(const scene *now, const char *what, gbt_port *from, gbt_port *to,
                        gbt_resource resource) {
    gbt_route route = {.struct_size = sizeof route};
    must(gbt_resource_get_route(from, to, resource, &route));
    printf("route         %s/%s (%s: %s -> %s)\n", gbt_memory_route_name(route.memory),
           gbt_sync_route_name(now->is_inline ? GBT_SYNC_INLINE : route.sync), what,
           gbt_api_name(port_info(from).api), gbt_api_name(port_info(to).api));
}

/* `frames` 0 means until the window is closed. */
static void play(const stage *set, scene *now, side *compute, side *graphics, uint32_t frames) {
    must(gbt_port_finish(set->graphics));
    gbt_counters before = hub_counters(set->hub);
    double start = seconds_now();
    do {
        compute->frame(compute, now);
        graphics->frame(graphics, now);
    } while (++now->args.frame != frames && (!set->shown || window_stays(set->shown)));
    gbt_counters after = hub_counters(set->hub);
    must(gbt_port_finish(set->graphics));
    double each = (seconds_now() - start) / now->args.frame;
    must(gbt_port_finish(set->compute));

    printf("frame time    %.3f ms (frames: %u, particles: %u)\n", each * 1e3, now->args.frame,
           now->args.count);
    printf("bytes copied  %llu\n", (unsigned long long)(after.bytes_copied - before.bytes_copied));
    printf("host waits    %llu\n", (unsigned long long)(after.host_waits - before.host_waits));
}

static void save_canvas(const stage *set, const scene *now, const char *path) {
    picture last = scene_picture(now, set->host);
    picture_save(&last, path);
    free(last.pixels);
    printf("wrote         %s\n", path);
}

enum {
    LARGEST_PICTURE_SIDE = 4096 /* The canvas shows less. */
};

static int run(const options *given) {
    picture source = given->file ? load_first_frame(given->file, LARGEST_PICTURE_SIDE) : default_picture();
    const char *out = given->out ? given->out : "demo.png", *no_window = NULL;
    if (given->out)
        expect_writable(out, given->file);
    gbt_api graphics_api = choose_graphics(given->graphics);
    stage set = {.hub = open_hub(given, 0),
                 .shown = given->out ? NULL : window_open(graphics_api, &no_window)};
    if (!set.shown && !given->out)
        expect_writable(out, given->file);

    attach_ports(&set, given, graphics_api);
    scene now = scene_create(set.hub, source, given->particles ? given->particles : DEFAULT_PARTICLES);
    make_views(&set, &now);
    now.is_inline = chooses_inline(&set, given, now.particles);
    side *graphics =
        (graphics_api == GBT_API_VULKAN ? vulkan_graphics : opengl_graphics)(set.graphics, &now, set.shown);
    side *compute = open_compute(&set, &now);
    if (!set.shown && no_window)
        printf("no window     %s\n", no_window);
    printf("device        %s\n", port_info(set.compute).device.name);
    print_route(&now, "picture", set.graphics, set.compute, now.picture);
    print_route(&now, "particles", set.compute, set.graphics, now.particles);
    fflush(stdout);

    play(&set, &now, compute, graphics, given->frames || set.shown ? given->frames : DEFAULT_FRAMES);
    if (!set.shown)
        save_canvas(&set, &now, out);
    compute->close(compute);
    graphics->close(graphics);
    close_hub(set.hub);
    if (set.shown)
        window_close(set.shown);
    free(now.source.pixels);
    return EXIT_SUCCESS;
}

const command demo_command = {
    "demo", run,
    "Usage: gpubaton demo [PICTURE] [--frames N] [--particles N] [--out FILE.png]\n"
    "                     [--compute cuda|opencl|vulkan] [--graphics vulkan|opengl] [--sync inline|gpu]\n"
    "\n"
    "The graphics API uploads a picture. The compute API reads that texture, emits particles in its colours\n"
    "and moves them. Graphics draws them straight from the same buffer. Nothing passes through the host.\n"
    "\n"
    "  PICTURE          any picture or video that FFmpeg reads; default: a generated one\n"
    "  --frames N       default: until the window is closed (Esc), or 120 without one\n"
    "  --particles N    up to 16000000; default 400000\n"
    "  --out FILE.png   write the last frame and open no window; without a display, demo.png\n"
    "  --compute API    default: cuda where there is one, else vulkan\n"
    "  --graphics API   default: vulkan where there is one, else opengl\n"
    "  --sync inline    CUDA's kernel runs inside the Vulkan queue; the default where it can\n"
    "  --sync gpu       each API has its own queue, and semaphores order them\n"};
