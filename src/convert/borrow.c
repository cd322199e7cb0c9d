#include "convert/borrow.h"

#include "core/access/access.h"
#include "core/state/objects.h"
#include "core/state/resource.h"

static gbt_status find_hold_locked(gbt_port *port, const gbt_use *use, bool *is_held) {
    gbti_resource *resource;
    GBTI_TRY(gbti_resource_find_locked(port->hub, port, use->resource, &resource));
    *is_held = resource->holders & GBTI_PORT_BIT(port);
    if (*is_held && resource->access == GBT_READ && use->access != GBT_READ)
        return gbti_blame(GBTI_FAIL(GBT_ERROR_NOT_ACQUIRED, "the port holds it for reading only"), resource,
                          port);
    if (!*is_held && use->entry_state)
        return gbti_blame(GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "`state` is for a texture that the port holds"),
                          resource, port);
    return GBT_OK;
}

gbt_status gbti_borrow(gbt_port *port, const gbt_use *uses, uint32_t count, gbti_borrowed *borrowed) {
    gbt_use lacking[GBTI_MOST_BORROWED];
    gbt_status status = GBT_OK;
    borrowed->count = 0;
    gbti_mutex_lock(&port->hub->lock);
    for (const gbt_use *use = uses; status == GBT_OK && use < uses + count; use++) {
        bool is_held = true;
        if (use->resource)
            status = find_hold_locked(port, use, &is_held);
        if (!is_held) {
            lacking[borrowed->count] = *use;
            borrowed->handles[borrowed->count++] = use->resource;
        }
    }
    gbti_mutex_unlock(&port->hub->lock);
    return status == GBT_OK ? gbt_acquire_uses(port, lacking, borrowed->count) : status;
}

gbt_status gbti_borrowed_return(gbt_port *port, const gbti_borrowed *borrowed, gbt_status status) {
    return gbti_access_return(port, borrowed->handles, borrowed->count, status);
}
