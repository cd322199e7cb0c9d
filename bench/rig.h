/* What the benchmarks share: one stream, one queue and one GL context, used by library and baseline alike. */
#pragma once

#include <gpubaton/host.h>

#include "bench/bench.h"
#include "bench/step.h"
#include "support/cu.h"
#include "support/gl.h"
#include "support/vk.h"

typedef struct rig {
    gbt_hub *hub;
    gbt_port *cuda, *vulkan, *opengl, *host;
    CUstream stream;
    CUmodule module;
    gbt_module *kernels; /* the same, for the library */
    vk_gpu gpu;
} rig;

/* The CUDA context stays current until rig_close. */
void rig_open(rig *bench, gbt_hub *hub, gbt_port *cuda);
gbt_status rig_add_vulkan(rig *bench);
gbt_status rig_add_opengl(rig *bench);
/* Fails unless kernels run inside the Vulkan queue. */
gbt_status rig_add_inline(rig *bench);
void rig_close(rig *bench);
void rig_finish(const rig *bench);

gbt_kernel *rig_kernel(const rig *bench, const char *name);
/* Enqueues random_float of each index. `count` is a multiple of 256. */
void rig_fill_randomly(const rig *bench, uint64_t floats, uint32_t count, uint32_t seed);
void rig_shader_barrier(VkCommandBuffer commands);
/* A shared buffer for CUDA, `peer` and the host. */
gbt_resource rig_buffer(const rig *bench, gbt_port *peer, uint64_t size);
/* Dies unless `value` is what that many round trips make of `start`. */
void expect_after_trips(const char *what, uint32_t value, uint32_t start, uint64_t trips);
void expect_counter(const rig *bench, gbt_resource buffer, uint64_t trips);

/* One way of making a round trip. It is the first member of that way's own struct. */
typedef struct contender {
    void (*trip)(struct contender *self);
    void (*after_batch)(struct contender *self); /* optional, and not timed */
    void (*finish)(struct contender *self);      /* if it has queues that the rig lacks */
    uint64_t bytes_copied;                       /* that the library counts for a trip */
    bool waits_on_host;                          /* as a decoder does */
    uint32_t turn;                               /* of this trip in its batch */
    uint64_t trips;
    double us;      /* the median time of a trip */
    double host_us; /* of which, to enqueue it */
} contender;

/* Times the contenders in turns. Dies if the library copies more than it should, or waits on the host
 * meanwhile. */
#define measure(...) measure_in(__func__, __VA_ARGS__)
void measure_in(const char *caller, const rig *bench, contender *const *contenders, size_t count,
                uint32_t batch);
/* Sorts the values. */
double median(double *values, size_t count);
void fill_row(bench_row *row, double us, double baseline_us);

void bench_cuda_vulkan(rig *bench, bench_row *rows);
/* Another language makes the round trip of `cuda-vulkan` on its own buffer, with this kernel and these
 * commands. */
typedef void foreign_trip(CUfunction kernel, VkCommandBuffer commands);
void bench_foreign_trip(rig *bench, gbt_resource buffer, foreign_trip *trip, bench_row *row);
void bench_frame_4k(rig *bench, bench_row *rows);
void bench_pool(rig *bench, bench_row *rows);
void bench_cross_device(rig *bench, bench_row *rows);
void bench_many_resources(rig *bench, bench_row *rows);
void bench_cuda_opengl(rig *bench, bench_row *rows);
void bench_inline(rig *bench, bench_row *rows);
void bench_ring(rig *bench, bench_row *rows);
void bench_ring_latency(rig *bench, bench_row *rows);
void bench_convert(rig *bench, bench_row *rows);
void bench_convert_batch(rig *bench, bench_row *rows);
/* Fails if OpenCL cannot share with Vulkan. */
gbt_status bench_opencl_vulkan(rig *bench, bench_row *rows);
/* Fails if there is no NVDEC. */
gbt_status bench_video(rig *bench, bench_row *rows);
/* Fails if this user has no folder for channels. */
gbt_status bench_channel(rig *bench, bench_row *rows);
void bench_demo_frame(rig *bench, bench_row *rows);
void bench_scaling(rig *bench, uint64_t wanted, bench_row *rows);
