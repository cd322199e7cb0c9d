/* Loads OpenCL's loader, and turns its results into ours. */
#include "opencl_backend.h"

#define LIBRARY GBTI_LIBRARY("libOpenCL.so.1", "OpenCL.dll")

gbti_cl_functions gbti_cl;
static gbti_saved_error load_error;

static gbti_function find(void *library, const char *name, const char **missing) {
    gbti_function function = gbti_library_function(library, name);
    if (!function)
        *missing = name;
    return function;
}

#define LOAD(name) gbti_cl.name = (__typeof__(gbti_cl.name))find(library, "cl" #name, &missing);

static gbt_status load(void) {
    void *library = gbti_library_open(LIBRARY);
    if (!library)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, LIBRARY " is missing; install the OpenCL loader");
    const char *missing = NULL;
    GBTI_CL_FUNCTIONS(LOAD)
    if (missing)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "the OpenCL loader lacks %s; install one for OpenCL 1.2 or later", missing);
    GBTI_CL_3_FUNCTIONS(LOAD)
    return GBT_OK;
}

static void load_once(void) {
    if (load() != GBT_OK)
        gbti_error_save(&load_error);
}

gbt_status gbti_cl_load(void) {
    static gbti_once once = GBTI_ONCE_INIT;
    GBTI_TRY(gbti_driver_expect_unforked(GBT_API_OPENCL));
    gbti_run_once(&once, load_once);
    if (load_error.error.status != GBT_OK)
        gbti_error_restore(&load_error);
    return load_error.error.status;
}

gbt_status gbti_cl_check(cl_int result, const char *call) {
#define KNOWN(name, status) \
    { name, GBT_ERROR_##status, #name }
    static const struct {
        cl_int result;
        gbt_status status;
        const char *name;
    } known[] = {
        KNOWN(CL_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY), KNOWN(CL_MEM_OBJECT_ALLOCATION_FAILURE, OUT_OF_MEMORY),
        KNOWN(CL_DEVICE_NOT_AVAILABLE, UNSUPPORTED), KNOWN(CL_INVALID_COMMAND_QUEUE, DRIVER),
        KNOWN(CL_OUT_OF_RESOURCES, DRIVER),          KNOWN(CL_INVALID_VALUE, DRIVER),
        KNOWN(CL_INVALID_PROPERTY, DRIVER),          KNOWN(CL_INVALID_OPERATION, DRIVER),
    };
    if (result == CL_SUCCESS)
        return GBT_OK;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (known[i].result == result)
            return GBTI_FAIL_DRIVER(known[i].status, GBT_API_OPENCL, result, "%s gave %s", call,
                                    known[i].name);
    return GBTI_FAIL_DRIVER(GBT_ERROR_DRIVER, GBT_API_OPENCL, result, "%s gave OpenCL error %d", call,
                            result);
}

gbt_status gbti_cl_check_memory(cl_int result, const char *call) {
    bool lacks_memory = result == CL_OUT_OF_HOST_MEMORY || result == CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return lacks_memory ? gbti_cl_check(result, call) : GBT_OK;
}
