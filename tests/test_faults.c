/* Each allocation, driver call and file descriptor of a whole life fails in turn. The error must be clear,
 * the same hub must then do it all, and nothing may be left. */
#include <fcntl.h>
#include <gpubaton/convert.h>
#include <gpubaton/pool.h>
#include <gpubaton/ring.h>
#include <gpubaton/video.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "call_paths.h"
#include "driver_faults.h"
#include "modules.h"
#include "support/foreign.h"
#include "support/gl.h"
#include "taps.h"

enum {
    SIDE = 16,
    WORDS = SIDE * SIDE
};

enum {
    CUDA,
    VULKAN,
    OPENGL,
    OPENCL,
    HOST,
    PORTS
};

/* What a life has made so far. */
typedef struct life {
    gbt_port *ports[PORTS];
    gbt_resource buffer, texture, adopted;
    gbt_pool *pool;
    gbt_ring *ring;
    gbt_fence *fence;
    gbt_module *module;
    gbt_decoder *decoder;
    vk_object *image;
    uint32_t gl_buffer;
    int adoptions; /* whose `done` is yet to come */
} life;

typedef gbt_status stage(life *self);

static gbt_status attach(life *self) {
    static const gbt_api apis[PORTS] = {GBT_API_CUDA, GBT_API_VULKAN, GBT_API_OPENGL, GBT_API_OPENCL,
                                        GBT_API_HOST};
    for (size_t i = has_cuda() ? CUDA : VULKAN; i < PORTS; i++)
        if (!self->ports[i])
            TRY(make_port(hub, apis[i], &self->ports[i]));
    return GBT_OK;
}

static gbt_status pass_round(const life *self, gbt_resource resource) {
    for (size_t i = 0; i < PORTS; i++) {
        if (!self->ports[i])
            continue;
        TRY(gbt_acquire(self->ports[i], &resource, 1, GBT_WRITE));
        TRY(gbt_release(self->ports[i], &resource, 1));
    }
    return GBT_OK;
}

static gbt_status fill(const life *self, gbt_resource buffer) {
    uint32_t words[WORDS];
    pattern_bytes(words, sizeof words, false, 7);
    return gbt_host_write(self->ports[HOST], buffer, 0, words, sizeof words);
}

static void expect_words(const uint32_t *words, uint32_t added) {
    for (uint32_t i = 0; i < WORDS; i++)
        assert_int_equal(words[i], pattern_word(i, 7) + added);
}

static gbt_status check(const life *self, gbt_resource buffer, uint32_t added) {
    uint32_t words[WORDS];
    TRY(gbt_host_read(self->ports[HOST], buffer, 0, words, sizeof words));
    expect_words(words, added);
    return GBT_OK;
}

static gbt_status create_and_convert(life *self) {
    uint32_t words[WORDS];
    TRY(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = sizeof words), &self->buffer));
    TRY(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, SIDE, SIDE, .flags = GBT_RESOURCE_ALLOW_COPY),
        &self->texture));
    TRY(fill(self, self->buffer));
    TRY(pass_round(self, self->buffer));
    TRY(gbt_convert_to_texture(self->ports[VULKAN],
                               GBT_DESC(gbt_convert_desc, .buffer = self->buffer, .element = GBT_ELEMENT_U8,
                                        .channels = "rgba", .texture = self->texture)));
    TRY(pass_round(self, self->texture));
    TRY(gbt_host_read_texture(self->ports[HOST], self->texture, NULL, words, sizeof words));
    expect_words(words, 0);
    return GBT_OK;
}

static void note_done(void *self) {
    ((life *)self)->adoptions--;
}

#define ADOPT_DESC(self) \
    GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY, .done = note_done, .user = (self))

static gbt_status adopt_from_vulkan(life *self) {
    TRY(vk_object_adopt(self->ports[VULKAN], self->image, ADOPT_DESC(self), &self->adopted));
    self->adoptions++;
    return pass_round(self, self->adopted);
}

static gbt_status adopt_from_opengl(life *self) {
    TRY(gbt_opengl_adopt_buffer(self->ports[OPENGL], self->gl_buffer, ADOPT_DESC(self), &self->adopted));
    self->adoptions++;
    TRY(fill(self, self->adopted));
    TRY(pass_round(self, self->adopted));
    return check(self, self->adopted, 0);
}

