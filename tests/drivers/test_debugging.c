/* What a debugger, a profiler and the log are shown, and the report of a write outside a hold. */
#include <stdio.h>
#include <string.h>

#include "support/d3d.h"
#include "support/gl.h"
#include "support/vk.h"
#include "tests/fixtures/harness.h"
#include <gpubaton/pool.h>

static unsigned reports;

static void count_reports(void *user, gbt_log_level level, const char *message) {
    (void)user;
    if (level == GBT_LOG_ERROR && strstr(message, "'target' was written outside a hold"))
        reports++;
    else if (level == GBT_LOG_ERROR)
        count_problem(message);
}

static void start_checking_writes(void) {
    reports = 0;
    OK(gbt_hub_destroy(hub));
    OK(gbt_hub_create(GBT_DESC(gbt_hub_desc, .flags = GBT_HUB_VALIDATE, .log = count_reports), &hub));
}

static gbt_resource new_target(bool is_texture) {
    gbt_resource texture;
    if (!is_texture)
        return new_buffer(4096, "target");
    OK(gbt_texture_create(hub, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 33, 9, .label = "target"),
                          &texture));
    return texture;
}

static void finish_all(tester *const *testers, size_t count) {
    for (size_t i = 0; i < count; i++)
        OK(gbt_port_finish(testers[i]->port));
}

CASE(writes_in_holds_are_not_reported) {
    tester *testers[API_COUNT];
    start_checking_writes();
    size_t count = need_all(testers);
    for (uint32_t seed = 0; seed < 2; seed++) {
        gbt_resource target = new_target(seed);
        for (size_t writer = 0; writer < count; writer++) {
            write_pattern(testers[writer], target, seed + (uint32_t)writer);
            for (size_t reader = 0; reader < count; reader++)
                expect_pattern(testers[reader], target, seed + (uint32_t)writer);
        }
    }
    finish_all(testers, count);
    assert_int_equal(reports, 0);
}

static void clear_in_opengl(GLuint texture, uint32_t word) {
    gl.ClearTexImage(texture, 0, GL_RGBA, GL_UNSIGNED_BYTE, &word);
}

/* An engine that batches its draws submits them after the release, when the reader has already been. */
static void expect_late_draws(tester *opengl, tester *reader, gbt_resource target, unsigned reported) {
    reports = 0;
    for (uint32_t frame = 1; frame <= 3; frame++) {
        OK(gbt_acquire(opengl->port, &target, 1, GBT_DISCARD));
        clear_in_opengl(gbt_opengl_texture(opengl->port, target), frame);
        OK(gbt_release(opengl->port, &target, 1));
        expect_every_word(reader, target, frame);
        OK(gbt_port_finish(reader->port));
        clear_in_opengl(gbt_opengl_texture(opengl->port, target), frame << 8);
    }
    OK(gbt_port_finish(opengl->port));
    assert_int_equal(reports, reported);
}

CASE(a_draw_after_the_release_is_reported) {
    start_checking_writes();
    tester *opengl = need(GBT_API_OPENGL), *vulkan = need(GBT_API_VULKAN);
    expect_late_draws(opengl, vulkan, new_target(true), 2);

    GLuint own;
    gbt_resource adopted;
    gl.CreateTextures(GL_TEXTURE_2D, 1, &own);
    gl.TextureStorage2D(own, 1, GL_RGBA8, 16, 16);
    OK(gbt_opengl_adopt_texture(opengl->port, own,
                                GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY, .label = "target"),
                                &adopted));
    expect_late_draws(opengl, vulkan, adopted, 2);
    OK(gbt_opengl_adopt_texture(
        opengl->port, own, GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY | GBT_ADOPT_ALIASED),
        &adopted));
    expect_late_draws(opengl, vulkan, adopted, 0);
}

