/* A 4K RGBA8 frame, every texel of which is stepped by CUDA and then by Vulkan. */
#include <gpubaton/host.h>
#include <stdlib.h>

#include "bench/rig.h"
#include "support/tester.h"

extern const shader step_image_shader;

enum {
    BATCH = 8,
    SEED = 7,
    TEXELS = FRAME_WIDTH * FRAME_HEIGHT,
    FRAME_SIZE = TEXELS * 4,
    PAGE = 1 << 21,
    PINNED_SIZE = (FRAME_SIZE + PAGE - 1) / PAGE * PAGE
};

typedef struct way {
    contender base;
    const rig *bench;
    CUfunction kernel;
    VkCommandBuffer commands;
    gbt_resource shared; /* the library's way; the rest is the baseline's */
    uint32_t *pinned;    /* one block that both drivers copy to and from directly */
    CUarray array;
    CUsurfObject surface;
    VkBuffer buffer;
    VkImage image;
    VkImageView view;
    VkDeviceMemory buffer_memory, image_memory;
} way;

static void launch(const way *own, uint64_t surface) {
    cu_launch(own->kernel, own->bench->stream, FRAME_GROUPS_X, FRAME_GROUPS_Y, GROUP_X, GROUP_Y, &surface);
}

static void record_step(const way *own, VkPipeline pipeline, VkImageView view) {
    const vk_gpu *gpu = &own->bench->gpu;
    vk_dispatch(gpu, own->commands, pipeline, vk_descriptor_set(gpu, (vk_bindings){.storage = view}), NULL,
                FRAME_GROUPS_X, FRAME_GROUPS_Y);
}

/* The steps are affine, so any number of trips is one multiplication and one addition. */
static void expect_frame(const char *what, const uint32_t *texels, uint64_t trips) {
    uint32_t offset = 0, scale = 1;
    for (uint64_t i = 0; i < trips; i++) {
        offset = shader_step(cuda_step(offset));
        scale = shader_step(cuda_step(scale));
    }
    scale -= offset;
    for (uint32_t i = 0; i < TEXELS; i++)
        if (texels[i] != pattern_word(i, SEED) * scale + offset)
            die("%s left a wrong texel at (%u, %u)", what, i % FRAME_WIDTH, i / FRAME_WIDTH);
}

static void library_trip(contender *self) {
    const way *own = (way *)self;
    const rig *bench = own->bench;
    must(gbt_acquire(bench->cuda, &own->shared, 1, GBT_WRITE));
    launch(own, gbt_cuda_surface(bench->cuda, own->shared));
    must(gbt_release(bench->cuda, &own->shared, 1));
    gbt_use use = {own->shared, GBT_WRITE};
    must(gbt_vulkan_submit(bench->vulkan, GBT_DESC(gbt_vulkan_submit_desc, .uses = &use, .use_count = 1,
                                                   .commands = &own->commands, .command_count = 1)));
}

static void library_open(way *own, VkPipeline pipeline, const uint32_t *texels) {
    const rig *bench = own->bench;
    must(gbt_texture_create(bench->hub,
                            GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = FRAME_WIDTH,
                                     .height = FRAME_HEIGHT, .usage = GBT_USAGE_STORAGE, .label = "frame"),
                            &own->shared));
    must(gbt_host_write_texture(bench->host, own->shared, NULL, texels, FRAME_SIZE));
    own->commands = vk_begin(vk_new_commands(&bench->gpu));
    record_step(own, pipeline, gbt_vulkan_image_view(bench->vulkan, own->shared));
    vk_end(own->commands);
}

static void pinned_trip(contender *self) {
    const way *own = (way *)self;
    const size_t row = (size_t)FRAME_WIDTH * 4;
    CUDA_MEMCPY2D up = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                        .srcHost = own->pinned,
                        .srcPitch = row,
                        .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                        .dstArray = own->array,
                        .WidthInBytes = row,
                        .Height = FRAME_HEIGHT};
    CUDA_MEMCPY2D down = {.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                          .srcArray = own->array,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = own->pinned,
                          .dstPitch = row,
                          .WidthInBytes = row,
                          .Height = FRAME_HEIGHT};
    CU(cuMemcpy2DAsync, &up, own->bench->stream);
    launch(own, own->surface);
    CU(cuMemcpy2DAsync, &down, own->bench->stream);
    CU(cuStreamSynchronize, own->bench->stream);
    vk_submit(&own->bench->gpu, own->commands);
    vk_finish(&own->bench->gpu);
}