static gbt_status use_services(life *self) {
    const gbt_buffer_desc *desc = GBT_DESC(gbt_buffer_desc, .size = 4 * WORDS);
    gbt_frame frame = {sizeof frame};
    TRY(gbt_pool_create(hub, NULL, &self->pool));
    TRY(gbt_pool_take_buffer(self->pool, desc, &self->buffer));
    TRY(gbt_fence_create(hub, NULL, &self->fence));
    TRY(gbt_fence_signal(self->ports[VULKAN], self->fence, 1));
    TRY(gbt_fence_wait(self->ports[HOST], self->fence, 1));
    TRY(gbt_ring_create(hub, GBT_DESC(gbt_ring_desc, .slot_count = 2, .buffer = desc), &self->ring));
    TRY(gbt_ring_begin_write(self->ring, self->ports[VULKAN], 0, &frame));
    return gbt_ring_end_write(self->ring, &frame);
}

static gbt_status take_a_picture(life *self) {
    gbt_video_frame frame = {sizeof frame};
    TRY(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4 * WORDS), &self->buffer));
    TRY(fill(self, self->buffer));
    TRY(gbt_decoder_create(self->ports[has_cuda() ? CUDA : VULKAN],
                           GBT_DESC(gbt_decoder_desc, .output = GBT_OUTPUT_SEPARATE_PLANES,
                                    .texture_flags = GBT_RESOURCE_ALLOW_COPY),
                           &self->decoder));
    TRY(gbt_decoder_copy_picture(self->decoder,
                                 GBT_DESC(gbt_picture, .format = {SIDE, SIDE, GBT_CHROMA_420, 8},
                                          .buffer = self->buffer, .planes = {0, WORDS}),
                                 NULL, 0, &frame));
    self->texture = frame.textures[0].resource;
    OK(gbt_resource_destroy(hub, frame.textures[1].resource));
    uint32_t luma[WORDS / 4];
    TRY(gbt_host_read_texture(self->ports[HOST], self->texture, NULL, luma, sizeof luma));
    for (uint32_t i = 0; i < COUNT_OF(luma); i++)
        assert_int_equal(luma[i], pattern_word(i, 7));
    return GBT_OK;
}

static gbt_status launch_from(const blob *code, life *self) {
    gbt_kernel *kernel;
    uint32_t factor = 1;
    TRY(gbt_module_load(hub, GBT_DESC(gbt_module_desc, .code = code->data, code->size), &self->module));
    TRY(gbt_module_get_kernel(self->module, "step", &kernel));
    TRY(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4 * WORDS), &self->buffer));
    TRY(fill(self, self->buffer));
    gbt_arg args[] = {GBT_POINTER(self->buffer, GBT_WRITE), GBT_VALUE(factor)};
    for (size_t i = CUDA; i <= OPENGL; i++)
        TRY(gbt_launch(self->ports[i], GBT_DESC(gbt_launch_desc, 0, kernel, {1}, {WORDS}, 0, 2, args)));
    return check(self, self->buffer, 3);
}

static gbt_status launch(life *self) {
    return launch_from(&kernels_module, self);
}

/* The driver's compiler and its cache are files. */
static gbt_status launch_ptx(life *self) {
    return launch_from(&kernels_ptx_module, self);
}

/* What fails can be tried again. */
static gbt_status clean_up(life *self) {
    gbt_resource *resources[] = {&self->buffer, &self->texture, &self->adopted};
    if (self->ring)
        gbt_ring_cancel_write(self->ring);
    TRY(gbt_ring_destroy(self->ring));
    self->ring = NULL;
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        gbt_holder holder;
        uint32_t count = 0;
        if (!*resources[i])
            continue;
        TRY(gbt_resource_get_holders(hub, *resources[i], &holder, 1, &count));
        if (count)
            TRY(gbt_release(holder.port, resources[i], 1));
        TRY(gbt_resource_destroy(hub, *resources[i]));
        *resources[i] = 0;
    }
    TRY(gbt_decoder_destroy(self->decoder));
    self->decoder = NULL;
    OK(gbt_pool_destroy(self->pool));
    OK(gbt_fence_destroy(self->fence));
    OK(gbt_module_destroy(self->module));
    self->pool = NULL, self->fence = NULL, self->module = NULL;
    for (size_t i = 0; i < 2 * PORTS; i++) /* the second time, all have finished */
        if (self->ports[i % PORTS])
            TRY(gbt_port_finish(self->ports[i % PORTS]));
    return GBT_OK;
}

