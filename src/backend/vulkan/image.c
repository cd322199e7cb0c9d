/* Images. */
#include "vulkan_backend.h"

enum {
    COPY_USAGE = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
    ATTACHMENT_USAGE = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
    SHAREABLE_FLAGS = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT |
                      VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT | VK_IMAGE_CREATE_ALIAS_BIT
};

/* OpenGL assumes that an imported image has every usage that its format allows. So an image gets them all,
 * whatever the caller declared. */
static VkImageUsageFlags every_usage(const gbti_vk_context *context, const gbti_spec *spec) {
    VkFormatProperties format;
    context->vk.GetPhysicalDeviceFormatProperties(context->physical, (VkFormat)spec->format->vulkan, &format);
    VkFormatFeatureFlags has =
        gbti_spec_is_linear(spec) ? format.linearTilingFeatures : format.optimalTilingFeatures;
    VkImageUsageFlags usage = COPY_USAGE;
    usage |= has & VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT ? VK_IMAGE_USAGE_SAMPLED_BIT : 0;
    usage |= has & VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT ? VK_IMAGE_USAGE_STORAGE_BIT : 0;
    usage |= has & VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT ? VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT : 0;
    usage |= has & VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT
                 ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                 : 0;
    return usage | (usage & ATTACHMENT_USAGE ? VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT : 0);
}

static gbt_usage uses_lacking(VkImageUsageFlags usage) {
    return (usage & VK_IMAGE_USAGE_SAMPLED_BIT ? 0 : GBT_USAGE_SAMPLED) |
           (usage & VK_IMAGE_USAGE_STORAGE_BIT ? 0 : GBT_USAGE_STORAGE) |
           (usage & ATTACHMENT_USAGE ? 0 : GBT_USAGE_RENDER_TARGET);
}

void gbti_vk_image_describe(const gbti_vk_context *context, const gbti_spec *spec,
                            gbti_allocation *allocation) {
    VkImageUsageFlags every = every_usage(context, spec);
    if (!allocation->object_usage) {
        allocation->object_usage =
            every & ~(VkFlags)(allocation->lacks & GBT_USAGE_STORAGE ? VK_IMAGE_USAGE_STORAGE_BIT : 0) &
            ~(VkFlags)(allocation->lacks & GBT_USAGE_RENDER_TARGET
                           ? ATTACHMENT_USAGE | VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT
                           : 0);
        /* OpenGL assumes that an imported image has a mutable format. */
        allocation->object_flags =
            VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT |
            (gbti_shape_is_cube(spec->shape) ? VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT : 0);
    }
    allocation->copy_reason = gbti_vk_copy_reason(allocation->object_usage);
    allocation->lacks = uses_lacking(allocation->object_usage);
    allocation->is_narrowly_made = every & ~allocation->object_usage || allocation->object_formats[0] ||
                                   !(allocation->object_flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT);
}

static VkImageFormatListCreateInfo list_formats(const gbti_allocation *allocation, VkFormat *formats) {
    uint32_t count = 0;
    for (; count < GBTI_MAX_VIEW_FORMATS && allocation->object_formats[count]; count++)
        formats[count] = (VkFormat)allocation->object_formats[count];
    return (VkImageFormatListCreateInfo){VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO, NULL, count,
                                         formats};
}

bool gbti_vk_formats_can_be_repeated(const gbti_format *own, const gbti_allocation *allocation) {
    const uint32_t *listed = allocation->object_formats;
    bool has_own = !listed[0];
    for (size_t i = 0; i < GBTI_MAX_VIEW_FORMATS; i++) {
        const gbti_format *other = gbti_format_from_vulkan(listed[i]);
        bool reinterprets = other && other->texel_size == own->texel_size &&
                            other->number != GBT_NUMBER_DEPTH && own->number != GBT_NUMBER_DEPTH;
        if (listed[i] &&
            ((other != own && !reinterprets) ||
             (i && (!listed[i - 1] || !(allocation->object_flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT)))))
            return false;
        has_own |= other == own;
    }
    return has_own;
}

static VkImageCreateInfo create_info(const gbti_spec *spec, const gbti_allocation *allocation) {
    return (VkImageCreateInfo){.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .flags = allocation->object_flags,
                               .imageType = gbti_shape_is_1d(spec->shape) ? VK_IMAGE_TYPE_1D
                                            : spec->shape == GBT_SHAPE_3D ? VK_IMAGE_TYPE_3D
                                                                          : VK_IMAGE_TYPE_2D,
                               .format = (VkFormat)spec->format->vulkan,
                               .extent = {spec->width, spec->height, spec->depth},
                               .mipLevels = spec->levels,
                               .arrayLayers = spec->layers,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .tiling = gbti_spec_is_linear(spec) ? VK_IMAGE_TILING_LINEAR
                                                                   : VK_IMAGE_TILING_OPTIMAL,
                               .usage = allocation->object_usage};
}

bool gbti_vk_image_can_be_repeated(VkImageUsageFlags usage, VkImageCreateFlags flags) {
    return usage && !(usage & ~(VkFlags)(COPY_USAGE | GBTI_VK_VIEWED_USAGE)) &&
           !(flags & ~(VkFlags)SHAREABLE_FLAGS);
}

/* They may come from another process. */
static bool flags_suit(const VkImageCreateInfo *image, const gbti_spec *spec) {
    bool can_be_cube =
        image->imageType == VK_IMAGE_TYPE_2D && spec->width == spec->height && spec->layers >= 6;
    return gbti_vk_image_can_be_repeated(image->usage, image->flags) &&
           (image->flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT ? can_be_cube
                                                               : !gbti_shape_is_cube(spec->shape)) &&
           (!(image->flags & VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT) || spec->shape == GBT_SHAPE_3D);
}

