/* Buffers and images on memory that is exported or imported. Both sides build them from the same spec. */
#include "vulkan_backend.h"

#include <stdlib.h>

enum {
    CORE_BUFFER_USAGE = 0x1FF | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
    COLOUR_IMAGE_USAGE = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                         VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT |
                         VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT,
    BOTH_WAYS = VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT,
    /* llvmpipe refuses a buffer that fills its memory to the end. */
    SOFTWARE_PADDING = 256
};

static VkBufferUsageFlags buffer_usage(const gbti_vk_context *context, const gbti_spec *spec) {
    VkBufferUsageFlags usage = spec->native_usage[GBT_API_VULKAN];
    if (context->base.is_service) /* it has not enabled the caller's extensions */
        usage &= CORE_BUFFER_USAGE;
    usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    usage |= spec->usage & GBT_USAGE_VERTEX ? VK_BUFFER_USAGE_VERTEX_BUFFER_BIT : 0;
    usage |= spec->usage & GBT_USAGE_INDEX ? VK_BUFFER_USAGE_INDEX_BUFFER_BIT : 0;
    usage |= spec->usage & GBT_USAGE_INDIRECT ? VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT : 0;
    usage |= spec->usage & GBT_USAGE_UNIFORM ? VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT : 0;
    usage |= spec->usage & GBT_USAGE_STORAGE ? VK_BUFFER_USAGE_STORAGE_BUFFER_BIT : 0;
    return usage;
}

static gbt_status create_buffer(gbti_vk_context *context, const gbti_spec *spec, gbti_vk_view *view) {
    if (spec->native_usage[GBT_API_VULKAN] > VK_BUFFER_USAGE_FLAG_BITS_MAX_ENUM)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "native_usage 0x%x is not VkBufferUsageFlags",
                         spec->native_usage[GBT_API_VULKAN]);
    if (spec->padded_size > context->largest_buffer)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the largest buffer on %s is %llu bytes",
                         context->base.device.name, (unsigned long long)context->largest_buffer);
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                 GBTI_VK_MEMORY_HANDLE};
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .pNext = &external,
                               .size = spec->padded_size,
                               .usage = buffer_usage(context, spec)};
    GBTI_VK_TRY(context, CreateBuffer, context->device, &info, NULL, &view->buffer);
    return GBT_OK;
}

static gbt_status check_buffer(const gbti_vk_context *context, const gbti_spec *spec, bool *dedicated) {
    VkPhysicalDeviceExternalBufferInfo info = {.sType =
                                                   VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
                                               .usage = buffer_usage(context, spec),
                                               .handleType = GBTI_VK_MEMORY_HANDLE};
    VkExternalBufferProperties properties = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    context->vk.GetPhysicalDeviceExternalBufferProperties(context->physical, &info, &properties);
    VkFlags features = properties.externalMemoryProperties.externalMemoryFeatures;
    *dedicated = features & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT;
    /* A dedicated import must repeat the exporter's usage. */
    if ((features & BOTH_WAYS) != BOTH_WAYS ||
        (*dedicated && spec->native_usage[GBT_API_VULKAN] & ~(VkFlags)CORE_BUFFER_USAGE))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s cannot share a buffer of this usage",
                         context->base.device.name);
    return GBT_OK;
}

/* OpenGL assumes that an image has every usage that its format allows, whatever was declared. */
static gbt_status image_usage(const gbti_vk_context *context, const gbti_spec *spec,
                              VkImageUsageFlags *usage) {
    static const struct {
        gbt_usage declared;
        VkFormatFeatureFlags feature;
        VkImageUsageFlags usage;
        const char *name;
    } uses[] = {
        {GBT_USAGE_SAMPLED, VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT, VK_IMAGE_USAGE_SAMPLED_BIT, "sampling"},
        {GBT_USAGE_STORAGE, VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT, VK_IMAGE_USAGE_STORAGE_BIT, "storage"},
        {GBT_USAGE_RENDER_TARGET, VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT,
         VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT, "rendering"},
    };
    *usage = spec->native_usage[GBT_API_VULKAN];
    if (*usage & ~(VkFlags)COLOUR_IMAGE_USAGE)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "VkImageUsageFlags 0x%x do not suit a shared %s image",
                         *usage & ~(VkFlags)COLOUR_IMAGE_USAGE, spec->format->name);
    *usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    VkFormatProperties format;
    context->vk.GetPhysicalDeviceFormatProperties(context->physical, (VkFormat)spec->format->vulkan, &format);
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++) {
        if (format.optimalTilingFeatures & uses[i].feature)
            *usage |= uses[i].usage;
        else if (spec->usage & uses[i].declared)
            return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "%s cannot use %s for %s",
                             context->base.device.name, spec->format->name, uses[i].name);
    }
    return GBT_OK;
}

