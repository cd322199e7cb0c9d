#include "bench/by_hand.h"

enum {
    SMALL = 4096
};

static void hand_trip(contender *self) {
    hand_way *way = (hand_way *)self;
    CUstream stream = way->bench->stream;
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS wait = {.params.fence.value = way->value};
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS signal = {.params.fence.value = way->value + 1};
    CU(cuWaitExternalSemaphoresAsync, &way->cuda_semaphore, &wait, 1, stream);
    cu_launch(way->kernel, stream, 1, 1, 1, 1, &way->pointer);
    CU(cuSignalExternalSemaphoresAsync, &way->cuda_semaphore, &signal, 1, stream);

    uint64_t from_cuda = way->value + 1;
    way->value += 2;
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    VkTimelineSemaphoreSubmitInfo values = {
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, 1, &from_cuda, 1, &way->value};
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           &values,
                           1,
                           &way->semaphore,
                           &stage,
                           1,
                           &way->shared.commands,
                           1,
                           &way->semaphore};
    VK(QueueSubmit, way->bench->gpu.handles.queue, 1, &submit, NULL);
}

static void pass_ownership(const hand_buffer *shared, uint32_t from, uint32_t to) {
    const VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    bool taking = from == VK_QUEUE_FAMILY_EXTERNAL;
    VkBufferMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                     .srcAccessMask = taking ? 0 : VK_ACCESS_SHADER_WRITE_BIT,
                                     .dstAccessMask =
                                         taking ? VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT : 0,
                                     .srcQueueFamilyIndex = from,
                                     .dstQueueFamilyIndex = to,
                                     .buffer = shared->buffer,
                                     .size = VK_WHOLE_SIZE};
    vk.CmdPipelineBarrier(shared->commands, compute, taking ? compute : VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                          0, 0, NULL, 1, &barrier, 0, NULL);
}

hand_buffer hand_buffer_create(const vk_gpu *gpu, VkPipeline pipeline) {
    const VkExternalMemoryHandleTypeFlagBits type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                 type};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &external, 0, SMALL,
                               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    hand_buffer made;
    VK(CreateBuffer, gpu->device, &info, NULL, &made.buffer);
    VkMemoryRequirements needs;
    vk.GetBufferMemoryRequirements(gpu->device, made.buffer, &needs);
    VkExportMemoryAllocateInfo export = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL, type};
    made.size = needs.size;
    made.memory = vk_allocate(gpu, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &export);
    VK(BindBufferMemory, gpu->device, made.buffer, made.memory, 0);
    VkMemoryGetFdInfoKHR get = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL, made.memory, type};
    PFN_vkGetMemoryFdKHR get_fd = (PFN_vkGetMemoryFdKHR)vk.GetDeviceProcAddr(gpu->device, "vkGetMemoryFdKHR");
    vk_must(get_fd(gpu->device, &get, &made.fd), "vkGetMemoryFdKHR");

    made.commands = vk_begin(vk_new_commands(gpu));
    pass_ownership(&made, VK_QUEUE_FAMILY_EXTERNAL, gpu->handles.queue_family);
    vk_dispatch(gpu, made.commands, pipeline, vk_descriptor_set(gpu, (vk_bindings){.first = made.buffer}),
                NULL, 1, 1);
    pass_ownership(&made, gpu->handles.queue_family, VK_QUEUE_FAMILY_EXTERNAL);
    vk_end(made.commands);
    return made;
}

void hand_buffer_destroy(const vk_gpu *gpu, const hand_buffer *shared) {
    vk.DestroyBuffer(gpu->device, shared->buffer, NULL);
    vk.FreeMemory(gpu->device, shared->memory, NULL);
}

int hand_semaphore_create(const vk_gpu *gpu, VkSemaphoreType type, VkSemaphore *semaphore) {
    const VkExternalSemaphoreHandleTypeFlagBits handle = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
    VkExportSemaphoreCreateInfo export = {VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, NULL, handle};
    *semaphore = vk_semaphore(
        gpu, &(VkSemaphoreTypeCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, &export, type, 0});
    VkSemaphoreGetFdInfoKHR get = {VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, NULL, *semaphore, handle};
    PFN_vkGetSemaphoreFdKHR get_fd =
        (PFN_vkGetSemaphoreFdKHR)vk.GetDeviceProcAddr(gpu->device, "vkGetSemaphoreFdKHR");
    int fd;
    vk_must(get_fd(gpu->device, &get, &fd), "vkGetSemaphoreFdKHR");
    return fd;
}

hand_way hand_open(const rig *bench, VkPipeline pipeline) {
    hand_way way = {
        {hand_trip}, bench, cu_function(bench->module, "step"), hand_buffer_create(&bench->gpu, pipeline)};
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC memory = {
        CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD, {way.shared.fd}, way.shared.size};
    CU(cuImportExternalMemory, &way.cuda_memory, &memory);
    CU(cuExternalMemoryGetMappedBuffer, &way.pointer, way.cuda_memory,
       &(CUDA_EXTERNAL_MEMORY_BUFFER_DESC){.size = SMALL});
    CU(cuMemsetD32Async, way.pointer, 0, 1, bench->stream);
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC timeline = {
        CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
        {hand_semaphore_create(&bench->gpu, VK_SEMAPHORE_TYPE_TIMELINE, &way.semaphore)}};
    CU(cuImportExternalSemaphore, &way.cuda_semaphore, &timeline);
    return way;
}

void hand_close(const hand_way *way) {
    uint32_t value;
    CU(cuMemcpyDtoH, &value, way->pointer, sizeof value);
    expect_after_trips("the hand-written timeline", value, 0, way->base.trips);
    CU(cuMemFree, way->pointer);
    CU(cuDestroyExternalMemory, way->cuda_memory);
    CU(cuDestroyExternalSemaphore, way->cuda_semaphore);
    vk.DestroySemaphore(way->bench->gpu.device, way->semaphore, NULL);
    hand_buffer_destroy(&way->bench->gpu, &way->shared);
}
