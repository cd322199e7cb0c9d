/* The round trip of cuda_vulkan.c with the kernel inside the Vulkan queue, and a long kernel there. */
#include <math.h>

#include "bench/by_hand.h"

extern const blob step_module;

enum {
    BATCH = 24,
    SAXPY_BATCH = 96,       /* the change of context between two batches is then a small part */
    SAXPY_COUNT = 64 << 20, /* vectors of 256 MiB */
    SAXPY_THREADS = 256,
    SAXPY_GROUPS = SAXPY_COUNT / 4 / SAXPY_THREADS
};

typedef struct library_way {
    contender base;
    const rig *bench;
    gbt_kernel *kernel;
    gbt_resource buffer;
    bool holds;
    VkPipeline pipeline;
    VkDescriptorSet set;
    VkCommandBuffer commands[BATCH];
} library_way;

static void step(const library_way *way, VkCommandBuffer into) {
    gbt_arg counter = GBT_POINTER(way->buffer, GBT_WRITE);
    gbt_launch_desc desc = {sizeof desc, GBT_LAUNCH_INLINE_ONLY, way->kernel, {1}, {1}, 0, 1, &counter};
    must(into ? gbt_vulkan_record_launch(way->bench->vulkan, into, &desc)
              : gbt_launch(way->bench->vulkan, &desc));
}

static void launch_trip(contender *self) {
    const library_way *way = (library_way *)self;
    step(way, NULL);
    vk_submit(&way->bench->gpu, way->commands[0]);
}

static VkCommandBuffer record(const library_way *way, VkCommandBuffer commands) {
    step(way, vk_begin(commands));
    vk_dispatch(&way->bench->gpu, commands, way->pipeline, way->set, NULL, 1, 1);
    vk_end(commands);
    return commands;
}

static void replay_trip(contender *self) {
    const library_way *way = (library_way *)self;
    vk_submit(&way->bench->gpu, way->commands[0]);
}

/* Recorded anew each time, as an engine's frame is. */
static void record_trip(contender *self) {
    const library_way *way = (library_way *)self;
    VkCommandBuffer commands = record(way, way->commands[self->turn]);
    if (way->holds)
        vk_submit(&way->bench->gpu, commands);
    else
        must(gbt_vulkan_submit(
            way->bench->vulkan,
            GBT_DESC(gbt_vulkan_submit_desc, 1, &(gbt_use){way->buffer, GBT_WRITE}, &commands, 1)));
}

static library_way library_open(const rig *bench, VkPipeline pipeline, void (*trip)(contender *),
                                bool holds) {
    library_way way = {{trip}, bench,   rig_kernel(bench, "step"), rig_buffer(bench, bench->vulkan, 4096),
                       holds,  pipeline};
    way.set =
        vk_descriptor_set(&bench->gpu, (vk_bindings){.first = gbt_vulkan_buffer(bench->vulkan, way.buffer)});
    for (size_t i = 0; i < BATCH; i++)
        way.commands[i] = vk_new_commands(&bench->gpu);
    if (trip == launch_trip) {
        vk_dispatch(&bench->gpu, vk_begin(way.commands[0]), pipeline, way.set, NULL, 1, 1);
        vk_end(way.commands[0]);
    } else {
        record(&way, way.commands[0]);
    }
    must(gbt_acquire(bench->vulkan, &way.buffer, holds, GBT_WRITE));
    return way;
}

static void library_close(const library_way *way) {
    must(gbt_release(way->bench->vulkan, &way->buffer, way->holds));
    expect_counter(way->bench, way->buffer, way->base.trips);
    must(gbt_resource_destroy(way->bench->hub, way->buffer));
}

/* By hand: one submit of one command buffer, with the two least barriers. */
typedef struct inline_way {
    contender base;
    const rig *bench;
    VkPipeline pipeline;
    gbt_resource buffer; /* the library only allocates it */
    uint64_t address;
    VkDescriptorSet set;
    PFN_vkCmdCuLaunchKernelNVX launch;
    VkCuModuleNVX module;
    VkCuFunctionNVX function;
    VkCommandBuffer commands[BATCH];
} inline_way;

#define NVX(gpu, name) ((PFN_vk##name##NVX)vk.GetDeviceProcAddr((gpu)->device, "vk" #name "NVX"))

static VkCommandBuffer begin_with_kernel(const inline_way *way, VkCommandBuffer commands) {
    size_t size = sizeof way->address;
    const void *extras[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &way->address, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                            NULL};
    rig_shader_barrier(vk_begin(commands));
    way->launch(commands, &(VkCuLaunchInfoNVX){VK_STRUCTURE_TYPE_CU_LAUNCH_INFO_NVX, NULL, way->function, 1,
                                               1, 1, 1, 1, 1, .extraCount = 1, .pExtras = extras});
    rig_shader_barrier(commands);
    return commands;
}