CASE(a_write_in_a_read_or_through_a_kept_pointer_is_reported) {
    start_checking_writes();
    tester *vulkan = need(GBT_API_VULKAN), *cpu = need(GBT_API_HOST);
    gbt_resource target;
    OK(gbt_buffer_create(
        hub, GBT_DESC(gbt_buffer_desc, .size = 1027, .usage = GBT_USAGE_HOST_VISIBLE, .label = "target"),
        &target));
    OK(gbt_acquire(cpu->port, &target, 1, GBT_WRITE));
    uint8_t *bytes = gbt_host_pointer(cpu->port, target);
    OK(gbt_release(cpu->port, &target, 1));
    bytes[1026] = 1;
    OK(gbt_acquire(cpu->port, &target, 1, GBT_READ));
    assert_int_equal(reports, 1);
    OK(gbt_release(cpu->port, &target, 1));

    vk_gpu gpu;
    vk_gpu_open(&gpu, vulkan->port);
    for (uint32_t word = 1; word <= 2; word++) {
        VkCommandBuffer commands = vk_begin(vk_new_commands(&gpu));
        vk.CmdFillBuffer(commands, gbt_vulkan_buffer(vulkan->port, target), 0, 4, word);
        OK(gbt_vulkan_submit(vulkan->port, GBT_DESC(gbt_vulkan_submit_desc, 1, &(gbt_use){target, GBT_READ},
                                                    &(VkCommandBuffer){vk_end(commands)}, 1)));
    }
    vk_gpu_close(&gpu);
    OK(gbt_port_detach(dismiss(vulkan)));
    assert_int_equal(reports, 2);
}

CASE(hand_offs_are_logged_on_request) {
    for (uint32_t is_asked = 0; is_asked < 2; is_asked++) {
        restart_hub_with(0, is_asked ? GBT_HUB_LOG_HAND_OFFS : 0);
        tester *vulkan = need(GBT_API_VULKAN), *cpu = need(GBT_API_HOST);
        gbt_resource both[2] = {new_buffer(64, "100% first")};
        OK(gbt_buffer_create(
            hub, GBT_DESC(gbt_buffer_desc, .size = 4, .usage = GBT_USAGE_HOST_VISIBLE, .label = "second"),
            &both[1]));
        OK(gbt_acquire_uses(vulkan->port, (gbt_use[]){{both[0], GBT_READ}, {both[1], GBT_DISCARD}}, 2));
        OK(gbt_release(vulkan->port, both, 2));
        OK(gbt_acquire(cpu->port, &both[1], 1, GBT_READ));
        assert_int_equal(times_logged("port 'vulkan' acquires '100% first' (read), 'second' (discard)"),
                         is_asked);
        assert_int_equal(times_logged("port 'vulkan' releases '100% first' (read), 'second' (discard)\n"),
                         is_asked);
        assert_int_equal(times_logged("port 'host' acquires 'second' (read); the CPU waits for 'vulkan'"),
                         is_asked);
    }
}

static void expect_opengl_label(GLenum type, GLuint name, const char *wanted) {
    char label[100] = "";
    gl.GetObjectLabel(type, name, sizeof label, NULL, label);
    assert_string_equal(label, wanted);
}

CASE(opengl_objects_have_the_resources_label) {
    gbt_port *port = need(GBT_API_OPENGL)->port;
    gbt_pool *pool;
    gbt_resource taken;
    expect_opengl_label(GL_TEXTURE, gbt_opengl_texture(port, new_target(true)), "target (gpubaton)");
    OK(gbt_pool_create(hub, NULL, &pool));
    OK(gbt_pool_take_buffer(pool, GBT_DESC(gbt_buffer_desc, .size = 64, .label = "first"), &taken));
    GLuint name = gbt_opengl_buffer(port, taken);
    OK(gbt_resource_destroy(hub, taken));
    OK(gbt_port_finish(port));
    do /* The pool gives the spare out again once its clear has run. */
        OK(gbt_pool_take_buffer(pool, GBT_DESC(gbt_buffer_desc, .size = 64, .label = "second"), &taken));
    while (gbt_opengl_buffer(port, taken) != name);
    OK(gbt_acquire(port, &taken, 1, GBT_READ));
    expect_opengl_label(GL_BUFFER, name, "second (gpubaton)");
    REFUSED(gbt_opengl_adopt_buffer(port, name, NULL, &taken), BAD_ARGUMENT, "the library's own view");
}

