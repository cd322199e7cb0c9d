/* The round trip of cuda_vulkan.c, with OpenCL in CUDA's place. */
#include <string.h>

#include "bench/by_hand.h"
#include "support/cl.h"

#include <CL/cl_ext.h>

extern const blob step_program;

enum {
    BATCH = 24
};

typedef struct way {
    contender base;
    const rig *bench;
    gbt_port *opencl;
    cl_kernel kernel;
    VkCommandBuffer commands;
    gbt_resource buffer;
    /* By hand: a binary semaphore each way, and one submit of one command buffer recorded beforehand. */
    hand_buffer shared;
    cl_mem imported;
    VkSemaphore semaphores[2]; /* to Vulkan, and back */
    cl_semaphore_khr imports[2];
    bool is_signalled;
} way;

static struct {
    __typeof__(&clEnqueueAcquireExternalMemObjectsKHR) acquire, release;
    __typeof__(&clEnqueueWaitSemaphoresKHR) wait, signal;
    __typeof__(&clCreateSemaphoreWithPropertiesKHR) create_semaphore;
    __typeof__(&clReleaseSemaphoreKHR) release_semaphore;
} khr;

static void find(gbt_port *opencl, const char *name, void *function) {
    cl_platform_id platform;
    CL(GetDeviceInfo, gbt_opencl_device(opencl), CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    void *address = cl_made(cl.GetExtensionFunctionAddressForPlatform(platform, name), name);
    memcpy(function, &address, sizeof address);
}

static void finish(contender *self) {
    vk_finish(&((way *)self)->bench->gpu);
    CL(Finish, gbt_opencl_queue(((way *)self)->opencl));
}

static void library_trip(contender *self) {
    const way *own = (way *)self;
    must(gbt_acquire(own->opencl, &own->buffer, 1, GBT_WRITE));
    cl_launch(own->opencl, own->kernel, 1, 1, 1);
    must(gbt_release(own->opencl, &own->buffer, 1));
    must(gbt_vulkan_submit(
        own->bench->vulkan,
        GBT_DESC(gbt_vulkan_submit_desc, 1, &(gbt_use){own->buffer, GBT_WRITE}, &own->commands, 1)));
}

static void hand_acquire(way *own) {
    cl_command_queue queue = gbt_opencl_queue(own->opencl);
    if (own->is_signalled)
        cl_must(khr.wait(queue, 1, &own->imports[1], NULL, 0, NULL, NULL), "the wait");
    own->is_signalled = false;
    cl_must(khr.acquire(queue, 1, &own->imported, 0, NULL, NULL), "the acquire");
}

static void hand_release(const way *own) {
    cl_must(khr.release(gbt_opencl_queue(own->opencl), 1, &own->imported, 0, NULL, NULL), "the release");
}

static void hand_trip(contender *self) {
    way *own = (way *)self;
    hand_acquire(own);
    cl_launch(own->opencl, own->kernel, 1, 1, 1);
    hand_release(own);
    cl_must(khr.signal(gbt_opencl_queue(own->opencl), 1, &own->imports[0], NULL, 0, NULL, NULL),
            "the signal");
    CL(Flush, gbt_opencl_queue(own->opencl));
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           NULL,
                           1,
                           &own->semaphores[0],
                           &stage,
                           1,
                           &own->commands,
                           1,
                           &own->semaphores[1]};
    VK(QueueSubmit, own->bench->gpu.handles.queue, 1, &submit, NULL);
    own->is_signalled = true;
}

