/* The table of rows, and which of them this machine can run. */
#include <stdio.h>
#include <string.h>

#include "bench/bench.h"
#ifdef HAVE_CUDA
#include "bench/rig.h"
#endif

static const bench_row table[ROW_COUNT] = {
    [ROW_CUDA_VULKAN] = {"cuda-vulkan", "hand-written timeline semaphore", 1.03, GBT_API_VULKAN},
    [ROW_CUDA_VULKAN_PLAIN] = {"cuda-vulkan-plain", "hand-written timeline semaphore", 1.10, GBT_API_VULKAN},
    [ROW_CUDA_VULKAN_HOST_TIME] = {"cuda-vulkan-host-time", "hand-written timeline semaphore", 1.25,
                                   GBT_API_VULKAN},
    [ROW_CUDA_OPENGL] = {"cuda-opengl", "cuGraphicsMapResources and Unmap", 1.00, GBT_API_OPENGL},
    [ROW_CUDA_OPENGL_16] = {"cuda-opengl-16", "one batched map and unmap", 0.85, GBT_API_OPENGL},
    [ROW_CUDA_VULKAN_1GIB] = {"cuda-vulkan-1gib", "our own 4 KiB round trip", 1.05, GBT_API_VULKAN},
    [ROW_CUDA_VULKAN_4K] = {"cuda-vulkan-4k", "the same work through pinned host memory", 0.16,
                            GBT_API_VULKAN},
    [ROW_POOL_REUSE] = {"pool-reuse", "create and import", 0.01, GBT_API_VULKAN},
    [ROW_OPENGL_REGISTERED] = {"opengl-registered", "cuGraphicsMapResources and Unmap", 1.03, GBT_API_OPENGL},
    [ROW_ACQUIRE_10K] = {"acquire-10k", "the same with 10 resources", 1.1, GBT_API_VULKAN},
    [ROW_CROSS_DEVICE_4K] = {"cross-device-4k", "hand-written pinned copies", 1.1, GBT_API_CUDA},
    [ROW_INLINE] = {"inline", "hand-written timeline semaphore", 0.08, GBT_API_VULKAN, true},
    [ROW_INLINE_RELEASED] = {"inline-released", "hand-written timeline semaphore", 0, GBT_API_VULKAN, true},
    [ROW_INLINE_LAUNCH] = {"inline-launch", "hand-written timeline semaphore", 0, GBT_API_VULKAN, true},
    [ROW_INLINE_OVERHEAD] = {"inline-overhead", "hand-written inline launch", 1.15, GBT_API_VULKAN, true},
    [ROW_INLINE_RECORDING] = {"inline-recording", "hand-written inline launch, recorded anew", 0,
                              GBT_API_VULKAN, true},
    [ROW_INLINE_THROUGHPUT] = {"inline-throughput", "the same kernel in CUDA", 1.03, GBT_API_VULKAN, true},
    [ROW_RING_3] = {"ring-3", "hand-written timeline semaphore, one buffer", 0.40, GBT_API_VULKAN},
    [ROW_RING_3_LATENCY] = {"ring-3-latency", "the same with one slot", 0, GBT_API_VULKAN, true},
    [ROW_CONVERT_4K] = {"convert-4k", "a device copy with the same traffic", 1.4, GBT_API_VULKAN},
    [ROW_DEMO_FRAME] = {"demo-frame", "the same frame with semaphores", 0, GBT_API_VULKAN, true},
    [ROW_OPENCL_VULKAN] = {"opencl-vulkan", "hand-written binary semaphores", 1.05, GBT_API_OPENCL},
    [ROW_VIDEO_1080P] = {"video-1080p", "a bare NVDEC loop that shows nothing", 1.10, GBT_API_VULKAN},
    [ROW_CHANNEL_4K] = {"channel-4k", "a ring in one process", 1.15, GBT_API_VULKAN},
};

/* The library's last error is the reason. */
static void skip_row(bench_row *row) {
    snprintf(row->skipped, sizeof row->skipped, "%s", gbt_last_error()->message);
}

/* Those that need that API or, for none, inline kernels. */
static void skip_rows(bench_report *report, gbt_api api) {
    for (size_t i = 0; i < ROW_COUNT; i++)
        if (api == GBT_API_CUDA || api == report->rows[i].peer || (!api && report->rows[i].is_inline))
            skip_row(&report->rows[i]);
}

void bench_run(gbt_hub *hub, bench_report *report) {
    *report = (bench_report){0};
    memcpy(report->rows, table, sizeof table);
    gbt_port *cuda;
    if (make_port(hub, GBT_API_CUDA, &cuda) != GBT_OK) {
        skip_rows(report, GBT_API_CUDA);
        return;
    }
    snprintf(report->device, sizeof report->device, "%s", port_info(cuda).device.name);
#ifdef HAVE_CUDA
    rig bench;
    rig_open(&bench, hub, cuda);
    if (rig_add_vulkan(&bench) == GBT_OK) {
        bench_cuda_vulkan(&bench, report->rows);
        bench_frame_4k(&bench, report->rows);
        bench_pool(&bench, report->rows);
        bench_ring(&bench, report->rows);
        bench_convert(&bench, report->rows);
        if (bench_video(&bench, report->rows) != GBT_OK)
            skip_row(&report->rows[ROW_VIDEO_1080P]);
        if (bench_channel(&bench, report->rows) != GBT_OK)
            skip_row(&report->rows[ROW_CHANNEL_4K]);
        if (rig_add_inline(&bench) == GBT_OK) {
            bench_inline(&bench, report->rows);
            bench_ring_latency(&bench, report->rows);
            bench_demo_frame(&bench, report->rows);
        } else {
            skip_rows(report, GBT_API_NONE);
        }
    } else {
        skip_rows(report, GBT_API_VULKAN);
    }
    if (rig_add_opengl(&bench) == GBT_OK)
        bench_cuda_opengl(&bench, report->rows);
    else
        skip_rows(report, GBT_API_OPENGL);
    if (!bench.vulkan)
        memcpy(report->rows[ROW_OPENCL_VULKAN].skipped, report->rows[ROW_CUDA_VULKAN].skipped,
               sizeof table->skipped);
    else if (bench_opencl_vulkan(&bench, report->rows) != GBT_OK)
        skip_rows(report, GBT_API_OPENCL);
    /* Last, as these two make contexts of their own. */
    bench_cross_device(&bench, report->rows);
    if (bench.vulkan)
        bench_many_resources(&bench, report->rows);
    rig_close(&bench);
#endif
}