static gbt_status detach(life *self) {
    for (size_t i = PORTS; i--;) {
        if (self->ports[i])
            TRY(gbt_port_detach(self->ports[i]));
        self->ports[i] = NULL;
    }
    return GBT_OK;
}

static gbt_status attach_and_detach(life *self) {
    TRY(attach(self));
    return detach(self);
}

/* ---- The faults ---- */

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

static void arm_driver(unsigned long spared) {
    failed_driver_call = NULL;
    failing_driver_call = driver_calls + spared + 1;
}

static const char *disarm_driver(gbt_status status) {
    (void)status;
    failing_driver_call = 0;
    return failed_driver_call;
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

static const fault allocation = {arm_allocation, disarm_allocation}, driver = {arm_driver, disarm_driver},
                   files = {arm_files, disarm_files};

/* The library labels its buffers and textures, but for its worker's staging buffer. */
static void expect_no_opengl_objects(const life *self) {
    PFNGLISBUFFERPROC is_memory =
        (PFNGLISBUFFERPROC)gbt_opengl_get_function(self->ports[OPENGL], "glIsMemoryObjectEXT");
    int unlabelled = 0;
    for (GLuint name = 1; name < 64; name++) {
        assert_false(gl.IsTexture(name) || is_memory(name));
        GLsizei length = 0;
        if (gl.IsBuffer(name))
            gl.GetObjectLabel(GL_BUFFER, name, 0, &length, NULL);
        assert_int_equal(length, 0);
        unlabelled += gl.IsBuffer(name) && name != self->gl_buffer;
    }
    assert_in_range(unlabelled, 0, 1);
}

static void prepare(life *self) {
    OK(attach(self));
    gl_load(self->ports[OPENGL]);
    if (!self->gl_buffer)
        self->gl_buffer = gl_object_create(NULL, 4 * WORDS);
    if (!self->image)
        self->image = vk_object_create(
            self->ports[VULKAN],
            GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, SIDE, SIDE, GBT_SHAPE_2D, 1, 1, 1), 0,
            IN_A_BLOCK, 0);
}

/* A hand-off or a launch that fails half way loses its port, or the library's own in that API. */
static void replace_lost_ports(life *self, gbt_api blamed) {
    unsigned lost = 0;
    for (gbt_port **port = self->ports; port < self->ports + PORTS; port++) {
        if (!*port ||
            !(port_info(*port).lost || (port_info(*port).api == blamed && blamed != GBT_API_VULKAN)))
            continue;
        if (port == &self->ports[VULKAN] && self->image) { /* its device goes with it */
            vk_object_destroy(self->image);
            self->image = NULL;
        }
        if (port == &self->ports[OPENGL]) /* and so does its context */
            self->gl_buffer = 0;
        OK(gbt_port_detach(*port));
        *port = NULL;
        lost++;
    }
    assert_true(lost > 0);
}

/* The library's own queue may still be clearing what was made last. */
static void expect_nothing_left(life *self) {
    double start = seconds_now();
    for (OK(clean_up(self)); hub_counters(hub).retired && seconds_now() - start < 10; pause_briefly())
        OK(clean_up(self));
    gbt_counters counters = hub_counters(hub);
    assert_int_equal(counters.resources + counters.retired + counters.bytes_allocated, 0);
    assert_int_equal(self->adoptions, 0);
}

static struct sweep {
    stage *tested;
    const fault *kind;
    unsigned long faults, errors;
    char last[128]; /* the last fault that was met, until the sweep has passed */
} sweep;

static void begin_life(life *self) {
    if (sweep.tested != attach_and_detach)
        prepare(self);
}

