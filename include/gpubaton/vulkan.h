/* The Vulkan port. The handle types are those of a 64-bit <vulkan/vulkan.h>, which need not be included. */
#ifndef GPUBATON_VULKAN_H
#define GPUBATON_VULKAN_H

#include <gpubaton/adopt.h>
#include <gpubaton/kernel.h>

#ifdef __cplusplus
extern "C" {
#endif

struct VkInstance_T;
struct VkPhysicalDevice_T;
struct VkDevice_T;
struct VkQueue_T;
struct VkCommandBuffer_T;
struct VkSemaphore_T;
struct VkFence_T;
struct VkBuffer_T;
struct VkImage_T;
struct VkImageView_T;
struct VkDeviceMemory_T;
struct VkBufferCreateInfo;
struct VkImageCreateInfo;

typedef void (*gbt_vulkan_function)(void);
typedef gbt_vulkan_function (*gbt_vulkan_loader)(struct VkInstance_T *instance, const char *name);

/* Fields of VkPhysicalDeviceVulkan12Features. */
enum {
    GBT_VULKAN_FEATURE_TIMELINE_SEMAPHORE = 1 << 0,
    GBT_VULKAN_FEATURE_BUFFER_DEVICE_ADDRESS = 1 << 1 /* for inline kernels */
};

typedef struct gbt_vulkan_requirements {
    uint32_t struct_size;
    uint32_t api_version; /* the least VkApplicationInfo.apiVersion */
    uint32_t features;    /* GBT_VULKAN_FEATURE_* */
    uint32_t extension_count;
    const char *extensions[16]; /* device extensions; static strings */
} gbt_vulkan_requirements;

enum {
    /* Make an instance and a device, with one graphics and compute queue, that live as long as the port.
     * The Vulkan 1.0 features (but robust buffer access), buffer device address, synchronization2 and
     * dynamic rendering are enabled where present. */
    GBT_VULKAN_MAKE_DEVICE = 1 << 0,
    /* Let CUDA kernels run inside the queue, if CUDA sees the device; see kernel.h. That enables
     * VK_NVX_binary_import, which starts CUDA, and has been reported to break cuDNN in the same process. On
     * your own device, listing the extensions at attach is enough. */
    GBT_VULKAN_INLINE_KERNELS = 1 << 1
};

/* What to enable on your own VkDevice: all that the library needs, or can use and this device has.
 * `loader` is your vkGetInstanceProcAddr, or NULL for the system's. */
GBT_EXPORT gbt_status gbt_vulkan_get_requirements(gbt_vulkan_loader loader, struct VkInstance_T *instance,
                                                  struct VkPhysicalDevice_T *physical_device,
                                                  gbt_vulkan_requirements *requirements);
/* The same, and also what `flags` needs: GBT_VULKAN_INLINE_KERNELS, or 0. */
GBT_EXPORT gbt_status gbt_vulkan_get_requirements_for(gbt_vulkan_loader loader, struct VkInstance_T *instance,
                                                      struct VkPhysicalDevice_T *physical_device,
                                                      uint32_t flags, gbt_vulkan_requirements *requirements);

typedef struct gbt_vulkan_desc {
    uint32_t struct_size;
    uint32_t flags; /* GBT_VULKAN_* */
    struct VkInstance_T *instance;
    struct VkPhysicalDevice_T *physical_device;
    struct VkDevice_T *device;
    struct VkQueue_T *queue;
    uint32_t queue_family;
    uint32_t extension_count;
    /* The extensions that your device was made with; with GBT_VULKAN_MAKE_DEVICE, more to enable. */
    const char *const *extensions;
    gbt_vulkan_loader loader; /* your vkGetInstanceProcAddr; default: the system's */
    /* Called around each of the library's submits, if other threads use the queue. Give both or neither.
     * Do not call the library while you hold that lock. */
    void (*lock_queue)(void *user);
    void (*unlock_queue)(void *user);
    void *queue_user;
    const char *label;
    uint32_t timeout_ms;
    /* The next three go with GBT_VULKAN_MAKE_DEVICE. */
    uint32_t instance_extension_count;
    const char *const *instance_extensions;
    const char *device_name; /* a UUID or part of a name; default: the hub's device */
    uint32_t features; /* GBT_VULKAN_FEATURE_* that your own device was made with; timelines are assumed */
    uint32_t reserved;
} gbt_vulkan_desc;

/* Your handles stay yours and must outlive the port. The library submits to the queue only inside calls
 * that take this port, and in gbt_hub_destroy. */
GBT_EXPORT gbt_status gbt_vulkan_attach(gbt_hub *hub, const gbt_vulkan_desc *desc, gbt_port **port);

typedef struct gbt_vulkan_handles {
    uint32_t struct_size;
    uint32_t queue_family;
    struct VkInstance_T *instance;
    struct VkPhysicalDevice_T *physical_device;
    struct VkDevice_T *device;
    struct VkQueue_T *queue;
    gbt_vulkan_loader loader;
} gbt_vulkan_handles;

GBT_EXPORT gbt_status gbt_vulkan_get_handles(gbt_port *port, gbt_vulkan_handles *handles);

/* Views belong to the library, never change, and can be fetched without holding the resource.
 * Each returns NULL and sets the error if it fails. */
GBT_EXPORT struct VkBuffer_T *gbt_vulkan_buffer(gbt_port *port, gbt_resource buffer);
GBT_EXPORT struct VkImage_T *gbt_vulkan_image(gbt_port *port, gbt_resource texture);
GBT_EXPORT struct VkImageView_T *gbt_vulkan_image_view(gbt_port *port, gbt_resource texture);
/* The buffer's address for kernels that run inline on this port; it is not gbt_cuda_pointer's. */
GBT_EXPORT uint64_t gbt_vulkan_address(gbt_port *port, gbt_resource buffer);
/* Each plane is an image of its own. */
GBT_EXPORT struct VkImage_T *gbt_vulkan_plane_image(gbt_port *port, gbt_resource texture, uint32_t plane);
/* A view of one level of one plane: 1D or 2D for one layer, or with GBT_ALL_LAYERS of the whole's shape.
 * A 3D texture has one layer, and its parts are 3D. */
GBT_EXPORT struct VkImageView_T *gbt_vulkan_part_view(gbt_port *port, gbt_resource texture, uint32_t plane,
                                                      uint32_t level, uint32_t layer);

/* Where an object is bound, as VmaAllocationInfo2 tells it. Other ports import a block once, however many
 * objects lie in it. */
typedef struct gbt_vulkan_memory {
    uint32_t struct_size;
    uint32_t type;                   /* memoryTypeIndex */
    struct VkDeviceMemory_T *memory; /* allocated with VkExportMemoryAllocateInfo, for an opaque fd */
    uint64_t size;                   /* its whole allocationSize */
    uint64_t offset;
    uint32_t dedicated; /* 1 if it was allocated with VkMemoryDedicatedAllocateInfo */
    uint32_t reserved;
} gbt_vulkan_memory;

/* Each adopts an object that was made with `info`; see adopt.h. It can be shared if `info` has a
 * VkExternalMemory*CreateInfo for an opaque fd and `memory` is given. `memory` and `desc` may be NULL.
 * Your queue's family must own it. Between holds and after `done`, an image is in the GENERAL layout, and an
 * object that is shared belongs to VK_QUEUE_FAMILY_EXTERNAL. */
GBT_EXPORT gbt_status gbt_vulkan_adopt_buffer(gbt_port *port, struct VkBuffer_T *object,
                                              const struct VkBufferCreateInfo *info,
                                              const gbt_vulkan_memory *memory, const gbt_adopt_desc *desc,
                                              gbt_resource *buffer);
/* `layout` is the VkImageLayout that the whole image is in; UNDEFINED gives up its contents. */
GBT_EXPORT gbt_status gbt_vulkan_adopt_image(gbt_port *port, struct VkImage_T *object,
                                             const struct VkImageCreateInfo *info, uint32_t layout,
                                             const gbt_vulkan_memory *memory, const gbt_adopt_desc *desc,
                                             gbt_resource *texture);

typedef struct gbt_vulkan_semaphore {
    struct VkSemaphore_T *semaphore;
    uint64_t value;  /* of a timeline semaphore */
    uint32_t stages; /* VkPipelineStageFlags that wait; default: all */
    uint32_t reserved;
} gbt_vulkan_semaphore;

typedef struct gbt_vulkan_submit_desc {
    uint32_t struct_size;
    uint32_t use_count;
    const gbt_use *uses;
    struct VkCommandBuffer_T *const *commands;
    uint32_t command_count;
    uint32_t wait_count;
    const gbt_vulkan_semaphore *waits;
    const gbt_vulkan_semaphore *signals;
    uint32_t signal_count;
    uint32_t reserved;
    struct VkFence_T *fence;
} gbt_vulkan_submit_desc;

/* Acquires the uses, runs the commands and releases the uses, in one vkQueueSubmit with your semaphores
 * and fence. It is the cheapest way in: gbt_acquire and gbt_release each make a submit of their own. */
GBT_EXPORT gbt_status gbt_vulkan_submit(gbt_port *port, const gbt_vulkan_submit_desc *desc);

/* Records a launch, with its barriers, into your command buffer, outside a render pass; see kernel.h. It is
 * inline or it fails. Nothing is acquired: list its resources in gbt_vulkan_submit, or hold them while the
 * commands are submitted. Keep the module until your last submit, and bind your compute pipeline again
 * afterwards. */
GBT_EXPORT gbt_status gbt_vulkan_record_launch(gbt_port *port, struct VkCommandBuffer_T *commands,
                                               const gbt_launch_desc *desc);

#ifdef __cplusplus
}
#endif
#endif
