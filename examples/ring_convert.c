/* One thread turns planar floats into textures on Vulkan; another takes them from a ring. */
#include <gpubaton/convert.h>
#include <gpubaton/host.h>
#include <gpubaton/ring.h>
#include <gpubaton/vulkan.h>
#include <pthread.h>

#include "example.h"

static gbt_port *vulkan;
static gbt_ring *ring;
static gbt_resource tensor;

static void *produce(void *unused) {
    for (int i = 0; i < 10; i++) {
        gbt_frame frame = {.struct_size = sizeof frame};
        check(gbt_ring_begin_write(ring, vulkan, 10000, &frame));
        check(gbt_convert_to_texture(vulkan,
                                     GBT_DESC(gbt_convert_desc, GBT_CONVERT_SCALE, .buffer = tensor,
                                              .element = GBT_ELEMENT_F32, .layout = GBT_LAYOUT_CHW,
                                              .channels = "rgb", .texture = frame.resource,
                                              .scale = {1, 1, 1}, .bias = {(float)frame.number / 255})));
        check(gbt_ring_end_write(ring, &frame));
    }
    check(gbt_ring_close(ring));
    return unused;
}

int main(void) {
    gbt_hub *hub;
    gbt_port *host;
    pthread_t producer;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE), &vulkan));
    check(gbt_host_attach(hub, NULL, &host));
    check(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = sizeof(float[3][8][8])), &tensor));
    check(gbt_ring_create(
        hub,
        GBT_DESC(gbt_ring_desc, .texture = GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM,
                                                    .width = 8, .height = 8)),
        &ring));
    if (pthread_create(&producer, NULL, produce, NULL) != 0)
        return 1;

    uint32_t reds = 0;
    gbt_frame frame = {.struct_size = sizeof frame};
    for (gbt_status status;
         (status = gbt_ring_begin_read(ring, 0, host, 10000, &frame)) != GBT_ERROR_CLOSED;) {
        uint8_t texels[8][8][4];
        check(status);
        check(gbt_host_read_texture(host, frame.resource, NULL, texels, sizeof texels));
        reds += texels[7][7][0];
        check(gbt_ring_end_read(ring, 0));
    }
    pthread_join(producer, NULL);
    check(gbt_hub_destroy(hub));
    expect("the sum of ten frames' red", reds, 45);
    return 0;
}
