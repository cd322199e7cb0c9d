/* Each allocation, driver call and file descriptor of a whole life fails in turn. The error must be clear,
 * the same hub must then do it all, and nothing may be left. */
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/fixtures/call_paths.h"
#include "tests/fixtures/driver_faults.h"
#include "tests/fixtures/modules.h"
#include "tests/fixtures/taps.h"
#include "tests/stress/life.h"

typedef struct fault {
    void (*arm)(unsigned long spared);
    /* Gives what failed, or NULL if the run did not get that far. */
    const char *(*disarm)(gbt_status status);
} fault;

static void arm_allocation(unsigned long spared) {
    failing_allocation = allocations + spared + 1;
}

static const char *disarm_allocation(gbt_status status) {
    (void)status;
    bool has_failed = allocations >= failing_allocation;
    failing_allocation = 0;
    return has_failed ? "host memory" : NULL;
}

static const char *disarm_driver(gbt_status status) {
    (void)status;
    return stop_failing_calls();
}

static struct rlimit usual_files;
static int fillers[1024];
static size_t filler_count;

static void arm_files(unsigned long spared) {
    getrlimit(RLIMIT_NOFILE, &usual_files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){COUNT_OF(fillers), usual_files.rlim_max});
    while ((fillers[filler_count] = dup(STDERR_FILENO)) >= 0)
        filler_count++;
    assert_true(spared <= filler_count);
    for (; spared; spared--)
        close(fillers[--filler_count]);
}

static const char *disarm_files(gbt_status status) {
    while (filler_count)
        assert_int_equal(close(fillers[--filler_count]), 0);
    setrlimit(RLIMIT_NOFILE, &usual_files);
    return status == GBT_OK ? NULL : "file descriptor";
}

static const fault allocation = {arm_allocation, disarm_allocation},
                   driver = {fail_call_after, disarm_driver}, files = {arm_files, disarm_files};

/* A hand-off or a launch that fails half way loses its port, or the library's own in that API. */
static void drop_lost_ports(life *self, gbt_api blamed) {
    if (blamed == GBT_API_VULKAN && self->ports[GBT_API_D3D12]) /* it lies beneath */
        blamed = GBT_API_D3D12;
    unsigned lost = 0;
    for (gbt_api api = 0; api < COUNT_OF(self->ports); api++) {
        if (!self->ports[api] ||
            !(port_info(self->ports[api]).lost || (api == blamed && api != GBT_API_VULKAN)))
            continue;
        life_drop_port(self, api);
        lost++;
    }
    assert_true(lost > 0);
}

/* The library's own queue may still be clearing what was made last. */
static void expect_nothing_left(life *self) {
    double start = seconds_now();
    for (OK(life_clean_up(self)); hub_counters(hub).retired && seconds_now() - start < 10; pause_briefly())
        OK(life_clean_up(self));
    gbt_counters counters = hub_counters(hub);
    assert_int_equal(counters.resources + counters.retired + counters.bytes_allocated, 0);
    assert_int_equal(self->adoptions, 0);
}

static struct sweep {
    const stage *tested;
    const fault *kind;
    unsigned long faults, errors;
    long heap_blocks; /* with an empty hub */
    char last[128];   /* the last fault that was met, until the sweep has passed */
    char names[4096]; /* of all that were met */
} sweep;

static void end_life(life *self) {
    life_end(self);
    assert_int_equal(driver_objects, 0);
    assert_int_equal(heap_blocks, sweep.heap_blocks);
}

static void expect_it_to_work(life *self) {
    life_prepare(self);
    self->routes = 0;
    OK(sweep.tested->run(self));
    expect_nothing_left(self);
}

static void expect_clear_error(life *self, gbt_status status, const char *failed) {
    const gbt_error *error = gbt_last_error();
    bool is_lost = strstr(error->message, "' is lost");
    bool is_drivers = is_lost || (sweep.kind == &files && status == GBT_ERROR_DRIVER);
    if (error->api == GBT_API_D3D12 && strncmp(failed, "vkCreate", 8) == 0) /* on vkd3d's behalf */
        failed = "vkd3d_create_";
    gbt_status wanted = strstr(error->message, "the hub cannot be destroyed yet") ? GBT_ERROR_BUSY
                        : is_drivers                                              ? GBT_ERROR_DRIVER
                                                                                  : GBT_ERROR_OUT_OF_MEMORY;
    check_status(status, wanted, failed, __FILE__, __LINE__);
    if (is_lost && !self->own_hub)
        drop_lost_ports(self, error->api);
}

static void note_fault(unsigned long spared, const char *failed) {
    char entry[80];
    snprintf(sweep.last, sizeof sweep.last, "number %lu, %s", spared, failed);
    snprintf(entry, sizeof entry, " %s;", failed);
    if (!strstr(sweep.names, entry))
        strncat(sweep.names, entry, sizeof sweep.names - 1 - strlen(sweep.names));
    sweep.faults++;
}