static void end_life(const life *self) {
    if (self->image) {
        expect_no_opengl_objects(self);
        vk_object_destroy(self->image);
    }
    restart_hub(0);
    assert_int_equal(driver_objects, 0);
}

static void expect_it_to_work(life *self) {
    OK(sweep.tested(self));
    expect_nothing_left(self);
}

/* Gives whether the fault was met. */
static bool try_fault(life *self, unsigned long spared) {
    renew_watchdog();
    sweep.kind->arm(spared);
    gbt_status status = sweep.tested(self);
    status = status == GBT_OK ? clean_up(self) : status;
    const char *failed = sweep.kind->disarm(status);
    if (failed)
        snprintf(sweep.last, sizeof sweep.last, "number %lu, %s", spared, failed);
    if (status != GBT_OK) {
        bool is_lost = strstr(gbt_last_error()->message, " is lost");
        bool is_drivers = is_lost || (sweep.kind == &files && status == GBT_ERROR_DRIVER);
        check_status(status, is_drivers ? GBT_ERROR_DRIVER : GBT_ERROR_OUT_OF_MEMORY,
                     failed ? failed : "no fault", __FILE__, __LINE__);
        if (is_lost) {
            replace_lost_ports(self, gbt_last_error()->api);
            begin_life(self);
        }
    }
    sweep.faults += failed != NULL;
    sweep.errors += status != GBT_OK;
    expect_nothing_left(self);
    expect_it_to_work(self);
    return failed;
}

/* This also meets what is done only the first time. It makes the devices anew, which is slow on a GPU. */
static bool try_fault_in_a_new_hub(unsigned long spared) {
    life self = {0};
    begin_life(&self);
    bool was_met = try_fault(&self, spared);
    end_life(&self);
    return was_met;
}

static void try_each_fault_in_one_hub(void) {
    life self = {0};
    begin_life(&self);
    expect_it_to_work(&self);
    if (sweep.tested != attach_and_detach)
        for (unsigned long spared = 0; try_fault(&self, spared); spared++)
            continue;
    end_life(&self);
}

static void fail_each(const fault *kind, stage *tested) {
    path_depth = kind == &files ? 0 : number_from("GBT_TEST_PATH_DEPTH", has_cuda() ? 3 : 0);
    sweep = (struct sweep){tested, kind};
    if (tested == launch || tested == launch_ptx)
        need_cuda_driver();
    driver_faults_begin(!has_cuda());
    try_each_fault_in_one_hub(); /* in which drivers also open the files that they keep */
    unsigned long in_one_hub = sweep.faults, errors_in_one_hub = sweep.errors;
    int before = open_files();
    only_new_paths = true;
    for (unsigned long spared = 0; try_fault_in_a_new_hub(spared); spared++)
        continue;
    printf("%lu faults in one hub and %lu in new ones gave %lu errors\n", in_one_hub,
           sweep.faults - in_one_hub, sweep.errors);
    *sweep.last = '\0';
    assert_true(path_depth ? sweep.errors > 0 : sweep.errors > errors_in_one_hub);
    assert_int_equal(open_files(), before);
}

static int end_fault_test(void **state) {
    if (*sweep.last)
        printf("the last fault was %s\n", sweep.last);
    only_new_paths = false;
    driver_faults_end();
    return end_test(state);
}

#define STAGES(X, kind) \
    X(kind, create_and_convert) X(kind, adopt_from_vulkan) X(kind, adopt_from_opengl) X(kind, launch)
#define CASES(X)                  \
    STAGES(X, allocation)         \
    STAGES(X, driver)             \
    STAGES(X, files)              \
    X(files, launch_ptx)          \
    X(allocation, take_a_picture) \
    X(driver, take_a_picture)     \
    X(allocation, use_services)   \
    X(driver, use_services) X(allocation, attach_and_detach) X(driver, attach_and_detach)
#define DEFINE(kind, tested)         \
    CASE(kind##_fails_in_##tested) { \
        fail_each(&(kind), tested);  \
    }
#define ENTRY(kind, tested) \
    cmocka_unit_test_setup_teardown(kind##_fails_in_##tested, start_test, end_fault_test),
CASES(DEFINE)

GROUP(faults, CASES(ENTRY))
