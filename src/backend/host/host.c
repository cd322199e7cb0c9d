/* The host backend. It has no queue: the core does its waiting and its transfers. */
#include <gpubaton/host.h>
#include <stdlib.h>

#include "backend/core_calls.h"

typedef struct host_view {
    gbti_view base;
    void *data;
    void *own_memory;
} host_view;

enum {
    ALIGNMENT = 4096 /* enough for any importer */
};

static const gbt_device_info the_cpu = {.name = "CPU"};

static gbt_status list_devices(gbt_device_info *devices, uint32_t capacity, uint32_t *count) {
    *count = capacity ? 1 : 0;
    if (capacity)
        devices[0] = the_cpu;
    return GBT_OK;
}

static void context_close(gbti_context *context) {
    free(context);
}

static gbt_status port_open(gbt_port *port, const void *desc) {
    (void)desc;
    port->observer = GBTI_OBSERVE_IMMEDIATE;
    return GBT_OK;
}

static void port_close(gbt_port *port) {
    (void)port;
}

static gbt_status import_memory(gbti_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                                const gbti_handle *handle, gbti_view **view) {
    (void)context, (void)spec, (void)allocation;
    host_view *made = calloc(1, sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    made->data = handle->pointer;
    *view = &made->base;
    return GBT_OK;
}

static gbt_status allocate(gbti_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                           gbti_view **view) {
    uint8_t *memory = calloc(1, spec->padded_size + ALIGNMENT);
    if (!memory)
        return GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "the host has no room for %llu bytes",
                         (unsigned long long)spec->padded_size);
    gbti_handle handle = {.pointer = memory + -(uintptr_t)memory % ALIGNMENT};
    gbt_status status = import_memory(context, spec, allocation, &handle, view);
    if (status != GBT_OK) {
        free(memory);
        return status;
    }
    ((host_view *)*view)->own_memory = memory;
    *allocation =
        (gbti_allocation){.size = spec->padded_size,
                          .mapped = handle.pointer,
                          .row_pitch = spec->format ? (uint64_t)spec->width * spec->format->texel_size : 0};
    return GBT_OK;
}

static void view_destroy(gbti_view *view) {
    host_view *own = (host_view *)view;
    free(own->own_memory);
    free(own);
}

static gbt_status hand_off(gbt_port *port, const gbti_batch *batch) {
    (void)port, (void)batch;
    return GBT_OK;
}

static const gbti_port_ops port_ops = {
    .list_devices = list_devices,
    .context_close = context_close,
    .open = port_open,
    .close = port_close,
    .acquire = hand_off,
    .release = hand_off,
};

static const gbti_memory_ops memory_ops = {
    .allocate = allocate,
    .import_memory = import_memory,
    .view_destroy = view_destroy,
};

const gbti_backend gbti_host_backend = {
    .api = GBT_API_HOST,
    .possible_imports = GBTI_HANDLE_HOST_POINTER,
    .caps = {.is_host = true},
    .port = &port_ops,
    .memory = &memory_ops,
};

gbt_status gbt_host_attach(gbt_hub *hub, const gbt_host_desc *desc, gbt_port **port) {
    GBTI_TRY(gbti_attach_begin(hub, GBT_API_HOST, port));
    gbt_host_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_host_desc"));
    gbti_context *context = gbti_context_new(hub, &gbti_host_backend, sizeof *context);
    if (!context)
        return GBTI_NO_MEMORY();
    context->device = the_cpu;
    context->caps.exports = GBTI_HANDLE_HOST_POINTER | GBTI_HANDLE_CPU_MEMORY;
    context->caps.imports = GBTI_HANDLE_HOST_POINTER;
    context->caps.allocates = context->caps.library_made = true;
    return gbti_port_attach(hub, context, &given, given.label, given.timeout_ms, port);
}

static gbt_status read_pointer(gbti_view *view, const gbti_part *part, void *out) {
    (void)part;
    if (!view->replica)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "its host-visible memory went with a detached port, and an exported resource gets "
                         "no more; read and write it by copies");
    *(void **)out = ((host_view *)view)->data;
    return GBT_OK;
}

void *gbt_host_pointer(gbt_port *port, gbt_resource resource) {
    void *pointer = NULL;
    gbti_view_read(
        port, resource,
        &(gbti_asked){.api = GBT_API_HOST, .kind = GBTI_ASK_POINTER, .usage = GBT_USAGE_HOST_VISIBLE},
        read_pointer, &pointer);
    return pointer;
}
