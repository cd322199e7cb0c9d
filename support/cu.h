/* Just enough of the CUDA driver for programs that must also start without it. A failure is fatal. */
#pragma once

#include "cuda_driver/cuda_driver.h"

#include <gpubaton/cuda.h>

#include "support/app.h"
#include "support/embedded.h"

extern cuda_driver cu;

void cu_load(void);
void cu_must(CUresult result, const char *call);
#define CU(name, ...) cu_must(cu.name(__VA_ARGS__), #name)

/* Pushes the port's context; cu_leave pops it. */
void cu_enter(gbt_port *port);
void cu_leave(void);
CUmodule cu_module(const blob *code);
CUfunction cu_function(CUmodule module, const char *name);
/* For kernels that take one struct. */
void cu_launch(CUfunction function, CUstream stream, uint32_t groups_x, uint32_t groups_y, uint32_t threads_x,
               uint32_t threads_y, const void *argument);
