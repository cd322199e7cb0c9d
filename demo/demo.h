/* The demo's two sides. They have only the scene's resources in common. */
#pragma once

#include "demo/particles.h"
#include "display/picture.h"
#include "display/screen.h"

typedef struct scene {
    gbt_resource picture;   /* graphics writes it, compute reads it */
    gbt_resource particles; /* compute writes it, graphics reads it */
    gbt_resource canvas;    /* graphics draws into it */
    picture source;
    particle_args args;
    bool is_inline; /* one port is both sides, and compute holds the picture and the particles throughout */
} scene;

picture default_picture(void);
scene scene_create(gbt_hub *hub, picture source, uint32_t particles);
/* What is on the canvas. */
picture scene_picture(const scene *now, gbt_port *host);

/* One side's work for a frame. It is the first member of that side's own struct, which close frees. */
typedef struct side {
    void (*frame)(struct side *self, const scene *now);
    void (*close)(struct side *self);
} side;

static const VkExtent2D canvas_size = {CANVAS_WIDTH, CANVAS_HEIGHT};

/* Open these after graphics. */
side *cuda_compute(gbt_hub *hub, gbt_port *port, const scene *start);
side *opencl_compute(gbt_port *port, const scene *start);
side *vulkan_compute(gbt_port *port, const scene *start);

/* These upload the picture. `shown` may be NULL. */
side *vulkan_graphics(gbt_port *port, const scene *start, window *shown);
side *opengl_graphics(gbt_port *port, const scene *start, window *shown);

static inline uint32_t particle_groups(const scene *now) {
    return (now->args.count + PARTICLE_GROUP - 1) / PARTICLE_GROUP;
}