static gbt_status check_image(const gbti_vk_context *context, const VkImageCreateInfo *image) {
    VkPhysicalDeviceExternalImageFormatInfo external = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO, NULL, GBTI_VK_MEMORY_HANDLE};
    VkPhysicalDeviceImageFormatInfo2 info = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_FORMAT_INFO_2,
                                             .pNext = &external,
                                             .format = image->format,
                                             .type = image->imageType,
                                             .tiling = image->tiling,
                                             .usage = image->usage,
                                             .flags = image->flags};
    VkExternalImageFormatProperties shared = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_IMAGE_FORMAT_PROPERTIES};
    VkImageFormatProperties2 properties = {.sType = VK_STRUCTURE_TYPE_IMAGE_FORMAT_PROPERTIES_2,
                                           .pNext = &shared};
    GBTI_VK_TRY(context, GetPhysicalDeviceImageFormatProperties2, context->physical, &info, &properties);
    if ((shared.externalMemoryProperties.externalMemoryFeatures & BOTH_WAYS) != BOTH_WAYS)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "%s cannot share images of this format",
                         context->base.device.name);
    VkExtent3D largest = properties.imageFormatProperties.maxExtent;
    if (image->extent.width > largest.width || image->extent.height > largest.height)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the largest texture on %s is %ux%u",
                         context->base.device.name, largest.width, largest.height);
    return GBT_OK;
}

static gbt_status create_image(gbti_vk_context *context, const gbti_spec *spec, gbti_vk_view *view) {
    VkExternalMemoryImageCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, NULL,
                                                GBTI_VK_MEMORY_HANDLE};
    VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .pNext = &external,
                              .flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT, /* OpenGL assumes it */
                              .imageType = VK_IMAGE_TYPE_2D,
                              .format = (VkFormat)spec->format->vulkan,
                              .extent = {spec->width, spec->height, 1},
                              .mipLevels = 1,
                              .arrayLayers = 1,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .tiling = VK_IMAGE_TILING_OPTIMAL};
    GBTI_TRY(image_usage(context, spec, &info.usage));
    GBTI_TRY(check_image(context, &info));
    GBTI_VK_TRY(context, CreateImage, context->device, &info, NULL, &view->image);
    return GBT_OK;
}

/* `sharing` is the export or import structure. */
static gbt_status allocate_memory(gbti_vk_context *context, const gbti_spec *spec,
                                  const gbti_allocation *allocation, const void *sharing,
                                  gbti_vk_view *view) {
    VkMemoryDedicatedAllocateInfo dedicated = {VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, sharing,
                                               view->image, view->buffer};
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .pNext = allocation->dedicated ? &dedicated : sharing,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    bool addressed = view->buffer && buffer_usage(context, spec) & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, addressed ? &flags : flags.pNext,
                                 allocation->size, allocation->memory_type};
    GBTI_VK_TRY(context, AllocateMemory, context->device, &info, NULL, &view->memory);
    return GBT_OK;
}

static gbt_status bind(gbti_vk_context *context, const gbti_spec *spec, gbti_vk_view *view) {
    if (view->buffer) {
        GBTI_VK_TRY(context, BindBufferMemory, context->device, view->buffer, view->memory, 0);
        return GBT_OK;
    }
    GBTI_VK_TRY(context, BindImageMemory, context->device, view->image, view->memory, 0);
    VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = view->image,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = (VkFormat)spec->format->vulkan,
                                  .subresourceRange = gbti_vk_whole_image};
    GBTI_VK_TRY(context, CreateImageView, context->device, &info, NULL, &view->image_view);
    return GBT_OK;
}

static gbt_status create_object(gbti_vk_context *context, const gbti_spec *spec, gbti_vk_view *view,
                                VkMemoryRequirements *needs) {
    if (spec->kind == GBT_KIND_BUFFER) {
        GBTI_TRY(create_buffer(context, spec, view));
        context->vk.GetBufferMemoryRequirements(context->device, view->buffer, needs);
    } else {
        GBTI_TRY(create_image(context, spec, view));
        context->vk.GetImageMemoryRequirements(context->device, view->image, needs);
    }
    return GBT_OK;
}

gbt_status gbti_vk_memory_type(const gbti_vk_context *context, uint32_t allowed, bool host_visible,
                               uint32_t *type) {
    const VkFlags coherent = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkFlags for_host[] = {coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, coherent};
    const VkFlags for_device[] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
    for (size_t i = 0; i < 2; i++) {
        VkFlags wanted = host_visible ? for_host[i] : for_device[i];
        for (*type = 0; *type < context->memory.memoryTypeCount; ++*type)
            if (allowed >> *type & 1 && (context->memory.memoryTypes[*type].propertyFlags & wanted) == wanted)
                return GBT_OK;
    }
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s has no %s memory for this", context->base.device.name,
                     host_visible ? "host-visible" : "device");
}

static gbt_status check_heap(const gbti_vk_context *context, uint32_t type, uint64_t size) {
    uint64_t heap = context->memory.memoryHeaps[context->memory.memoryTypes[type].heapIndex].size;
    if (size < heap)
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "%llu bytes do not fit in the %llu of %s",
                     (unsigned long long)size, (unsigned long long)heap, context->base.device.name);
}

