/* Modules, their functions and launches. */
#include "cuda_backend.h"

#include <stdlib.h>
#include <string.h>

static uint32_t architecture(gbti_context *context) {
    return gbti_cu_context_of(context)->architecture;
}

static gbt_status explain_refusal(gbti_context *context, CUresult result, char *log) {
    log[strcspn(log, "\n")] = '\0';
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU || strstr(log, ".target"))
        return GBTI_FAIL_DRIVER(
            GBT_ERROR_UNSUPPORTED, GBT_API_CUDA, result,
            "it is for another architecture than %s; compile it for sm_%u, or to older PTX",
            context->device.name, architecture(context));
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return GBTI_FAIL_DRIVER(GBT_ERROR_UNSUPPORTED, GBT_API_CUDA, result,
                                "its PTX is newer than the driver, %s; compile it for sm_%u",
                                context->device.driver, architecture(context));
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        return GBTI_FAIL_DRIVER(
            GBT_ERROR_UNSUPPORTED, GBT_API_CUDA, result,
            "it needs something that CUDA lacks on this machine, such as __managed__ memory");
    if (result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_INVALID_IMAGE ||
        result == CUDA_ERROR_INVALID_SOURCE)
        return GBTI_FAIL_DRIVER(GBT_ERROR_BAD_ARGUMENT, GBT_API_CUDA, result, "CUDA cannot load it: %s",
                                *log ? log : "the code is damaged, or not linked");
    return gbti_cu_check(result, "cuModuleLoadDataEx");
}

static gbt_status load(gbti_context *context, const void *code, CUmodule *module) {
    char log[GBTI_REASON_SIZE * 2] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, gbti_cu_address(sizeof log - 1)};
    CUresult result = gbti_cu.cuModuleLoadDataEx(module, code, 2, options, values);
    return result == CUDA_SUCCESS ? GBT_OK : explain_refusal(context, result, log);
}

static gbt_status module_load(gbti_context *context, gbti_bytes code, void **module) {
    gbti_context_await_idle(context, gbti_hub_timeout_ns(context->hub)); /* a load waits for that */
    GBTI_CU_RETURN_IN(context, load(context, code.data, (CUmodule *)module));
}

static CUresult link_one(CUlinkState linker, gbti_bytes code, bool is_fatbin, gbti_bytes *cubin) {
    void *linked;
    size_t size;
    CUresult result = gbti_cu.cuLinkAddData(linker, is_fatbin ? CU_JIT_INPUT_FATBINARY : CU_JIT_INPUT_PTX,
                                            (void *)code.data, code.size, "module", 0, NULL, NULL);
    if (result == CUDA_SUCCESS)
        result = gbti_cu.cuLinkComplete(linker, &linked, &size);
    if (result != CUDA_SUCCESS)
        return result;
    void *copy = malloc(size);
    if (!copy)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *cubin = (gbti_bytes){.data = memcpy(copy, linked, size), .size = size};
    return CUDA_SUCCESS;
}

static gbt_status compile_in_context(gbti_bytes code, bool is_fatbin, gbti_bytes *cubin) {
    CUlinkState linker;
    GBTI_TRY(gbti_expect_handle_left());
    CUresult result = gbti_cu.cuLinkCreate(0, NULL, NULL, &linker);
    if (result != CUDA_SUCCESS)
        return gbti_cu_check_memory(result, "cuLinkCreate");
    result = link_one(linker, code, is_fatbin, cubin);
    gbti_cu.cuLinkDestroy(linker);
    return gbti_cu_check_memory(result, "cuLinkComplete");
}

static gbt_status compile(gbti_context *context, gbti_bytes code, bool is_fatbin, gbti_bytes *cubin) {
    GBTI_CU_RETURN_IN(context, compile_in_context(code, is_fatbin, cubin));
}

static void module_destroy(gbti_context *context, void *module) {
    gbti_cu_scope scope;
    if (!gbti_cu_enter_to_free(context, &scope))
        return;
    gbti_cu.cuModuleUnload(module);
    gbti_cu_leave(&scope, GBT_OK);
}

/* It may have all the dynamic shared memory that the device allows, not only the default 48 KiB. */
static gbt_status find(gbti_context *context, CUmodule module, const char *name, CUfunction *function) {
    CUresult result = gbti_cu.cuModuleGetFunction(function, module, name);
    if (result == CUDA_ERROR_NOT_FOUND || result == CUDA_ERROR_INVALID_VALUE)
        return GBTI_FAIL_DRIVER(
            GBT_ERROR_BAD_ARGUMENT, GBT_API_CUDA, result,
            "it has no kernel '%.200s'; declare it extern \"C\", or give its mangled name", name);
    GBTI_TRY(gbti_cu_check(result, "cuModuleGetFunction"));
    int most, own;
    GBTI_TRY(GBTI_CU(cuDeviceGetAttribute, &most, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                     gbti_cu_context_of(context)->device));
    GBTI_TRY(GBTI_CU(cuFuncGetAttribute, &own, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, *function));
    return GBTI_CU(cuFuncSetAttribute, *function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                   most - own);
}

