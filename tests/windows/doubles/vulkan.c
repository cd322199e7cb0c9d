/* Wine's Vulkan, with the two Win32 extensions. It counts on lavapipe, where all memory can be mapped and no
 * image is tiled. */
#include <string.h>

#include "doubles.h"
#include "support/vk.h"

#include <vulkan/vulkan_win32.h>

enum {
    MOST = 64
};

/* A buffer, an image, a semaphore or memory that was made with a Win32 handle type. */
typedef struct external {
    const void *handle;
    VkDevice device;
    VkFlags type;
    const shared *imported;
    const void *dedicated_to;
    mirror *image;
    uint8_t *mapped;
    size_t pitch, height;
} external;

static external all[MOST];
static const char api[] = "vulkan";
static const char *const added[] = {VK_KHR_EXTERNAL_MEMORY_WIN32_EXTENSION_NAME,
                                    VK_KHR_EXTERNAL_SEMAPHORE_WIN32_EXTENSION_NAME};
static const VkFlags types[] = {[SHARED_RESOURCE] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE_BIT,
                                [SHARED_HEAP] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP_BIT,
                                [SHARED_D3D11] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_BIT,
                                [SHARED_D3D11_KMT] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_KMT_BIT};

#define REAL(name) ((PFN_vk##name)load_function("vulkan-1.dll", "vk" #name))

/* For NULL, a free place. */
static external *find(const void *handle) {
    for (size_t i = 0; i < MOST; i++)
        if (all[i].handle == handle)
            return &all[i];
    RULE(handle);
    return NULL;
}

static void forget(const void *handle) {
    external *known = handle ? find(handle) : NULL;
    if (known) {
        mirror_close(known->image);
        *known = (external){0};
    }
}

static void *chained(const void *start, VkStructureType type) {
    const VkBaseInStructure *each = start;
    while (each && each->sType != type)
        each = each->pNext;
    return (void *)each;
}

static VkExternalMemoryProperties offer(VkFlags type) {
    bool known =
        type == types[SHARED_RESOURCE] || type == types[SHARED_D3D11] || type == types[SHARED_D3D11_KMT];
    RULE(known || type == types[SHARED_HEAP]);
    return (VkExternalMemoryProperties){VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT |
                                            (known ? VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT : 0),
                                        0, type};
}

