/* A 4K frame that CUDA paints and Vulkan reads, through channels to other processes, and through a ring in
 * this one. */
#include <gpubaton/channel.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/frame_reader.h"
#include "bench/rig.h"

enum {
    BATCH = 24,
    PATIENCE_MS = 30000
};

typedef struct way {
    contender base;
    const rig *bench;
    CUfunction painter;
    gbt_publisher *publisher;
    intptr_t process;
    gbt_ring *ring;
    frame_reader reader;
} way;

static void paint(const way *own, gbt_frame *frame) {
    uint64_t surface = gbt_cuda_surface(own->bench->cuda, frame->resource);
    CU(cuLaunchKernel, own->painter, FRAME_GROUPS_X, FRAME_GROUPS_Y, 1, GROUP_X, GROUP_Y, 1, 0,
       own->bench->stream, (void *[]){&surface, &frame->number}, NULL);
}

static void channel_trip(contender *self) {
    const way *own = (way *)self;
    gbt_frame frame = {sizeof frame};
    must(gbt_publisher_begin_write(own->publisher, own->bench->cuda, PATIENCE_MS, &frame));
    paint(own, &frame);
    must(gbt_publisher_end_write(own->publisher, &frame));
}

/* Each batch ends once the next slot is back: a begin puts the stream behind its read. */
static void channel_finish(contender *self) {
    const way *own = (way *)self;
    must(gbt_publisher_begin_write(own->publisher, own->bench->cuda, PATIENCE_MS,
                                   &(gbt_frame){sizeof(gbt_frame)}));
    must(gbt_publisher_cancel_write(own->publisher));
    CU(cuStreamSynchronize, own->bench->stream);
}

static void ring_trip(contender *self) {
    way *own = (way *)self;
    gbt_frame frame = {sizeof frame};
    must(gbt_ring_begin_write(own->ring, own->bench->cuda, 0, &frame));
    paint(own, &frame);
    must(gbt_ring_end_write(own->ring, &frame));
    must(gbt_ring_begin_read(own->ring, 0, NULL, 0, &frame));
    frame_reader_submit(&own->reader, &frame);
    must(gbt_ring_end_read(own->ring, 0));
}

static void ring_finish(contender *self) {
    const way *own = (way *)self;
    must(gbt_ring_begin_write(own->ring, own->bench->cuda, 0, &(gbt_frame){sizeof(gbt_frame)}));
    must(gbt_ring_cancel_write(own->ring));
    CU(cuStreamSynchronize, own->bench->stream);
}

/* This command again, which the variable tells what to do. */
static intptr_t start_reader(const rig *bench, const char *name) {
    gbt_device_info device = port_info(bench->cuda).device;
    char uuid[2 * sizeof device.uuid + 1];
    for (size_t i = 0; i < sizeof device.uuid; i++)
        snprintf(uuid + 2 * i, 3, "%02x", device.uuid[i]);
    return start_this_program((char *[]){"gpubaton", "bench", "--device", uuid, NULL},
                              READER_CHANNEL_VARIABLE, name);
}

static gbt_status open_channel(way *own, const gbt_texture_desc *texture, uint32_t slots, bool is_early) {
    char name[GBT_CHANNEL_NAME_SIZE];
    snprintf(name, sizeof name, "%sbench-%ld", is_early ? EARLY_CHANNEL_PREFIX : "", process_id());
    own->base = (contender){channel_trip, .finish = channel_finish};
    TRY(gbt_publisher_create(
        own->bench->hub, GBT_DESC(gbt_publisher_desc, .name = name, .slot_count = slots, .texture = texture),
        &own->publisher));
    own->process = start_reader(own->bench, name);
    must(gbt_publisher_await_subscribers(own->publisher, 1, PATIENCE_MS));
    return GBT_OK;
}

static void close_channel(const way *own) {
    must(gbt_publisher_destroy(own->publisher));
    if (!await_success(own->process))
        die("the channel's reader failed");
}

gbt_status bench_channel(rig *bench, bench_row *rows) {
    gbt_port *ports[] = {bench->cuda, bench->vulkan};
    const gbt_texture_desc *texture =
        GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, FRAME_WIDTH, FRAME_HEIGHT,
                 .usage = GBT_USAGE_STORAGE, .ports = ports, COUNT_OF(ports));
    CUfunction painter = cu_function(bench->module, "paint");
    way early = {.bench = bench, painter}, whole = early;
    way within = {{ring_trip, .finish = ring_finish}, bench, painter, .reader = {bench->vulkan, &bench->gpu}};
    TRY(open_channel(&early, texture, 1, true));
    must(open_channel(&whole, texture, 1, false));
    must(gbt_ring_create(bench->hub, GBT_DESC(gbt_ring_desc, .slot_count = 1, .texture = texture),
                         &within.ring));
    measure(bench, (contender *[]){&within.base, &early.base, &whole.base}, 3, BATCH);
    fill_row(&rows[ROW_CHANNEL_4K], early.base.us, within.base.us);
    fill_row(&rows[ROW_CHANNEL_4K_WHOLE], whole.base.us, within.base.us);
    close_channel(&early);
    close_channel(&whole);
    frame_reader_close(&within.reader);
    must(gbt_ring_destroy(within.ring));

    must(open_channel(&early, texture, MOST_READER_SLOTS, true));
    must(open_channel(&whole, texture, MOST_READER_SLOTS, false));
    measure(bench, (contender *[]){&early.base, &whole.base}, 2, MOST_READER_SLOTS * BATCH);
    fill_row(&rows[ROW_CHANNEL_3], whole.base.us, early.base.us);
    close_channel(&early);
    close_channel(&whole);
    return GBT_OK;
}
