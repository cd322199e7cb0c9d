/* An engine's Vulkan render targets, and how an adopted object goes back to it. */
#include <math.h>
#include <string.h>

#include "support/foreign.h"
#include "tests/fixtures/harness.h"
#include <gpubaton/convert.h>

enum {
    WIDTH = 13,
    HEIGHT = 7,
    LAYERS = 2,
    COPIED = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
    SAMPLED = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT
};

typedef struct target {
    VkImageCreateInfo info;
    VkImage image;
    VkDeviceMemory memory;
    VkImageAspectFlags aspects;
    VkImageLayout layout;
    gbt_resource texture;
} target;

static tester *vulkan, *cpu;
static gbt_port *port, *host, *opengl, *cuda;
static vk_gpu gpu;

static void open_ports(void) {
    cuda = has_cuda() ? need(GBT_API_CUDA)->port : NULL;
    vulkan = need(GBT_API_VULKAN);
    cpu = need(GBT_API_HOST);
    opengl = need(GBT_API_OPENGL)->port;
    port = vulkan->port;
    host = cpu->port;
    vk_gpu_open(&gpu, port);
}

static void submit_transition(VkImage image, VkImageAspectFlags aspects, VkImageLayout from,
                              VkImageLayout to) {
    VkCommandBuffer commands = vk_begin(vk_new_commands(&gpu));
    vk_transition_aspect(commands, image, aspects, from, to);
    vk_submit(&gpu, vk_end(commands));
}

/* Each layer gets its own value. The image starts and ends in GENERAL. */
static void clear(const target *own, float first) {
    VkCommandBuffer commands = vk_begin(vk_new_commands(&gpu));
    vk_barrier(commands);
    for (uint32_t layer = 0; layer < own->info.arrayLayers; layer++) {
        float value = first / (float)(layer + 1);
        VkImageSubresourceRange range = {own->aspects, 0, 1, layer, 1};
        if (own->aspects == VK_IMAGE_ASPECT_COLOR_BIT)
            vk.CmdClearColorImage(commands, own->image, VK_IMAGE_LAYOUT_GENERAL,
                                  &(VkClearColorValue){{value, 1, 0, 1}}, 1, &range);
        else
            vk.CmdClearDepthStencilImage(commands, own->image, VK_IMAGE_LAYOUT_GENERAL,
                                         &(VkClearDepthStencilValue){value, 77}, 1, &range);
    }
    vk_barrier(commands);
    vk_submit(&gpu, vk_end(commands));
}

static void destroy(const target *own) {
    vk_finish(&gpu);
    vk.DestroyImage(gpu.device, own->image, NULL);
    vk.FreeMemory(gpu.device, own->memory, NULL);
}

/* False if the driver has no such target. */
static bool describe(target *own, VkFormat format, VkSampleCountFlagBits samples, VkImageUsageFlags usage) {
    bool is_depth = format >= VK_FORMAT_D16_UNORM && format <= VK_FORMAT_D32_SFLOAT_S8_UINT;
    usage |= is_depth ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    *own = (target){.info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                             .imageType = VK_IMAGE_TYPE_2D,
                             format,
                             {WIDTH, HEIGHT, 1},
                             1,
                             LAYERS,
                             samples,
                             .usage = usage},
                    .aspects = !is_depth ? VK_IMAGE_ASPECT_COLOR_BIT
                                         : VK_IMAGE_ASPECT_DEPTH_BIT |
                                               (format > VK_FORMAT_S8_UINT ? VK_IMAGE_ASPECT_STENCIL_BIT : 0),
                    .layout = is_depth ? VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL
                                       : VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    VkImageFormatProperties most;
    return vk.GetPhysicalDeviceImageFormatProperties(gpu.handles.physical_device, format, VK_IMAGE_TYPE_2D,
                                                     VK_IMAGE_TILING_OPTIMAL, usage, 0,
                                                     &most) == VK_SUCCESS &&
           most.sampleCounts & samples;
}

