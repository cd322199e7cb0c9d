/* The objects that services keep in a hub. */
#include "core/services.h"

void gbti_tenant_add(gbt_hub *hub, gbti_tenant *tenant) {
    tenant->next = hub->tenants;
    hub->tenants = tenant;
}

void gbti_tenants_stop(gbt_hub *hub) {
    for (gbti_tenant *tenant = hub->tenants; tenant; tenant = tenant->next)
        if (tenant->stop)
            tenant->stop(tenant);
}

bool gbti_may_free_now(gbt_hub *hub) {
    gbti_mutex_lock(&hub->lock);
    bool is_held_up = gbti_fences_hold_up(hub);
    gbti_mutex_unlock(&hub->lock);
    return !is_held_up;
}

void gbti_tenants_collect(gbt_hub *hub, bool all) {
    for (gbti_tenant **link = &hub->tenants; *link;) {
        gbti_tenant *tenant = *link, *next = tenant->next;
        if (tenant->collect(tenant, all))
            *link = next;
        else
            link = &tenant->next;
    }
}

void gbti_tenants_leave_context(gbti_context *context) {
    for (gbti_tenant *tenant = context->hub->tenants; tenant; tenant = tenant->next)
        if (tenant->context_closes)
            tenant->context_closes(tenant, context);
}
