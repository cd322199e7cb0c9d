/* What the package needs of CUDA besides the library. None of it needs the GIL. */
#pragma once

#include "native.h"

#include <gpubaton/cuda.h>

/* ---- streams.c: in the port's context ---- */

/* The stream is never destroyed, and keeps the context. */
gbt_status stream_create(gbt_port *port, bool is_blocking, struct CUstream_st **stream);
/* The context stays current on this thread, for a library that is built on CUDA's runtime. */
gbt_status context_make_current(gbt_port *port);
gbt_status stream_expect_no_capture(gbt_port *port, struct CUstream_st *stream);
/* Later work on `waiter` runs after the work that `first` has so far. A capture is refused, and left whole.
 */
gbt_status stream_join(gbt_port *port, struct CUstream_st *first, struct CUstream_st *waiter);

/* ---- segments.c: device memory that other APIs can import ---- */

gbt_status segment_allocate(uint64_t size, int device, uint64_t *base);
/* Waits for the device, as cudaFree does. The memory and its addresses stay until its anchors have ended. */
void segment_free(uint64_t base);
/* The base of the segment that `pointer` lies in, or 0 if there is none or it was freed. */
void segment_find(uint64_t pointer, uint64_t *base);
/* Gives a resource of the segment's first bytes, which stays adopted until the segment is freed. So the other
 * APIs import the segment once, and not for each tensor. */
gbt_status segment_anchor(gbt_hub *hub, gbt_port *port, uint64_t base, gbt_resource *resource);
/* Gives a resource of the whole segment, which keeps the memory and its addresses. */
gbt_status segment_adopt(gbt_port *port, uint64_t base, gbt_resource *resource);
/* Before the hub is destroyed. */
void segments_leave_hub(gbt_hub *hub);
