/* What one call costs in a hub that has many resources. Each function gives the mean over `count` calls, in
 * microseconds, and dies if the library fails. */
#pragma once

#include "support/tester.h"

/* Adopting Vulkan buffers that lie in one block. */
double cost_of_adopting(tester *vulkan, uint32_t count);
/* Destroying such buffers while the queue has yet to reach their last use, and freeing them afterwards. */
double cost_of_destroying_while_busy(tester *vulkan, uint32_t count);
/* Destroying adopted OpenGL buffers on another thread than the context's, and freeing them afterwards. */
double cost_of_destroying_off_thread(gbt_hub *hub, gbt_port *opengl, uint32_t count);
/* Taking a buffer of each size in turn from a pool, and giving it back. The sizes are spread up to `largest`.
 */
double cost_of_pool_sizes(uint32_t count, uint32_t largest, uint64_t byte_limit);