static VkResult list_extensions(VkPhysicalDevice physical, const char *layer, uint32_t *count,
                                VkExtensionProperties *list) {
    VkResult result = REAL(EnumerateDeviceExtensionProperties)(physical, layer, count, list);
    for (size_t i = 0; i < COUNT_OF(added); i++, ++*count)
        if (list)
            memcpy(list[*count].extensionName, added[i], strlen(added[i]) + 1);
    return result;
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *properties) {
    REAL(GetPhysicalDeviceProperties2)(physical, properties);
    VkPhysicalDeviceIDProperties *ids = chained(properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
    LUID luid = the_luid();
    if (ids) {
        memcpy(ids->deviceLUID, &luid, sizeof luid);
        ids->deviceLUIDValid = VK_TRUE;
    }
}

static void get_buffer_properties(VkPhysicalDevice physical, const VkPhysicalDeviceExternalBufferInfo *info,
                                  VkExternalBufferProperties *properties) {
    (void)physical;
    properties->externalMemoryProperties = offer(info->handleType);
}

static VkResult get_image_properties(VkPhysicalDevice physical, const VkPhysicalDeviceImageFormatInfo2 *info,
                                     VkImageFormatProperties2 *properties) {
    ((VkExternalImageFormatProperties *)properties->pNext)->externalMemoryProperties =
        offer(((const VkPhysicalDeviceExternalImageFormatInfo *)info->pNext)->handleType);
    return REAL(GetPhysicalDeviceImageFormatProperties)(physical, info->format, info->type, info->tiling,
                                                        info->usage, info->flags,
                                                        &properties->imageFormatProperties);
}

static void get_semaphore_properties(VkPhysicalDevice physical,
                                     const VkPhysicalDeviceExternalSemaphoreInfo *info,
                                     VkExternalSemaphoreProperties *properties) {
    (void)physical;
    properties->externalSemaphoreFeatures =
        info->handleType == VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE_BIT
            ? VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT
            : 0;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *given,
                              const VkAllocationCallbacks *allocator, VkDevice *device) {
    VkDeviceCreateInfo info = *given;
    RULE(info.enabledExtensionCount == COUNT_OF(added) &&
         strcmp(info.ppEnabledExtensionNames[1], added[1]) == 0);
    info.enabledExtensionCount = 0;
    return REAL(CreateDevice)(physical, &info, allocator, device);
}

static VkResult create_buffer(VkDevice device, const VkBufferCreateInfo *given,
                              const VkAllocationCallbacks *allocator, VkBuffer *buffer) {
    const VkExternalMemoryBufferCreateInfo *sharing =
        chained(given, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO);
    VkBufferCreateInfo info = *given;
    info.pNext = NULL;
    vk_must(REAL(CreateBuffer)(device, &info, allocator, buffer), "vkCreateBuffer");
    if (sharing)
        *find(NULL) = (external){*buffer, device, sharing->handleTypes, .pitch = info.size, .height = 1};
    return VK_SUCCESS;
}

static VkResult create_image(VkDevice device, const VkImageCreateInfo *given,
                             const VkAllocationCallbacks *allocator, VkImage *image) {
    const VkExternalMemoryImageCreateInfo *sharing =
        chained(given, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO);
    VkImageCreateInfo info = *given;
    VkSubresourceLayout layout;
    RULE(sharing && info.usage && info.tiling == VK_IMAGE_TILING_OPTIMAL &&
         info.initialLayout == VK_IMAGE_LAYOUT_UNDEFINED);
    info.pNext = NULL;
    vk_must(REAL(CreateImage)(device, &info, allocator, image), "vkCreateImage");
    REAL(GetImageSubresourceLayout)
    (device, *image, &(VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT}, &layout);
    *find(NULL) =
        (external){*image, device, sharing->handleTypes, .pitch = layout.rowPitch, info.extent.height};
    return VK_SUCCESS;
}

static VkResult get_handle_properties(VkDevice device, VkExternalMemoryHandleTypeFlagBits type, HANDLE handle,
                                      VkMemoryWin32HandlePropertiesKHR *properties) {
    (void)device;
    RULE((VkFlags)type == types[shared_by(handle)->kind]);
    properties->memoryTypeBits = 1;
    return VK_SUCCESS;
}

static VkResult allocate_memory(VkDevice device, const VkMemoryAllocateInfo *given,
                                const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
    const VkImportMemoryWin32HandleInfoKHR *import =
        chained(given, VK_STRUCTURE_TYPE_IMPORT_MEMORY_WIN32_HANDLE_INFO_KHR);
    const VkMemoryDedicatedAllocateInfo *dedicated =
        chained(given, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO);
    if (!import)
        return REAL(AllocateMemory)(device, given, allocator, memory);
    const shared *found = shared_by(import->handle);
    RULE((VkFlags)import->handleType == types[found->kind] && !found->keyed_mutex && dedicated);
    VkMemoryAllocateInfo roomy = {given->sType, NULL, 2 * given->allocationSize + 65536,
                                  given->memoryTypeIndex};
    vk_must(REAL(AllocateMemory)(device, &roomy, allocator, memory), "vkAllocateMemory");
    *find(NULL) = (external){*memory, device, import->handleType, found,
                             dedicated->image ? (void *)dedicated->image : dedicated->buffer};
    return VK_SUCCESS;
}

static void move_mirror(const mirror *self, uint8_t *bytes, bool writing) {
    const external *object = self->native;
    size_t row = self->size / object->height;
    for (size_t y = 0; y < object->height; y++) {
        uint8_t *ends[] = {bytes + y * row, object->mapped + y * object->pitch};
        memcpy(ends[writing], ends[!writing], row);
    }
}

static void bind(const void *handle, VkDeviceMemory memory, VkDeviceSize offset, bool is_buffer) {
    external *object = find(handle), *import = find(memory);
    if (!import)
        return;
    RULE(object && object->type & import->type && import->dedicated_to == handle && !offset);
    vk_must(REAL(MapMemory)(import->device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&object->mapped),
            "vkMapMemory");
    object->image = mirror_open(
        (mirror){.api = api, import->imported->object, move_mirror, object, is_buffer ? object->pitch : 0},
        false);
}

static VkResult bind_buffer(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
    bind(buffer, memory, offset, true);
    return REAL(BindBufferMemory)(device, buffer, memory, offset);
}

static VkResult bind_image(VkDevice device, VkImage image, VkDeviceMemory memory, VkDeviceSize offset) {
    bind(image, memory, offset, false);
    return REAL(BindImageMemory)(device, image, memory, offset);
}

#define DESTROYER(name, type)                                                                      \
    static void own_##name(VkDevice device, type object, const VkAllocationCallbacks *allocator) { \
        forget(object);                                                                            \
        REAL(name)(device, object, allocator);                                                     \
    }
