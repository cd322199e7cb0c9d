/* What the tests against the doubles share. */
#pragma once

#include "doubles/doubles.h"
#include "harness.h"

tester *need_cuda(void);
/* A BGRA8 texture that Direct3D 11 made with those flags. */
gbt_resource adopt_shared(const tester *d3d11, uint32_t width, uint32_t height, UINT misc_flags,
                          uint32_t flags);
