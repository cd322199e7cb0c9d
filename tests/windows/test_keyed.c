/* Keyed mutexes, against the doubles, where bytes move only as one is taken and given. */
#include "stand_in.h"

enum {
    KEYED = D3D11_RESOURCE_MISC_SHARED_KEYEDMUTEX,
    BY_NT_HANDLE = D3D11_RESOURCE_MISC_SHARED_NTHANDLE
};

static void expect_shared_by_every_pair(tester **testers, size_t count, gbt_resource texture) {
    for (size_t first = 0; first < count; first++)
        for (size_t second = first + 1; second < count; second++)
            expect_route(testers[first], testers[second], texture, GBT_MEMORY_SHARED, GBT_SYNC_GPU);
}

static void a_keyed_mutex_orders_every_pair_that_takes_it(void) {
    tester *testers[] = {need(GBT_API_D3D11), need_cuda(), need(GBT_API_OPENGL), need(GBT_API_D3D11)};
    gbt_resource textures[] = {adopt_shared(*testers, 1108, 90, KEYED | BY_NT_HANDLE, 0),
                               adopt_shared(*testers, 65, 33, KEYED, 0)};
    for (size_t i = 0; i < COUNT_OF(textures); i++)
        expect_shared_by_every_pair(testers, COUNT_OF(testers), textures[i]);
    OK(gbt_acquire(testers[1]->port, textures, 1, GBT_READ));
    REFUSED(gbt_acquire(testers[2]->port, textures, 1, GBT_READ), CONFLICT, "counts as a write");
    OK(gbt_release(testers[1]->port, textures, 1));
    expect_route(testers[1], need(GBT_API_HOST), *textures, GBT_MEMORY_HOST_COPY, GBT_SYNC_HOST);
}

static void it_does_so_with_no_fences(void) {
    doubles()->has_no_fences = true;
    a_keyed_mutex_orders_every_pair_that_takes_it();
}

static void with_no_fences_a_created_texture_gets_one(void) {
    doubles()->has_no_fences = true;
    tester *testers[] = {need_cuda(), need(GBT_API_D3D11), need(GBT_API_OPENGL)};
    gbt_resource texture = new_texture(GBT_FORMAT_RGBA8_UNORM, 257, 129, 0);
    EXPECT(resource_info(hub, texture).allocator == GBT_API_D3D11);
    expect_pattern(*testers, texture, 0);
    expect_shared_by_every_pair(testers, COUNT_OF(testers), texture);
    EXPECT(doubles()->registrations == 0);

    tester *vulkan = need(GBT_API_VULKAN);
    REFUSED(gbt_resource_register(vulkan->port, texture), UNSUPPORTED, "later_apis");
    EXPECT(resource_info(hub, new_texture(GBT_FORMAT_RGBA8_UNORM, 9, 9, 0)).allocator == GBT_API_D3D12);
}

static void with_fences_a_created_texture_gets_none(void) {
    need_cuda();
    need(GBT_API_D3D11);
    EXPECT(resource_info(hub, new_texture(GBT_FORMAT_RGBA8_UNORM, 9, 9, 0)).allocator == GBT_API_D3D12);
}

/* The doubles' reset finds a mutex that is left taken. */
static void one_that_times_out_or_is_abandoned_gives_no_access(void) {
    tester *testers[] = {need(GBT_API_D3D11), need(GBT_API_OPENGL), need_cuda()};
    const gbt_status when_abandoned[] = {GBT_ERROR_PEER_LOST, GBT_ERROR_TIMEOUT, GBT_ERROR_DRIVER};
    const char *const words[] = {"abandoned", "keyed mutex", "is lost"};
    gbt_resource textures[] = {adopt_shared(*testers, 64, 64, KEYED, 0),
                               adopt_shared(*testers, 64, 64, KEYED, 0)};
    ID3D11Resource *second = gbt_d3d11_texture(testers[0]->port, textures[1]);
    for (uint32_t i = 0; i < COUNT_OF(testers); i++) {
        gbt_port *port = testers[i]->port;
        double_mutex_set(second, WAIT_TIMEOUT);
        REFUSED(gbt_acquire(port, textures, 2, GBT_WRITE), TIMEOUT, "keyed mutex");
        REFUSED(gbt_release(port, &textures[1], 1), NOT_ACQUIRED, "");
        write_pattern(testers[i], textures[0], 1 + i);
        double_mutex_set(second, WAIT_ABANDONED);
        check_status(gbt_acquire(port, textures, 2, GBT_WRITE), when_abandoned[i], words[i], __FILE__,
                     __LINE__);
        if (when_abandoned[i] != GBT_ERROR_DRIVER)
            REFUSED(gbt_release(port, &textures[1], 1), NOT_ACQUIRED, "");
        expect_pattern(*testers, textures[0], 1 + i);
    }
    expect_route(*testers, need(GBT_API_HOST), textures[0], GBT_MEMORY_HOST_COPY, GBT_SYNC_HOST);
}

