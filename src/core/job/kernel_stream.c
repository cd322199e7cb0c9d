/* A kernel stream is a CUDA stream of the library's. Each port that needs one has its own, so that no port
 * holds up another. The streams lie in a kernel context, which unlike the caller's lasts as long as the
 * hub. */
#include "core/job/kernel_stream.h"

#include "core/base/device.h"
#include "core/base/kernels.h"
#include "core/base/registry.h"
#include "core/hub/detach.h"
#include "core/state/context.h"
#include "core/state/log.h"
#include "core/state/objects.h"
#include "core/state/port.h"
#include "core/sync/queue.h"

gbt_status gbti_kernel_stream_backend(gbt_hub *hub, const gbti_backend **backend) {
    for (gbt_api api = 0; api < GBT_API_SLOTS; api++) {
        *backend = gbti_backend_for(api);
        if (!*backend || !(*backend)->kernel_runtime)
            continue;
        if (hub && hub->desc.disabled_apis & GBT_API_BIT(api))
            return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s is in the hub's disabled_apis", gbt_api_name(api));
        return GBT_OK;
    }
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "this gpubaton was built without CUDA");
}

gbt_status gbti_kernel_stream_sees(gbt_hub *hub, const gbt_device_info *device, bool *sees) {
    const gbti_backend *backend;
    gbt_device_info devices[GBTI_MAX_DEVICES];
    gbti_saved_error saved;
    uint32_t count = 0;
    gbti_error_save(&saved);
    gbt_status status = gbti_kernel_stream_backend(hub, &backend);
    if (status == GBT_OK)
        status = backend->port->list_devices(devices, GBTI_MAX_DEVICES, &count);
    if (status == GBT_ERROR_OUT_OF_MEMORY)
        return status;
    gbti_error_restore(&saved);
    *sees = false;
    for (uint32_t i = 0; status == GBT_OK && i < count; i++)
        *sees |= gbti_same_device(device, &devices[i]);
    return GBT_OK;
}

gbt_status gbti_kernel_context_get(gbt_hub *hub, const gbt_device_info *device, bool any,
                                   gbti_context **context) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    const gbti_backend *backend;
    GBTI_TRY(gbti_kernel_stream_backend(hub, &backend));
    gbt_device_info devices[GBTI_MAX_DEVICES], storage;
    uint32_t count, index;
    if (!device) {
        gbti_device_choice choice = gbti_hub_device_choice(hub, NULL, &storage);
        GBTI_TRY(backend->port->list_devices(devices, GBTI_MAX_DEVICES, &count));
        GBTI_TRY(gbti_device_choose(backend->api, &choice, devices, count, &index));
        device = &devices[index];
    }
    for (*context = hub->contexts; *context; *context = (*context)->next)
        if ((*context)->backend == backend && !(*context)->gone && (any || (*context)->is_kernel_context) &&
            gbti_same_device(device, &(*context)->device))
            return GBT_OK;
    GBTI_TRY(backend->kernel_runtime->open_context(hub, device, context));
    (*context)->is_kernel_context = true;
    GBTI_TRY(gbti_context_add(hub, *context, context));
    gbti_log(hub, GBT_LOG_INFO, "retained CUDA's primary context on %s", device->name);
    return GBT_OK;
}

static gbt_status open_kernel_stream(gbt_port *port) {
    gbti_context *kernel_context;
    if (port->kernel_stream) {
        GBTI_TRY(gbti_port_remove(port->kernel_stream));
        port->kernel_stream = NULL;
    }
    GBTI_TRY(gbti_kernel_context_get(port->hub, &port->context->device, false, &kernel_context));
    GBTI_TRY(gbti_internal_port_open(kernel_context, "gpubaton's stream", &port->kernel_stream));
    port->kernel_stream->timeout_ns = port->timeout_ns;
    return GBT_OK;
}

gbt_status gbti_kernel_stream_get(gbt_port *port, gbt_port **kernel_stream) {
    gbt_status status = GBT_OK;
    if (!port->kernel_stream || port->kernel_stream->lost || port->kernel_stream->context->gone) {
        gbti_mutex_lock(&port->hub->structure_lock);
        status = open_kernel_stream(port);
        gbti_mutex_unlock(&port->hub->structure_lock);
    }
    *kernel_stream = port->kernel_stream;
    return status == GBT_OK ? gbti_port_check(*kernel_stream) : status;
}
