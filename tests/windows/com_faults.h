/* Puts a thunk in each method of Direct3D's and DXGI's that the library calls and that can run out of memory,
 * and watches its heap. */
#pragma once

#include "stand_in.h"
#include "tests/fixtures/thunks.h"

/* Before the library has loaded a driver. */
void tap_the_library(void);
/* The objects of one class share their methods, so these devices stand for all. */
void tap_methods(ID3D12CommandQueue *queue, ID3D11DeviceContext *context);

/* That the library has allocated, and not freed. */
extern _Atomic long heap_blocks;
