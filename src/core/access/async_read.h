#pragma once

#include "core/base/backend.h"

/* This function settles the reads that involve a port that is being detached. */
void gbti_async_reads_drop_port_locked(gbt_port *port, bool finished);
