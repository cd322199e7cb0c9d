#include "support/foreign.h"

#include <stdlib.h>

#include "support/gl.h"
#include "support/texels.h"
#ifdef HAVE_CUDA
#include "support/cu.h"
#endif

static const VkExternalMemoryHandleTypeFlagBits opaque = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;

static bool create_image(vk_object *object, const gbt_texture_desc *texture, bool exportable,
                         VkFlags more_usage) {
    gbt_shape shape = texture->shape;
    VkImageCreateInfo *info = &object->image_info;
    object->external_image =
        (VkExternalMemoryImageCreateInfo){VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, NULL, opaque};
    *info = (VkImageCreateInfo){
        VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        exportable ? &object->external_image : NULL,
        shape == GBT_SHAPE_CUBE || shape == GBT_SHAPE_CUBE_ARRAY ? VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT : 0,
        shape == GBT_SHAPE_1D || shape == GBT_SHAPE_1D_ARRAY ? VK_IMAGE_TYPE_1D
        : shape == GBT_SHAPE_3D                              ? VK_IMAGE_TYPE_3D
                                                             : VK_IMAGE_TYPE_2D,
        (VkFormat)native_format_of(texture->format).vulkan,
        {texture->width, texture->height, texture->depth},
        texture->levels,
        texture->layers,
        texture->samples ? (VkSampleCountFlagBits)texture->samples : VK_SAMPLE_COUNT_1_BIT,
        texture->flags & GBT_RESOURCE_LINEAR ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL,
        VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT |
            more_usage};
    VkImageFormatProperties most;
    if (!info->format || vk.GetPhysicalDeviceImageFormatProperties(
                             object->gpu.handles.physical_device, info->format, info->imageType, info->tiling,
                             info->usage, info->flags, &most) != VK_SUCCESS)
        return false;
    VK(CreateImage, object->gpu.device, info, NULL, &object->image);
    vk.GetImageMemoryRequirements(object->gpu.device, object->image, &object->needs);
    return true;
}

static void create_buffer(vk_object *object, uint64_t size, bool exportable, VkFlags more_usage) {
    object->external_buffer = (VkExternalMemoryBufferCreateInfo){
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL, opaque};
    object->buffer_info = (VkBufferCreateInfo){
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, exportable ? &object->external_buffer : NULL, 0, size,
        VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
            VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | more_usage};
    VK(CreateBuffer, object->gpu.device, &object->buffer_info, NULL, &object->buffer);
    vk.GetBufferMemoryRequirements(object->gpu.device, object->buffer, &object->needs);
}

static gbt_vulkan_memory allocate_for(const vk_object *object, uint64_t size, const void *next) {
    VkMemoryRequirements needs = {size, .memoryTypeBits = object->needs.memoryTypeBits};
    return (gbt_vulkan_memory){
        sizeof(gbt_vulkan_memory), vk_memory_type(&object->gpu, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT),
        vk_allocate(&object->gpu, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, next), size};
}

gbt_vulkan_memory vk_object_block(const vk_object *object, uint64_t size, bool dedicated) {
    VkMemoryDedicatedAllocateInfo alone = {VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, NULL,
                                           object->image, object->buffer};
    VkExportMemoryAllocateInfo export = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                         dedicated ? &alone : NULL, opaque};
    gbt_vulkan_memory memory = allocate_for(object, size, &export);
    memory.dedicated = dedicated;
    return memory;
}

void vk_object_bind(vk_object *object, gbt_vulkan_memory memory, uint64_t offset) {
    object->memory = memory;
    object->memory.offset = offset;
    if (object->image)
        VK(BindImageMemory, object->gpu.device, object->image, memory.memory, offset);
    else
        VK(BindBufferMemory, object->gpu.device, object->buffer, memory.memory, offset);
}

vk_object *vk_object_create(gbt_port *port, const gbt_texture_desc *texture, uint64_t size, placement place,
                            VkFlags more_usage) {
    vk_object *object = allocate(sizeof *object);
    vk_load();
    object->gpu.handles.struct_size = sizeof object->gpu.handles;
    must(gbt_vulkan_get_handles(port, &object->gpu.handles));
    object->gpu.device = object->gpu.handles.device;
    if (!texture) {
        create_buffer(object, size, place != IN_PLAIN_MEMORY, more_usage);
    } else if (!create_image(object, texture, place != IN_PLAIN_MEMORY, more_usage)) {
        free(object);
        return NULL;
    }
    uint64_t offset = place == IN_A_BLOCK ? 3 * object->needs.alignment : 0;
    object->owns_memory = place != UNBOUND;
    if (place == IN_PLAIN_MEMORY)
        vk_object_bind(object, allocate_for(object, object->needs.size, NULL), 0);
    else if (place != UNBOUND)
        vk_object_bind(object,
                       vk_object_block(object, object->needs.size + 2 * offset, place == IN_DEDICATED_MEMORY),
                       offset);
    return object;
}

