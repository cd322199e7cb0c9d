/* NVDEC, on streams whose every sample is known. test_play.py has the other codecs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/h264.h"
#include "support/video.h"
#include "tests/stress/footprint.h"
#ifdef HAVE_CUDA
#include "support/cu.h"
#endif

static gbt_decoder *need_decoder(gbt_port *port, uint32_t flags, uint32_t frame_limit) {
    gbt_decoder *decoder;
    gbt_status status = gbt_decoder_create(
        port,
        GBT_DESC(gbt_decoder_desc, flags, GBT_CODEC_H264, GBT_OUTPUT_PLANES, .frame_limit = frame_limit),
        &decoder);
    if (status == GBT_ERROR_UNSUPPORTED)
        skip_because(gbt_last_error()->message);
    OK(status);
    return decoder;
}

/* Times run backward, and below 0. */
static int64_t time_of(uint32_t frame) {
    return 1000 - 700 * (int64_t)frame;
}

static void send_stream(gbt_decoder *decoder, const h264_plan *plan) {
    h264_packet *packets = h264_write(plan);
    for (uint32_t i = 0; i < plan->frames; i++)
        OK(gbt_decoder_send(decoder, packets[i].data, packets[i].size, time_of(packets[i].frame)));
    h264_free(plan, packets);
}

static gbt_video_frame receive(gbt_decoder *decoder) {
    gbt_video_frame frame = {.struct_size = sizeof frame};
    OK(gbt_decoder_receive(decoder, NULL, 0, &frame));
    return frame;
}

static gbt_status try_receive(gbt_decoder *decoder) {
    return gbt_decoder_receive(decoder, NULL, 0, &(gbt_video_frame){sizeof(gbt_video_frame)});
}

static void expect_samples(tester *reader, const gbt_video_frame *frame, const h264_plan *plan,
                           uint32_t index) {
    assert_true(frame->format.width == plan->width && frame->format.height == plan->height && !frame->flags);
    assert_memory_equal(&frame->format.colour, &plan->colour, sizeof plan->colour);
    host_planes got = read_frame(reader, frame);
    for (uint32_t i = 0; i < plan->width * plan->height; i++) {
        uint32_t x = i % plan->width, y = i / plan->width;
        assert_int_equal(got.planes[0][i], h264_sample(plan, index, 0, x, y));
        if (y < plan->height / 2)
            assert_int_equal(got.planes[1][i], h264_sample(plan, index, 1 + x % 2, x / 2, y));
    }
    free_planes(&got);
}

static void expect_frames(tester *reader, gbt_decoder *decoder, const h264_plan *plan, uint32_t from,
                          uint32_t to) {
    for (uint32_t i = from; i < to; i++) {
        gbt_video_frame frame = receive(decoder);
        assert_int_equal(frame.timestamp, time_of(i));
        expect_samples(reader, &frame, plan, i);
        drop_frame(hub, &frame);
    }
}

static const h264_plan small = {150, 98, 6, 4, {GBT_MATRIX_BT709, 1, 1, 13}, 41, 1, true};

CASE(frames_come_in_display_order_with_their_times_and_tags) {
    tester *cuda = need(GBT_API_CUDA),
           *readers[] = {need(GBT_API_VULKAN), need(GBT_API_OPENGL), need(GBT_API_D3D12)};
    gbt_decoder *decoder = need_decoder(cuda->port, 0, 0);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        REFUSED(try_receive(decoder), NEEDS_INPUT, "another packet");
        send_stream(decoder, &small);
        OK(gbt_decoder_flush(decoder));
        expect_frames(readers[i], decoder, &small, 0, small.frames);
        REFUSED(try_receive(decoder), CLOSED, "has ended");
        REFUSED(gbt_decoder_send(decoder, "", 1, 0), CLOSED, "gbt_decoder_reset");
        OK(gbt_decoder_reset(decoder));
    }
    OK(gbt_decoder_destroy(decoder));
}