static VkCommandBuffer inline_record(const inline_way *way, VkCommandBuffer commands) {
    vk_dispatch(&way->bench->gpu, begin_with_kernel(way, commands), way->pipeline, way->set, NULL, 1, 1);
    return vk_end(commands);
}

/* No launch that submits can be faster than this, as nothing is recorded. */
static void inline_two_submits_trip(contender *self) {
    const inline_way *way = (inline_way *)self;
    vk_submit(&way->bench->gpu, way->commands[0]);
    vk_submit(&way->bench->gpu, way->commands[1]);
}

static void inline_replay_trip(contender *self) {
    const inline_way *way = (inline_way *)self;
    vk_submit(&way->bench->gpu, way->commands[0]);
}

static void inline_record_trip(contender *self) {
    const inline_way *way = (inline_way *)self;
    vk_submit(&way->bench->gpu, inline_record(way, way->commands[self->turn]));
}

static inline_way inline_open(const rig *bench, VkPipeline pipeline, void (*trip)(contender *)) {
    const vk_gpu *gpu = &bench->gpu;
    inline_way way = {{trip},
                      bench,
                      pipeline,
                      rig_buffer(bench, bench->vulkan, 4096),
                      .launch = NVX(gpu, CmdCuLaunchKernel)};
    VkCuModuleCreateInfoNVX module = {VK_STRUCTURE_TYPE_CU_MODULE_CREATE_INFO_NVX, NULL, step_module.size,
                                      step_module.data};
    vk_must(NVX(gpu, CreateCuModule)(gpu->device, &module, NULL, &way.module), "vkCreateCuModuleNVX");
    VkCuFunctionCreateInfoNVX function = {VK_STRUCTURE_TYPE_CU_FUNCTION_CREATE_INFO_NVX, NULL, way.module,
                                          "step"};
    vk_must(NVX(gpu, CreateCuFunction)(gpu->device, &function, NULL, &way.function), "vkCreateCuFunctionNVX");

    way.address = gbt_vulkan_address(bench->vulkan, way.buffer);
    way.set = vk_descriptor_set(gpu, (vk_bindings){.first = gbt_vulkan_buffer(bench->vulkan, way.buffer)});
    for (size_t i = 0; i < BATCH; i++)
        way.commands[i] = vk_new_commands(gpu);
    if (trip == inline_two_submits_trip) {
        vk_end(begin_with_kernel(&way, way.commands[0]));
        vk_dispatch(gpu, vk_begin(way.commands[1]), pipeline, way.set, NULL, 1, 1);
        vk_end(way.commands[1]);
    } else {
        inline_record(&way, way.commands[0]);
    }
    must(gbt_acquire(bench->vulkan, &way.buffer, 1, GBT_WRITE));
    return way;
}

static void inline_close(const inline_way *way) {
    const vk_gpu *gpu = &way->bench->gpu;
    library_close(&(library_way){way->base, way->bench, .buffer = way->buffer, .holds = true});
    NVX(gpu, DestroyCuFunction)(gpu->device, way->function, NULL);
    NVX(gpu, DestroyCuModule)(gpu->device, way->module, NULL);
}

static void bench_round_trips(rig *bench, bench_row *rows) {
    VkPipeline pipeline = vk_compute_pipeline(&bench->gpu, &step_shader);
    hand_way timeline = hand_open(bench, pipeline);
    inline_way by_hand = inline_open(bench, pipeline, inline_replay_trip);
    inline_way by_hand_anew = inline_open(bench, pipeline, inline_record_trip);
    inline_way by_hand_apart = inline_open(bench, pipeline, inline_two_submits_trip);
    library_way replayed = library_open(bench, pipeline, replay_trip, true);
    library_way recorded = library_open(bench, pipeline, record_trip, true);
    library_way released = library_open(bench, pipeline, record_trip, false);
    library_way launched = library_open(bench, pipeline, launch_trip, true);

    /* The pairs are apart from the semaphores, so that neither of a pair pays for leaving CUDA. */
    contender *contenders[] = {&timeline.base,     &released.base, &by_hand.base,  &replayed.base,
                               &by_hand_anew.base, &recorded.base, &launched.base, &by_hand_apart.base};
    measure(bench, contenders, COUNT_OF(contenders), BATCH);
    fill_row(&rows[ROW_INLINE], replayed.base.us, timeline.base.us);
    fill_row(&rows[ROW_INLINE_OVERHEAD], replayed.base.us, by_hand.base.us);
    fill_row(&rows[ROW_INLINE_RECORDING], recorded.base.us, by_hand_anew.base.us);
    fill_row(&rows[ROW_INLINE_RELEASED], released.base.us, timeline.base.us);
    fill_row(&rows[ROW_INLINE_LAUNCH], launched.base.us, timeline.base.us);
    fill_row(&rows[ROW_INLINE_LAUNCH_OVERHEAD], launched.base.us, by_hand_apart.base.us);

    hand_close(&timeline);
    inline_close(&by_hand);
    inline_close(&by_hand_anew);
    inline_close(&by_hand_apart);
    library_close(&replayed);
    library_close(&recorded);
    library_close(&released);
    library_close(&launched);
    vk.DestroyPipeline(bench->gpu.device, pipeline, NULL);
}

