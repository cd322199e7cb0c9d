/* Each allocation and each call of Direct3D's fails in turn, in a new hub. The error must name its cause,
 * that hub must then do it all, and nothing may be left. */
#include <stdio.h>
#include <string.h>

#include "com_faults.h"

enum {
    SIDE = 8,
    WORDS = SIDE * SIDE
};

/* The caller's own, since making them is slow. */
static ID3D12CommandQueue *queue;
static ID3D11DeviceContext *contexts[2];
static ID3D11Device *devices[2];

static gbt_port *ports[4], **const host = ports, **const d3d12 = ports + 1, **const d3d11 = ports + 2;
static gbt_resource resource;

static gbt_status attach(void) {
    if (!*host)
        TRY(make_port(hub, GBT_API_HOST, host));
    if (!*d3d12 && !doubles()->has_no_fences)
        TRY(gbt_d3d12_attach(hub, GBT_DESC(gbt_d3d12_desc, .queue = queue), d3d12));
    for (size_t i = 0; i < 1U + doubles()->has_no_fences; i++)
        if (!d3d11[i])
            TRY(gbt_d3d11_attach(hub, GBT_DESC(gbt_d3d11_desc, .context = contexts[i]), &d3d11[i]));
    return GBT_OK;
}

static gbt_status make_devices(void) {
    if (!*d3d12)
        TRY(make_port(hub, GBT_API_D3D12, d3d12));
    return *d3d11 ? GBT_OK : make_port(hub, GBT_API_D3D11, d3d11);
}

static gbt_status pass_round(void) {
    uint32_t words[WORDS], got[WORDS];
    bool is_texture = resource_info(hub, resource).format;
    pattern_bytes(words, sizeof words, false, 7);
    TRY(is_texture ? gbt_host_write_texture(*host, resource, NULL, words, sizeof words)
                   : gbt_host_write(*host, resource, 0, words, sizeof words));
    for (gbt_port **port = d3d12; port < ports + COUNT_OF(ports); port++) {
        if (!*port)
            continue;
        TRY(gbt_acquire(*port, &resource, 1, GBT_WRITE));
        TRY(gbt_release(*port, &resource, 1));
    }
    TRY(is_texture ? gbt_host_read_texture(*host, resource, NULL, got, sizeof got)
                   : gbt_host_read(*host, resource, 0, got, sizeof got));
    EXPECT(memcmp(got, words, sizeof got) == 0);
    return GBT_OK;
}

static gbt_status create_buffer(void) {
    TRY(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4 * WORDS, .flags = GBT_RESOURCE_ALLOW_COPY),
                          &resource));
    return pass_round();
}

static gbt_status create_texture(void) {
    TRY(gbt_texture_create(hub, GBT_DESC(gbt_texture_desc, GBT_FORMAT_BGRA8_UNORM, SIDE, SIDE), &resource));
    return pass_round();
}

static gbt_status adopt_from_d3d12(void) {
    gbt_texture_desc shape = flat(GBT_FORMAT_BGRA8_UNORM, SIDE, SIDE);
    D3D12_RESOURCE_DESC desc = d3d12_desc_of(&shape, 0);
    desc.Flags = D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET;
    ID3D12Resource *object =
        d3d12_object_create(the_device(), desc, D3D12_HEAP_TYPE_DEFAULT, D3D12_HEAP_FLAG_SHARED);
    gbt_status status =
        gbt_d3d12_adopt(*d3d12, GBT_DESC(gbt_d3d12_object, .resource = object), NULL, &resource);
    com_release(object);
    return status == GBT_OK ? pass_round() : status;
}

static gbt_status adopt_from_d3d11(void) {
    gbt_texture_desc shape = flat(GBT_FORMAT_BGRA8_UNORM, SIDE, SIDE);
    ID3D11Resource *object =
        d3d11_object_create(*devices, &shape, 0, D3D11_USAGE_DEFAULT, D3D11_RESOURCE_MISC_SHARED);
    gbt_status status = gbt_d3d11_adopt(*d3d11, object, NULL, &resource);
    com_release(object);
    return status == GBT_OK ? pass_round() : status;
}

static gbt_status clean_up(void) {
    gbt_holder holder;
    uint32_t count = 0;
    if (resource)
        OK(gbt_resource_get_holders(hub, resource, &holder, 1, &count));
    if (count && !port_info(holder.port).lost)
        TRY(gbt_release(holder.port, &resource, 1));
    if (resource)
        OK(gbt_resource_destroy(hub, resource));
    resource = 0;
    return GBT_OK;
}

static void restart_hub(void) {
    bool has_no_fences = doubles()->has_no_fences;
    OK(gbt_hub_destroy(hub));
    memset(ports, 0, sizeof ports);
    doubles_reset();
    doubles()->has_no_fences = has_no_fences;
    OK(gbt_hub_create(NULL, &hub));
}

