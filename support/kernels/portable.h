/* For headers that C, CUDA and GLSL all read. GLSL gets the same from prelude.glsl. */
#ifndef SUPPORT_PORTABLE_H
#define SUPPORT_PORTABLE_H

#include <stdint.h>

#ifdef __CUDACC__
#define PORTABLE static __device__
#else
#define PORTABLE static inline
#endif

#endif
