#pragma once

#include "core/base/backend.h"

/* A snapshot of a resource of this kind, for its spec and label: it outlives a destroy on another thread. */
gbt_status gbti_host_describe(gbt_port *port, gbt_resource handle, gbt_resource_kind kind,
                              gbti_resource *copy);
gbt_status gbti_host_check_range(const gbti_spec *spec, uint64_t offset, uint64_t size);
