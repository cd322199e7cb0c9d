/* 1080p H.264 into RGBA textures that Vulkan reads, beside NVDEC alone. */
#include <math.h>
#include <stdlib.h>

#include "bench/rig.h"
#include "support/h264.h"
#include "support/video.h"

#include <ffnvcodec/dynlink_nvcuvid.h>

enum {
    WIDTH = 1920,
    HEIGHT = 1080,
    BATCH = 96,
    AHEAD = 2, /* as the library decodes */
    FRAMES = 12000,
    POOL = 32
};

static const h264_plan plan = {WIDTH, HEIGHT, .colour = {GBT_MATRIX_BT709, 1}, .frames = FRAMES};

#define CUVID(name, ...) cu_must(cuvid.name(__VA_ARGS__), "cuvid" #name)
/* clang-format off */
#define CUVID_FUNCTIONS(X) \
    X(CreateDecoder) X(CreateVideoParser) X(DecodePicture) X(DestroyDecoder) X(DestroyVideoParser) \
    X(MapVideoFrame64) X(ParseVideoData) X(UnmapVideoFrame64)
/* clang-format on */
#define DECLARE(name) tcuvid##name *name; /* NOLINT(bugprone-macro-parentheses) */
static struct { CUVID_FUNCTIONS(DECLARE) } cuvid;

typedef struct way {
    contender base;
    const rig *bench;
    const h264_packet *packets;
    uint32_t sent, shown;
    /* By hand. */
    CUvideoparser parser;
    CUvideodecoder hardware;
    /* With the library. */
    gbt_decoder *decoder;
    gbt_resource canvas;
    struct {
        VkImage image;
        VkCommandBuffer commands;
    } blits[POOL];
} way;

static const h264_packet *next_packet(way *own) {
    if (own->sent == FRAMES)
        die("the benchmark's stream is too short");
    return &own->packets[own->sent++];
}

static int on_sequence(void *user, CUVIDEOFORMAT *format) {
    CUVIDDECODECREATEINFO info = {format->coded_width,
                                  format->coded_height,
                                  format->min_num_decode_surfaces + 2U * AHEAD,
                                  format->codec,
                                  format->chroma_format,
                                  cudaVideoCreate_PreferCUVID,
                                  .ulTargetWidth = format->coded_width,
                                  .ulTargetHeight = format->coded_height,
                                  .ulNumOutputSurfaces = 2};
    CUVID(CreateDecoder, &((way *)user)->hardware, &info);
    return (int)info.ulNumDecodeSurfaces;
}

static int on_decode(void *user, CUVIDPICPARAMS *picture) {
    CUVID(DecodePicture, ((way *)user)->hardware, picture);
    return 1;
}

static int on_display(void *user, CUVIDPARSERDISPINFO *display) {
    way *own = user;
    unsigned long long pointer;
    CUVID(MapVideoFrame64, own->hardware, display->picture_index, &pointer, &(unsigned){0},
          &(CUVIDPROCPARAMS){.progressive_frame = 1, .output_stream = own->bench->stream});
    CUVID(UnmapVideoFrame64, own->hardware, pointer);
    own->shown++;
    return 1;
}

static void bare_trip(contender *self) {
    way *own = (way *)self;
    while (own->shown <= self->trips + self->turn) {
        const h264_packet *packet = next_packet(own);
        CUVID(ParseVideoData, own->parser,
              &(CUVIDSOURCEDATAPACKET){CUVID_PKT_ENDOFPICTURE, (unsigned)packet->size, packet->data});
    }
}

static void bare_finish(contender *self) {
    CU(cuStreamSynchronize, ((way *)self)->bench->stream);
}

