/* One way to call any function of calls.c. */
#pragma once

#include "marshal.h"

enum {
    MOST_PARAMETERS = 6
};

typedef struct argument {
    union {
        uint64_t u64;
        uint32_t u32;
        int64_t i64;
        void *pointer;
    };
    union {
        uint64_t size;
        uint32_t count;
    };
} argument;

typedef struct call {
    const char *name;
    gbt_status (*run)(const argument *given);    /* without the GIL */
    const type *parameters[MOST_PARAMETERS + 1]; /* an OUTPUT comes last */
    PyMethodDef method;
} call;

bool call_add(PyObject *module, call *added);
