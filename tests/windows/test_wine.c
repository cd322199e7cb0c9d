/* What Wine's own Direct3D and OpenGL can run. `gpubaton.exe verify` covers the formats and shapes. */
#include <gpubaton/channel.h>
#include <gpubaton/opengl.h>
#include <gpubaton/share.h>
#include <string.h>

#include "harness.h"

static ID3D11DeviceContext *own_d3d11(void) {
    ID3D11DeviceContext *context;
    com_must(D3D11CreateDevice(NULL, D3D_DRIVER_TYPE_HARDWARE, NULL, 0, NULL, 0, D3D11_SDK_VERSION, NULL,
                               NULL, &context),
             "D3D11CreateDevice");
    return context;
}

static void own_devices_are_matched_by_luid_and_left_as_found(void) {
    ID3D11DeviceContext *context = own_d3d11();
    ID3D12Device *device;
    ID3D12CommandQueue *queue;
    LUID luid;
    com_must(D3D12CreateDevice(NULL, D3D_FEATURE_LEVEL_11_0, &IID_ID3D12Device, (void **)&device),
             "D3D12CreateDevice");
    COM(device, CreateCommandQueue, &(D3D12_COMMAND_QUEUE_DESC){D3D12_COMMAND_LIST_TYPE_COMPUTE},
        &IID_ID3D12CommandQueue, (void **)&queue);
    device->lpVtbl->GetAdapterLuid(device, &luid);
    ULONG before[] = {references_of(context), references_of(device), references_of(queue)};

    gbt_port *ports[3];
    OK(gbt_d3d11_attach(hub, GBT_DESC(gbt_d3d11_desc, .context = context), &ports[0]));
    OK(gbt_d3d11_attach(hub, GBT_DESC(gbt_d3d11_desc, .context = context), &ports[1]));
    OK(gbt_d3d12_attach(hub, GBT_DESC(gbt_d3d12_desc, .queue = queue), &ports[2]));
    EXPECT(gbt_d3d11_context(ports[0]) == context && gbt_d3d12_queue(ports[2]) == queue &&
           gbt_d3d12_device(ports[2]) == device);
    gbt_resource buffer = new_buffer(1000, GBT_RESOURCE_ALLOW_COPY);
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        gbt_port_info info = port_info(ports[i]);
        EXPECT(memcmp(info.device.luid, &luid, sizeof luid) == 0);
        OK(gbt_acquire(ports[i], &buffer, 1, GBT_WRITE));
        OK(gbt_release(ports[i], &buffer, 1));
    }
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        OK(gbt_port_detach(ports[i]));
    EXPECT(references_of(context) == before[0] && references_of(device) == before[1] &&
           references_of(queue) == before[2]);
    void *held[] = {context, queue, device};
    for (size_t i = 0; i < COUNT_OF(held); i++)
        com_release(held[i]);
}

static void(STDMETHODCALLTYPE *real_update)(ID3D11DeviceContext *, ID3D11Resource *, UINT, const D3D11_BOX *,
                                            const void *, UINT, UINT);

/* Wine keeps a predicate, but does not skip anything for it. */
static void STDMETHODCALLTYPE predicated_update(ID3D11DeviceContext *context, ID3D11Resource *to, UINT part,
                                                const D3D11_BOX *box, const void *data, UINT row,
                                                UINT slice) {
    ID3D11Predicate *predicate;
    context->lpVtbl->GetPredication(context, &predicate, NULL);
    if (predicate)
        com_release(predicate);
    else
        real_update(context, to, part, box, data, row, slice);
}

