#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "tests/unit/mock.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct mock_context {
    gbti_context base;
    mock_desc desc;
    atomic_bool is_away;
} mock_context;

typedef struct mock_view {
    gbti_view base;
    void *memory, *own_memory;
} mock_view;

typedef struct mock_queue {
    bool is_stalled;
    uint64_t submitted, completed;
} mock_queue;

/* An import is the very object, with one more reference. */
typedef struct mock_semaphore {
    atomic_int references;
    mock_queue *queue; /* whose timeline it is */
    uint64_t value;
} mock_semaphore;

gbti_backend mock_backends[MOCK_API_END];
gbti_private_api mock_private_api;
gbti_handle_kind mock_new_kind;
bool mock_has_private_device;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* The reaper calls in too. */
static char calls[1 << 14];
static atomic_int objects;
static struct {
    const char *call;
    gbt_status status;
    unsigned times;
} failure;

static const char *label_of(const gbti_context *context) {
    return ((const mock_context *)context)->desc.label;
}

static gbt_status record(const char *format, ...) GBTI_PRINTF(1);
static gbt_status record(const char *format, ...) {
    char call[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call, sizeof call, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&lock);
    bool fails = failure.times && strncmp(call, failure.call, strlen(failure.call)) == 0;
    failure.times -= fails;
    size_t length = strlen(calls);
    if (!fails)
        snprintf(calls + length, sizeof calls - length, "%s%s", length ? "; " : "", call);
    pthread_mutex_unlock(&lock);
    return fails ? GBTI_FAIL(failure.status, "the mock has failed") : GBT_OK;
}

const char *mock_calls(void) {
    static char taken[sizeof calls];
    pthread_mutex_lock(&lock);
    memcpy(taken, calls, sizeof taken);
    *calls = '\0';
    pthread_mutex_unlock(&lock);
    return taken;
}

void mock_fail(const char *call, gbt_status status, unsigned times) {
    pthread_mutex_lock(&lock);
    failure.call = call;
    failure.status = status;
    failure.times = times;
    pthread_mutex_unlock(&lock);
}

int mock_objects(void) {
    return objects;
}

/* A handle is a file that holds the object's address. */
static gbti_os_handle handle_of(void *object) {
    int file = memfd_create("mock", 0);
    if (write(file, &object, sizeof object) != sizeof object)
        abort();
    return file;
}

static void *consume(gbti_os_handle handle) {
    void *object;
    if (pread(handle, &object, sizeof object, 0) != sizeof object)
        abort();
    close(handle);
    return object;
}

/* ---- Contexts and ports ---- */

static gbti_context *context_new(gbt_hub *hub, const mock_desc *desc) {
    mock_context *context = gbti_context_new(hub, &mock_backends[desc->api], sizeof *context);
    context->desc = *desc;
    context->base.caps = desc->caps;
    context->base.identity[0] = desc->beside ? desc->beside->context->identity[0] : context;
    context->base.device = (gbt_device_info){.uuid = {desc->device}, .driver_uuid = {desc->driver}};
    snprintf(context->base.device.name, sizeof context->base.device.name, "GPU %u", desc->device);
    snprintf(context->base.device.driver, sizeof context->base.device.driver, "driver %u", desc->driver);
    objects++;
    return &context->base;
}

static void context_close(gbti_context *context) {
    objects--;
    free(context);
}

static bool context_is_current(const gbti_context *context) {
    return !((const mock_context *)context)->is_away;
}

void mock_make_current(gbt_port *port, bool is_current) {
    ((mock_context *)port->context)->is_away = !is_current;
}

static gbt_status port_open(gbt_port *port, const void *desc) {
    (void)desc;
    port->queue = port->native = calloc(1, sizeof(mock_queue));
    port->observer = port->semaphore                                    ? GBTI_OBSERVE_TIMELINE
                     : port->context->backend->port->context_is_current ? GBTI_OBSERVE_OWN_THREAD
                                                                        : GBTI_OBSERVE_BACKEND;
    if (port->semaphore)
        ((mock_semaphore *)port->semaphore)->queue = port->native;
    return GBT_OK;
}

