/* What a program does with a hub, in stages that a fault may cut short at any point. */
#pragma once

#include <gpubaton/pool.h>
#include <gpubaton/ring.h>
#include <gpubaton/video.h>

#include "support/foreign.h"
#include "support/h264.h"
#include "tests/fixtures/harness.h"

typedef struct life life;

typedef struct stage {
    gbt_status (*run)(life *self);
    uint32_t apis;     /* GBT_API_BITs of the ports that it finds attached; CUDA's, if there is one */
    uint32_t disabled; /* in its hub */
    bool needs_cuda;
    gbt_api attaches; /* a port that it attaches, and the clean-up detaches */
} stage;

/* What a life has made so far. */
struct life {
    const stage *stage;
    gbt_port *ports[GBT_API_D3D12 + 1]; /* by API */
    gbt_resource buffer, texture, adopted;
    gbt_pool *pool;
    gbt_ring *ring;
    gbt_fence *fence;
    gbt_module *module;
    gbt_decoder *decoder;
    vk_object *image;
    cu_object *cuda_buffer;
    gbt_hub *own_hub;
    uint32_t gl_buffer;
    h264_packet *packets;
    int adoptions;   /* whose `done` is yet to come */
    uint64_t routes; /* a hash of those taken */
};

extern const stage create_and_convert, create_without_vulkan, create_zeros, create_with_d3d12,
    adopt_from_vulkan, adopt_from_opengl, adopt_from_cuda, use_services, take_a_picture, decode, launch,
    launch_ptx, attach_cuda, attach_vulkan, attach_opengl, attach_opencl, attach_d3d12, export_and_import,
    detach_with_contents, destroy_a_hub;

/* A GPU's CUDA and OpenCL contexts are slow to make, so those that a stage finds outlive its hubs. */
void life_open_contexts(const stage *tested);
void life_close_contexts(void);
/* Attaches the ports that are missing, and makes their objects for adoption. */
void life_prepare(life *self);
/* Destroys what the stage has made. If that fails, it can be tried again. */
gbt_status life_clean_up(life *self);
/* Detaches one port, and destroys its objects. */
void life_drop_port(life *self, gbt_api api);
/* Destroys the ports' objects, and replaces the hub. */
void life_end(life *self);