/* False if the driver is a software one that cannot blit the target. */
static bool adopt_described(target *own) {
    VkMemoryRequirements needs;
    VK(CreateImage, gpu.device, &own->info, NULL, &own->image);
    vk.GetImageMemoryRequirements(gpu.device, own->image, &needs);
    own->memory = vk_allocate(&gpu, needs, 0, NULL);
    VK(BindImageMemory, gpu.device, own->image, own->memory, 0);
    submit_transition(own->image, own->aspects, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
    clear(own, 0.5F);
    submit_transition(own->image, own->aspects, VK_IMAGE_LAYOUT_GENERAL, own->layout);
    if (gbt_vulkan_adopt_image(port, own->image, &own->info, own->layout, NULL,
                               GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY),
                               &own->texture) == GBT_OK)
        return true;
    assert_non_null(strstr(gbt_last_error()->message, "the device cannot blit that format"));
    assert_false(is_on_gpu(port));
    destroy(own);
    return false;
}

static bool adopt_new(target *own, VkFormat format, VkSampleCountFlagBits samples, VkImageUsageFlags usage) {
    return describe(own, format, samples, usage) && adopt_described(own);
}

/* The validation layer reports the transition if the image is in another layout than it came in. */
static void take_back(const target *own) {
    OK(gbt_resource_destroy(hub, own->texture));
    OK(gbt_port_finish(port));
    submit_transition(own->image, own->aspects, own->layout, VK_IMAGE_LAYOUT_GENERAL);
    destroy(own);
}

static void expect_reds(gbt_port *reader, const target *own, float first) {
    float reds[LAYERS][HEIGHT * WIDTH];
    gbt_resource buffer = new_buffer(sizeof reds, "reds");
    OK(gbt_convert_from_texture(reader, GBT_DESC(gbt_convert_desc, .buffer = buffer,
                                                 .element = GBT_ELEMENT_F32, .channels = "r",
                                                 .texture = own->texture, .count = own->info.arrayLayers)));
    OK(gbt_host_read(host, buffer, 0, reds, sizeof reds));
    for (size_t layer = 0; layer < own->info.arrayLayers; layer++)
        for (size_t i = 0; i < COUNT_OF(*reds); i++)
            if (!(fabsf(reds[layer][i] - first / (float)(layer + 1)) < 0.02F))
                fail_msg("VkFormat %d with %d samples has %g in layer %zu, not %g", own->info.format,
                         own->info.samples, reds[layer][i], layer, first / (float)(layer + 1));
    OK(gbt_resource_destroy(hub, buffer));
}

static void pass_round(const target *own) {
    expect_reds(opengl, own, 0.5F);
    OK(gbt_acquire(port, &own->texture, 1, GBT_WRITE));
    clear(own, 0.25F);
    expect_reds(port, own, 0.25F);
    clear(own, 1);
    uint64_t copied = hub_counters(hub).bytes_copied;
    OK(gbt_release(port, &own->texture, 1));
    assert_int_equal(hub_counters(hub).bytes_copied - copied, resource_info(hub, own->texture).size);
    expect_reds(cuda ? cuda : opengl, own, 1);
    expect_reds(port, own, 1);
}

CASE(colour_is_resolved_and_widened) {
    static const VkFormat formats[] = {
        VK_FORMAT_R8G8B8A8_UNORM,           VK_FORMAT_R8G8B8_UNORM,
        VK_FORMAT_R5G6B5_UNORM_PACK16,      VK_FORMAT_R16G16B16A16_SFLOAT,
        VK_FORMAT_R16G16B16_SFLOAT,         VK_FORMAT_B10G11R11_UFLOAT_PACK32,
        VK_FORMAT_A2R10G10B10_UNORM_PACK32, VK_FORMAT_A2B10G10R10_UNORM_PACK32};
    size_t tried = 0, written = 0;
    open_ports();
    for (size_t i = 0; i < 2 * COUNT_OF(formats); i++) {
        target own;
        if (!adopt_new(&own, formats[i / 2], i % 2 ? VK_SAMPLE_COUNT_4_BIT : VK_SAMPLE_COUNT_1_BIT, COPIED))
            continue;
        tried++;
        pass_round(&own);
        gbt_convert_desc black = {sizeof black,
                                  .buffer = new_buffer(256, "black"),
                                  .element = GBT_ELEMENT_U8,
                                  .channels = "r",
                                  .texture = own.texture,
                                  .count = LAYERS};
        if (i % 2) {
            REFUSED(gbt_convert_to_texture(port, &black), INCOMPATIBLE_FORMAT, "it is multisampled");
            REFUSED(gbt_acquire(host, &own.texture, 1, GBT_WRITE), INCOMPATIBLE_FORMAT, "it is multisampled");
        } else if (gbt_convert_to_texture(opengl, &black) != GBT_OK) {
            assert_non_null(strstr(gbt_last_error()->message, "cannot blit to its format"));
        } else { /* The release copies the image itself to the twin again. */
            written++;
            OK(gbt_acquire(port, &own.texture, 1, GBT_WRITE));
            OK(gbt_release(port, &own.texture, 1));
            expect_reds(port, &own, 0);
        }
        take_back(&own);
    }
    assert_true(tried >= 10 && written >= 4); /* Lavapipe has no more of them. */
    vk_gpu_close(&gpu);
}

