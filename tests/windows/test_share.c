/* These tests export and import Direct3D's handles, between two hubs on the doubles. */
#include <gpubaton/fence.h>

#include "stand_in.h"

static gbt_status import_into(gbt_hub *other, const gbt_shared_resource *description, gbt_os_handle handle,
                              gbt_resource *resource) {
    return gbt_resource_import(other, GBT_DESC(gbt_resource_import_desc, 1, &handle, description), resource);
}

static void a_resource_and_a_fence_reach_another_hub(void) {
    tester *cuda = need_cuda();
    gbt_hub *other;
    gbt_port *port;
    OK(gbt_hub_create(NULL, &other));
    OK(make_port(other, GBT_API_HOST, &port));
    tester *reader = tester_open(other, port);
    gbt_resource own[] = {new_buffer(4097, 0), new_texture(GBT_FORMAT_RGBA8_UNORM, 33, 9, 0)}, imported;
    for (uint32_t i = 0; i < COUNT_OF(own); i++) {
        gbt_shared_resource description;
        gbt_os_handle handles[GBT_MAX_PLANES];
        OK(gbt_resource_export(hub, own[i], &description, handles));
        EXPECT(description.handle_type == GBT_HANDLE_DEFAULT);
        OK(import_into(other, &description, *handles, &imported));
        write_pattern(cuda, own[i], 5 + i);
        OK(gbt_port_finish(cuda->port));
        expect_pattern(reader, imported, 5 + i);
        description.handle_type = GBT_HANDLE_VULKAN;
        REFUSED(import_into(other, &description, *handles, &imported), UNSUPPORTED, "the same disabled_apis");
        CloseHandle(as_pointer(*handles));
    }

    gbt_fence *signalled, *awaited;
    gbt_shared_fence description;
    gbt_os_handle handle;
    OK(gbt_fence_create(hub, GBT_DESC(gbt_fence_desc, .flags = GBT_FENCE_EXPORTABLE), &signalled));
    OK(gbt_fence_export(signalled, &description, &handle));
    OK(gbt_fence_import(other, GBT_DESC(gbt_fence_import_desc, .handle = handle, &description), &awaited));
    CloseHandle(as_pointer(handle));
    OK(gbt_fence_signal(cuda->port, signalled, 3));
    OK(gbt_fence_wait(port, awaited, 3));
    OK(gbt_fence_destroy(signalled));
    OK(gbt_port_finish(cuda->port));
    OK(gbt_hub_collect(hub));
    REFUSED(gbt_fence_wait(port, awaited, 4), PEER_LOST, "");
    tester_close(reader);
    OK(gbt_hub_destroy(other));
}

/* Spout sends such a handle, with the size and the format. */
static void a_bare_kmt_handle_needs_only_a_size_and_a_format(void) {
    tester *sender = need(GBT_API_D3D11), *cuda = need_cuda();
    gbt_resource sent = adopt_shared(sender, 40, 20, D3D11_RESOURCE_MISC_SHARED, 0), imported;
    IDXGIResource *object;
    HANDLE handle;
    COM(gbt_d3d11_texture(sender->port, sent), QueryInterface, &IID_IDXGIResource, (void **)&object);
    COM(object, GetSharedHandle, &handle);
    com_release(object);
    write_pattern(sender, sent, 9);

    const gbt_shared_resource bare = {
        GBT_SHARED_RESOURCE_VERSION,        1,           .kind = GBT_KIND_TEXTURE,
        .format = GBT_FORMAT_RGBA8_UNORM,   .width = 40, .height = 20,
        .handle_type = GBT_HANDLE_D3D11_KMT};
    OK(import_into(hub, &bare, (intptr_t)handle, &imported));
    expect_pattern(cuda, imported, 9);

    gbt_shared_resource wrong[] = {
        bare,
        bare,
        {GBT_SHARED_RESOURCE_VERSION, 1, .size = 8, GBT_KIND_BUFFER, .handle_type = GBT_HANDLE_D3D11_KMT}};
    wrong[0].height = 21;
    wrong[1].format = GBT_FORMAT_BGRA8_UNORM;
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        REFUSED(import_into(hub, &wrong[i], (intptr_t)handle, &imported), BAD_ARGUMENT, "a 40x20x1 texture");

    wrong[0] = wrong[1] = bare;
    wrong[0].reserved[4] = 1;
    wrong[1].memory->offset = 256;
    for (size_t i = 0; i < 2; i++)
        REFUSED(import_into(hub, &wrong[i], (intptr_t)handle, &imported), BAD_ARGUMENT, "is damaged");

    gbt_os_handle handles[GBT_MAX_PLANES];
    OK(gbt_resource_export(hub, sent, wrong, handles));
    EXPECT(wrong->handle_type == GBT_HANDLE_D3D11_KMT);
    OK(import_into(hub, wrong, *handles, &imported));
    expect_pattern(cuda, imported, 9);
}

int main(int count, char **arguments) {
    static const test tests[] = {TEST(a_resource_and_a_fence_reach_another_hub),
                                 TEST(a_bare_kmt_handle_needs_only_a_size_and_a_format)};
    return run_tests(tests, COUNT_OF(tests), count > 1 ? arguments[1] : NULL, doubles_reset);
}
