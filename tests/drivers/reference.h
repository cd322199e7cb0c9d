/* A conversion worked out one value at a time, in doubles, from the words of convert.h. */
#pragma once

#include <gpubaton/convert.h>

#include "tests/fixtures/harness.h"

/* Fills the descriptor's texture and a new buffer with random values, converts, and checks every byte of
 * both. The descriptor gives the region's size. `host` does the filling and reading. */
void expect_conversion(gbt_port *port, gbt_port *host, gbt_convert_desc desc, bool to_texture);