static void a_lost_port_gives_up_its_mutexes_when_it_is_detached(void) {
    tester *d3d11 = need(GBT_API_D3D11);
    gbt_port *cuda;
    OK(make_port(hub, GBT_API_CUDA, &cuda));
    gbt_resource held = adopt_shared(d3d11, 64, 64, KEYED, 0),
                 abandoned = adopt_shared(d3d11, 64, 64, KEYED, 0);
    OK(gbt_acquire(cuda, &held, 1, GBT_WRITE));
    double_mutex_set(gbt_d3d11_texture(d3d11->port, abandoned), WAIT_ABANDONED);
    REFUSED(gbt_acquire(cuda, &abandoned, 1, GBT_READ), DRIVER, "");
    OK(gbt_port_detach(cuda));
    write_pattern(d3d11, held, 1);
}

static void cuda_takes_none_without_d3d12(void) {
    OK(gbt_hub_destroy(hub));
    OK(gbt_hub_create(GBT_DESC(gbt_hub_desc, .disabled_apis = GBT_API_BIT(GBT_API_D3D12)), &hub));
    tester *d3d11 = need(GBT_API_D3D11), *opengl = need(GBT_API_OPENGL);
    gbt_texture_desc desc = flat(GBT_FORMAT_RGBA8_UNORM, 9, 9);
    gbt_resource texture;
    desc.later_apis = GBT_API_BIT(GBT_API_CUDA);
    REFUSED(gbt_texture_create(hub, &desc, &texture), UNSUPPORTED, "");
    texture = new_texture(GBT_FORMAT_RGBA8_UNORM, 9, 9, 0);
    expect_route(d3d11, opengl, texture, GBT_MEMORY_SHARED, GBT_SYNC_GPU);
    REFUSED(gbt_resource_register(need_cuda()->port, texture), UNSUPPORTED, "only Direct3D 12 tells");
}

static void vulkan_and_d3d12_take_a_copy(void) {
    tester *d3d11 = need(GBT_API_D3D11);
    gbt_resource texture = adopt_shared(d3d11, 64, 64, KEYED, 0);
    tester *others[] = {need(GBT_API_VULKAN), need(GBT_API_D3D12)};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        REFUSED(gbt_resource_register(others[i]->port, texture), UNSUPPORTED, "take its keyed mutex");
        expect_route(d3d11, others[i], adopt_shared(d3d11, 64, 64, KEYED, GBT_RESOURCE_ALLOW_COPY),
                     GBT_MEMORY_DEVICE_COPY, GBT_SYNC_GPU);
    }
}

static void a_keyed_texture_whose_nt_handle_is_spent_is_copied(void) {
    tester *owner = need(GBT_API_D3D11), *second = need(GBT_API_D3D11);
    gbt_resource texture = adopt_shared(owner, 16, 16, KEYED | BY_NT_HANDLE, 0);
    expect_route(owner, second, texture, GBT_MEMORY_SHARED, GBT_SYNC_GPU);
    ID3D11Resource *object = gbt_d3d11_texture(owner->port, texture);
    ID3D11Resource_AddRef(object);
    OK(gbt_resource_destroy(hub, texture));
    OK(gbt_port_finish(second->port));
    OK(gbt_port_finish(owner->port));
    REFUSED(gbt_d3d11_adopt(owner->port, object, NULL, &texture), UNSUPPORTED, "an earlier adoption had it");
    OK(gbt_d3d11_adopt(
        owner->port, object,
        GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY, .done = com_release, object), &texture));
    expect_route(owner, second, texture, GBT_MEMORY_DEVICE_COPY, GBT_SYNC_GPU);
}

