#include "bench/by_hand.h"

enum {
    SMALL = 4096
};

void hand_wait_in_cuda(const rig *bench, const hand_timeline *timeline, uint64_t value) {
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS wait = {.params.fence.value = value};
    CU(cuWaitExternalSemaphoresAsync, &timeline->in_cuda, &wait, 1, bench->stream);
}

void hand_signal_in_cuda(const rig *bench, const hand_timeline *timeline, uint64_t value) {
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS signal = {.params.fence.value = value};
    CU(cuSignalExternalSemaphoresAsync, &timeline->in_cuda, &signal, 1, bench->stream);
}

void hand_submit(const rig *bench, VkCommandBuffer commands, const hand_timeline *waited, uint64_t wait_value,
                 const hand_timeline *signalled, uint64_t signal_value) {
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    VkTimelineSemaphoreSubmitInfo values = {
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, 1, &wait_value, 1, &signal_value};
    VkSubmitInfo submit = {
        VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &waited->in_vulkan, &stage, 1, &commands, 1,
        &signalled->in_vulkan};
    VK(QueueSubmit, bench->gpu.handles.queue, 1, &submit, NULL);
}

static void hand_trip(contender *self) {
    hand_way *way = (hand_way *)self;
    hand_wait_in_cuda(way->bench, &way->timeline, way->value);
    cu_launch(way->kernel, way->bench->stream, 1, 1, 1, 1, &way->pointer);
    hand_signal_in_cuda(way->bench, &way->timeline, way->value + 1);
    hand_submit(way->bench, way->shared.commands, &way->timeline, way->value + 1, &way->timeline,
                way->value + 2);
    way->value += 2;
}

static void pass_ownership(VkCommandBuffer commands, VkBuffer buffer, uint32_t from, uint32_t to) {
    const VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    bool taking = from == VK_QUEUE_FAMILY_EXTERNAL;
    VkBufferMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                     .srcAccessMask = taking ? 0 : VK_ACCESS_SHADER_WRITE_BIT,
                                     .dstAccessMask =
                                         taking ? VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT : 0,
                                     .srcQueueFamilyIndex = from,
                                     .dstQueueFamilyIndex = to,
                                     .buffer = buffer,
                                     .size = VK_WHOLE_SIZE};
    vk.CmdPipelineBarrier(commands, compute, taking ? compute : VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, 0, 0,
                          NULL, 1, &barrier, 0, NULL);
}

VkCommandBuffer hand_record(const vk_gpu *gpu, VkBuffer buffer, VkPipeline pipeline, VkDescriptorSet set) {
    VkCommandBuffer commands = vk_begin(vk_new_commands(gpu));
    pass_ownership(commands, buffer, VK_QUEUE_FAMILY_EXTERNAL, gpu->handles.queue_family);
    vk_dispatch(gpu, commands, pipeline, set, NULL, 1, 1);
    pass_ownership(commands, buffer, gpu->handles.queue_family, VK_QUEUE_FAMILY_EXTERNAL);
    return vk_end(commands);
}

static os_handle export_handle(const vk_gpu *gpu, const char *function, const void *info) {
    typedef VkResult VKAPI_CALL exporter(VkDevice device, const void *info, os_handle *handle);
    os_handle handle;
    vk_must(((exporter *)vk.GetDeviceProcAddr(gpu->device, function))(gpu->device, info, &handle), function);
    return handle;
}

hand_buffer hand_buffer_create(const vk_gpu *gpu, VkPipeline pipeline) {
    const VkExternalMemoryHandleTypeFlagBits type = OS_NAME(VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_, _BIT);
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
    memory_export get = {OS_HANDLE_NAME(VK_STRUCTURE_TYPE_MEMORY_GET_, _INFO_KHR), NULL, made.memory, type};
    made.handle = export_handle(gpu, OS_FUNCTION(vkGetMemory), &get);

    made.commands =
        hand_record(gpu, made.buffer, pipeline, vk_descriptor_set(gpu, (vk_bindings){.first = made.buffer}));
    return made;
}

void hand_buffer_destroy(const vk_gpu *gpu, const hand_buffer *shared) {
    vk.DestroyBuffer(gpu->device, shared->buffer, NULL);
    vk.FreeMemory(gpu->device, shared->memory, NULL);
}

os_handle hand_semaphore_create(const vk_gpu *gpu, VkSemaphoreType type, VkSemaphore *semaphore) {
    const VkExternalSemaphoreHandleTypeFlagBits handle =
        OS_NAME(VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_, _BIT);
    VkExportSemaphoreCreateInfo export = {VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, NULL, handle};
    *semaphore = vk_semaphore(
        gpu, &(VkSemaphoreTypeCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, &export, type, 0});
    semaphore_export get = {OS_HANDLE_NAME(VK_STRUCTURE_TYPE_SEMAPHORE_GET_, _INFO_KHR), NULL, *semaphore,
                            handle};
    return export_handle(gpu, OS_FUNCTION(vkGetSemaphore), &get);
}

hand_timeline hand_timeline_create(const vk_gpu *gpu) {
    hand_timeline made;
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC handle = {
        OS_NAME(CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_, ),
        IN_CUDA(hand_semaphore_create(gpu, VK_SEMAPHORE_TYPE_TIMELINE, &made.in_vulkan))};
    CU(cuImportExternalSemaphore, &made.in_cuda, &handle);
    return made;
}

void hand_timeline_destroy(const vk_gpu *gpu, const hand_timeline *timeline) {
    CU(cuDestroyExternalSemaphore, timeline->in_cuda);
    vk.DestroySemaphore(gpu->device, timeline->in_vulkan, NULL);
}

hand_way hand_open(const rig *bench, VkPipeline pipeline) {
    hand_way way = {
        {hand_trip}, bench, cu_function(bench->module, "step"), hand_buffer_create(&bench->gpu, pipeline)};
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC memory = {OS_NAME(CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_, ),
                                               IN_CUDA(way.shared.handle), way.shared.size};
    CU(cuImportExternalMemory, &way.cuda_memory, &memory);
    CU(cuExternalMemoryGetMappedBuffer, &way.pointer, way.cuda_memory,
       &(CUDA_EXTERNAL_MEMORY_BUFFER_DESC){.size = SMALL});
    CU(cuMemsetD32Async, way.pointer, 0, 1, bench->stream);
    way.timeline = hand_timeline_create(&bench->gpu);
    return way;
}

void hand_close(const hand_way *way) {
    uint32_t value;
    CU(cuMemcpyDtoH, &value, way->pointer, sizeof value);
    expect_after_trips("the hand-written timeline", value, 0, way->base.trips);
    CU(cuMemFree, way->pointer);
    CU(cuDestroyExternalMemory, way->cuda_memory);
    hand_timeline_destroy(&way->bench->gpu, &way->timeline);
    hand_buffer_destroy(&way->bench->gpu, &way->shared);
}
