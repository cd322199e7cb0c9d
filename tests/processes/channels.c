#include "tests/processes/channels.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/fixtures/staged_semaphores.h"

static char runtime[64];
bool is_cuda_alone;

static void make_runtime_folder(void) {
    snprintf(runtime, sizeof runtime, "/tmp/gpubaton-test-XXXXXX");
    assert_non_null(mkdtemp(runtime));
    setenv("XDG_RUNTIME_DIR", runtime, 1);
}

int start_channel_test(void **state) {
    make_runtime_folder();
    return start_test(state);
}

int start_staged_channel_test(void **state) {
    make_runtime_folder();
    return start_staged_test(state);
}

int start_cuda_alone_test(void **state) {
    start_channel_test(state);
    is_cuda_alone = true;
    restart_hub(GBT_API_BIT(GBT_API_VULKAN));
    return 0;
}

int end_channel_test(void **state) {
    is_cuda_alone = false;
    end_staged_test(state);
    DIR *folder = opendir(channel_path(""));
    for (const struct dirent *file; folder && (file = readdir(folder));)
        unlink(channel_path(file->d_name));
    if (folder)
        closedir(folder);
    rmdir(channel_path(""));
    rmdir(runtime);
    return 0;
}

const char *channel_path(const char *name) {
    static char path[400];
    snprintf(path, sizeof path, "%s/gpubaton/%s", runtime, name);
    return path;
}

gbt_api compute_api(void) {
    return is_cuda_alone || has_cuda() ? GBT_API_CUDA : GBT_API_VULKAN;
}

gbt_api graphics_api(void) {
    return is_cuda_alone ? GBT_API_CUDA : GBT_API_VULKAN;
}

gbt_publisher *publish(gbt_ring_policy policy, uint32_t slot_count) {
    gbt_publisher *publisher;
    OK(gbt_publisher_create(hub,
                            GBT_DESC(gbt_publisher_desc, .name = CHANNEL, policy, slot_count,
                                     GBT_DESC(gbt_buffer_desc, .size = FRAME_BYTES)),
                            &publisher));
    return publisher;
}

gbt_subscriber *subscribe_with(uint32_t flags, gbt_publisher *publisher) {
    uint32_t before = publisher ? publisher_info(publisher).subscriber_count : 0;
    gbt_subscriber *subscriber;
    OK(gbt_subscriber_create(hub, GBT_DESC(gbt_subscriber_desc, flags, CHANNEL), &subscriber));
    if (publisher)
        OK(gbt_publisher_await_subscribers(publisher, before + 1, PATIENCE_MS));
    return subscriber;
}

gbt_subscriber *subscribe(void) {
    return subscribe_with(0, NULL);
}

gbt_subscriber *subscribe_to(gbt_publisher *publisher) {
    return subscribe_with(0, publisher);
}

gbt_publisher_info publisher_info(gbt_publisher *publisher) {
    gbt_publisher_info info = {.struct_size = sizeof info};
    OK(gbt_publisher_get_info(publisher, &info));
    return info;
}

gbt_subscriber_info subscriber_info(gbt_subscriber *subscriber) {
    gbt_subscriber_info info = {.struct_size = sizeof info};
    OK(gbt_subscriber_get_info(subscriber, &info));
    return info;
}

uint32_t seed_of(const gbt_frame *frame) {
    uint32_t seed;
    memcpy(&seed, frame->user, sizeof seed);
    return seed;
}

void finish_frame(gbt_publisher *publisher, tester *writer, gbt_frame *frame, uint32_t seed, double stall) {
    if (stall > 0)
        tester_stall(writer, stall);
    (frame->size ? tester_fill : tester_put_texels)(writer, frame->resource, seed);
    memcpy(frame->user, &seed, sizeof seed);
    OK(gbt_publisher_end_write(publisher, frame));
}

gbt_frame send_frame(gbt_publisher *publisher, tester *writer, uint32_t seed, double stall) {
    gbt_frame frame = new_frame();
    OK(gbt_publisher_begin_write(publisher, writer->port, PATIENCE_MS, &frame));
    finish_frame(publisher, writer, &frame, seed, stall);
    return frame;
}

void look_at(tester *reader, const gbt_frame *frame) {
    (frame->size ? tester_snapshot : tester_get_texels)(reader, frame->resource);
}

void expect_seen(tester *reader, const gbt_frame *frame) {
    int64_t wrong = frame->size ? tester_first_wrong_byte(reader, seed_of(frame))
                                : tester_first_wrong_texel_byte(reader, frame->resource, seed_of(frame));
    if (wrong >= 0)
        fail_msg("%s read a wrong byte at %lld of frame %llu", gbt_api_name(reader->api), (long long)wrong,
                 (unsigned long long)frame->number);
}

static void read_and_end(gbt_subscriber *subscriber, tester *reader, const gbt_frame *frame) {
    look_at(reader, frame);
    OK(gbt_subscriber_end_read(subscriber));
    expect_seen(reader, frame);
}

gbt_frame expect_frame(gbt_subscriber *subscriber, tester *reader, uint32_t seed) {
    gbt_frame frame = new_frame();
    OK(gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &frame));
    assert_int_equal(seed_of(&frame), seed);
    read_and_end(subscriber, reader, &frame);
    return frame;
}

uint32_t expect_repeat(gbt_subscriber *subscriber, tester *reader) {
    gbt_frame frame = new_frame();
    OK(gbt_subscriber_begin_repeat(subscriber, reader->port, &frame));
    read_and_end(subscriber, reader, &frame);
    return seed_of(&frame);
}