CASE(depth_is_read_as_floats) {
    static const VkFormat formats[] = {VK_FORMAT_D16_UNORM, VK_FORMAT_X8_D24_UNORM_PACK32,
                                       VK_FORMAT_D32_SFLOAT, VK_FORMAT_D24_UNORM_S8_UINT,
                                       VK_FORMAT_D32_SFLOAT_S8_UINT};
    size_t tried = 0;
    open_ports();
    for (size_t i = 0; i < 4 * COUNT_OF(formats); i++) {
        target own;
        if ((formats[i / 4] == VK_FORMAT_D32_SFLOAT && i % 2 == 0) ||
            !adopt_new(&own, formats[i / 4], i % 2 ? VK_SAMPLE_COUNT_4_BIT : VK_SAMPLE_COUNT_1_BIT,
                       i & 2 ? SAMPLED : COPIED))
            continue;
        tried++;
        assert_int_equal(resource_info(hub, own.texture).format, GBT_FORMAT_R32_FLOAT);
        pass_round(&own);
        REFUSED(gbt_acquire(host, &own.texture, 1, GBT_DISCARD), INCOMPATIBLE_FORMAT, "only its owner");
        take_back(&own);
    }
    assert_true(tried >= 10);
    vk_gpu_close(&gpu);
}

static void pass_round_both_ways(target *own) {
    assert_true(adopt_described(own));
    pass_round(own);
    OK(gbt_convert_to_texture(opengl, GBT_DESC(gbt_convert_desc, .buffer = new_buffer(256, "black"),
                                               .element = GBT_ELEMENT_U8, .channels = "r",
                                               .texture = own->texture, .count = own->info.arrayLayers)));
    OK(gbt_acquire(port, &own->texture, 1, GBT_WRITE));
    OK(gbt_release(port, &own->texture, 1));
    expect_reds(port, own, 0);
    take_back(own);
}

CASE(an_image_with_concurrent_sharing_is_copied) {
    uint32_t count = 0;
    target own;
    open_ports();
    ((PFN_vkGetPhysicalDeviceQueueFamilyProperties)load_function(
        "libvulkan.so.1", "vkGetPhysicalDeviceQueueFamilyProperties"))(gpu.handles.physical_device, &count,
                                                                       NULL);
    if (count < 2) {
        vk_gpu_close(&gpu);
        skip_because("the Vulkan device has one queue family");
    }
    assert_true(describe(&own, VK_FORMAT_R8G8B8A8_UNORM, VK_SAMPLE_COUNT_1_BIT, COPIED));
    own.info.sharingMode = VK_SHARING_MODE_CONCURRENT;
    own.info.queueFamilyIndexCount = 2;
    own.info.pQueueFamilyIndices = (uint32_t[]){gpu.handles.queue_family, !gpu.handles.queue_family};
    pass_round_both_ways(&own);
    vk_gpu_close(&gpu);
}

