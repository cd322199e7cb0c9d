#include "harness.h"

#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WATCHDOG_SECONDS = 240,
    MOST_ACTORS = 16
};

gbt_hub *hub;
static actor *open_actors[MOST_ACTORS];
static uint32_t hub_flags, opengl_flags;
static bool with_opencl;
static atomic_uint problems;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char log_text[1 << 16];

void count_problem(const char *message) {
    if (problems++ < 5)
        fprintf(stderr, "%.700s\n", message);
}

static void keep_log(void *user, gbt_log_level level, const char *message) {
    (void)user;
    if (level == GBT_LOG_ERROR)
        count_problem(message);
    pthread_mutex_lock(&log_lock);
    size_t length = strlen(log_text);
    snprintf(log_text + length, sizeof log_text - length, "%s\n", message);
    pthread_mutex_unlock(&log_lock);
}

unsigned times_logged(const char *text) {
    unsigned times = 0;
    for (const char *at = strstr(log_text, text); at; at = strstr(at + 1, text))
        times++;
    return times;
}

void forget_log(void) {
    pthread_mutex_lock(&log_lock);
    log_text[0] = '\0';
    pthread_mutex_unlock(&log_lock);
}

static void close_hub(void) {
    for (size_t i = 0; i < MOST_ACTORS; i++)
        if (open_actors[i])
            dismiss(open_actors[i]);
    gbt_hub *closing = hub;
    hub = NULL;
    OK(gbt_hub_destroy(closing));
}

void restart_hub(uint32_t disabled_apis) {
    restart_hub_with(disabled_apis, 0);
}

void restart_hub_with(uint32_t disabled_apis, uint32_t flags) {
    close_hub();
    OK(gbt_hub_create(GBT_DESC(gbt_hub_desc, .flags = hub_flags | flags, .log = keep_log,
                               .disabled_apis = disabled_apis, .timeout_ms = 1000 * HUB_TIMEOUT_SECONDS),
                      &hub));
}

void renew_watchdog(void) {
    alarm(WATCHDOG_SECONDS);
}

static int start_with(uint32_t flags) {
    renew_watchdog();
    hub_flags = flags;
    problems = 0;
    with_opencl = false;
    opengl_flags = GBT_OPENGL_MAKE_CONTEXT;
    forget_log();
    restart_hub(0);
    return 0;
}

int start_test(void **state) {
    (void)state;
    return start_with(GBT_HUB_VALIDATE);
}

int start_unvalidated_test(void **state) {
    (void)state;
    return start_with(0);
}

int start_binary_test(void **state) {
    start_test(state);
    opengl_flags |= GBT_OPENGL_BINARY_SEMAPHORES;
    return 0;
}

void include_opencl(void) {
    with_opencl = true;
}

int start_opencl_test(void **state) {
    start_test(state);
    include_opencl();
    return 0;
}

int end_test(void **state) {
    (void)state;
    close_hub();
    assert_int_equal(problems, 0);
    return 0;
}

void skip_even_on_a_gpu(const char *reason) {
    printf("skipped: %s\n", reason);
    skip();
}

void skip_because(const char *reason) {
    if (getenv("GBT_REQUIRE_GPU"))
        fail_msg("this test must run here: %s", reason);
    skip_even_on_a_gpu(reason);
}

actor *adopt_port(gbt_port *port) {
    size_t free_place = 0;
    while (open_actors[free_place])
        assert_true(++free_place < MOST_ACTORS);
    return open_actors[free_place] = actor_open(hub, port);
}

actor *vulkan_on(const char *device) {
    gbt_port *port;
    OK(gbt_vulkan_attach(hub,
                         GBT_DESC(gbt_vulkan_desc,
                                  .flags = GBT_VULKAN_MAKE_DEVICE | GBT_VULKAN_INLINE_KERNELS,
                                  .device_name = device),
                         &port));
    return adopt_port(port);
}

gbt_port *dismiss(actor *self) {
    gbt_port *port = self->port;
    for (size_t i = 0; i < MOST_ACTORS; i++)
        if (open_actors[i] == self)
            open_actors[i] = NULL;
    actor_close(self);
    return port;
}

/* Only CUDA may be missing: the software drivers are installed with the tests. */
actor *need(gbt_api api) {
    gbt_port *port;
    gbt_status status = api == GBT_API_OPENGL
                            ? gbt_opengl_attach(hub, GBT_DESC(gbt_opengl_desc, .flags = opengl_flags), &port)
                            : make_port(hub, api, &port);
    if (api == GBT_API_CUDA && status == GBT_ERROR_UNSUPPORTED)
        skip_because(gbt_last_error()->message);
    OK(status);
    if (api == GBT_API_OPENGL && opengl_flags & GBT_OPENGL_BINARY_SEMAPHORES && !is_on_gpu(port))
        skip_because("software drivers have no shared semaphores");
    return adopt_port(port);
}

bool has_cuda(void) {
    uint32_t gpus;
    return getenv("GBT_REQUIRE_GPU") || gbt_device_list(GBT_API_CUDA, NULL, 0, &gpus) == GBT_OK;
}

gbt_fence *need_exportable_fence(void) {
    gbt_fence *fence;
    gbt_status status = gbt_fence_create(hub, GBT_DESC(gbt_fence_desc, GBT_FENCE_EXPORTABLE), &fence);
    if (status == GBT_ERROR_UNSUPPORTED)
        skip_because("software drivers have no shared semaphores");
    OK(status);
    return fence;
}

