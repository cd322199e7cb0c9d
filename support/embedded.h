/* GPU code that the build compiles and links in. */
#pragma once

#include <stddef.h>

typedef struct blob {
    const void *data;
    size_t size;
} blob;

typedef struct shader {
    const char *glsl;
    blob spirv;
} shader;

enum {
    SHADER_ARGS_SIZE = 32 /* `args` of prelude.glsl */
};