static void a_predicate_skips_no_copy_and_is_left_set(void) {
    tester *d3d11 = need(GBT_API_D3D11), *d3d12 = need(GBT_API_D3D12);
    ID3D11DeviceContext *context = gbt_d3d11_context(d3d11->port);
    ID3D11DeviceContextVtbl *table = (ID3D11DeviceContextVtbl *)context->lpVtbl;
    ID3D11Device *device;
    ID3D11Predicate *predicate, *after;
    DWORD protection;
    table->GetDevice(context, &device);
    COM(device, CreatePredicate, &(D3D11_QUERY_DESC){D3D11_QUERY_OCCLUSION_PREDICATE}, &predicate);
    gbt_resource buffer = new_buffer(1000, GBT_RESOURCE_ALLOW_COPY);
    write_pattern(d3d12, buffer, 1);
    EXPECT(VirtualProtect(table, sizeof *table, PAGE_EXECUTE_READWRITE, &protection));
    real_update = table->UpdateSubresource;
    table->UpdateSubresource = predicated_update;
    table->SetPredication(context, predicate, TRUE);
    OK(gbt_acquire(d3d11->port, &buffer, 1, GBT_READ));
    OK(gbt_release(d3d11->port, &buffer, 1));
    table->GetPredication(context, &after, NULL);
    table->SetPredication(context, NULL, FALSE);
    table->UpdateSubresource = real_update;
    EXPECT(after == predicate);
    expect_pattern(d3d11, buffer, 1);
    void *held[] = {after, predicate, device};
    for (size_t i = 0; i < COUNT_OF(held); i++)
        com_release(held[i]);
}

static void without_shared_handles_it_is_unsupported_or_copied(void) {
    tester *d3d12 = need(GBT_API_D3D12), *d3d11 = need(GBT_API_D3D11), *opengl = need(GBT_API_OPENGL),
           *host = need(GBT_API_HOST);
    gbt_texture_desc desc = flat(GBT_FORMAT_BGRA8_UNORM, 1108, 1440);
    gbt_resource texture;
    gbt_fence *fence;
    desc.ports = (gbt_port *[]){d3d12->port, d3d11->port};
    desc.port_count = 2;
    REFUSED(gbt_texture_create(hub, &desc, &texture), UNSUPPORTED, "has no shared handles");
    REFUSED(gbt_fence_create(hub, GBT_DESC(gbt_fence_desc, .flags = GBT_FENCE_EXPORTABLE), &fence),
            UNSUPPORTED, "has no shared handles");
    gbt_resource copied[] = {new_texture(desc.format, desc.width, desc.height, GBT_RESOURCE_ALLOW_COPY),
                             new_buffer((17 << 20) + 1, GBT_RESOURCE_ALLOW_COPY)};
    for (size_t i = 0; i < COUNT_OF(copied); i++) {
        expect_route(d3d12, d3d11, copied[i], GBT_MEMORY_HOST_COPY, GBT_SYNC_HOST);
        expect_route(d3d11, opengl, copied[i], GBT_MEMORY_HOST_COPY, GBT_SYNC_HOST);
        expect_route(host, d3d12, copied[i], GBT_MEMORY_HOST_COPY, GBT_SYNC_HOST);
    }
    REFUSED(
        gbt_resource_export(hub, copied[0], &(gbt_shared_resource){0}, (gbt_os_handle[GBT_MAX_PLANES]){0}),
        UNSUPPORTED, "it keeps a copy");
}

