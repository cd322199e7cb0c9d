/* The real drivers, with some answers changed to those that others are reported to give. That reaches the
 * library's fallbacks, and says nothing about those drivers. */
#include <gpubaton/convert.h>
#include <string.h>

#include "core/state/objects.h"
#include "support/foreign.h"
#include "support/gl.h"
#include "tests/fixtures/driver_faults.h"
#include "tests/fixtures/own_vulkan.h"
#ifdef HAVE_CUDA
#include "backend/cuda/cuda_backend.h"
#endif

static struct {
    const char *name;
    function own, real;
} staged;

static function find_staged(const char *name, function real) {
    if (strcmp(name, staged.name) != 0)
        return NULL;
    staged.real = real;
    return staged.own;
}

#define STAGE(symbol, stand_in)                                                              \
    (staged.name = (symbol), staged.own = (function)(stand_in), find_stand_in = find_staged, \
     vulkan_has_thunks = true)
#define REAL(stand_in) ((__typeof__(&(stand_in)))staged.real)

static int end_staged(void **state) {
    int result = end_test(state);
    find_stand_in = NULL;
    vulkan_has_thunks = false;
    return result;
}

static void expect_copies_only(tester *first, tester *second) {
    gbt_resource buffer;
    REFUSED(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64), &buffer), UNSUPPORTED,
            "and then refuses to");
    OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4096, .flags = GBT_RESOURCE_ALLOW_COPY),
                         &buffer));
    assert_int_not_equal(route_of(first, second, buffer).memory, GBT_MEMORY_SHARED);
    write_pattern(first, buffer, 1);
    expect_pattern(second, buffer, 1);
    write_pattern(second, buffer, 2);
    expect_pattern(first, buffer, 2);
}

static void APIENTRY refuse_in_opengl(GLuint memory, GLuint64 size, GLenum type, GLint file) {
    (void)type;
    REAL(refuse_in_opengl)(memory, size, GL_NONE, file);
}

CASE(opengl_offers_an_import_and_refuses_it) {
    STAGE("glImportMemoryFdEXT", refuse_in_opengl);
    tester *vulkan = need(GBT_API_VULKAN);
    expect_copies_only(vulkan, need(GBT_API_OPENGL));
}

static const void *find_in_chain(const void *chain, VkStructureType type) {
    const VkBaseInStructure *each = chain;
    while (each && each->sType != type)
        each = each->pNext;
    return each;
}

static VkResult refuse_in_vulkan(VkDevice device, const VkMemoryAllocateInfo *info,
                                 const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
    return find_in_chain(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR)
               ? VK_ERROR_INVALID_EXTERNAL_HANDLE
               : vk.AllocateMemory(device, info, allocator, memory);
}

CASE(vulkan_offers_an_import_and_refuses_it) {
    vk_load();
    STAGE("vkAllocateMemory", refuse_in_vulkan);
    tester *opengl = need(GBT_API_OPENGL);
    expect_copies_only(opengl, need(GBT_API_VULKAN));
}

static VkResult share_only_2d(VkPhysicalDevice device, const VkPhysicalDeviceImageFormatInfo2 *info,
                              VkImageFormatProperties2 *properties) {
    if (info->type != VK_IMAGE_TYPE_2D &&
        find_in_chain(info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO))
        return VK_ERROR_FORMAT_NOT_SUPPORTED;
    return ((PFN_vkGetPhysicalDeviceImageFormatProperties2)load_function("libvulkan.so.1", staged.name))(
        device, info, properties);
}

CASE(amds_older_vulkan_gets_1d_and_3d_textures) {
    STAGE("vkGetPhysicalDeviceImageFormatProperties2", share_only_2d);
    tester *testers[] = {need(GBT_API_VULKAN), need(GBT_API_VULKAN), need(GBT_API_OPENGL),
                         need(GBT_API_HOST)};
    gbt_texture_desc descs[] = {{sizeof *descs, GBT_FORMAT_RGBA8_UNORM, 33, 1, GBT_SHAPE_1D, .levels = 3},
                                {sizeof *descs, GBT_FORMAT_R16_UINT, 9, 7, GBT_SHAPE_3D, 5, .levels = 2}};
    for (gbt_texture_desc *desc = descs; desc < descs + COUNT_OF(descs); desc++) {
        gbt_resource texture;
        assert_int_not_equal(gbt_texture_create(hub, desc, &texture), GBT_OK);
        assert_non_null(strstr(gbt_last_error()->message, "GBT_RESOURCE_ALLOW_COPY"));
        desc->flags = GBT_RESOURCE_ALLOW_COPY;
        OK(gbt_texture_create(hub, desc, &texture));
        for (uint32_t i = 0; i < 4 * COUNT_OF(testers); i++) {
            write_texels(testers[i / 4], texture, i + 1);
            expect_texels(testers[i % 4], texture, i + 1);
        }
    }
}

