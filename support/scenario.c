#include "support/scenario.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_RESOURCES = 20,
    FRAMES = 3
};

static const double stall_seconds = 0.05;

struct trial {
    tester *from, *to;
    gbt_resource resources[MOST_RESOURCES];
    uint32_t count;
    outcome *result;
};

static bool succeeded(trial *run, gbt_status status) {
    if (status != GBT_OK)
        snprintf(run->result->reason, sizeof run->result->reason, "%s", gbt_last_error()->message);
    return status == GBT_OK;
}

#define STEP(call)                 \
    do {                           \
        if (!succeeded(run, call)) \
            return false;          \
    } while (0)

static bool saw(trial *run, tester *reader, uint32_t seed) {
    int64_t wrong = tester_first_wrong_byte(reader, seed);
    if (wrong >= 0)
        snprintf(run->result->reason, sizeof run->result->reason,
                 "wrong data: %s read a wrong byte at %lld of frame %u", gbt_api_name(reader->api),
                 (long long)wrong, seed);
    return wrong < 0;
}

/* Resource i gets the pattern of seed + i. */
static gbt_status write_all(trial *run, gbt_access access, uint32_t seed, double stall) {
    TRY(gbt_acquire(run->from->port, run->resources, run->count, access));
    if (stall > 0)
        tester_stall(run->from, stall);
    for (uint32_t i = 0; i < run->count; i++)
        tester_fill(run->from, run->resources[i], seed + i);
    return gbt_release(run->from->port, run->resources, run->count);
}

static gbt_status read_one(tester *reader, gbt_resource resource, double stall) {
    TRY(gbt_acquire(reader->port, &resource, 1, GBT_READ));
    if (stall > 0)
        tester_stall(reader, stall);
    tester_snapshot(reader, resource);
    return gbt_release(reader->port, &resource, 1);
}

/* Zeros first, then a few frames. Resources are written together and read one by one. */
static bool pass_frames(trial *run) {
    for (uint32_t frame = 0; frame <= FRAMES; frame++) {
        uint32_t seed = frame * 100;
        if (frame)
            STEP(write_all(run, frame % 2 ? GBT_DISCARD : GBT_WRITE, seed, 0));
        for (uint32_t i = 0; i < run->count; i++) {
            STEP(read_one(run->to, run->resources[i], 0));
            if (!saw(run, run->to, frame ? seed + i : 0))
                return false;
        }
    }
    return true;
}

/* Nothing in a timed round may wait by accident: views, shaders and the stall's length are ready. */
static bool warm_up(trial *run) {
    tester_stall(run->from, 0);
    tester_stall(run->to, 0);
    STEP(write_all(run, GBT_WRITE, 1, 0));
    STEP(read_one(run->to, run->resources[0], 0));
    run->from->ops->finish(run->from);
    run->to->ops->finish(run->to);
    return true;
}

static bool slow_producer(trial *run) {
    if (!warm_up(run))
        return false;
    for (uint32_t seed = 2; seed < 2 + FRAMES; seed++) {
        STEP(write_all(run, GBT_WRITE, seed, stall_seconds));
        STEP(read_one(run->to, run->resources[0], 0));
        if (!saw(run, run->to, seed))
            return false;
    }
    return true;
}

static bool slow_reader(trial *run) {
    if (!warm_up(run))
        return false;
    for (uint32_t seed = 1; seed < 1 + FRAMES; seed++) {
        STEP(read_one(run->to, run->resources[0], stall_seconds));
        STEP(write_all(run, GBT_DISCARD, seed + 1, 0));
        if (!saw(run, run->to, seed))
            return false;
        run->from->ops->finish(run->from);
    }
    return true;
}

static bool overlapping_reads(trial *run) {
    gbt_resource *resource = run->resources;
    for (uint32_t seed = 1; seed <= FRAMES; seed++) {
        STEP(write_all(run, GBT_WRITE, seed, 0));
        STEP(gbt_acquire(run->from->port, resource, 1, GBT_READ));
        tester_snapshot(run->from, *resource);
        gbt_status second = gbt_acquire(run->to->port, resource, 1, GBT_READ);
        if (second == GBT_ERROR_CONFLICT) { /* the route takes turns instead */
            STEP(gbt_release(run->from->port, resource, 1));
            STEP(read_one(run->to, *resource, 0));
        } else {
            STEP(second);
            tester_snapshot(run->to, *resource);
            STEP(gbt_release(run->from->port, resource, 1));
            STEP(gbt_release(run->to->port, resource, 1));
        }
        if (!saw(run, run->from, seed) || !saw(run, run->to, seed))
            return false;
    }
    return true;
}