static gbt_status check_usage(const gbti_vk_context *context, const gbti_spec *spec,
                              const VkImageCreateInfo *image) {
    if (!flags_suit(image, spec) || image->usage & ~every_usage(context, spec))
        return GBTI_FAIL(
            GBT_ERROR_INCOMPATIBLE_FORMAT,
            "VkImageUsageFlags 0x%x and VkImageCreateFlags 0x%x do not suit a shared %s %s image",
            image->usage, image->flags, gbt_shape_name(spec->shape), spec->format->name);
    VkImageUsageFlags unsuitable = spec->native_usage[GBT_API_VULKAN] & ~image->usage;
    if (unsuitable)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "VkImageUsageFlags 0x%x do not suit a shared %s image", unsuitable,
                         spec->format->name);
    gbt_usage missing = spec->usage_is_default ? 0 : spec->usage & uses_lacking(image->usage);
    if (spec->format->number == GBT_NUMBER_SRGB || gbti_spec_is_depth(spec)) /* storage is for CUDA alone */
        missing &= ~(gbt_usage)GBT_USAGE_STORAGE;
    if (missing)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "on %s, this%s %s image cannot be used for %s",
                         context->base.device.name, gbti_spec_is_linear(spec) ? " linear" : "",
                         spec->format->name,
                         missing & GBT_USAGE_SAMPLED   ? "sampling"
                         : missing & GBT_USAGE_STORAGE ? "storage"
                                                       : "rendering");
    return GBT_OK;
}

gbt_status gbti_vk_image_check(const gbti_vk_context *context, const gbti_spec *spec,
                               const gbti_allocation *given) {
    gbti_allocation allocation = *given;
    gbti_vk_image_describe(context, spec, &allocation);
    VkImageCreateInfo image = create_info(spec, &allocation);
    GBTI_TRY(check_usage(context, spec, &image));
    if (!gbti_vk_formats_can_be_repeated(spec->format, &allocation))
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "its list of view formats does not suit %s",
                         spec->format->name);

    VkPhysicalDeviceExternalImageFormatInfo external = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO, NULL, gbti_vk_memory_handle(given)};
    VkPhysicalDeviceImageFormatInfo2 info = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_FORMAT_INFO_2,
                                             given->is_packed ? NULL : &external,
                                             image.format,
                                             image.imageType,
                                             image.tiling,
                                             image.usage,
                                             image.flags};
    VkExternalImageFormatProperties shared = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_IMAGE_FORMAT_PROPERTIES};
    VkImageFormatProperties2 properties = {.sType = VK_STRUCTURE_TYPE_IMAGE_FORMAT_PROPERTIES_2,
                                           .pNext = &shared};
    VkResult result =
        context->vk.GetPhysicalDeviceImageFormatProperties2(context->physical, &info, &properties);
    if (result != VK_ERROR_FORMAT_NOT_SUPPORTED)
        GBTI_TRY(gbti_vk_check(result, "vkGetPhysicalDeviceImageFormatProperties2"));
    if (result != VK_SUCCESS ||
        !(given->is_packed ||
          gbti_vk_can_share(given, shared.externalMemoryProperties.externalMemoryFeatures)))
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "Vulkan on %s cannot share a %s %s image",
                         context->base.device.name,
                         gbti_spec_is_linear(spec) ? "linear" : gbt_shape_name(spec->shape),
                         spec->format->name);
    const VkImageFormatProperties *most = &properties.imageFormatProperties;
    if (spec->width > most->maxExtent.width || spec->height > most->maxExtent.height ||
        spec->depth > most->maxExtent.depth || spec->layers > most->maxArrayLayers ||
        spec->levels > most->maxMipLevels)
        return GBTI_FAIL(
            GBT_ERROR_UNSUPPORTED,
            "the largest texture on %s is %ux%ux%u, with %u layers and %u levels, for this shape",
            context->base.device.name, most->maxExtent.width, most->maxExtent.height, most->maxExtent.depth,
            most->maxArrayLayers, most->maxMipLevels);
    return GBT_OK;
}

gbt_status gbti_vk_image_create(gbti_vk_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                                gbti_vk_view *view) {
    GBTI_TRY(gbti_vk_image_check(context, spec, allocation));
    gbti_allocation own = *allocation; /* Direct3D's has no usage of Vulkan's */
    allocation = context->base.is_private_device ? allocation : &own;
    gbti_vk_image_describe(context, spec, allocation);
    VkFormat formats[GBTI_MAX_VIEW_FORMATS];
    VkImageFormatListCreateInfo list = list_formats(allocation, formats);
    VkExternalMemoryImageCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO,
                                                list.viewFormatCount ? &list : NULL,
                                                gbti_vk_memory_handle(allocation)};
    VkImageCreateInfo info = create_info(spec, allocation);
    info.pNext = allocation->is_packed ? NULL : &external;
    view->usage = info.usage;
    GBTI_VK_TRY(context, CreateImage, context->device, &info, NULL, &view->image);
    if (context->base.is_private_device && gbti_spec_is_linear(spec)) {
        VkSubresourceLayout layout;
        context->vk.GetImageSubresourceLayout(context->device, view->image,
                                              &(VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT}, &layout);
        allocation->row_pitch = layout.rowPitch;
        allocation->row_offset = layout.offset;
    }
    return GBT_OK;
}