static void share_by_hand(way *own, VkPipeline pipeline) {
    const vk_gpu *gpu = &own->bench->gpu;
    cl_context context = gbt_opencl_context(own->opencl);
    find(own->opencl, "clEnqueueAcquireExternalMemObjectsKHR", &khr.acquire);
    find(own->opencl, "clEnqueueReleaseExternalMemObjectsKHR", &khr.release);
    find(own->opencl, "clEnqueueWaitSemaphoresKHR", &khr.wait);
    find(own->opencl, "clEnqueueSignalSemaphoresKHR", &khr.signal);
    find(own->opencl, "clCreateSemaphoreWithPropertiesKHR", &khr.create_semaphore);
    find(own->opencl, "clReleaseSemaphoreKHR", &khr.release_semaphore);

    own->shared = hand_buffer_create(gpu, pipeline);
    own->commands = own->shared.commands;
    const cl_mem_properties memory[] = {OS_NAME(CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_, _KHR),
                                        (intptr_t)own->shared.handle, 0};
    __typeof__(&clCreateBufferWithProperties) create = (__typeof__(create))load_function(
        LIBRARY("libOpenCL.so.1", "OpenCL.dll"), "clCreateBufferWithProperties");
    own->imported =
        cl_made(create(context, memory, CL_MEM_READ_WRITE, own->shared.size, NULL, NULL), "the import");
    for (size_t i = 0; i < 2; i++) {
        const cl_semaphore_properties_khr properties[] = {
            CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR, OS_NAME(CL_SEMAPHORE_HANDLE_OPAQUE_, _KHR),
            (intptr_t)hand_semaphore_create(gpu, VK_SEMAPHORE_TYPE_BINARY, &own->semaphores[i]), 0};
        own->imports[i] = cl_made(khr.create_semaphore(context, properties, NULL), "a semaphore's import");
    }
    CL_ARG(own->kernel, 0, own->imported);
    hand_acquire(own);
    CL(EnqueueFillBuffer, gbt_opencl_queue(own->opencl), own->imported, &(uint32_t){0}, 4, 0, 4, 0, NULL,
       NULL);
    hand_release(own);
}

static void unshare_by_hand(way *own) {
    uint32_t value;
    hand_acquire(own);
    CL(EnqueueReadBuffer, gbt_opencl_queue(own->opencl), own->imported, CL_TRUE, 0, sizeof value, &value, 0,
       NULL, NULL);
    hand_release(own);
    finish(&own->base);
    expect_after_trips("the hand-written binary semaphores", value, 0, own->base.trips);
    CL(ReleaseMemObject, own->imported);
    for (size_t i = 0; i < 2; i++) {
        cl_must(khr.release_semaphore(own->imports[i]), "clReleaseSemaphoreKHR");
        vk.DestroySemaphore(own->bench->gpu.device, own->semaphores[i], NULL);
    }
    hand_buffer_destroy(&own->bench->gpu, &own->shared);
}

static gbt_status share_by_library(way *own, VkPipeline pipeline) {
    const rig *bench = own->bench;
    gbt_port *ports[] = {own->opencl, bench->vulkan, bench->host};
    TRY(gbt_buffer_create(bench->hub,
                          GBT_DESC(gbt_buffer_desc, .size = 4096, .usage = GBT_USAGE_STORAGE, .ports = ports,
                                   .port_count = COUNT_OF(ports)),
                          &own->buffer));
    own->commands = vk_begin(vk_new_commands(&bench->gpu));
    vk_dispatch(
        &bench->gpu, own->commands, pipeline,
        vk_descriptor_set(&bench->gpu, (vk_bindings){.first = gbt_vulkan_buffer(bench->vulkan, own->buffer)}),
        NULL, 1, 1);
    vk_end(own->commands);
    return GBT_OK;
}

gbt_status bench_opencl_vulkan(rig *bench, bench_row *rows) {
    gbt_port *opencl;
    TRY(make_port(bench->hub, GBT_API_OPENCL, &opencl));
    VkPipeline pipeline = vk_compute_pipeline(&bench->gpu, &step_shader);
    way library = {{library_trip, .finish = finish}, bench, opencl},
        by_hand = {{hand_trip, .finish = finish}, bench, opencl};
    gbt_status status = share_by_library(&library, pipeline);
    if (status == GBT_OK) {
        cl_program program = cl_build(opencl, &step_program);
        cl_mem view = gbt_opencl_buffer(opencl, library.buffer);
        library.kernel = CL_MAKE(CreateKernel, program, "step_counter");
        by_hand.kernel = CL_MAKE(CreateKernel, program, "step_counter");
        CL_ARG(library.kernel, 0, view);
        share_by_hand(&by_hand, pipeline);
        measure(bench, (contender *[]){&library.base, &by_hand.base}, 2, BATCH);
        fill_row(&rows[ROW_OPENCL_VULKAN], library.base.us, by_hand.base.us);
        expect_counter(bench, library.buffer, library.base.trips);
        unshare_by_hand(&by_hand);
        CL(ReleaseKernel, library.kernel);
        CL(ReleaseKernel, by_hand.kernel);
        CL(ReleaseProgram, program);
        must(gbt_resource_destroy(bench->hub, library.buffer));
        must(gbt_port_detach(opencl));
    }
    vk.DestroyPipeline(bench->gpu.device, pipeline, NULL);
    return status;
}