/* One for each texture of the pool, recorded when it is first seen. */
static VkCommandBuffer blit_of(way *own, gbt_resource texture) {
    const VkImageSubresourceLayers colour = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    const VkImageBlit whole = {colour, {{0}, {WIDTH, HEIGHT, 1}}, colour, {{0}, {WIDTH, HEIGHT, 1}}};
    VkImage image = gbt_vulkan_image(own->bench->vulkan, texture);
    size_t i = 0;
    while (i + 1 < POOL && own->blits[i].image && own->blits[i].image != image)
        i++;
    if (own->blits[i].image != image) {
        VkCommandBuffer commands = vk_begin(vk_new_commands(&own->bench->gpu));
        vk.CmdBlitImage(commands, image, VK_IMAGE_LAYOUT_GENERAL,
                        gbt_vulkan_image(own->bench->vulkan, own->canvas), VK_IMAGE_LAYOUT_GENERAL, 1, &whole,
                        VK_FILTER_NEAREST);
        own->blits[i].image = image;
        own->blits[i].commands = vk_end(commands);
    }
    return own->blits[i].commands;
}

static void library_trip(contender *self) {
    way *own = (way *)self;
    gbt_video_frame frame = {.struct_size = sizeof frame};
    gbt_status status;
    while ((status = gbt_decoder_receive(own->decoder, NULL, 0, &frame)) == GBT_ERROR_NEEDS_INPUT) {
        const h264_packet *packet = next_packet(own);
        must(gbt_decoder_send(own->decoder, packet->data, packet->size, packet->frame));
    }
    must(status);
    gbt_use uses[] = {{frame.textures->resource, GBT_READ}, {own->canvas, GBT_DISCARD}};
    VkCommandBuffer blit = blit_of(own, uses->resource);
    must(gbt_vulkan_submit(own->bench->vulkan, GBT_DESC(gbt_vulkan_submit_desc, .uses = uses, .use_count = 2,
                                                        .commands = &blit, .command_count = 1)));
    drop_frame(own->bench->hub, &frame);
    own->shown++;
}

/* Red depends on the luma and on Cr. */
static void expect_last_frame(const way *own) {
    const size_t size = (size_t)4 * WIDTH * HEIGHT;
    uint8_t *texels = allocate(size);
    must(gbt_host_read_texture(own->bench->host, own->canvas, NULL, texels, size));
    for (uint32_t at = 0; at < WIDTH * HEIGHT; at++) {
        uint32_t x = at % WIDTH, y = at / WIDTH, frame = own->shown - 1;
        double red =
            h264_sample(&plan, frame, 0, x, y) + 1.5748 * (h264_sample(&plan, frame, 2, x / 2, y / 2) - 128);
        if (fabs(texels[4 * (size_t)at] - fmin(fmax(red, 0), 255)) > 1)
            die("the decoded frame has a wrong pixel at (%u, %u)", x, y);
    }
    free(texels);
}

gbt_status bench_video(rig *bench, bench_row *rows) {
    way library = {{library_trip, .bytes_copied = WIDTH * HEIGHT * 3 / 2, .waits_on_host = true}, bench},
        bare = {{bare_trip, .finish = bare_finish}, bench};
    TRY(gbt_decoder_create(bench->cuda,
                           GBT_DESC(gbt_decoder_desc, .codec = GBT_CODEC_H264, .frame_limit = POOL),
                           &library.decoder));
#define LOAD(name) \
    cuvid.name = (tcuvid##name *)load_function(LIBRARY("libnvcuvid.so.1", "nvcuvid.dll"), "cuvid" #name);
    CUVID_FUNCTIONS(LOAD)
    CUVID(CreateVideoParser, &bare.parser,
          &(CUVIDPARSERPARAMS){cudaVideoCodec_H264, 1, .ulMaxDisplayDelay = AHEAD, .pUserData = &bare,
                               on_sequence, on_decode, on_display});
    must(gbt_texture_create(bench->hub, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, WIDTH, HEIGHT),
                            &library.canvas));
    h264_packet *packets = h264_write(&plan);
    library.packets = bare.packets = packets;

    measure(bench, (contender *[]){&library.base, &bare.base}, 2, BATCH);
    fill_row(&rows[ROW_VIDEO_1080P], library.base.us, bare.base.us);
    expect_last_frame(&library);

    CUVID(DestroyVideoParser, bare.parser);
    CUVID(DestroyDecoder, bare.hardware);
    must(gbt_decoder_destroy(library.decoder));
    must(gbt_resource_destroy(bench->hub, library.canvas));
    h264_free(&plan, packets);
    return GBT_OK;
}