CASE(an_image_with_a_drm_format_modifier_is_copied) {
    const char *extension = VK_EXT_IMAGE_DRM_FORMAT_MODIFIER_EXTENSION_NAME;
    VkDrmFormatModifierPropertiesEXT modifiers[32];
    VkDrmFormatModifierPropertiesListEXT list = {VK_STRUCTURE_TYPE_DRM_FORMAT_MODIFIER_PROPERTIES_LIST_EXT,
                                                 NULL, COUNT_OF(modifiers), modifiers};
    target own;
    open_ports();
    vk_gpu_close(&gpu);
    if (gbt_vulkan_attach(
            hub,
            GBT_DESC(gbt_vulkan_desc, GBT_VULKAN_MAKE_DEVICE, .extensions = &extension, .extension_count = 1),
            &port) != GBT_OK)
        skip_because("the Vulkan device has no DRM format modifiers");
    vk_gpu_open(&gpu, port);
    ((PFN_vkGetPhysicalDeviceFormatProperties2)load_function("libvulkan.so.1",
                                                             "vkGetPhysicalDeviceFormatProperties2"))(
        gpu.handles.physical_device, VK_FORMAT_R8G8B8A8_UNORM,
        &(VkFormatProperties2){VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_2, &list});
    size_t tried = 0;
    for (uint32_t i = 0; i < list.drmFormatModifierCount; i++) {
        if (!(modifiers[i].drmFormatModifierTilingFeatures & VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT))
            continue;
        assert_true(describe(&own, VK_FORMAT_R8G8B8A8_UNORM, VK_SAMPLE_COUNT_1_BIT, COPIED));
        own.info.pNext = &(VkImageDrmFormatModifierListCreateInfoEXT){
            VK_STRUCTURE_TYPE_IMAGE_DRM_FORMAT_MODIFIER_LIST_CREATE_INFO_EXT, NULL, 1,
            &modifiers[i].drmFormatModifier};
        own.info.tiling = VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT;
        own.info.arrayLayers = 1;
        pass_round_both_ways(&own);
        tried++;
    }
    assert_true(tried > 0);
    vk_gpu_close(&gpu);
}

static gbt_resource adopt_sampled(vk_object *object, gbt_done_fn done) {
    gbt_resource texture;
    OK(gbt_vulkan_adopt_image(port, object->image, &object->image_info,
                              VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL, &object->memory,
                              GBT_DESC(gbt_adopt_desc, .done = done, .user = object), &texture));
    return texture;
}

static size_t returned;

static void expect_sampled_layout(void *user) {
    vk_object *object = user;
    submit_transition(object->image, VK_IMAGE_ASPECT_COLOR_BIT, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
                      VK_IMAGE_LAYOUT_GENERAL);
    vk_finish(&gpu);
    vk_object_destroy(object);
    if (++returned == 3) /* The device ends with the detach that runs this callback. */
        vk_gpu_close(&gpu);
}

static gbt_resource new_sampled(vk_object **object, gbt_done_fn done) {
    *object = vk_object_create(
        port, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 8, 8, GBT_SHAPE_2D, 1, 1, 1), 0,
        IN_DEDICATED_MEMORY, 0);
    submit_transition((*object)->image, VK_IMAGE_ASPECT_COLOR_BIT, VK_IMAGE_LAYOUT_UNDEFINED,
                      VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    gbt_resource texture = adopt_sampled(*object, done);
    write_pattern(cpu, texture, 1);
    return texture;
}

CASE(a_shared_image_goes_back_in_its_layout) {
    vk_object *object;
    open_ports();
    returned = 0;
    OK(gbt_resource_destroy(hub, new_sampled(&object, expect_sampled_layout)));
    OK(gbt_port_finish(port));
    assert_int_equal(returned, 1);

    /* A hand-off gives the image back, and it is adopted again before `done`. */
    gbt_resource other = new_buffer(64, "other"), texture = new_sampled(&object, NULL);
    expect_pattern(vulkan, texture, 1);
    OK(gbt_resource_destroy(hub, texture));
    vk_finish(&gpu);
    tester_stall(vulkan, 0.05);
    OK(gbt_acquire(port, &other, 1, GBT_READ));
    OK(gbt_release(port, &other, 1));
    texture = adopt_sampled(object, expect_sampled_layout);
    expect_pattern(cpu, texture, 1);
    OK(gbt_resource_destroy(hub, texture));
    for (double start = seconds_now(); returned < 2 && seconds_now() - start < 10;) {
        OK(gbt_acquire(port, &other, 1, GBT_READ));
        OK(gbt_release(port, &other, 1));
    }
    assert_int_equal(returned, 2);

    new_sampled(&object, expect_sampled_layout);
    OK(gbt_port_detach(dismiss(vulkan)));
    assert_int_equal(returned, 3);
}

GROUP(targets, TEST(colour_is_resolved_and_widened), TEST(depth_is_read_as_floats),
      TEST(an_image_with_concurrent_sharing_is_copied), TEST(an_image_with_a_drm_format_modifier_is_copied),
      TEST(a_shared_image_goes_back_in_its_layout))