static gbt_status function_find(gbti_context *context, void *module, const char *name, void **function) {
    GBTI_CU_RETURN_IN(context, find(context, module, name, (CUfunction *)function));
}

static gbt_status read_parameters(CUfunction function, gbti_signature *signature) {
    if (!gbti_cu_optional.parameter_info)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "the NVIDIA driver lacks cuFuncGetParamInfo; update it to 550");
    size_t offset, size;
    CUresult result;
    while ((result = gbti_cu_optional.parameter_info(function, signature->count, &offset, &size)) ==
           CUDA_SUCCESS)
        signature->count++;
    if (result != CUDA_ERROR_INVALID_VALUE)
        return gbti_cu_check(result, "cuFuncGetParamInfo");
    signature->offsets = calloc(3 * (size_t)signature->count + 1, sizeof *signature->offsets);
    if (!signature->offsets)
        return GBTI_NO_MEMORY();
    signature->sizes = signature->offsets + signature->count;
    signature->types = signature->sizes + signature->count;
    for (uint32_t i = 0; i < signature->count; i++) {
        GBTI_TRY(gbti_cu_check(gbti_cu_optional.parameter_info(function, i, &offset, &size),
                               "cuFuncGetParamInfo"));
        signature->offsets[i] = (uint32_t)offset;
        signature->sizes[i] = (uint32_t)size;
        signature->size = (uint32_t)(offset + size);
    }
    return GBT_OK;
}

