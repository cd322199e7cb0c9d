/* Direct3D 12 through vkd3d. `gpubaton verify` covers its formats and shapes, and tests/windows the rest. */
#include "support/d3d.h"
#include "tests/fixtures/harness.h"

enum {
    SIDE = 64,
    BYTES = SIDE * SIDE * 4
};

static void expect_scenarios(tester *first, tester *second) {
    const char *const names[] = {"rgba8-257x129", "slow-producer-texture", "slow-reader-texture"};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        outcome result =
            scenario_run(scenario_named(names[i / 2]), i % 2 ? second : first, i % 2 ? first : second, 0);
        if (!result.passed)
            fail_msg("%s: %s", names[i / 2], result.reason);
        assert_int_equal(result.memory, GBT_MEMORY_SHARED);
    }
}

CASE(a_queue_of_the_callers_shares_textures) {
    tester *vulkan = need(GBT_API_VULKAN), *first = need(GBT_API_D3D12);
    ID3D12Device *device = gbt_d3d12_device(first->port);
    ID3D12CommandQueue *queue;
    gbt_port *port;
    COM(device, CreateCommandQueue, &(D3D12_COMMAND_QUEUE_DESC){0}, &IID_ID3D12CommandQueue, (void **)&queue);
    OK(gbt_d3d12_attach(hub, GBT_DESC(gbt_d3d12_desc, .queue = queue), &port));
    assert_true(gbt_d3d12_queue(port) == queue && gbt_d3d12_device(port) == device);
    tester *own = adopt_port(port);
    expect_scenarios(own, vulkan);
    expect_scenarios(own, first);
    OK(gbt_port_detach(dismiss(own)));
    assert_int_equal(ID3D12CommandQueue_Release(queue), 0);
}

CASE(cuda_is_ordered_on_the_gpu_with_no_copy) {
    tester *cuda = need(GBT_API_CUDA), *d3d12 = need(GBT_API_D3D12);
    gbt_resource texture = new_texture(1023, 77);
    assert_int_equal(route_of(cuda, d3d12, texture).sync, GBT_SYNC_GPU);
    expect_scenarios(cuda, d3d12);
    assert_int_equal(hub_counters(hub).bytes_copied, 0);
    uint64_t waits = hub_counters(hub).host_waits;
    for (uint32_t seed = 1; seed < 40; seed++) {
        write_pattern(seed % 2 ? cuda : d3d12, texture, seed);
        expect_pattern(seed % 2 ? d3d12 : cuda, texture, seed);
    }
    assert_int_equal(hub_counters(hub).host_waits, waits);
}

/* Its copies have no barriers of their own. */
static ID3D12GraphicsCommandList *record_copy(gbt_port *port, gbt_resource to, gbt_resource from) {
    ID3D12GraphicsCommandList *list = d3d12_begin(gbt_d3d12_device(port));
    ID3D12GraphicsCommandList_CopyResource(list, gbt_d3d12_texture(port, to), gbt_d3d12_texture(port, from));
    com_must(ID3D12GraphicsCommandList_Close(list), "Close");
    return list;
}

CASE(work_runs_in_the_states_that_it_names) {
    tester *vulkan = need(GBT_API_VULKAN), *d3d12 = need(GBT_API_D3D12);
    gbt_resource textures[] = {new_texture(SIDE, SIDE), new_texture(SIDE, SIDE)};
    ID3D12GraphicsCommandList *list = record_copy(d3d12->port, textures[1], textures[0]);
    gbt_use uses[] = {{textures[0], GBT_READ, D3D12_RESOURCE_STATE_COPY_SOURCE},
                      {textures[1], GBT_DISCARD, D3D12_RESOURCE_STATE_COPY_DEST}};
    for (uint32_t seed = 1; seed < 9; seed++) {
        write_pattern(vulkan, textures[0], seed);
        if (seed % 2) {
            OK(gbt_d3d12_submit(d3d12->port,
                                GBT_DESC(gbt_d3d12_submit_desc, 2, uses, (ID3D12CommandList **)&list, 1)));
        } else {
            OK(gbt_acquire_uses(d3d12->port, uses, 2));
            REFUSED(gbt_acquire(vulkan->port, textures, 1, GBT_READ), CONFLICT, "counts as a write");
            ID3D12CommandQueue_ExecuteCommandLists(gbt_d3d12_queue(d3d12->port), 1,
                                                   (ID3D12CommandList **)&list);
            OK(gbt_release(d3d12->port, textures, 2));
        }
        expect_pattern(vulkan, textures[1], seed);
        OK(gbt_port_finish(d3d12->port));
    }
    com_release(list);
}