static char shown[512];

static void show(const char *text) {
    size_t length = strlen(shown);
    snprintf(shown + length, sizeof shown - length, "%s; ", text);
}

static VKAPI_ATTR VkResult VKAPI_CALL show_name(VkDevice device, const VkDebugUtilsObjectNameInfoEXT *info) {
    show(info->pObjectName);
    return ((PFN_vkSetDebugUtilsObjectNameEXT)vk.GetDeviceProcAddr(device, "vkSetDebugUtilsObjectNameEXT"))(
        device, info);
}

static VKAPI_ATTR void VKAPI_CALL show_begin(VkQueue queue, const VkDebugUtilsLabelEXT *label) {
    (void)queue;
    show(strstr(label->pLabelName, "releases") ? label->pLabelName : "begin");
}

static VKAPI_ATTR void VKAPI_CALL show_end(VkQueue queue) {
    (void)queue;
    show("end");
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL showing_loader(VkInstance instance, const char *name) {
    PFN_vkVoidFunction real = vk.GetInstanceProcAddr(instance, name);
    return !real                                                 ? NULL
           : strcmp(name, "vkSetDebugUtilsObjectNameEXT") == 0   ? (PFN_vkVoidFunction)show_name
           : strcmp(name, "vkQueueBeginDebugUtilsLabelEXT") == 0 ? (PFN_vkVoidFunction)show_begin
           : strcmp(name, "vkQueueEndDebugUtilsLabelEXT") == 0   ? (PFN_vkVoidFunction)show_end
                                                                 : real;
}

static const char *shown_by_vulkan(void) {
    gbt_port *port;
    vk_load();
    OK(gbt_vulkan_attach(
        hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE, .loader = showing_loader), &port));
    shown[0] = '\0';
    gbt_resource target = new_target(true);
    OK(gbt_acquire(port, &target, 1, GBT_WRITE));
    OK(gbt_release(port, &target, 1));
    return shown;
}

/* The validation layer is a tool that takes labels. */
CASE(vulkan_shows_hand_offs_to_a_tool) {
    assert_string_equal(shown_by_vulkan(),
                        "target; begin; end; port 'vulkan' releases 'target' (write); end; ");
}

CASE(vulkan_only_names_objects_without_a_tool) {
    assert_string_equal(shown_by_vulkan(), "target; ");
}

CASE(direct3d_objects_have_the_resources_label) {
    static const GUID key = {0x429B8C22, 0x9188, 0x4B0C, {0x87, 0x42, 0xAC, 0xB0, 0xBF, 0x85, 0xC2, 0x00}};
    gbt_port *port = need(GBT_API_D3D12)->port;
    char label[16] = "";
    COM(gbt_d3d12_texture(port, new_target(true)), GetPrivateData, &key, &(UINT){sizeof label}, label);
    assert_string_equal(label, "target");
}

GROUP(debugging, TEST(vulkan_shows_hand_offs_to_a_tool),
      cmocka_unit_test_setup_teardown(vulkan_only_names_objects_without_a_tool, start_unvalidated_test,
                                      end_test),
      TEST(direct3d_objects_have_the_resources_label), TEST(writes_in_holds_are_not_reported),
      OPENCL_TEST(writes_in_holds_are_not_reported), TEST(a_draw_after_the_release_is_reported),
      TEST(a_write_in_a_read_or_through_a_kept_pointer_is_reported), TEST(hand_offs_are_logged_on_request),
      TEST(opengl_objects_have_the_resources_label))