DESTROYER(DestroyBuffer, VkBuffer)
DESTROYER(DestroyImage, VkImage)
DESTROYER(DestroySemaphore, VkSemaphore)
DESTROYER(FreeMemory, VkDeviceMemory)

static VkResult import_semaphore(VkDevice device, const VkImportSemaphoreWin32HandleInfoKHR *info) {
    RULE(info->handleType == VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE_BIT &&
         shared_by(info->handle)->kind == SHARED_FENCE && !info->flags);
    *find(NULL) = (external){info->semaphore, device, .imported = shared_by(info->handle)};
    return VK_SUCCESS;
}

/* Every wait of the library's is for an imported semaphore, and its last signal is the port's own. */
static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *given, VkFence fence) {
    const VkTimelineSemaphoreSubmitInfo *values = given->pNext;
    VkTimelineSemaphoreSubmitInfo own_values = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO};
    VkSubmitInfo info = *given;
    RULE(count == 1);
    REAL(QueueWaitIdle)(queue);
    for (uint32_t i = 0; i < given->waitSemaphoreCount; i++)
        mirrors_wait(api, find(given->pWaitSemaphores[i])->imported->object, values->pWaitSemaphoreValues[i]);
    uint32_t imported = given->signalSemaphoreCount ? given->signalSemaphoreCount - 1 : 0;
    info.pNext = &own_values;
    info.waitSemaphoreCount = 0;
    if (given->signalSemaphoreCount) {
        own_values.signalSemaphoreValueCount = info.signalSemaphoreCount = 1;
        own_values.pSignalSemaphoreValues = values->pSignalSemaphoreValues + imported;
        info.pSignalSemaphores += imported;
    }
    vk_must(REAL(QueueSubmit)(queue, 1, &info, fence), "vkQueueSubmit");
    REAL(QueueWaitIdle)(queue);
    for (uint32_t i = 0; i < imported; i++)
        mirrors_signal(api, find(given->pSignalSemaphores[i])->imported->object,
                       values->pSignalSemaphoreValues[i]);
    return VK_SUCCESS;
}

static function get_device_function(VkDevice device, const char *name) {
    return replace(vulkan_functions, name, REAL(GetDeviceProcAddr)(device, name));
}

static function get_instance_function(VkInstance instance, const char *name) {
    return replace(vulkan_functions, name, REAL(GetInstanceProcAddr)(instance, name));
}

#define OWN(name, own) \
    { "vk" #name, (function)(own) }
const replacement vulkan_functions[] = {
    OWN(AllocateMemory, allocate_memory),
    OWN(BindBufferMemory, bind_buffer),
    OWN(BindImageMemory, bind_image),
    OWN(CreateBuffer, create_buffer),
    OWN(CreateDevice, create_device),
    OWN(CreateImage, create_image),
    OWN(DestroyBuffer, own_DestroyBuffer),
    OWN(DestroyImage, own_DestroyImage),
    OWN(DestroySemaphore, own_DestroySemaphore),
    OWN(EnumerateDeviceExtensionProperties, list_extensions),
    OWN(FreeMemory, own_FreeMemory),
    OWN(GetDeviceProcAddr, get_device_function),
    OWN(GetInstanceProcAddr, get_instance_function),
    OWN(GetMemoryWin32HandlePropertiesKHR, get_handle_properties),
    OWN(GetPhysicalDeviceExternalBufferProperties, get_buffer_properties),
    OWN(GetPhysicalDeviceExternalSemaphoreProperties, get_semaphore_properties),
    OWN(GetPhysicalDeviceImageFormatProperties2, get_image_properties),
    OWN(GetPhysicalDeviceProperties2, get_properties),
    OWN(ImportSemaphoreWin32HandleKHR, import_semaphore),
    OWN(QueueSubmit, submit),
    {0}};
