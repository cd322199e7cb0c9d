/* Attaching a port, and what can be asked of one. */
#include "core/core.h"

#include <stdlib.h>

gbt_status gbti_attach_begin(gbt_hub *hub, gbt_api api, gbt_port **port) {
    if (port)
        *port = NULL;
    if (!hub || !port)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "gbt_%s_attach: %s is NULL", gbt_api_name(api),
                         hub ? "port" : "hub");
    GBTI_TRY(gbti_hub_expect_unforked(hub));
    if (hub->desc.disabled_apis & GBT_API_BIT(api))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s is in the hub's disabled_apis", gbt_api_name(api));
    return api == GBT_API_HOST ? GBT_OK : gbti_expect_handle_left();
}

gbt_status gbti_port_expect(const gbt_port *port, gbt_api api) {
    if (!port)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the %s port is NULL", gbt_api_name(api));
    if (port->context->backend->api != api)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "port '%s' is for %s, and the call needs one for %s",
                         port->label, gbt_api_name(port->context->backend->api), gbt_api_name(api));
    return gbti_hub_expect_unforked(port->hub);
}

static void free_unopened(gbt_port *port) {
    gbti_timeline_close(port);
    gbti_mutex_destroy(&port->worker_lock);
    free(port->scratch.data);
    free(port->claims.data);
    free(port->parameters.data);
    free(port);
}

void gbti_port_free(gbt_port *port) {
    const gbti_backend *backend = port->context->backend;
    if (port->staging)
        gbti_staging_discard(port->context, port->staging);
    gbti_mutex_lock(&port->hub->lock);
    gbti_binaries_let_go(port, true);
    gbti_mutex_unlock(&port->hub->lock);
    backend->port_close(port);
    free_unopened(port);
}

/* A NULL `desc` makes a worker. *out is set under the hub's lock. */
static gbt_status open_port(gbti_context *context, const void *desc, const char *label, uint32_t timeout_ms,
                            gbt_port **out) {
    gbt_hub *hub = context->hub;
    if (hub->port_slots == UINT64_MAX)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "a hub has at most %d ports, the library's own included",
                         GBT_MAX_PORTS);
    gbt_port *port = calloc(1, sizeof *port);
    if (!port)
        return GBTI_NO_MEMORY();
    port->hub = hub;
    port->context = context;
    port->slot = gbti_lowest_bit(~hub->port_slots);
    port->serial = gbti_next_serial();
    port->is_worker = !desc;
    port->is_carrier = out == &context->carrier;
    port->timeout_ns = (uint64_t)(timeout_ms ? timeout_ms : hub->desc.timeout_ms) * 1000000U;
    gbti_copy_text(port->label, sizeof port->label,
                   label && *label ? label : gbt_api_name(context->backend->api));
    gbti_mutex_init(&port->worker_lock);

    gbt_status status =
        gbti_scratch_reserve(&port->scratch, 0) ? gbti_timeline_open(port) : GBT_ERROR_OUT_OF_MEMORY;
    if (status == GBT_OK)
        status = context->backend->port_open(port, desc);
    if (status != GBT_OK) {
        free_unopened(port);
        return status;
    }

    gbti_mutex_lock(&hub->lock);
    hub->ports[port->slot] = port;
    hub->port_slots |= GBTI_PORT_BIT(port);
    hub->has_had_binary_port |= context->shares_binaries && !context->shares_timelines;
    if (!port->is_worker) {
        hub->user_slots |= GBTI_PORT_BIT(port);
        hub->counters.ports++;
        context->port_count++;
    }
    *out = port;
    gbti_mutex_unlock(&hub->lock);
    return GBT_OK;
}

gbt_status gbti_own_port_open(gbti_context *context, const char *label, gbt_port **port) {
    return open_port(context, NULL, label, 0, port);
}

gbt_status gbti_worker_open(gbti_context *context) {
    if (context->worker || !context->allocates || context->backend->is_host)
        return GBT_OK;
    return gbti_own_port_open(context, "gpubaton's own", &context->worker);
}