CASE(the_size_and_tags_change_while_the_first_frame_is_held) {
    const h264_plan runs[] = {small,
                              {1920, 1080, .frames = 1, 2},
                              {152, 100, .frames = 10, 3},
                              {152, 100, .colour = {GBT_MATRIX_BT601}, 5, 4}};
    tester *cuda = need(GBT_API_CUDA), *vulkan = need(GBT_API_VULKAN);
    gbt_decoder *decoder = need_decoder(cuda->port, 0, 2);
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        send_stream(decoder, &runs[i]);
    OK(gbt_decoder_flush(decoder));
    gbt_video_frame first = receive(decoder), second = receive(decoder);
    REFUSED(try_receive(decoder), BUSY, "all 2 frames");
    drop_frame(hub, &second);
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        expect_frames(vulkan, decoder, &runs[i], i ? 0 : 2, runs[i].frames);
    REFUSED(try_receive(decoder), CLOSED, "");
    OK(gbt_decoder_destroy(decoder));
    expect_samples(vulkan, &first, &small, 0);
}

CASE(a_target_that_is_refused_loses_no_frame) {
    tester *cuda = need(GBT_API_CUDA), *vulkan = need(GBT_API_VULKAN);
    gbt_decoder *decoder = need_decoder(cuda->port, 0, 0);
    gbt_video_frame frame = {.struct_size = sizeof frame};
    gbt_resource target;
    send_stream(decoder, &small);
    OK(gbt_decoder_peek(decoder, &frame));
    OK(gbt_texture_create(
        hub,
        GBT_DESC(gbt_texture_desc, frame.textures->format, frame.textures->width, frame.textures->height),
        &target));
    for (uint32_t i = 0; i < 12; i++) {
        OK(gbt_acquire(vulkan->port, &target, 1, GBT_READ));
        REFUSED(gbt_decoder_receive(decoder, &target, 1, &frame), CONFLICT, "");
        OK(gbt_release(vulkan->port, &target, 1));
        OK(gbt_decoder_receive(decoder, &target, 1, &frame));
        assert_int_equal(frame.number, i);
        expect_samples(vulkan, &frame, &small, i);
    }
}

CASE(a_stalled_stream_tears_no_frame) {
    tester *cuda = need(GBT_API_CUDA), *vulkan = need(GBT_API_VULKAN);
    gbt_decoder *decoder = need_decoder(cuda->port, 0, 32);
    gbt_video_frame frames[32];
    send_stream(decoder, &small);
    for (uint32_t i = 0; i < COUNT_OF(frames); i++) {
        if (i % 11 == 1)
            tester_stall(cuda, 0.05);
        frames[i] = receive(decoder);
    }
    for (uint32_t i = 0; i < COUNT_OF(frames); i++)
        expect_samples(vulkan, &frames[i], &small, i);
}

CASE(a_reset_drops_what_was_not_received) {
    tester *cuda = need(GBT_API_CUDA), *host = need(GBT_API_HOST);
    gbt_decoder *decoder = need_decoder(cuda->port, 0, 0);
    h264_plan other = small;
    for (other.seed = 1; other.seed < 5; other.seed++) {
        send_stream(decoder, &other);
        expect_frames(host, decoder, &other, 0, 3 * other.seed);
        OK(gbt_decoder_reset(decoder));
    }
}

CASE(with_low_latency_each_packet_gives_its_frame) {
    const h264_plan plan = {160, 96, .frames = 20};
    tester *cuda = need(GBT_API_CUDA), *host = need(GBT_API_HOST);
    gbt_decoder *decoder = need_decoder(cuda->port, GBT_DECODER_LOW_LATENCY, 0);
    h264_packet *packets = h264_write(&plan);
    for (uint32_t i = 0; i < plan.frames; i++) {
        OK(gbt_decoder_send(decoder, packets[i].data, packets[i].size, time_of(i)));
        expect_frames(host, decoder, &plan, i, i + 1);
        REFUSED(try_receive(decoder), NEEDS_INPUT, "");
    }
    h264_free(&plan, packets);
}