static void the_host_reads_a_box_and_a_counter(void) {
    const gbt_api apis[] = {GBT_API_D3D11, GBT_API_D3D12};
    gbt_port *host = need(GBT_API_HOST)->port;
    for (size_t i = 0; i < COUNT_OF(apis); i++) {
        tester *direct3d = need(apis[i]);
        gbt_port *ports[] = {direct3d->port, host};
        gbt_resource array, buffer;
        uint8_t given[3 * 2 * 2], got[sizeof given], first = 1;
        for (size_t at = 0; at < sizeof given; at++)
            given[at] = (uint8_t)(at + 1);
        OK(gbt_texture_create(hub,
                              GBT_DESC(gbt_texture_desc, GBT_FORMAT_R8_UINT, 33, 17, GBT_SHAPE_2D_ARRAY,
                                       .layers = 4, .levels = 2, .ports = ports, 2),
                              &array));
        const gbt_region *box =
            GBT_DESC(gbt_region, .level = 1, .x = 5, .y = 3, .z = 1, .width = 3, .height = 2, .depth = 2);
        OK(gbt_host_write_texture(host, array, box, given, sizeof given));
        OK(gbt_host_read_texture(host, array, box, got, sizeof got));
        OK(gbt_host_read_texture(
            host, array,
            GBT_DESC(gbt_region, .level = 1, .x = 5, .y = 3, .width = 1, .height = 1, .depth = 1), &first,
            1));
        EXPECT(memcmp(given, got, sizeof got) == 0 && first == 0);

        gbt_ticket tickets[3];
        OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64, .ports = ports, .port_count = 2),
                             &buffer));
        for (uint32_t seed = 0; seed < COUNT_OF(tickets); seed++) {
            write_pattern(direct3d, buffer, seed + 1);
            OK(gbt_host_read_async(host, direct3d->port, buffer, 8, 4, &tickets[seed]));
        }
        for (uint32_t seed = COUNT_OF(tickets), word; seed--;) {
            OK(gbt_host_read_result(host, tickets[seed], &word, sizeof word, true));
            EXPECT(word == pattern_word(2, seed + 1));
        }
    }
}

static void d3d11_buffers_get_the_flags_of_their_use(void) {
    tester *d3d11 = need(GBT_API_D3D11);
    const struct {
        gbt_usage usage;
        uint32_t stride;
        UINT bind, misc;
    } cases[] = {{GBT_USAGE_VERTEX, 16, D3D11_BIND_VERTEX_BUFFER},
                 {GBT_USAGE_UNIFORM, 0, D3D11_BIND_CONSTANT_BUFFER},
                 {GBT_USAGE_STORAGE, 16, D3D11_BIND_SHADER_RESOURCE | D3D11_BIND_UNORDERED_ACCESS,
                  D3D11_RESOURCE_MISC_BUFFER_STRUCTURED},
                 {GBT_USAGE_INDIRECT, 0, 0, D3D11_RESOURCE_MISC_DRAWINDIRECT_ARGS}};
    gbt_resource buffer;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        D3D11_BUFFER_DESC desc;
        OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, cases[i].stride, 64, cases[i].usage), &buffer));
        ID3D11Buffer_GetDesc(gbt_d3d11_buffer(d3d11->port, buffer), &desc);
        EXPECT(desc.BindFlags == cases[i].bind && desc.MiscFlags == cases[i].misc);
        expect_pattern(d3d11, buffer, 0);
    }
    REFUSED(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, 0, 64, GBT_USAGE_UNIFORM | GBT_USAGE_VERTEX),
                              &buffer),
            UNSUPPORTED, "has no other use");
}

static void d3d11_objects_have_the_resources_label(void) {
    static const GUID key = {0x429B8C22, 0x9188, 0x4B0C, {0x87, 0x42, 0xAC, 0xB0, 0xBF, 0x85, 0xC2, 0x00}};
    gbt_port *port;
    gbt_resource buffer;
    char label[16] = "";
    OK(gbt_d3d11_attach(hub, GBT_DESC(gbt_d3d11_desc, .flags = GBT_D3D11_MAKE_DEVICE), &port));
    OK(gbt_buffer_create(
        hub, GBT_DESC(gbt_buffer_desc, .size = 64, .flags = GBT_RESOURCE_ALLOW_COPY, .label = "points"),
        &buffer));
    COM(gbt_d3d11_buffer(port, buffer), GetPrivateData, &key, &(UINT){sizeof label}, label);
    EXPECT(strcmp(label, "points") == 0);
}

static void count_done(void *count) {
    ++*(int *)count;
}