static gbt_status attach(gbt_hub *hub, gbti_context *context, const void *desc, const char *label,
                         uint32_t timeout_ms, gbt_port **port) {
    gbti_context *used;
    GBTI_TRY(gbti_context_add(hub, context, &used));
    /* Now, so that later ports cannot take the slot that it needs. */
    gbt_status status = gbti_worker_open(used->service ? used->service : used);
    if (status == GBT_OK)
        status = open_port(used, desc, label, timeout_ms, port);
    if (status == GBT_OK)
        gbti_log(hub, GBT_LOG_INFO, "attached %s port '%s' on %s", gbt_api_name(used->backend->api),
                 (*port)->label, used->device.name);
    else if (!used->port_count)
        gbti_context_close(used);
    if (status == GBT_OK && hub->has_carriers)
        gbti_carriers_open(hub);
    return status;
}

gbt_status gbti_port_attach(gbt_hub *hub, gbti_context *context, const void *desc, const char *label,
                            uint32_t timeout_ms, gbt_port **port) {
    gbti_mutex_lock(&hub->structure_lock);
    gbt_status status = attach(hub, context, desc, label, timeout_ms, port);
    gbti_mutex_unlock(&hub->structure_lock);
    gbti_collect(hub, GBTI_COLLECT_IN_CALL);
    return status;
}

gbt_status gbti_port_check(gbt_port *port) {
    if (port->lost && port->is_worker)
        return GBTI_FAIL(GBT_ERROR_PORT_LOST, "the library's own %s queue on %s has failed; %s",
                         gbt_api_name(port->context->backend->api), port->context->device.name,
                         port->context->is_service ? "destroy the hub and make another"
                                                   : "detach every port of that context, and attach anew");
    if (port->lost || port->context->gone)
        return GBTI_FAIL(GBT_ERROR_PORT_LOST, "port '%s' is lost, since %s; detach it and attach another",
                         port->label, port->lost ? "a hand-off has failed" : "its context is gone");
    gbt_status status = gbti_context_expect_usable(port->context);
    if (status != GBT_OK)
        gbti_error_prefix("port '%s': ", port->label);
    return status;
}

gbt_status gbti_port_submitted(gbt_port *port, gbt_status status) {
    if (status == GBT_OK)
        return status;
    if (status == GBT_ERROR_DRIVER) {
        gbti_mutex_lock(&port->hub->lock);
        port->lost = true;
        gbti_mutex_unlock(&port->hub->lock);
    }
    gbti_error_prefix("port '%s'%s: ", port->label, port->lost ? " is lost" : "");
    return status;
}

gbt_status gbti_port_drain(gbt_port *port) {
    GBTI_TRY(gbti_port_check(port));
    if (!port->is_worker || port->has_unsignalled_work)
        GBTI_TRY(gbti_handoff_give(port, NULL));
    gbt_status status = gbti_wait_on_host(port, port->signalled, port->timeout_ns);
    if (status == GBT_ERROR_TIMEOUT && gbti_runner_rescue(port))
        return GBTI_FAIL(GBT_ERROR_PORT_LOST,
                         "port '%s' is lost, since a kernel of its has failed in CUDA; detach it",
                         port->label);
    return status;
}

gbt_status gbt_port_finish(gbt_port *port) {
    GBTI_REQUIRE_IN_HUB(port);
    GBTI_TRY(gbti_port_drain(port));
    return gbti_collect_for(port);
}

gbt_status gbt_port_get_info(gbt_port *port, gbt_port_info *info) {
    GBTI_REQUIRE_IN_HUB(port);
    GBTI_REQUIRE(info);
    gbti_mutex_lock(&port->hub->lock);
    gbt_port_info value = {
        .api = port->context->backend->api,
        .label = port->label,
        .device = port->context->device,
        .timeout_ms = (uint32_t)(port->timeout_ns / 1000000U),
        .lost = port->lost || port->context->gone,
    };
    gbti_mutex_unlock(&port->hub->lock);
    return gbti_desc_write(info, &value, sizeof value, "gbt_port_info");
}

void *gbti_scratch_reserve(gbti_scratch *scratch, size_t size) {
    if (scratch->data && size <= scratch->size)
        return scratch->data;
    size_t grown = size < 1024 ? 2048 : size * 2;
    void *data = malloc(grown);
    if (!data) {
        (void)GBTI_NO_MEMORY();
        return NULL;
    }
    free(scratch->data);
    *scratch = (gbti_scratch){data, grown};
    return data;
}