static gbt_status allocate_exportable(gbti_vk_context *context, const gbti_spec *spec,
                                      gbti_allocation *allocation, gbti_vk_view *view) {
    bool host_visible = spec->usage & GBT_USAGE_HOST_VISIBLE;
    /* Before the object is made, since some drivers overflow on a huge one. */
    GBTI_TRY(gbti_vk_memory_type(context, UINT32_MAX, host_visible, &allocation->memory_type));
    GBTI_TRY(check_heap(context, allocation->memory_type, spec->padded_size));

    VkMemoryRequirements needs;
    GBTI_TRY(create_object(context, spec, view, &needs));
    GBTI_TRY(gbti_vk_memory_type(context, needs.memoryTypeBits, host_visible, &allocation->memory_type));
    allocation->dedicated = view->image;
    if (view->buffer)
        GBTI_TRY(check_buffer(context, spec, &allocation->dedicated));
    allocation->size = needs.size;
    if (!allocation->dedicated && context->base.device.flags & GBT_DEVICE_SOFTWARE)
        allocation->size += SOFTWARE_PADDING;
    GBTI_TRY(check_heap(context, allocation->memory_type, allocation->size));

    VkExportMemoryAllocateInfo export = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL,
                                         GBTI_VK_MEMORY_HANDLE};
    gbt_status status = allocate_memory(context, spec, allocation, &export, view);
    if (status != GBT_OK) { /* drivers may grant more than they promise, so the promise is no test */
        gbti_error_append(" for %llu bytes; %s promises at most %llu in one piece",
                          (unsigned long long)allocation->size, context->base.device.name,
                          (unsigned long long)context->largest_allocation);
        return status;
    }
    if (host_visible)
        GBTI_VK_TRY(context, MapMemory, context->device, view->memory, 0, VK_WHOLE_SIZE, 0,
                    &allocation->mapped);
    return bind(context, spec, view);
}

static gbt_status import_into(gbti_vk_context *context, const gbti_spec *spec,
                              const gbti_allocation *allocation, const gbti_handle *handle,
                              gbti_vk_view *view) {
    VkImportMemoryFdInfoKHR import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, NULL,
                                      GBTI_VK_MEMORY_HANDLE, handle->os};
    VkMemoryRequirements needs;
    gbt_status status = view ? create_object(context, spec, view, &needs) : GBTI_NO_MEMORY();
    if (status == GBT_OK &&
        (needs.size > allocation->size || !(needs.memoryTypeBits >> allocation->memory_type & 1)))
        status = GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "its native_usage needs other memory than it was given");
    if (status == GBT_OK)
        status = allocate_memory(context, spec, allocation, &import, view);
    if (status != GBT_OK) {
        gbti_os_handle_close(handle->os);
        return status;
    }
    return bind(context, spec, view);
}

static gbt_status finish_view(gbt_status status, gbti_context *context, gbti_vk_view *made,
                              gbti_view **view) {
    if (!made)
        return status;
    made->base.context = context;
    if (status == GBT_OK)
        *view = &made->base;
    else
        gbti_vk_view_destroy(&made->base);
    return status;
}

gbt_status gbti_vk_allocate(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                            gbti_view **view) {
    gbti_vk_view *made = calloc(1, sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    return finish_view(allocate_exportable(gbti_vk_context_of(base), spec, allocation, made), base, made,
                       view);
}

gbt_status gbti_vk_import_memory(gbti_context *base, const gbti_spec *spec, const gbti_allocation *allocation,
                                 const gbti_handle *handle, gbti_view **view) {
    gbti_vk_view *made = calloc(1, sizeof *made);
    return finish_view(import_into(gbti_vk_context_of(base), spec, allocation, handle, made), base, made,
                       view);
}

gbt_status gbti_vk_export_memory(gbti_view *view, gbti_handle *handle) {
    gbti_vk_context *context = gbti_vk_context_of(view->context);
    VkMemoryGetFdInfoKHR info = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL,
                                 ((gbti_vk_view *)view)->memory, GBTI_VK_MEMORY_HANDLE};
    GBTI_VK_TRY(context, GetMemoryFdKHR, context->device, &info, &handle->os);
    if (handle->os < 0) /* lavapipe reports success */
        return GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "the process has no file descriptor left");
    return GBT_OK;
}

void gbti_vk_view_destroy(gbti_view *view) {
    gbti_vk_context *context = gbti_vk_context_of(view->context);
    gbti_vk_view *own = (gbti_vk_view *)view;
    if (!context->base.gone) {
        context->vk.DestroyImageView(context->device, own->image_view, NULL);
        context->vk.DestroyImage(context->device, own->image, NULL);
        context->vk.DestroyBuffer(context->device, own->buffer, NULL);
        context->vk.FreeMemory(context->device, own->memory, NULL);
    }
    free(own);
}
