#pragma once

/* Ends the program if the caller of a double has broken its API's rule. */
#define RULE(condition) ((condition) ? (void)0 : breach(#condition, __func__))
_Noreturn void breach(const char *rule, const char *where);

/* Checks that no CUDA context is current, and that every object has been destroyed. */
void cuda_reset(void);
/* A CUcontext other than the primary one. */
void *double_second_context(void);
/* The rows of a CUarray. */
unsigned char *double_array_bytes(void *array);
