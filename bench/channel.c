/* A 4K frame that CUDA paints and Vulkan reads, in one slot: through a channel to another process, and
 * through a ring in this one. */
#include <gpubaton/channel.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/frame_reader.h"
#include "bench/rig.h"

extern char **environ; /* NOLINT(readability-redundant-declaration) */

enum {
    BATCH = 24,
    PATIENCE_MS = 30000
};

typedef struct way {
    contender base;
    const rig *bench;
    CUfunction painter;
    gbt_publisher *publisher;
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

/* Each batch ends with the last frame's way back: a begin puts the stream behind its read. */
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
    frame_reader_submit(&own->reader, frame.resource);
    must(gbt_ring_end_read(own->ring, 0));
}

static void ring_finish(contender *self) {
    const way *own = (way *)self;
    must(gbt_ring_begin_write(own->ring, own->bench->cuda, 0, &(gbt_frame){sizeof(gbt_frame)}));
    must(gbt_ring_cancel_write(own->ring));
    CU(cuStreamSynchronize, own->bench->stream);
}

/* This command again, which the variable tells what to do. */
static pid_t start_reader(const rig *bench, const char *name) {
    gbt_device_info device = port_info(bench->cuda).device;
    char uuid[2 * sizeof device.uuid + 1];
    for (size_t i = 0; i < sizeof device.uuid; i++)
        snprintf(uuid + 2 * i, 3, "%02x", device.uuid[i]);
    pid_t process;
    setenv(READER_CHANNEL_VARIABLE, name, 1);
    if (posix_spawn(&process, "/proc/self/exe", NULL, NULL,
                    (char *[]){"gpubaton", "bench", "--device", uuid, NULL}, environ) != 0)
        die("cannot start the channel's reader");
    unsetenv(READER_CHANNEL_VARIABLE);
    return process;
}

gbt_status bench_channel(rig *bench, bench_row *rows) {
    char name[GBT_CHANNEL_NAME_SIZE];
    snprintf(name, sizeof name, "bench-%d", getpid());
    gbt_port *ports[] = {bench->cuda, bench->vulkan};
    const gbt_texture_desc *texture =
        GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, FRAME_WIDTH, FRAME_HEIGHT,
                 .usage = GBT_USAGE_STORAGE, .ports = ports, COUNT_OF(ports));
    CUfunction painter = cu_function(bench->module, "paint");
    way across = {{channel_trip, .finish = channel_finish}, bench, painter};
    way within = {{ring_trip, .finish = ring_finish}, bench, painter, .reader = {bench->vulkan, &bench->gpu}};
    TRY(gbt_publisher_create(bench->hub,
                             GBT_DESC(gbt_publisher_desc, .name = name, .slot_count = 1, .texture = texture),
                             &across.publisher));
    must(gbt_ring_create(bench->hub, GBT_DESC(gbt_ring_desc, .slot_count = 1, .texture = texture),
                         &within.ring));
    pid_t reader = start_reader(bench, name);
    must(gbt_publisher_await_subscribers(across.publisher, 1, PATIENCE_MS));

    measure(bench, (contender *[]){&within.base, &across.base}, 2, BATCH);
    fill_row(&rows[ROW_CHANNEL_4K], across.base.us, within.base.us);

    int outcome;
    must(gbt_publisher_destroy(across.publisher));
    if (waitpid(reader, &outcome, 0) != reader || outcome != 0)
        die("the channel's reader failed");
    frame_reader_close(&within.reader);
    must(gbt_ring_destroy(within.ring));
    return GBT_OK;
}
