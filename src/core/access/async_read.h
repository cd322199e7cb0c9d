#pragma once

#include "core/base/backend.h"

/* Settles the reads that involve a port that is going. */
void gbti_async_reads_drop_port_locked(gbt_port *port, bool finished);
