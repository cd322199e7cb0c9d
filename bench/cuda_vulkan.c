/* A one-thread kernel, then a one-thread Vulkan shader, each stepping the counter that the other wrote. */
#include "bench/by_hand.h"

enum {
    BATCH = 24,
    SMALL = 4096
};

typedef struct library_way {
    contender base;
    const rig *bench;
    CUfunction kernel;
    gbt_resource buffer;
    VkCommandBuffer commands;
    foreign_trip *foreign;
} library_way;

static void library_cuda_half(const library_way *way) {
    gbt_port *cuda = way->bench->cuda;
    must(gbt_acquire(cuda, &way->buffer, 1, GBT_WRITE));
    uint64_t pointer = gbt_cuda_pointer(cuda, way->buffer);
    cu_launch(way->kernel, way->bench->stream, 1, 1, 1, 1, &pointer);
    must(gbt_release(cuda, &way->buffer, 1));
}

static void one_submit_trip(contender *self) {
    const library_way *way = (library_way *)self;
    library_cuda_half(way);
    gbt_use use = {way->buffer, GBT_WRITE};
    must(gbt_vulkan_submit(way->bench->vulkan, GBT_DESC(gbt_vulkan_submit_desc, .uses = &use, .use_count = 1,
                                                        .commands = &way->commands, .command_count = 1)));
}

static void plain_trip(contender *self) {
    const library_way *way = (library_way *)self;
    library_cuda_half(way);
    must(gbt_acquire(way->bench->vulkan, &way->buffer, 1, GBT_WRITE));
    vk_submit(&way->bench->gpu, way->commands);
    must(gbt_release(way->bench->vulkan, &way->buffer, 1));
}

static void call_foreign(contender *self) {
    const library_way *way = (library_way *)self;
    way->foreign(way->kernel, way->commands);
}

/* The way takes over the reference to the buffer. */
static library_way library_open(const rig *bench, VkPipeline pipeline, gbt_resource buffer,
                                void (*trip)(contender *)) {
    library_way way = {{trip}, bench, cu_function(bench->module, "step"), buffer};
    VkDescriptorSet set =
        vk_descriptor_set(&bench->gpu, (vk_bindings){.first = gbt_vulkan_buffer(bench->vulkan, way.buffer)});
    way.commands = vk_begin(vk_new_commands(&bench->gpu));
    vk_dispatch(&bench->gpu, way.commands, pipeline, set, NULL, 1, 1);
    vk_end(way.commands);
    return way;
}

static void library_close(const library_way *way) {
    expect_counter(way->bench, way->buffer, way->base.trips);
    must(gbt_resource_destroy(way->bench->hub, way->buffer));
}

void bench_cuda_vulkan(rig *bench, bench_row *rows) {
    VkPipeline pipeline = vk_compute_pipeline(&bench->gpu, &step_shader);
    hand_way hand = hand_open(bench, pipeline);
    library_way one_submit =
        library_open(bench, pipeline, rig_buffer(bench, bench->vulkan, SMALL), one_submit_trip);
    library_way plain = library_open(bench, pipeline, rig_buffer(bench, bench->vulkan, SMALL), plain_trip);
    library_way large =
        library_open(bench, pipeline, rig_buffer(bench, bench->vulkan, (uint64_t)1 << 30), one_submit_trip);

    contender *contenders[] = {&hand.base, &one_submit.base, &plain.base, &large.base};
    measure(bench, contenders, COUNT_OF(contenders), BATCH);
    fill_row(&rows[ROW_CUDA_VULKAN], one_submit.base.us, hand.base.us);
    fill_row(&rows[ROW_CUDA_VULKAN_PLAIN], plain.base.us, hand.base.us);
    fill_row(&rows[ROW_CUDA_VULKAN_HOST_TIME], one_submit.base.host_us, hand.base.host_us);
    fill_row(&rows[ROW_CUDA_VULKAN_1GIB], large.base.us, one_submit.base.us);

    hand_close(&hand);
    library_close(&one_submit);
    library_close(&plain);
    library_close(&large);
    vk.DestroyPipeline(bench->gpu.device, pipeline, NULL);
}

void bench_foreign_trip(rig *bench, gbt_resource buffer, foreign_trip *trip, bench_row *row) {
    VkPipeline pipeline = vk_compute_pipeline(&bench->gpu, &step_shader);
    must(gbt_resource_retain(bench->hub, buffer));
    library_way foreign = library_open(bench, pipeline, buffer, call_foreign);
    library_way in_c =
        library_open(bench, pipeline, rig_buffer(bench, bench->vulkan, SMALL), one_submit_trip);
    foreign.foreign = trip;
    measure(bench, (contender *[]){&in_c.base, &foreign.base}, 2, BATCH);
    fill_row(row, foreign.base.us, in_c.base.us);
    library_close(&foreign);
    library_close(&in_c);
    vk.DestroyPipeline(bench->gpu.device, pipeline, NULL);
}