/* Gives whether the fault was met. */
static bool try_fault(life *self, unsigned long spared) {
    renew_watchdog();
    life_prepare(self);
    self->routes = 0;
    double start = seconds_now();
    sweep.kind->arm(spared);
    gbt_status status = sweep.tested->run(self);
    status = status == GBT_OK ? life_clean_up(self) : status;
    const char *failed = sweep.kind->disarm(status);
    if (failed)
        note_fault(spared, failed);
    if (status != GBT_OK)
        expect_clear_error(self, status, failed ? failed : "no fault");
    sweep.errors += status != GBT_OK;
    expect_nothing_left(self);
    assert_true(seconds_now() - start < HUB_TIMEOUT_SECONDS); /* no wait was left to run out */
    uint64_t routes = self->routes;
    expect_it_to_work(self);
    if (status == GBT_OK) /* no fault may pass for a reason to copy, or to wait on the host */
        assert_int_equal(routes, self->routes);
    return failed;
}

/* This also meets what is done only the first time. It makes the devices anew, which is slow on a GPU. */
static bool try_fault_in_a_new_hub(unsigned long spared) {
    life self = {sweep.tested};
    bool was_met = try_fault(&self, spared);
    end_life(&self);
    return was_met;
}

static void try_each_fault_in_one_hub(void) {
    life self = {sweep.tested};
    expect_it_to_work(&self);
    for (unsigned long spared = 0; try_fault(&self, spared); spared++)
        continue;
    end_life(&self);
}

static void fail_each(const fault *kind, const stage *tested) {
    path_depth = kind == &files ? 0 : number_from("GBT_TEST_PATH_DEPTH", has_cuda() ? 3 : 0);
    sweep = (struct sweep){tested, kind};
    if (tested->needs_cuda)
        need_cuda_driver();
    restart_hub(tested->disabled);
    gbt_device_list(GBT_API_VULKAN, NULL, 0, &(uint32_t){0}); /* which keeps an instance for good */
    life_open_contexts(tested);
    vulkan_has_thunks = true;
    driver_objects = 0;
    sweep.heap_blocks = heap_blocks;
    try_each_fault_in_one_hub(); /* in which drivers also open the files that they keep */
    unsigned long in_one_hub = sweep.faults, errors_in_one_hub = sweep.errors;
    printf("%lu faults in one hub gave %lu errors\n", in_one_hub, errors_in_one_hub);
    int before = open_files();
    only_new_paths = true;
    for (unsigned long spared = 0; try_fault_in_a_new_hub(spared); spared++)
        continue;
    printf("%lu in new hubs gave %lu; all were of:%s\n", sweep.faults - in_one_hub,
           sweep.errors - errors_in_one_hub, sweep.names);
    *sweep.last = '\0';
    assert_true(path_depth ? sweep.errors > 0 : sweep.errors > errors_in_one_hub);
    assert_int_equal(open_files(), before);
}

static int end_fault_test(void **state) {
    failing_allocation = 0; /* a failed assertion may have left one armed */
    stop_failing_calls();
    if (filler_count)
        disarm_files(GBT_OK);
    if (*sweep.last)
        printf("the last fault was %s\n", sweep.last);
    only_new_paths = vulkan_has_thunks = false;
    int failed = end_test(state);
    life_close_contexts();
    return failed;
}

/* clang-format off */
#define STAGES(X, kind) \
    X(kind, create_and_convert) X(kind, adopt_from_vulkan) X(kind, adopt_from_opengl) X(kind, adopt_from_cuda) \
    X(kind, export_and_import) X(kind, launch)
#define MORE_STAGES(X, kind) \
    X(kind, create_without_vulkan) X(kind, create_zeros) X(kind, create_with_d3d12) X(kind, take_a_picture) \
    X(kind, decode) X(kind, use_services) X(kind, attach_cuda) X(kind, attach_vulkan) X(kind, attach_opengl) \
    X(kind, attach_opencl) X(kind, attach_d3d12) X(kind, detach_with_contents) X(kind, destroy_a_hub)
#define CASES(X) \
    STAGES(X, allocation) MORE_STAGES(X, allocation) STAGES(X, driver) MORE_STAGES(X, driver) \
    STAGES(X, files) X(files, launch_ptx)
/* clang-format on */
#define DEFINE(kind, tested)           \
    CASE(kind##_fails_in_##tested) {   \
        fail_each(&(kind), &(tested)); \
    }
#define ENTRY(kind, tested) \
    cmocka_unit_test_setup_teardown(kind##_fails_in_##tested, start_test, end_fault_test),
CASES(DEFINE)

GROUP(faults, CASES(ENTRY))
