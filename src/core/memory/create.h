#pragma once

#include "core/base/backend.h"

/* A draft is a checked descriptor: a resource with no memory and no handle. */
gbt_status gbti_draft_buffer(gbt_hub *hub, const gbt_buffer_desc *desc, gbti_resource *draft);
gbt_status gbti_draft_texture(gbt_hub *hub, const gbt_texture_desc *desc, gbti_resource *draft);
gbt_status gbti_resource_create(gbt_hub *hub, const gbti_resource *draft, gbt_resource *resource);
/* This function gives a resource that is used again the draft's ports and label. */
void gbti_resource_renew_locked(gbti_resource *resource, const gbti_resource *draft);