static void import_pinned(way *own) {
    const vk_gpu *gpu = &own->bench->gpu;
    const VkExternalMemoryHandleTypeFlagBits type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                 type};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &external, 0, FRAME_SIZE,
                               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VK(CreateBuffer, gpu->device, &info, NULL, &own->buffer);
    VkMemoryHostPointerPropertiesEXT allowed = {.sType =
                                                    VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    PFN_vkGetMemoryHostPointerPropertiesEXT ask =
        (PFN_vkGetMemoryHostPointerPropertiesEXT)vk.GetDeviceProcAddr(gpu->device,
                                                                      "vkGetMemoryHostPointerPropertiesEXT");
    vk_must(ask(gpu->device, type, own->pinned, &allowed), "vkGetMemoryHostPointerPropertiesEXT");
    VkMemoryRequirements needs;
    vk.GetBufferMemoryRequirements(gpu->device, own->buffer, &needs);
    needs.size = PINNED_SIZE;
    needs.memoryTypeBits &= allowed.memoryTypeBits;
    VkImportMemoryHostPointerInfoEXT import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL,
                                               type, own->pinned};
    own->buffer_memory = vk_allocate(gpu, needs, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, &import);
    VK(BindBufferMemory, gpu->device, own->buffer, own->buffer_memory, 0);
}

static void create_private_frames(way *own) {
    const vk_gpu *gpu = &own->bench->gpu;
    VkImageCreateInfo image = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = VK_FORMAT_R8G8B8A8_UNORM,
                               .extent = {FRAME_WIDTH, FRAME_HEIGHT, 1},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                        VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    VK(CreateImage, gpu->device, &image, NULL, &own->image);
    VkMemoryRequirements needs;
    vk.GetImageMemoryRequirements(gpu->device, own->image, &needs);
    own->image_memory = vk_allocate(gpu, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, NULL);
    VK(BindImageMemory, gpu->device, own->image, own->image_memory, 0);
    VkImageViewCreateInfo view = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = own->image,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = image.format,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VK(CreateImageView, gpu->device, &view, NULL, &own->view);

    CUDA_ARRAY3D_DESCRIPTOR array = {
        FRAME_WIDTH, FRAME_HEIGHT, 0, CU_AD_FORMAT_UNSIGNED_INT8, 4, CUDA_ARRAY3D_SURFACE_LDST};
    CU(cuArray3DCreate, &own->array, &array);
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = own->array};
    CU(cuSurfObjectCreate, &own->surface, &resource);
}

static void pinned_open(way *own, VkPipeline pipeline) {
    CU(cuMemHostAlloc, (void **)&own->pinned, PINNED_SIZE, 0);
    pattern_bytes(own->pinned, FRAME_SIZE, false, SEED);
    import_pinned(own);
    create_private_frames(own);

    VkBufferImageCopy whole = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                               .imageExtent = {FRAME_WIDTH, FRAME_HEIGHT, 1}};
    VkCommandBuffer commands = own->commands = vk_begin(vk_new_commands(&own->bench->gpu));
    const VkImageLayout in = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, out = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    vk_transition(commands, own->image, VK_IMAGE_LAYOUT_UNDEFINED, in);
    vk.CmdCopyBufferToImage(commands, own->buffer, own->image, in, 1, &whole);
    vk_transition(commands, own->image, in, VK_IMAGE_LAYOUT_GENERAL);
    record_step(own, pipeline, own->view);
    vk_transition(commands, own->image, VK_IMAGE_LAYOUT_GENERAL, out);
    vk.CmdCopyImageToBuffer(commands, own->image, out, own->buffer, 1, &whole);
    vk_barrier(commands);
    vk_end(commands);
}

static void pinned_close(const way *own) {
    VkDevice device = own->bench->gpu.device;
    vk.DestroyImageView(device, own->view, NULL);
    vk.DestroyImage(device, own->image, NULL);
    vk.DestroyBuffer(device, own->buffer, NULL);
    vk.FreeMemory(device, own->image_memory, NULL);
    vk.FreeMemory(device, own->buffer_memory, NULL);
    CU(cuSurfObjectDestroy, own->surface);
    CU(cuArrayDestroy, own->array);
    CU(cuMemFreeHost, own->pinned);
}

void bench_frame_4k(rig *bench, bench_row *rows) {
    VkPipeline pipeline = vk_compute_pipeline(&bench->gpu, &step_image_shader);
    CUfunction kernel = cu_function(bench->module, "step_image");
    way library = {{library_trip}, bench, kernel}, pinned = {{pinned_trip}, bench, kernel};
    pinned_open(&pinned, pipeline);
    library_open(&library, pipeline, pinned.pinned);

    contender *contenders[] = {&library.base, &pinned.base};
    measure(bench, contenders, COUNT_OF(contenders), BATCH);
    fill_row(&rows[ROW_CUDA_VULKAN_4K], library.base.us, pinned.base.us);

    expect_frame("the copy through pinned memory", pinned.pinned, pinned.base.trips);
    uint32_t *texels = allocate(FRAME_SIZE);
    must(gbt_host_read_texture(bench->host, library.shared, NULL, texels, FRAME_SIZE));
    expect_frame("the shared frame", texels, library.base.trips);
    free(texels);
    must(gbt_resource_destroy(bench->hub, library.shared));
    pinned_close(&pinned);
    vk.DestroyPipeline(bench->gpu.device, pipeline, NULL);
}
