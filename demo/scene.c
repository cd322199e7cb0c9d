#include <gpubaton/host.h>
#include <math.h>

#include "demo/demo.h"

/* Fits the picture on the canvas, left of the middle so that it has room to blow away, and tiles it. */
static particle_args lay_out(const picture *source, uint32_t count) {
    double scale = fmin(0.62 * CANVAS_WIDTH / source->width, 0.86 * CANVAS_HEIGHT / source->height);
    double width = source->width * scale, height = source->height * scale;
    uint32_t columns = (uint32_t)fmin(count, fmax(1, sqrt(count * width / height)));
    return (particle_args){.count = count,
                           .columns = columns,
                           .rows = count / columns,
                           .left = (float)(0.3 * (CANVAS_WIDTH - width)),
                           .top = (float)(0.5 * (CANVAS_HEIGHT - height)),
                           .width = (float)width,
                           .height = (float)height};
}

scene scene_create(gbt_hub *hub, picture source, uint32_t particles) {
    scene made = {.source = source, .args = lay_out(&source, particles)};
    must(gbt_texture_create(hub,
                            GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM,
                                     .width = made.source.width, .height = made.source.height,
                                     .usage = GBT_USAGE_SAMPLED | GBT_USAGE_STORAGE, .label = "picture"),
                            &made.picture));
    must(gbt_buffer_create(hub,
                           GBT_DESC(gbt_buffer_desc, .size = made.args.count * sizeof(particle),
                                    .stride = sizeof(particle), .usage = GBT_USAGE_STORAGE | GBT_USAGE_VERTEX,
                                    .label = "particles"),
                           &made.particles));
    must(gbt_texture_create(hub,
                            GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM,
                                     .width = CANVAS_WIDTH, .height = CANVAS_HEIGHT,
                                     .usage = GBT_USAGE_RENDER_TARGET, .label = "canvas"),
                            &made.canvas));
    return made;
}

picture scene_picture(const scene *now, gbt_port *host) {
    picture last = picture_new(CANVAS_WIDTH, CANVAS_HEIGHT);
    must(gbt_host_read_texture(host, now->canvas, NULL, last.pixels, picture_size(&last)));
    return last;
}
