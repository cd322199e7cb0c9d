#pragma once

#include "core/base/backend.h"

/* This function copies a resource of `kind`, so that the spec and label outlive a concurrent destroy. */
gbt_status gbti_host_describe(gbt_port *port, gbt_resource handle, gbt_resource_kind kind,
                              gbti_resource *copy);
gbt_status gbti_host_check_range(const gbti_spec *spec, uint64_t offset, uint64_t size);