CASE(a_byte_stream_may_be_cut_anywhere) {
    const size_t piece = 101;
    tester *cuda = need(GBT_API_CUDA), *host = need(GBT_API_HOST);
    gbt_decoder *decoder = need_decoder(cuda->port, GBT_DECODER_BYTE_STREAM, 0);
    h264_packet *packets = h264_write(&small);
    for (const h264_packet *packet = packets; packet < packets + small.frames; packet++)
        for (size_t at = 0; at < packet->size; at += piece)
            OK(gbt_decoder_send(decoder, packet->data + at,
                                packet->size - at < piece ? packet->size - at : piece, 5));
    h264_free(&small, packets);
    OK(gbt_decoder_flush(decoder));
    for (uint32_t i = 0; i < small.frames; i++) {
        gbt_video_frame frame = receive(decoder);
        expect_samples(host, &frame, &small, i);
        drop_frame(hub, &frame);
    }
    REFUSED(try_receive(decoder), CLOSED, "");
}

CASE(a_stream_that_is_cut_off_gives_its_frames_and_then_an_error) {
    const h264_plan next = {150, 98, 6, 4, .frames = 1, 2};
    tester *cuda = need(GBT_API_CUDA), *host = need(GBT_API_HOST);
    gbt_decoder *decoder = need_decoder(cuda->port, 0, 0);
    h264_packet *packets = h264_write(&next);
    send_stream(decoder, &small);
    OK(gbt_decoder_send(decoder, packets->data, packets->size / 2, 0));
    OK(gbt_decoder_flush(decoder));
    expect_frames(host, decoder, &small, 0, small.frames);
    gbt_video_frame last = {.struct_size = sizeof last};
    if (gbt_decoder_receive(decoder, NULL, 0, &last) == GBT_OK)
        assert_int_equal(last.flags, GBT_VIDEO_FRAME_DAMAGED);
    REFUSED(try_receive(decoder), DAMAGED, "damaged");

    OK(gbt_decoder_reset(decoder));
    OK(gbt_decoder_send(decoder, packets->data + 100, 1000, 0));
    OK(gbt_decoder_flush(decoder));
    REFUSED(try_receive(decoder), DAMAGED, "found no picture");
    h264_free(&next, packets);
}

CASE(a_size_that_the_card_lacks_names_its_limit_after_the_frames_before) {
    tester *cuda = need(GBT_API_CUDA), *host = need(GBT_API_HOST);
    gbt_decoder *decoder = need_decoder(cuda->port, 0, 0);
    send_stream(decoder, &small);
    send_stream(decoder, &(h264_plan){16, 16, .frames = 3, 2});
    expect_frames(host, decoder, &small, 0, small.frames);
    for (int again = 0; again < 2; again++)
        REFUSED(try_receive(decoder), UNSUPPORTED, "takes h264 from");
    OK(gbt_decoder_reset(decoder));
    send_stream(decoder, &small);
    expect_frames(host, decoder, &small, 0, 2);
}

/* A card that takes them must decode them rightly. */
CASE(too_many_slices_are_a_limit_and_no_damage) {
    const h264_plan most = {320, 240, .frames = 3, 1, .single_slices = 255},
                    more = {320, 240, .frames = 3, 2, .single_slices = 256};
    tester *cuda = need(GBT_API_CUDA), *host = need(GBT_API_HOST);
    gbt_decoder *decoder = need_decoder(cuda->port, 0, 0);
    send_stream(decoder, &most);
    send_stream(decoder, &more);
    OK(gbt_decoder_flush(decoder));
    expect_frames(host, decoder, &most, 0, most.frames);
    gbt_status status = gbt_decoder_peek(decoder, &(gbt_video_frame){sizeof(gbt_video_frame)});
    if (status == GBT_OK)
        expect_frames(host, decoder, &more, 0, more.frames);
    else
        REFUSED(status, UNSUPPORTED, "has 257 slices");
}

#ifdef HAVE_CUDA
typedef struct errand {
    gbt_decoder *decoder;
    CUcontext current;
    gbt_video_frame frame;
} errand;