#define RGBA8(w, h) .format = GBT_FORMAT_RGBA8_UNORM, .width = (w), .height = (h)
#define RGBA32F(w, h) .format = GBT_FORMAT_RGBA32_FLOAT, .width = (w), .height = (h)

const scenario scenarios[] = {
    {"buffer-1", pass_frames, 1, .size = 1},
    {"buffer-4097", pass_frames, 1, .size = 4097},
    {"buffer-2097153", pass_frames, 1, .size = (2 << 20) + 1},
    {"buffer-host-visible", pass_frames, 1, GBT_USAGE_HOST_VISIBLE, .size = 65540},
    {"buffers-20", pass_frames, MOST_RESOURCES, .size = 1000},
    {"rgba8-1x1", pass_frames, 1, RGBA8(1, 1)},
    {"rgba8-4x3", pass_frames, 1, RGBA8(4, 3)},
    {"rgba8-64x64", pass_frames, 1, RGBA8(64, 64)},
    {"rgba8-257x129", pass_frames, 1, GBT_USAGE_STORAGE | GBT_USAGE_SAMPLED, RGBA8(257, 129)},
    {"rgba8-1920x1080", pass_frames, 1, RGBA8(1920, 1080)},
    {"rgba32f-128x128", pass_frames, 1, RGBA32F(128, 128)},
    {"rgba32f-129x67", pass_frames, 1, RGBA32F(129, 67)},
    {"textures-20", pass_frames, MOST_RESOURCES, RGBA8(33, 17)},
    {"overlapping-reads-buffer", overlapping_reads, 1, .size = 1 << 20},
    {"overlapping-reads-texture", overlapping_reads, 1, RGBA8(1023, 577)},
    {"slow-producer", slow_producer, 1, .size = 16 << 20},
    {"slow-reader", slow_reader, 1, .size = 16 << 20},
    {"slow-producer-texture", slow_producer, 1, RGBA8(300, 200)},
    {"slow-reader-texture", slow_reader, 1, RGBA8(300, 200)},
};
const size_t scenario_count = COUNT_OF(scenarios);

const scenario *scenario_named(const char *name) {
    for (size_t i = 0; i < scenario_count; i++)
        if (strcmp(scenarios[i].name, name) == 0)
            return &scenarios[i];
    die("there is no scenario '%s'", name);
}

static gbt_status set_up(trial *run, const scenario *played, uint32_t flags) {
    gbt_hub *hub = run->from->hub;
    gbt_port *ports[] = {run->from->port, run->to->port};
    for (; run->count < played->resource_count; run->count++) {
        gbt_resource *made = &run->resources[run->count];
        if (played->size)
            TRY(gbt_buffer_create(hub,
                                  GBT_DESC(gbt_buffer_desc, .size = played->size, .usage = played->usage,
                                           .flags = flags, .label = played->name, .ports = ports,
                                           .port_count = 2),
                                  made));
        else
            TRY(gbt_texture_create(hub,
                                   GBT_DESC(gbt_texture_desc, .format = played->format,
                                            .width = played->width, .height = played->height,
                                            .usage = played->usage, .flags = flags, .label = played->name,
                                            .ports = ports, .port_count = 2),
                                   made));
    }
    gbt_route route = {.struct_size = sizeof route};
    TRY(gbt_resource_get_route(ports[0], ports[1], run->resources[0], &route));
    run->result->memory = route.memory;
    run->result->sync = route.sync;
    return GBT_OK;
}

static void clean_up(trial *run) {
    for (uint32_t i = 0; i < run->count; i++) {
        /* A scenario that failed may have left it held; otherwise these are refused. */
        gbt_release(run->from->port, &run->resources[i], 1);
        gbt_release(run->to->port, &run->resources[i], 1);
        gbt_resource_destroy(run->from->hub, run->resources[i]);
    }
}

outcome scenario_run(const scenario *played, tester *from, tester *to, uint32_t flags) {
    outcome result = {0};
    trial run = {.from = from, .to = to, .result = &result};
    gbt_status status = set_up(&run, played, flags);
    result.skipped = status == GBT_ERROR_UNSUPPORTED || status == GBT_ERROR_DEVICE_MISMATCH;
    result.passed = succeeded(&run, status) && played->play(&run);
    clean_up(&run);
    return result;
}