gbt_status gbti_cu_read_signature(CUdevice device, CUfunction function, gbti_signature *signature) {
#define OF_FUNCTION(field, attribute) \
    GBTI_TRY(GBTI_CU(cuFuncGetAttribute, (int *)&(field), CU_FUNC_ATTRIBUTE_##attribute, function))
#define OF_DEVICE(field, attribute) \
    GBTI_TRY(GBTI_CU(cuDeviceGetAttribute, (int *)&(field), CU_DEVICE_ATTRIBUTE_##attribute, device))
    int must_be_set;
    OF_FUNCTION(signature->most_threads, MAX_THREADS_PER_BLOCK);
    OF_FUNCTION(signature->static_shared, SHARED_SIZE_BYTES);
    OF_FUNCTION(signature->most_shared, MAX_DYNAMIC_SHARED_SIZE_BYTES);
    OF_FUNCTION(must_be_set, CLUSTER_SIZE_MUST_BE_SET);
    for (int i = 0; i < 3; i++) { /* each attribute's x, y and z follow each other */
        OF_FUNCTION(signature->cluster[i], REQUIRED_CLUSTER_WIDTH + i);
        OF_DEVICE(signature->most_block[i], MAX_BLOCK_DIM_X + i);
        OF_DEVICE(signature->most_grid[i], MAX_GRID_DIM_X + i);
    }
    signature->needs_cluster = must_be_set || signature->cluster[0];
    return read_parameters(function, signature);
}

static gbt_status describe(gbti_context *context, void *function, gbti_signature *signature) {
    GBTI_CU_RETURN_IN(context,
                      gbti_cu_read_signature(gbti_cu_context_of(context)->device, function, signature));
}

/* With no context, the memory may be any context's. */
static gbt_status find_mapping_of(gbti_context *context, uint64_t address, gbti_address_range *mapping) {
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                   CU_POINTER_ATTRIBUTE_CONTEXT};
    unsigned type = 0;
    CUdeviceptr start = 0, seen = 0;
    size_t length = 0;
    CUcontext owner = NULL;
    *mapping = (gbti_address_range){0};
    CUresult result = gbti_cu.cuPointerGetAttributes(
        context ? 5 : 3, asked, (void *[]){&type, &start, &length, &seen, &owner}, address);
    /* A surface that NVDEC has mapped is good memory, though CUDA gives no device pointer for it. */
    bool is_surface =
        context && !seen && type == CU_MEMORYTYPE_DEVICE && owner == gbti_cu_context_of(context)->handle;
    if (result != CUDA_SUCCESS || !type || (context && seen != address && !is_surface))
        return gbti_cu_check_memory(result, "cuPointerGetAttributes");
    /* That range is what was reserved, and only some of it may be mapped. */
    mapping->reserved_end = start + length;
    if (context && type == CU_MEMORYTYPE_DEVICE && !is_surface)
        result = gbti_cu.cuMemGetAddressRange(&start, &length, address);
    mapping->end = result == CUDA_SUCCESS ? start + length : 0;
    return gbti_cu_check_memory(result, "cuMemGetAddressRange");
}

static gbt_status find_mapping(gbti_context *context, uint64_t address, gbti_address_range *mapping) {
    GBTI_CU_RETURN_IN(context, find_mapping_of(context, address, mapping));
}

/* Mappings may follow each other, as in a framework's growing segments. */
static gbt_status find_mapped(gbti_context *context, uint64_t address, uint64_t size, uint64_t *mapped) {
    *mapped = 0;
    for (gbti_address_range next; *mapped < size; *mapped = next.end - address) {
        GBTI_TRY(find_mapping_of(context, address + *mapped, &next));
        if (next.end <= address + *mapped)
            break;
    }
    return GBT_OK;
}

static gbt_status measure_mapped(gbti_context *context, uint64_t address, uint64_t size, uint64_t *mapped) {
    if (!context)
        return find_mapped(NULL, address, size, mapped);
    GBTI_CU_RETURN_IN(context, find_mapped(context, address, size, mapped));
}

static gbt_status find_global(CUmodule module, const char *name, uint64_t *address, uint64_t *size) {
    CUdeviceptr start;
    size_t length;
    CUresult result = gbti_cu.cuModuleGetGlobal(&start, &length, module, name);
    if (result == CUDA_ERROR_NOT_FOUND || result == CUDA_ERROR_INVALID_VALUE)
        return GBTI_FAIL_DRIVER(GBT_ERROR_BAD_ARGUMENT, GBT_API_CUDA, result, "it has no variable '%.200s'",
                                name);
    GBTI_TRY(gbti_cu_check(result, "cuModuleGetGlobal"));
    *address = start;
    *size = length;
    return GBT_OK;
}

static gbt_status find_variable(gbti_context *context, void *module, const char *name, uint64_t *address,
                                uint64_t *size) {
    GBTI_CU_RETURN_IN(context, find_global(module, name, address, size));
}

static gbt_status copy_on(CUstream stream, uint64_t to, uint64_t from, uint64_t size) {
    GBTI_TRY(gbti_cu_expect_no_capture(stream));
    GBTI_TRY(GBTI_CU(cuMemcpyAsync, to, from, size, stream));
    return GBTI_CU(cuStreamSynchronize, stream);
}

static gbt_status copy(gbt_port *port, uint64_t to, uint64_t from, uint64_t size) {
    GBTI_CU_RETURN_IN(port->context, copy_on(((gbti_cu_port *)port->native)->stream, to, from, size));
}

static bool has_failed(gbt_port *kernel_stream) {
    gbti_cu_scope scope;
    if (!gbti_cu_enter_to_free(kernel_stream->context, &scope))
        return true;
    CUresult result = gbti_cu.cuStreamQuery(((gbti_cu_port *)kernel_stream->native)->stream);
    gbti_cu_leave(&scope, GBT_OK);
    return result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY;
}

static gbt_status operand(gbti_view *view, gbt_arg_kind kind, const gbti_part *part, gbti_operand *out) {
    *out = (gbti_operand){.value = ((gbti_cu_view *)view)->pointer};
    if (kind != GBT_ARG_SURFACE)
        return kind == GBT_ARG_POINTER ? GBT_OK : gbti_cu_read_texture(view, part, &out->value);
    gbt_cuda_part found;
    GBTI_TRY(gbti_cu_read_part(view, part, &found));
    *out = (gbti_operand){.value = found.surface, .shape = found.shape, .layer = found.layer};
    return found.surface ? GBT_OK : GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "CUDA has no surface of it");
}

static gbt_status launch(gbt_port *port, const gbti_launch *asked, const void **work) {
    (void)work;
    size_t size = asked->parameter_size;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, asked->parameters, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    gbti_cu_scope scope;
    GBTI_TRY(gbti_cu_enter_to_enqueue(port->context, &scope));
    if (asked->traced)
        gbti_cu_trace(port->context, "gpubaton", asked->traced);
    return gbti_cu_leave(&scope, GBTI_CU(cuLaunchKernel, asked->function, asked->grid[0], asked->grid[1],
                                         asked->grid[2], asked->block[0], asked->block[1], asked->block[2],
                                         asked->shared_bytes, ((gbti_cu_port *)port->native)->stream, NULL,
                                         size ? extra : NULL));
}

const gbti_kernel_runtime_ops gbti_cu_kernel_runtime_ops = {
    .open_context = gbti_cu_open_kernel_context,
    .describe = describe,
    .architecture = architecture,
    .compile = compile,
    .has_failed = has_failed,
    .measure_mapped = measure_mapped,
    .find_mapping = find_mapping,
    .find_variable = find_variable,
    .copy = copy,
    .graph_read = gbti_cu_graph_read,
    .graph_read_code = gbti_cu_graph_read_code,
    .graph_launch = gbti_cu_graph_launch,
    .executable_destroy = gbti_cu_executable_destroy,
};

const gbti_kernel_ops gbti_cu_kernel_ops = {
    .module_load = module_load,
    .module_destroy = module_destroy,
    .function_find = function_find,
    .operand = operand,
    .launch = launch,
};
