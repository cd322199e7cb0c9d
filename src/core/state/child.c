/* The objects that services keep in a hub. */
#include "core/state/child.h"

#include "core/state/objects.h"

static gbti_tenant *tenant_of(gbti_node *node) {
    return GBTI_OWNER(node, gbti_tenant, node);
}

void gbti_tenant_add(gbt_hub *hub, gbti_tenant *tenant) {
    gbti_list_append(&hub->tenants, &tenant->node);
}

void gbti_tenants_stop(gbt_hub *hub) {
    for (gbti_node *node = hub->tenants.first; node; node = node->next)
        if (tenant_of(node)->stop)
            tenant_of(node)->stop(tenant_of(node));
}

static void free_tenants(gbti_list *tenants, bool all) {
    for (gbti_node *node = tenants->first, *next; node; node = next) {
        gbti_tenant *tenant = tenant_of(node);
        next = node->next;
        if (!all && !tenant->is_idle(tenant))
            continue;
        gbti_list_remove(tenants, node);
        tenant->free(tenant);
    }
}

void gbti_tenants_collect(gbt_hub *hub) {
    if (!gbti_mutex_try_lock(&hub->structure_lock))
        return;
    free_tenants(&hub->retired_tenants, false);
    gbti_mutex_unlock(&hub->structure_lock);
}

void gbti_tenants_free(gbt_hub *hub) {
    free_tenants(&hub->tenants, true);
    free_tenants(&hub->retired_tenants, true);
}

void gbti_tenants_leave_context(gbti_context *context) {
    const gbti_list *lists[] = {&context->hub->tenants, &context->hub->retired_tenants};
    for (size_t i = 0; i < 2; i++)
        for (gbti_node *node = lists[i]->first; node; node = node->next)
            if (tenant_of(node)->context_closes)
                tenant_of(node)->context_closes(tenant_of(node), context);
}