static void port_close(gbt_port *port) {
    mock_semaphore *timeline = port->semaphore;
    pthread_mutex_lock(&lock);
    if (timeline) {
        timeline->value = timeline->queue->submitted;
        timeline->queue = NULL;
    }
    pthread_mutex_unlock(&lock);
    free(port->native);
}

static void advance(mock_queue *queue, uint64_t submitted, bool is_stalled) {
    pthread_mutex_lock(&lock);
    queue->submitted = submitted;
    queue->is_stalled = is_stalled;
    if (!is_stalled)
        queue->completed = submitted;
    pthread_mutex_unlock(&lock);
}

void mock_stall(gbt_port *port, bool is_stalled) {
    mock_queue *queue = port->native;
    advance(queue, queue->submitted, is_stalled);
}

/* Nothing runs by itself, so a wait ends at once. */
static gbt_status port_wait(gbt_port *port, uint64_t value, uint64_t timeout_ns) {
    (void)timeout_ns;
    pthread_mutex_lock(&lock);
    bool is_reached = value <= ((mock_queue *)port->native)->completed;
    pthread_mutex_unlock(&lock);
    return is_reached ? GBT_OK : GBT_ERROR_TIMEOUT;
}

static const char *name_of(const gbt_port *port) {
    return port->is_copy_queue ? "copier" : port->is_internal ? "utility" : port->label;
}

static gbt_status acquire(gbt_port *port, const gbti_batch *batch) {
    char waits[200] = "";
    for (const gbti_wait *wait = batch->waits; wait < batch->waits + batch->wait_count; wait++)
        snprintf(waits + strlen(waits), sizeof waits - strlen(waits), " after %s %llu%s",
                 wait->producer ? name_of(wait->producer) : "a fence's", (unsigned long long)wait->value,
                 wait->binary      ? " (binary)"
                 : wait->semaphore ? ""
                                   : " (own means)");
    return record("%s acquires%s", name_of(port), waits);
}

static gbt_status release(gbt_port *port, const gbti_batch *batch) {
    mock_queue *queue = port->native;
    GBTI_TRY(record("%s signals %llu", name_of(port), (unsigned long long)batch->value));
    advance(queue, batch->value, queue->is_stalled);
    return GBT_OK;
}

/* ---- Memory ---- */

static gbt_status check_view(const gbti_context *context, const gbti_spec *spec,
                             const gbti_allocation *allocation, uint32_t kind) {
    (void)kind;
    if (spec->format && !allocation->is_packed && ((const mock_context *)context)->desc.has_no_textures)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "%s has no textures", label_of(context));
    return GBT_OK;
}

static gbti_view *view_new(gbti_context *context, void *memory, bool owns_it) {
    mock_view *view = malloc(sizeof *view);
    *view = (mock_view){.base.context = context, .memory = memory, .own_memory = owns_it ? memory : NULL};
    objects++;
    return &view->base;
}

static gbt_status allocate(gbti_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                           gbti_view **view) {
    GBTI_TRY(record("%s allocates", label_of(context)));
    allocation->size = spec->padded_size;
    void *memory = calloc(1, allocation->size);
    allocation->mapped = spec->usage & GBT_USAGE_HOST_VISIBLE ? memory : NULL;
    *view = view_new(context, memory, true);
    return GBT_OK;
}

static gbt_status export_memory(gbti_view *view, gbti_handle *handle) {
    handle->pointer = ((mock_view *)view)->memory;
    if (handle->kind == GBTI_HANDLE_OPAQUE)
        handle->os = handle_of(handle->pointer);
    return GBT_OK;
}

static gbt_status import_memory(gbti_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                                const gbti_handle *handle, gbti_view **view) {
    (void)spec, (void)allocation;
    void *memory = handle->kind == GBTI_HANDLE_OPAQUE ? consume(handle->os) : handle->pointer;
    GBTI_TRY(record("%s imports", label_of(context)));
    *view = view_new(context, memory, false);
    return GBT_OK;
}