static void *decode_in(void *argument) {
    errand *work = argument;
    CUcontext after;
    CU(cuCtxSetCurrent, work->current);
    OK(gbt_decoder_reset(work->decoder));
    send_stream(work->decoder, &(h264_plan){160, 96, .frames = 4});
    work->frame = receive(work->decoder);
    CU(cuCtxGetCurrent, &after);
    assert_ptr_equal(after, work->current);
    return NULL;
}

CASE(every_step_is_in_the_ports_context_from_any_thread) {
    tester *primary = need(GBT_API_CUDA), *vulkan = need(GBT_API_VULKAN);
    CUcontext own;
    gbt_port *port;
    CU(cuCtxCreate_v2, &own, 0, 0);
    cu_leave();
    OK(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, GBT_CUDA_MAKE_STREAM, .context = own), &port));
    forget_log();
    errand work = {need_decoder(port, 0, 0)};
    for (int turn = 0; turn < 2; turn++) {
        work.current = turn ? gbt_cuda_context(primary->port) : NULL;
        on_another_thread(decode_in, &work);
        expect_samples(vulkan, &work.frame, &(h264_plan){160, 96, .frames = 4}, 0);
    }
    OK(gbt_port_detach(port));
    CU(cuCtxDestroy, own);
    REFUSED(try_receive(work.decoder), STALE_HANDLE, "detached");
    OK(gbt_decoder_destroy(work.decoder));
    expect_samples(vulkan, &work.frame, &(h264_plan){160, 96, .frames = 4}, 0);
    char named[64];
    snprintf(named, sizeof named, "in CUDA context %p\n", (void *)own);
    assert_true(times_logged("NVDEC maps") == 2 && times_logged("imports memory") &&
                times_logged("makes surface") && times_logged("launches a frame"));
    assert_int_equal(times_logged("in CUDA context"), times_logged(named));
}

CASE(memory_stays_flat_over_ten_thousand_frames) {
    const h264_plan plan = {640, 360, .frames = 11001, .swaps_pairs = true};
    tester *cuda = need(GBT_API_CUDA), *vulkan = need(GBT_API_VULKAN);
    gbt_decoder *decoder = need_decoder(cuda->port, 0, 1);
    h264_packet *packets = h264_write(&plan);
    gbt_video_frame frame = {.struct_size = sizeof frame};
    size_t count = 0;
    footprint footprints[12];
    for (uint32_t i = 0; i < plan.frames; i++) {
        gbt_status status;
        OK(gbt_decoder_send(decoder, packets[i].data, packets[i].size, 0));
        for (; (status = gbt_decoder_receive(decoder, NULL, 0, &frame)) == GBT_OK; count++) {
            OK(gbt_vulkan_submit(vulkan->port,
                                 GBT_DESC(gbt_vulkan_submit_desc, .use_count = 1,
                                          .uses = &(gbt_use){frame.textures->resource, GBT_READ})));
            drop_frame(hub, &frame);
        }
        REFUSED(status, NEEDS_INPUT, "");
        if (i % 1000 == 0)
            footprints[i / 1000] = footprint_now(cuda->port);
    }
    h264_free(&plan, packets);
    assert_true(count + 5 > plan.frames);
    expect_flat(footprints[1], footprints[11]);
}
#define WITH_THE_TOOLKIT                                        \
    , TEST(every_step_is_in_the_ports_context_from_any_thread), \
        TEST(memory_stays_flat_over_ten_thousand_frames)
#else
#define WITH_THE_TOOLKIT
#endif

GROUP(decoder, TEST(frames_come_in_display_order_with_their_times_and_tags),
      TEST(the_size_and_tags_change_while_the_first_frame_is_held),
      TEST(a_target_that_is_refused_loses_no_frame), TEST(a_stalled_stream_tears_no_frame),
      TEST(a_reset_drops_what_was_not_received), TEST(with_low_latency_each_packet_gives_its_frame),
      TEST(a_byte_stream_may_be_cut_anywhere),
      TEST(a_stream_that_is_cut_off_gives_its_frames_and_then_an_error),
      TEST(too_many_slices_are_a_limit_and_no_damage),
      TEST(a_size_that_the_card_lacks_names_its_limit_after_the_frames_before) WITH_THE_TOOLKIT)
