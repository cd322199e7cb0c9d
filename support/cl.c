#include "support/cl.h"

struct cl_functions cl;

void cl_load(void) {
    if (cl.Finish)
        return;
#define LOAD(name) \
    cl.name = (__typeof__(cl.name))load_function(LIBRARY("libOpenCL.so.1", "OpenCL.dll"), "cl" #name);
    CL_FUNCTIONS(LOAD)
}

void cl_must(cl_int result, const char *call) {
    if (result != CL_SUCCESS)
        die("%s gave OpenCL error %d", call, result);
}

void *cl_made(void *object, const char *call) {
    if (!object)
        die("%s failed", call);
    return object;
}

cl_program cl_build(gbt_port *port, const blob *source) {
    cl_load();
    cl_device_id device = gbt_opencl_device(port);
    const char *text = source->data;
    cl_program program = CL_MAKE(CreateProgramWithSource, gbt_opencl_context(port), 1, &text, &source->size);
    if (cl.BuildProgram(program, 1, &device, "-w", NULL, NULL) == CL_SUCCESS)
        return program;
    static char log[1 << 16];
    cl.GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    die("OpenCL cannot build a program: %s", log);
}

void cl_launch(gbt_port *port, cl_kernel kernel, size_t width, size_t height, size_t group) {
    const size_t all[] = {(width + group - 1) / group * group, height}, each[] = {group, 1};
    CL(EnqueueNDRangeKernel, gbt_opencl_queue(port), kernel, 2, NULL, all, each, 0, NULL, NULL);
}
