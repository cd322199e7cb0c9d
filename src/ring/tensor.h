#pragma once

#include <gpubaton/ring.h>

/* Checks a frame's element type and shape, and gives the tensor's size in bytes. */
gbt_status gbti_tensor_size(gbt_element element, uint32_t rank, const uint64_t *shape, uint64_t *size);