/* The other side of each turn is a producer that takes the mutex with key 0 and gives it with key 7. */
static void each_hold_is_one_turn_with_the_callers_keys(void) {
    tester *testers[] = {need(GBT_API_D3D11), need_cuda(), need(GBT_API_OPENGL)};
    gbt_port *port = testers[0]->port;
    gbt_texture_desc shape = flat(GBT_FORMAT_RGBA8_UNORM, 16, 16);
    ID3D11Resource *object =
        d3d11_object_create(gbt_d3d11_device(port), &shape, 0, D3D11_USAGE_DEFAULT, KEYED);
    IDXGIKeyedMutex *producer;
    gbt_resource textures[2], again;
    COM(object, QueryInterface, &IID_IDXGIKeyedMutex, (void **)&producer);
    OK(gbt_d3d11_adopt(port, object, GBT_DESC(gbt_adopt_desc, .done = com_release, object, .acquire_key = 7),
                       textures));
    REFUSED(gbt_d3d11_adopt(port, object, NULL, &again), BAD_ARGUMENT, "other keys");
    textures[1] = adopt_shared(*testers, 16, 16, KEYED, 0);
    double_mutex_set(gbt_d3d11_texture(port, textures[1]), WAIT_TIMEOUT);
    for (size_t i = 0; i < COUNT_OF(testers); i++) {
        REFUSED(gbt_acquire(testers[i]->port, textures, 1, GBT_READ), TIMEOUT, "with key 7");
        EXPECT(IDXGIKeyedMutex_AcquireSync(producer, 0, 0) == S_OK);
        COM(producer, ReleaseSync, 7);
        /* An acquire that fails on the second texture does not use up the first one's turn. */
        REFUSED(gbt_acquire(testers[i]->port, textures, 2, GBT_READ), TIMEOUT, "with key 0");
        OK(gbt_acquire(testers[i]->port, textures, 1, GBT_READ));
        OK(gbt_release(testers[i]->port, textures, 1));
    }
    com_release(producer);

    object = d3d11_object_create(gbt_d3d11_device(port), &shape, 0, D3D11_USAGE_DEFAULT, 0);
    REFUSED(gbt_d3d11_adopt(port, object, GBT_DESC(gbt_adopt_desc, .release_key = 1), &again), BAD_ARGUMENT,
            "no keyed mutex");
    com_release(object);
}

static void a_large_host_read_is_one_turn(void) {
    enum {
        WIDTH = 2048,
        HEIGHT = 2050
    };
    gbt_port *port = need(GBT_API_D3D11)->port, *host = need(GBT_API_HOST)->port;
    gbt_texture_desc shape = flat(GBT_FORMAT_RGBA8_UNORM, WIDTH, HEIGHT);
    ID3D11Resource *object =
        d3d11_object_create(gbt_d3d11_device(port), &shape, 0, D3D11_USAGE_DEFAULT, KEYED);
    gbt_resource texture;
    OK(gbt_d3d11_adopt(port, object, GBT_DESC(gbt_adopt_desc, .done = com_release, object, .release_key = 1),
                       &texture));
    void *texels = allocate((size_t)WIDTH * HEIGHT * 4);
    OK(gbt_host_read_texture(host, texture, NULL, texels, (size_t)WIDTH * HEIGHT * 4));
    REFUSED(gbt_acquire(port, &texture, 1, GBT_READ), TIMEOUT, "with key 0");
    free(texels);
}

static void a_buffer_with_a_keyed_mutex_is_copied(void) {
    tester *d3d11 = need(GBT_API_D3D11), *cuda = need_cuda();
    ID3D11Resource *object =
        d3d11_object_create(gbt_d3d11_device(d3d11->port), NULL, 4096, D3D11_USAGE_DEFAULT, KEYED);
    gbt_resource buffer;
    REFUSED(gbt_d3d11_adopt(d3d11->port, object, NULL, &buffer), UNSUPPORTED, "a buffer with a keyed mutex");
    OK(gbt_d3d11_adopt(
        d3d11->port, object,
        GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY, .done = com_release, object), &buffer));
    expect_route(d3d11, cuda, buffer, GBT_MEMORY_DEVICE_COPY, GBT_SYNC_GPU);
}

int main(int count, char **arguments) {
    static const test tests[] = {TEST(a_keyed_mutex_orders_every_pair_that_takes_it),
                                 TEST(it_does_so_with_no_fences),
                                 TEST(with_no_fences_a_created_texture_gets_one),
                                 TEST(with_fences_a_created_texture_gets_none),
                                 TEST(one_that_times_out_or_is_abandoned_gives_no_access),
                                 TEST(a_lost_port_gives_up_its_mutexes_when_it_is_detached),
                                 TEST(cuda_takes_none_without_d3d12),
                                 TEST(vulkan_and_d3d12_take_a_copy),
                                 TEST(each_hold_is_one_turn_with_the_callers_keys),
                                 TEST(a_large_host_read_is_one_turn),
                                 TEST(a_buffer_with_a_keyed_mutex_is_copied),
                                 TEST(a_keyed_texture_whose_nt_handle_is_spent_is_copied)};
    return run_tests(tests, COUNT_OF(tests), count > 1 ? arguments[1] : NULL, doubles_reset);
}