size_t need_all(actor *actors[API_COUNT]) {
    size_t count = 0;
    for (size_t i = has_cuda() ? 0 : 1; i < API_COUNT; i++)
        if (all_apis[i] == GBT_API_OPENCL ? with_opencl : all_apis[i] != GBT_API_D3D12)
            actors[count++] = need(all_apis[i]);
    return count;
}

actor *among(actor *const *actors, gbt_api api) {
    while ((*actors)->api != api)
        actors++;
    return *actors;
}

void check_status(gbt_status got, gbt_status wanted, const char *words, const char *file, int line) {
    const gbt_error *error = gbt_last_error();
    if (got == wanted && (got == GBT_OK || (error->status == got && strstr(error->message, words))))
        return;
    print_error("wanted %s with \"%s\", got %s: %s\n", gbt_status_name(wanted), words, gbt_status_name(got),
                got == GBT_OK ? "" : error->message);
    _fail(file, line);
}

gbt_resource new_buffer(uint64_t size, const char *label) {
    gbt_resource buffer;
    OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = size, .label = label), &buffer));
    return buffer;
}

gbt_resource new_texture(uint32_t width, uint32_t height) {
    gbt_resource texture;
    OK(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = width, .height = height),
        &texture));
    return texture;
}

gbt_route route_of(const actor *from, const actor *to, gbt_resource resource) {
    gbt_route route = {.struct_size = sizeof route};
    OK(gbt_resource_get_route(from->port, to->port, resource, &route));
    return route;
}

uint32_t holder_count(gbt_resource resource) {
    uint32_t count;
    OK(gbt_resource_get_holders(hub, resource, NULL, 0, &count));
    return count;
}

void write_pattern(actor *writer, gbt_resource resource, uint32_t seed) {
    OK(gbt_acquire(writer->port, &resource, 1, GBT_DISCARD));
    actor_fill(writer, resource, seed);
    OK(gbt_release(writer->port, &resource, 1));
}

static void take_snapshot(actor *reader, gbt_resource resource) {
    OK(gbt_acquire(reader->port, &resource, 1, GBT_READ));
    actor_snapshot(reader, resource);
    OK(gbt_release(reader->port, &resource, 1));
}

const void *contents_of(actor *reader, gbt_resource resource) {
    take_snapshot(reader, resource);
    reader->ops->finish(reader);
    return reader->ops->snapshot(reader, resource_info(hub, resource).size);
}

void expect_pattern(actor *reader, gbt_resource resource, uint32_t seed) {
    take_snapshot(reader, resource);
    int64_t wrong = actor_first_wrong_byte(reader, seed);
    if (wrong >= 0)
        fail_msg("%s read a wrong byte at %lld of pattern %u", gbt_api_name(reader->api), (long long)wrong,
                 seed);
}

void write_texels(actor *writer, gbt_resource texture, uint32_t seed) {
    OK(gbt_acquire(writer->port, &texture, 1, GBT_DISCARD));
    actor_put_texels(writer, texture, seed);
    OK(gbt_release(writer->port, &texture, 1));
}

void get_texels(actor *reader, gbt_resource texture) {
    OK(gbt_acquire(reader->port, &texture, 1, GBT_READ));
    actor_get_texels(reader, texture);
    OK(gbt_release(reader->port, &texture, 1));
}

void expect_texels(actor *reader, gbt_resource texture, uint32_t seed) {
    get_texels(reader, texture);
    int64_t wrong = actor_first_wrong_texel_byte(reader, texture, seed);
    gbt_resource_info info = resource_info(hub, texture);
    if (wrong >= 0)
        fail_msg("%s read a wrong byte at %lld of a %s %s texture", gbt_api_name(reader->api),
                 (long long)wrong, gbt_shape_name(info.shape), gbt_format_name(info.format));
}

void write_anything(actor *writer, gbt_resource resource, uint32_t seed) {
    (resource_info(hub, resource).format ? write_texels : write_pattern)(writer, resource, seed);
}

void expect_anything(actor *reader, gbt_resource resource, uint32_t seed) {
    (resource_info(hub, resource).format ? expect_texels : expect_pattern)(reader, resource, seed);
}

void expect_every_word(actor *reader, gbt_resource texture, uint32_t word) {
    uint64_t size = resource_info(hub, texture).size;
    get_texels(reader, texture);
    reader->ops->finish(reader);
    const uint32_t *got = reader->ops->snapshot(reader, size);
    for (uint64_t i = 0; i < size / 4; i++)
        if (got[i] != word)
            fail_msg("%s read 0x%08x at texel %llu, not 0x%08x", gbt_api_name(reader->api), got[i],
                     (unsigned long long)i, word);
}

void expect_usable(actor *first, actor *second) {
    const char *const names[] = {"buffer-4097", "rgba8-257x129"};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        outcome result =
            scenario_run(scenario_named(names[i / 2]), i % 2 ? second : first, i % 2 ? first : second, 0);
        if (!result.passed)
            fail_msg("%s", result.reason);
    }
}

uint32_t number_from(const char *variable, uint32_t otherwise) {
    const char *text = getenv(variable);
    uint32_t number = text ? (uint32_t)strtoul(text, NULL, 10) : 0;
    return number ? number : otherwise;
}

int open_files(void) {
    DIR *folder = opendir("/proc/self/fd");
    assert_non_null(folder);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

void on_another_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, function, argument), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

void expect_freed_soon(void) {
    for (double start = seconds_now(); hub_counters(hub).retired && seconds_now() - start < 5;)
        pause_briefly();
    assert_int_equal(hub_counters(hub).retired, 0);
}