/* The lost go first, as they may hold what the others keep. */
static void detach_devices(void) {
    for (int round = 0; round < 2; round++) {
        for (gbt_port **port = d3d12; port < ports + COUNT_OF(ports); port++) {
            if (!*port || !(round || port_info(*port).lost))
                continue;
            OK(gbt_port_detach(*port));
            *port = NULL;
        }
    }
}

static long things_held(void) {
    return heap_blocks +
           (long)(references_of(the_device()) + references_of(devices[0]) + references_of(devices[1]));
}

/* A fault that gave no error may have cost a view its mutex, which only the devices' own work shows. */
static void expect_devices_to_agree(void) {
    tester *pair[] = {tester_open(hub, *d3d11), tester_open(hub, *d3d12 ? *d3d12 : d3d11[1])};
    for (uint32_t i = 0; i < 2; i++) {
        write_pattern(pair[i], resource, i + 1);
        expect_pattern(pair[!i], resource, i + 1);
    }
    tester_close(pair[0]);
    tester_close(pair[1]);
}

/* If the queue of the library's private device is lost, so is the hub. */
static void recover(gbt_status status, const char *failed) {
    const gbt_error *error = gbt_last_error();
    bool is_lost = strstr(error->message, "' is lost");
    bool takes_the_hub = is_lost && error->api == GBT_API_D3D12 && strstr(error->message, "gpubaton's own");
    check_status(status, is_lost ? GBT_ERROR_DRIVER : GBT_ERROR_OUT_OF_MEMORY, failed, __FILE__, __LINE__);
    OK(clean_up());
    if (takes_the_hub)
        restart_hub();
    else if (is_lost)
        detach_devices();
}

static void fail_each(gbt_status (*stage)(void)) {
    bool attaches = stage == attach || stage == make_devices;
    unsigned long errors = 0, spared = 0;
    long before = things_held();
    for (const char *failed = ""; failed; spared++) {
        if (!attaches)
            OK(attach());
        fail_call_after(spared);
        gbt_status status = stage();
        if (status == GBT_OK && failed_call && resource)
            expect_devices_to_agree();
        status = status == GBT_OK ? clean_up() : status;
        failed = stop_failing_calls();
        errors += status != GBT_OK;
        if (status != GBT_OK)
            recover(status, failed ? failed : "no fault");
        if (!attaches)
            OK(attach());
        OK(stage());
        OK(clean_up());
        restart_hub();
        if (things_held() != before)
            die("fault %lu, in %s, left %ld things", spared, failed, things_held() - before);
    }
    printf("%lu faults gave %lu errors\n", spared - 1, errors);
    EXPECT(errors > 0);
}

static void faults_in_attaching(void) {
    fail_each(attach);
}

static void faults_in_making_devices(void) {
    fail_each(make_devices);
}

static void faults_in_a_buffer(void) {
    fail_each(create_buffer);
}

static void faults_in_a_texture(void) {
    fail_each(create_texture);
}

static void faults_in_a_texture_with_a_keyed_mutex(void) {
    doubles()->has_no_fences = true;
    fail_each(create_texture);
}

static void faults_in_adopting_from_d3d12(void) {
    fail_each(adopt_from_d3d12);
}

static void faults_in_adopting_from_d3d11(void) {
    fail_each(adopt_from_d3d11);
}

static void keep_devices(void) {
    gbt_port *port;
    OK(gbt_hub_create(NULL, &hub));
    OK(make_port(hub, GBT_API_D3D12, &port));
    queue = gbt_d3d12_queue(port);
    ID3D12CommandQueue_AddRef(queue);
    for (size_t i = 0; i < COUNT_OF(contexts); i++) {
        OK(make_port(hub, GBT_API_D3D11, &port));
        contexts[i] = gbt_d3d11_context(port);
        ID3D11DeviceContext_AddRef(contexts[i]);
        devices[i] = gbt_d3d11_device(port);
    }
    OK(gbt_hub_destroy(hub));
}

int main(int count, char **arguments) {
    const test tests[] = {TEST(faults_in_attaching),
                          TEST(faults_in_making_devices),
                          TEST(faults_in_a_buffer),
                          TEST(faults_in_a_texture),
                          TEST(faults_in_a_texture_with_a_keyed_mutex),
                          TEST(faults_in_adopting_from_d3d12),
                          TEST(faults_in_adopting_from_d3d11)};
    tap_the_library();
    keep_devices();
    REFUSED(gbt_port_detach(NULL), BAD_ARGUMENT, ""); /* the first error allocates the thread's storage */
    tap_methods(queue, contexts[0]);
    doubles_reset();
    return run_tests(tests, COUNT_OF(tests), count > 1 ? arguments[1] : NULL, doubles_reset);
}