static void view_destroy(gbti_view *view) {
    record("%s frees", label_of(view->context));
    free(((mock_view *)view)->own_memory);
    free(view);
    objects--;
}

static bool view_free_waits(const gbti_view *view) {
    return view->context->caps.frees_when_idle;
}

static gbt_status wrap_foreign(gbti_context *context, const gbti_spec *spec, const gbti_foreign *foreign,
                               gbti_view **view) {
    (void)foreign;
    *view = view_new(context, calloc(1, spec->size), true);
    return GBT_OK;
}

gbt_status mock_adopt(gbt_port *port, uint32_t exports, const char *reason, const gbt_adopt_desc *desc,
                      gbt_resource *buffer) {
    GBTI_TRY(gbti_adopt_begin(port, port->context->backend->api, buffer));
    gbti_foreign foreign = {.object = gbti_next_serial(),
                            .size = 64,
                            .exports = exports,
                            .allocation = {.size = 64, .copy_reason = reason},
                            .reason = "it is an ordinary object"};
    return gbti_adopt(port, desc, &foreign, buffer);
}

static gbt_status read_words(gbti_view *view, const gbti_part *part, void *out) {
    (void)part;
    *(void **)out = ((mock_view *)view)->memory;
    return GBT_OK;
}

uint32_t *mock_words(gbt_port *port, gbt_resource resource) {
    void *words = NULL;
    gbti_view_read(port, resource, &(gbti_asked){.api = port->context->backend->api, .kind = GBTI_ASK_BUFFER},
                   read_words, &words);
    return words;
}

/* ---- Transfers of buffers ---- */

static gbt_status clear(gbt_port *port, gbti_view *view) {
    (void)view;
    return record("%s clears", name_of(port));
}

static gbt_status copy(gbt_port *port, gbti_view *view, const gbti_copy *asked) {
    uint8_t *memory = (uint8_t *)((mock_view *)view)->memory + asked->offset;
    uint8_t *staged = (uint8_t *)asked->staging->data + asked->staging_offset;
    memcpy(asked->to_staging ? staged : memory, asked->to_staging ? memory : staged, asked->size);
    return record("%s copies %s", name_of(port), asked->to_staging ? "down" : "up");
}

static gbt_status staging_create(gbti_context *context, void *pages, uint64_t size, gbti_staging **staging) {
    (void)context;
    *staging = malloc(sizeof **staging + size);
    **staging = (gbti_staging){.data = pages ? pages : *staging + 1, .size = size};
    return GBT_OK;
}

static void staging_destroy(gbti_context *context, gbti_staging *staging) {
    (void)context;
    free(staging);
}

/* ---- Semaphores and the private device ---- */

static gbt_status semaphore_create(gbti_context *context, bool binary, void **semaphore) {
    (void)context, (void)binary;
    mock_semaphore *made = *semaphore = calloc(1, sizeof *made);
    made->references = 1;
    objects++;
    return GBT_OK;
}

static gbt_status semaphore_export(gbti_context *context, void *semaphore, gbti_os_handle *handle) {
    (void)context;
    *handle = handle_of(semaphore);
    return GBT_OK;
}

static gbt_status semaphore_import(gbti_context *context, bool binary, gbti_os_handle handle,
                                   void **semaphore) {
    (void)context, (void)binary;
    mock_semaphore *shared = *semaphore = consume(handle);
    shared->references++;
    return GBT_OK;
}

static void semaphore_destroy(gbti_context *context, void *semaphore) {
    (void)context;
    if (--((mock_semaphore *)semaphore)->references)
        return;
    free(semaphore);
    objects--;
}

static void semaphore_signal(gbti_context *context, void *semaphore, uint64_t value) {
    (void)context;
    pthread_mutex_lock(&lock);
    ((mock_semaphore *)semaphore)->value = value;
    pthread_mutex_unlock(&lock);
}