typedef struct saxpy_way {
    contender base;
    const rig *bench;
    CUfunction function;
    VkCommandBuffer batch;
    gbt_resource vectors[2];
    uint64_t pointers[2];
} saxpy_way;

static const float saxpy_factor = 0.37F;

static void saxpy_inline_trip(contender *self) {
    if (!self->turn)
        vk_submit(&((saxpy_way *)self)->bench->gpu, ((saxpy_way *)self)->batch);
}

static void saxpy_record(saxpy_way *way) {
    gbt_arg args[] = {GBT_VALUE(saxpy_factor), GBT_POINTER(way->vectors[0], GBT_READ),
                      GBT_POINTER(way->vectors[1], GBT_WRITE)};
    gbt_launch_desc desc = {
        sizeof desc,    0,   rig_kernel(way->bench, "saxpy"), {SAXPY_GROUPS}, {SAXPY_THREADS}, 0,
        COUNT_OF(args), args};
    way->batch = vk_begin(vk_new_commands(&way->bench->gpu));
    for (size_t i = 0; i < SAXPY_BATCH; i++)
        must(gbt_vulkan_record_launch(way->bench->vulkan, way->batch, &desc));
    vk_end(way->batch);
}

static void saxpy_cuda_trip(contender *self) {
    saxpy_way *way = (saxpy_way *)self;
    void *args[] = {(void *)&saxpy_factor, &way->pointers[0], &way->pointers[1]};
    CU(cuLaunchKernel, way->function, SAXPY_GROUPS, 1, 1, SAXPY_THREADS, 1, 1, 0, way->bench->stream, args,
       NULL);
}

/* Each waits for its own queue only, since asking the other would change context. */
static void saxpy_finish(contender *self) {
    const rig *bench = ((saxpy_way *)self)->bench;
    if (self->trip == saxpy_inline_trip)
        vk_finish(&bench->gpu);
    else
        CU(cuStreamSynchronize, bench->stream);
}

static saxpy_way saxpy_open(const rig *bench, gbt_port *port, void (*trip)(contender *)) {
    saxpy_way way = {{trip, .finish = saxpy_finish}, bench, cu_function(bench->module, "saxpy")};
    for (uint32_t i = 0; i < 2; i++) {
        way.vectors[i] = rig_buffer(bench, bench->vulkan, SAXPY_COUNT * sizeof(float));
        way.pointers[i] = gbt_cuda_pointer(bench->cuda, way.vectors[i]);
        must(gbt_acquire(bench->cuda, &way.vectors[i], 1, GBT_DISCARD));
        rig_fill_randomly(bench, way.pointers[i], SAXPY_COUNT, i);
        must(gbt_release(bench->cuda, &way.vectors[i], 1));
    }
    must(gbt_acquire(port, way.vectors, 2, GBT_WRITE));
    return way;
}

static void saxpy_close(const saxpy_way *way, gbt_port *port) {
    must(gbt_release(port, way->vectors, 2));
    for (uint32_t index = SAXPY_COUNT - 1; index; index /= 3) {
        float got, expected = random_float(index, 1);
        for (uint64_t i = 0; i < way->base.trips; i++) /* MinGW's fmaf rounds wrongly. */
            expected = (float)((double)saxpy_factor * random_float(index, 0) + expected);
        must(gbt_host_read(way->bench->host, way->vectors[1], index * sizeof got, &got, sizeof got));
        if (got != expected)
            die("saxpy gave %.9g at %u, not %.9g", got, index, expected);
    }
    for (size_t i = 0; i < 2; i++)
        must(gbt_resource_destroy(way->bench->hub, way->vectors[i]));
}

void bench_inline(rig *bench, bench_row *rows) {
    bench_round_trips(bench, rows);
    saxpy_way in_queue = saxpy_open(bench, bench->vulkan, saxpy_inline_trip);
    saxpy_way in_cuda = saxpy_open(bench, bench->cuda, saxpy_cuda_trip);
    saxpy_record(&in_queue);
    measure(bench, (contender *[]){&in_queue.base, &in_cuda.base}, 2, SAXPY_BATCH);
    fill_row(&rows[ROW_INLINE_THROUGHPUT], in_queue.base.us, in_cuda.base.us);
    saxpy_close(&in_queue, bench->vulkan);
    saxpy_close(&in_cuda, bench->cuda);
}