CASE(an_adopted_texture_takes_a_twin_and_is_given_back) {
    tester *d3d12 = need(GBT_API_D3D12), *opengl = need(GBT_API_OPENGL);
    gbt_texture_desc desc = {0, GBT_FORMAT_RGBA8_UNORM, SIDE, SIDE, GBT_SHAPE_2D, 1, 1, 1};
    gbt_d3d12_object own = {sizeof own, D3D12_RESOURCE_STATE_COPY_DEST,
                            d3d12_object_create(gbt_d3d12_device(d3d12->port), d3d12_desc_of(&desc, 0),
                                                D3D12_HEAP_TYPE_DEFAULT, D3D12_HEAP_FLAG_NONE)};
    ID3D12GraphicsCommandList *list = d3d12_begin(gbt_d3d12_device(d3d12->port));
    d3d12_transition(list, own.resource, D3D12_RESOURCE_STATE_COMMON, D3D12_RESOURCE_STATE_COPY_DEST);
    d3d12_execute(gbt_d3d12_queue(d3d12->port), list);
    gbt_resource texture;
    REFUSED(gbt_d3d12_adopt(d3d12->port, &own, NULL, &texture), UNSUPPORTED, "vkd3d cannot export");
    OK(gbt_d3d12_adopt(d3d12->port, &own, GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY),
                       &texture));
    assert_int_equal(route_of(d3d12, opengl, texture).memory, GBT_MEMORY_DEVICE_COPY);
    for (uint32_t seed = 1; seed < 5; seed++) {
        write_pattern(seed % 2 ? opengl : d3d12, texture, seed);
        expect_pattern(seed % 2 ? d3d12 : opengl, texture, seed);
    }
    OK(gbt_resource_destroy(hub, texture));
    OK(gbt_port_finish(opengl->port));
    OK(gbt_port_finish(d3d12->port));
    com_release(list);
    assert_int_equal(ID3D12Resource_Release(own.resource), 0);
}

CASE(mistakes_are_named) {
    gbt_port *vulkan = need(GBT_API_VULKAN)->port, *port = need(GBT_API_D3D12)->port, *other;
    gbt_resource texture = new_texture(SIDE, SIDE), buffer;
#define ACQUIRE(...) gbt_acquire_uses(port, &(gbt_use){__VA_ARGS__}, 1)
    REFUSED(ACQUIRE(texture, GBT_READ, D3D12_RESOURCE_STATE_DEPTH_WRITE), BAD_ARGUMENT,
            "0x10 is not a D3D12_RESOURCE_STATES");
    REFUSED(ACQUIRE(texture, GBT_WRITE, D3D12_RESOURCE_STATE_COPY_DEST | D3D12_RESOURCE_STATE_COPY_SOURCE),
            BAD_ARGUMENT, "is not a");
    REFUSED(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = BYTES), &buffer), UNSUPPORTED,
            "cannot take a buffer");
    OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = BYTES, .flags = GBT_RESOURCE_ALLOW_COPY),
                         &buffer));
    REFUSED(ACQUIRE(buffer, GBT_READ, D3D12_RESOURCE_STATE_COPY_SOURCE), BAD_ARGUMENT,
            "promoted from COMMON");
    REFUSED(gbt_d3d12_submit(port, GBT_DESC(gbt_d3d12_submit_desc, .list_count = 1)), BAD_ARGUMENT,
            "lists[0] is NULL");
    REFUSED(gbt_d3d12_adopt(port, NULL, NULL, &buffer), BAD_ARGUMENT, "resource is NULL");
    REFUSED(gbt_d3d12_adopt(port, GBT_DESC(gbt_d3d12_object, .resource = gbt_d3d12_texture(port, texture)),
                            GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY), &buffer),
            BAD_ARGUMENT, "the library's own view");
    REFUSED(gbt_d3d12_attach(hub, NULL, &other), BAD_ARGUMENT, "either a queue");
    REFUSED(make_port(hub, GBT_API_D3D11, &other), UNSUPPORTED, "only on Windows");
    NO_VIEW(gbt_d3d12_texture(vulkan, texture), BAD_ARGUMENT, "needs one for d3d12");
}

GROUP(d3d12, TEST(a_queue_of_the_callers_shares_textures), TEST(cuda_is_ordered_on_the_gpu_with_no_copy),
      TEST(work_runs_in_the_states_that_it_names), TEST(an_adopted_texture_takes_a_twin_and_is_given_back),
      TEST(mistakes_are_named))