static const GLubyte *APIENTRY name_intel(GLenum name) {
    return name == GL_RENDERER  ? (const GLubyte *)"Mesa Intel(R) UHD Graphics"
           : name == GL_VERSION ? (const GLubyte *)"4.6 Mesa 24.0"
                                : REAL(name_intel)(name);
}

CASE(intels_opengl_gets_no_vertex_buffer_at_an_offset) {
    STAGE("glGetString", name_intel);
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    vk_object *object = vk_object_create(vulkan->port, NULL, 4096, IN_A_BLOCK, 0);
    gbt_adopt_desc desc = {sizeof desc, .usage = GBT_USAGE_VERTEX | GBT_USAGE_STORAGE,
                           .done = vk_object_destroy, .user = object};
    gbt_resource buffer;
    REFUSED(vk_object_adopt(vulkan->port, object, &desc, &buffer), UNSUPPORTED, "lies at an offset");
    desc.flags = GBT_RESOURCE_ALLOW_COPY;
    OK(vk_object_adopt(vulkan->port, object, &desc, &buffer));
    assert_int_not_equal(route_of(vulkan, opengl, buffer).memory, GBT_MEMORY_SHARED);
    write_pattern(vulkan, buffer, 1);
    expect_pattern(opengl, buffer, 1);
}

CASE(a_binary_semaphore_of_mesas_is_signalled_before_it_is_awaited) {
    tester *opengl = need(GBT_API_OPENGL), *vulkan = need(GBT_API_VULKAN);
    gbt_resource buffer = new_buffer(4096, NULL);
    vulkan->port->context->caps.submits_late = true;
    tester_stall(vulkan, 0.1);
    write_pattern(vulkan, buffer, 1);
    uint64_t waits = hub_counters(hub).host_waits;
    expect_pattern(opengl, buffer, 1);
    assert_int_equal(hub_counters(hub).host_waits, waits + 1);
    assert_int_equal(route_of(vulkan, opengl, buffer).sync, GBT_SYNC_HOST);
}

#ifdef HAVE_CUDA
static CUresult load_only_old_ptx(CUmodule *module, const void *code, unsigned count, CUjit_option *options,
                                  void **values) {
    return strstr(code, ".version 8.0\n.target sm_60")
               ? REAL(load_only_old_ptx)(module, code, count, options, values)
               : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

CASE(an_older_cuda_driver_converts_and_is_not_promised_rgb10a2) {
    tester *cuda = need(GBT_API_CUDA), *host = need(GBT_API_HOST);
    gbt_convert_desc desc = {sizeof desc, .buffer = new_buffer(4 * 64 * 64, NULL), .element = GBT_ELEMENT_U8,
                             .channels = "rgba", .texture = new_texture(64, 64)};
    write_pattern(host, desc.buffer, 1);
    staged.real = (function)gbti_cu.cuModuleLoadDataEx;
    gbti_cu.cuModuleLoadDataEx = load_only_old_ptx;
    gbt_status status = gbt_convert_to_texture(cuda->port, &desc);
    gbti_cu.cuModuleLoadDataEx = REAL(load_only_old_ptx);
    OK(status);
    expect_pattern(host, desc.texture, 1);

    ((gbti_cu_context *)cuda->port->context)->driver_version = 12000;
    REFUSED(
        gbt_texture_create(hub, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGB10A2_UNORM, 4, 4), &desc.texture),
        INCOMPATIBLE_FORMAT, "driver 570");
}
#define WITH_THE_TOOLKIT , TEST(an_older_cuda_driver_converts_and_is_not_promised_rgb10a2)
#else
#define WITH_THE_TOOLKIT
#endif

#define STAGED(test) cmocka_unit_test_setup_teardown(test, start_test, end_staged)
GROUP(staged_drivers, STAGED(opengl_offers_an_import_and_refuses_it),
      STAGED(vulkan_offers_an_import_and_refuses_it), STAGED(amds_older_vulkan_gets_1d_and_3d_textures),
      STAGED(intels_opengl_gets_no_vertex_buffer_at_an_offset),
      BINARY_TEST(a_binary_semaphore_of_mesas_is_signalled_before_it_is_awaited) WITH_THE_TOOLKIT)