gbt_status vk_object_adopt(gbt_port *port, const vk_object *object, const gbt_adopt_desc *desc,
                           gbt_resource *resource) {
    if (object->buffer)
        return gbt_vulkan_adopt_buffer(port, object->buffer, &object->buffer_info, &object->memory, desc,
                                       resource);
    return gbt_vulkan_adopt_image(port, object->image, &object->image_info, VK_IMAGE_LAYOUT_UNDEFINED,
                                  &object->memory, desc, resource);
}

void vk_object_destroy(void *object) {
    vk_object *own = object;
    vk.DestroyImage(own->gpu.device, own->image, NULL);
    vk.DestroyBuffer(own->gpu.device, own->buffer, NULL);
    if (own->owns_memory)
        vk.FreeMemory(own->gpu.device, own->memory.memory, NULL);
    free(own);
}

uint32_t gl_object_create(const gbt_texture_desc *texture, uint64_t size) {
    GLuint name;
    if (!texture) {
        gl.CreateBuffers(1, &name);
        gl.NamedBufferData(name, (GLsizeiptr)size, NULL, GL_DYNAMIC_COPY);
        return name;
    }
    GLenum format = native_format_of(texture->format).gl_storage;
    if (!format || texture->flags & GBT_RESOURCE_LINEAR)
        return 0;
    GLsizei levels = (GLsizei)texture->levels, width = (GLsizei)texture->width,
            slices = (GLsizei)(texture->depth * texture->layers);
    gl.CreateTextures(gl_target_of(texture->shape), 1, &name);
    if (texture->shape == GBT_SHAPE_1D)
        gl.TextureStorage1D(name, levels, format, width);
    else if (texture->shape == GBT_SHAPE_1D_ARRAY)
        gl.TextureStorage2D(name, levels, format, width, slices);
    else if (texture->shape == GBT_SHAPE_2D || texture->shape == GBT_SHAPE_CUBE)
        gl.TextureStorage2D(name, levels, format, width, (GLsizei)texture->height);
    else
        gl.TextureStorage3D(name, levels, format, width, (GLsizei)texture->height, slices);
    return name;
}

void gl_buffer_destroy(void *name) {
    gl.DeleteBuffers(1, &(GLuint){(GLuint)(uintptr_t)name});
}

void gl_texture_destroy(void *name) {
    gl.DeleteTextures(1, &(GLuint){(GLuint)(uintptr_t)name});
}

#ifdef HAVE_CUDA
static CUdeviceptr map_new_memory(uint64_t *size) {
    CUmemAllocationProp kind = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                {CU_MEM_LOCATION_TYPE_DEVICE}};
    CUmemGenericAllocationHandle handle;
    CUdeviceptr pointer;
    size_t step;
    CU(cuCtxGetDevice, &kind.location.id);
    CU(cuMemGetAllocationGranularity, &step, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    *size = (*size + step - 1) / step * step;
    CU(cuMemCreate, &handle, *size, &kind, 0);
    CU(cuMemAddressReserve, &pointer, *size, 0, 0, 0);
    CU(cuMemMap, pointer, *size, 0, handle, 0);
    CU(cuMemSetAccess, pointer, *size, &(CUmemAccessDesc){kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
       1);
    CU(cuMemRelease, handle);
    return pointer;
}

cu_object *cu_object_create(gbt_port *port, uint64_t size, placement place) {
    cu_object *object = allocate(sizeof *object);
    CUdeviceptr pointer;
    cu_enter(port);
    if (place == IN_PLAIN_MEMORY)
        CU(cuMemAlloc, &pointer, size);
    else
        pointer = map_new_memory(&size);
    cu_leave();
    *object = (cu_object){gbt_cuda_context(port), pointer, size, place};
    return object;
}

void cu_object_destroy(void *object) {
    cu_object *own = object;
    CU(cuCtxPushCurrent, own->context);
    if (own->place == IN_PLAIN_MEMORY) {
        CU(cuMemFree, own->pointer);
    } else {
        CU(cuMemUnmap, own->pointer, own->size);
        CU(cuMemAddressFree, own->pointer, own->size);
    }
    cu_leave();
    free(own);
}
#endif