static void an_adopted_d3d11_object_is_given_back(void) {
    tester *d3d11 = need(GBT_API_D3D11), *host = need(GBT_API_HOST);
    gbt_texture_desc volume = {0, GBT_FORMAT_RG16_FLOAT, 9, 7, GBT_SHAPE_3D, 5, 1, 2};
    ID3D11Resource *object =
        d3d11_object_create(gbt_d3d11_device(d3d11->port), &volume, 0, D3D11_USAGE_DEFAULT, 0);
    gbt_resource first, second;
    int done = 0;
    OK(gbt_d3d11_adopt(d3d11->port, object, GBT_DESC(gbt_adopt_desc, .done = count_done, .user = &done),
                       &first));
    OK(gbt_d3d11_adopt(d3d11->port, object, NULL, &second));
    EXPECT(first == second && gbt_d3d11_texture(d3d11->port, first) == object && references_of(object) == 2);
    expect_route(d3d11, host, first, GBT_MEMORY_HOST_COPY, GBT_SYNC_HOST);
    OK(gbt_resource_destroy(hub, first));
    OK(gbt_resource_destroy(hub, second));
    OK(gbt_port_finish(d3d11->port));
    EXPECT(done == 1 && ID3D11Resource_Release(object) == 0);
}

static void what_d3d11_cannot_give_is_refused_by_name(void) {
    gbt_port *port = need(GBT_API_D3D11)->port, *other = need(GBT_API_D3D11)->port;
    ID3D11Device *device = gbt_d3d11_device(port);
    const struct {
        DXGI_FORMAT format;
        UINT samples, bind;
        D3D11_USAGE usage;
        gbt_status status;
        const char *words;
    } cases[] = {
        {DXGI_FORMAT_R32G32B32A32_TYPELESS, 1, 0, 0, GBT_ERROR_INCOMPATIBLE_FORMAT,
         "give gbt_adopt_desc.format"},
        {DXGI_FORMAT_D32_FLOAT, 1, D3D11_BIND_DEPTH_STENCIL, 0, GBT_ERROR_INCOMPATIBLE_FORMAT,
         "into a colour texture; or accept a copy"},
        {DXGI_FORMAT_D24_UNORM_S8_UINT, 1, D3D11_BIND_DEPTH_STENCIL, 0, GBT_ERROR_INCOMPATIBLE_FORMAT,
         "or accept a copy"},
        {DXGI_FORMAT_R32G32B32_FLOAT, 1, 0, 0, GBT_ERROR_INCOMPATIBLE_FORMAT, "three channels"},
        {DXGI_FORMAT_NV12, 1, 0, 0, GBT_ERROR_INCOMPATIBLE_FORMAT,
         "cannot both read and draw the planes of nv12"},
        {DXGI_FORMAT_BC1_UNORM, 1, 0, 0, GBT_ERROR_INCOMPATIBLE_FORMAT, "DXGI_FORMAT_BC1_UNORM is none"},
        {DXGI_FORMAT_R8G8B8A8_UNORM, 4, D3D11_BIND_RENDER_TARGET, 0, GBT_ERROR_INCOMPATIBLE_FORMAT,
         "resolve it yourself; or accept a copy"},
        {DXGI_FORMAT_D32_FLOAT, 4, D3D11_BIND_DEPTH_STENCIL, 0, GBT_ERROR_INCOMPATIBLE_FORMAT,
         "or accept a copy"},
        {DXGI_FORMAT_R32_UINT, 4, D3D11_BIND_RENDER_TARGET, 0, GBT_ERROR_INCOMPATIBLE_FORMAT,
         "cannot resolve multisampled integers"},
        {DXGI_FORMAT_R8G8B8A8_UNORM, 1, 0, D3D11_USAGE_STAGING, GBT_ERROR_UNSUPPORTED,
         "D3D11_USAGE_DEFAULT"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        D3D11_TEXTURE2D_DESC desc = {64,
                                     64,
                                     1,
                                     1,
                                     cases[i].format,
                                     {cases[i].samples},
                                     cases[i].usage,
                                     cases[i].bind,
                                     cases[i].usage ? D3D11_CPU_ACCESS_READ : 0};
        ID3D11Texture2D *object;
        gbt_resource texture;
        COM(device, CreateTexture2D, &desc, NULL, &object);
        check_status(gbt_d3d11_adopt(port, (ID3D11Resource *)object, NULL, &texture), cases[i].status,
                     cases[i].words, __FILE__, __LINE__);
        REFUSED(gbt_d3d11_adopt(other, (ID3D11Resource *)object, NULL, &texture), DEVICE_MISMATCH,
                "another ID3D11Device");
        EXPECT(ID3D11Texture2D_Release(object) == 0);
    }
}

static void mistakes_at_attach_are_named(void) {
    ID3D11DeviceContext *deferred;
    gbt_port *port = need(GBT_API_D3D11)->port;
    void *device = gbt_d3d11_device(port);
    REFUSED(gbt_d3d11_adopt(port, device, NULL, &(gbt_resource){0}), BAD_ARGUMENT, "not an ID3D11Resource");
    REFUSED(gbt_d3d11_attach(hub, GBT_DESC(gbt_d3d11_desc, .context = device), &(gbt_port *){0}),
            BAD_ARGUMENT, "not an ID3D11DeviceContext");
    REFUSED(gbt_d3d12_attach(hub, GBT_DESC(gbt_d3d12_desc, .queue = device), &(gbt_port *){0}), BAD_ARGUMENT,
            "not an ID3D12CommandQueue");
    COM(gbt_d3d11_device(port), CreateDeferredContext, 0, &deferred);
    REFUSED(gbt_d3d11_attach(hub, NULL, &port), BAD_ARGUMENT, "either a context");
    REFUSED(gbt_d3d11_attach(hub, GBT_DESC(gbt_d3d11_desc, .context = deferred), &port), BAD_ARGUMENT,
            "immediate");
    REFUSED(gbt_d3d11_attach(hub, GBT_DESC(gbt_d3d11_desc, GBT_D3D11_MAKE_DEVICE, .device = "voodoo"), &port),
            UNSUPPORTED, "no d3d11 device matches");
    REFUSED(gbt_opengl_attach(hub, NULL, &port), WRONG_THREAD, "no OpenGL context is current");
    com_release(deferred);
}

static DWORD WINAPI use_on_another_thread(void *port) {
    REFUSED(gbt_port_finish(port), WRONG_THREAD, "not current");
    return 0;
}

static void a_current_wgl_context_is_attached(void) {
    tester *made = need(GBT_API_OPENGL);
    gbt_port *port;
    OK(gbt_opengl_attach(hub, NULL, &port));
    tester *current = keep(tester_open(hub, port));
    expect_route(made, current, new_buffer(100, 0), GBT_MEMORY_SHARED, GBT_SYNC_GPU);
    HANDLE thread = CreateThread(NULL, 0, use_on_another_thread, port, 0, NULL);
    EXPECT(WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0 && CloseHandle(thread));
}

int main(int count, char **arguments) {
    static const test tests[] = {TEST(own_devices_are_matched_by_luid_and_left_as_found),
                                 TEST(a_predicate_skips_no_copy_and_is_left_set),
                                 TEST(without_shared_handles_it_is_unsupported_or_copied),
                                 TEST(the_host_reads_a_box_and_a_counter),
                                 TEST(d3d11_buffers_get_the_flags_of_their_use),
                                 TEST(d3d11_objects_have_the_resources_label),
                                 TEST(an_adopted_d3d11_object_is_given_back),
                                 TEST(what_d3d11_cannot_give_is_refused_by_name),
                                 TEST(mistakes_at_attach_are_named),

                                 TEST(a_current_wgl_context_is_attached)};
    return run_tests(tests, COUNT_OF(tests), count > 1 ? arguments[1] : NULL, NULL);
}