static gbt_status semaphore_value(gbti_context *context, void *semaphore, uint64_t *value) {
    (void)context;
    const mock_semaphore *own = semaphore;
    pthread_mutex_lock(&lock);
    *value = own->queue && own->queue->completed > own->value ? own->queue->completed : own->value;
    pthread_mutex_unlock(&lock);
    return GBT_OK;
}

static gbt_status semaphore_wait(gbti_context *context, void *semaphore, uint64_t value,
                                 uint64_t timeout_ns) {
    (void)timeout_ns;
    uint64_t reached;
    semaphore_value(context, semaphore, &reached);
    return value <= reached ? GBT_OK : GBT_ERROR_TIMEOUT;
}

static gbt_status open_private_device(gbt_hub *hub, const gbti_device_choice *choice,
                                      gbti_context **context) {
    if (!mock_has_private_device || (choice->like && !choice->like->uuid[0]))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "there is none");
    *context = context_new(
        hub, &(mock_desc){.api = MOCK_PRIVATE,
                          .label = "private",
                          .caps = {MOCK_SHARING, .exports = GBTI_HANDLE_OPAQUE | GBTI_HANDLE_HOST_POINTER,
                                   .allocates = true, .library_made = true},
                          .device = choice->like ? choice->like->uuid[0] : 1,
                          .driver = choice->like ? choice->like->driver_uuid[0] : 0});
    return GBT_OK;
}

/* ---- The tables ---- */

#define PORT_OPS                                                                               \
    .context_close = context_close, .open = port_open, .close = port_close, .wait = port_wait, \
    .acquire = acquire, .release = release
static const gbti_port_ops port_ops = {PORT_OPS};
static const gbti_port_ops thread_bound_port_ops = {PORT_OPS, .context_is_current = context_is_current};
static const gbti_memory_ops memory_ops = {.check_view = check_view,
                                           .allocate = allocate,
                                           .export_memory = export_memory,
                                           .import_memory = import_memory,
                                           .view_destroy = view_destroy,
                                           .view_free_waits = view_free_waits};
static const gbti_transfer_ops transfer_ops = {
    .clear = clear, .copy = copy, .staging_create = staging_create, .staging_destroy = staging_destroy};
static const gbti_semaphore_ops semaphore_ops = {.import_handle = semaphore_import,
                                                 .destroy = semaphore_destroy};
static const gbti_adoption_ops adoption_ops = {.wrap_foreign = wrap_foreign};
static const gbti_private_device_ops private_device_ops = {.open = open_private_device,
                                                           .semaphore_create = semaphore_create,
                                                           .semaphore_export = semaphore_export,
                                                           .semaphore_signal = semaphore_signal,
                                                           .semaphore_value = semaphore_value,
                                                           .semaphore_wait = semaphore_wait};

void mock_reset(void) {
    for (gbt_api api = MOCK_PRIVATE; api < MOCK_API_END; api++)
        mock_backends[api] = (gbti_backend){.api = api,
                                            .possible_imports = GBTI_HANDLE_OPAQUE,
                                            .port = &port_ops,
                                            .memory = &memory_ops,
                                            .transfer = &transfer_ops,
                                            .semaphores = &semaphore_ops,
                                            .adoption = &adoption_ops};
    mock_backends[MOCK_PRIVATE].private_device = &private_device_ops;
    mock_private_api = (gbti_private_api){.backend = &mock_backends[MOCK_PRIVATE], .title = "Mock"};
    mock_new_kind = (gbti_handle_kind){.route = GBT_MEMORY_SHARED};
    mock_has_private_device = true;
    mock_fail("", GBT_OK, 0);
    mock_calls();
}

gbt_status mock_attach(gbt_hub *hub, const mock_desc *desc, gbt_port **port) {
    GBTI_TRY(gbti_attach_begin(hub, desc->api, port));
    if (desc->is_thread_bound)
        mock_backends[desc->api].port = &thread_bound_port_ops;
    return gbti_port_attach(hub, context_new(hub, desc), desc, desc->label, 0, port);
}
