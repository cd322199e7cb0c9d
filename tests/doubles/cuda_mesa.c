/* On Linux, the stand-in shares Mesa's software device. It maps lavapipe's memory files, and registers
 * llvmpipe's objects by copying them. It has only 2D arrays of one level. */
#include <GL/glcorearb.h>
#include <gpubaton/gpubaton.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include "tests/doubles/cuda_double.h"

/* NOLINTBEGIN(misc-unused-parameters): cuda.h names them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum {
    ROW_ALIGNMENT = 64 /* of llvmpipe's images */
};

struct CUextMemory_st {
    uint8_t *file;
    size_t file_size, offset, size;
};

struct CUgraphicsResource_st {
    cuda_array array; /* its bytes exist only while it is mapped */
    GLuint name;
    GLenum type; /* of a texture's channels; 0 for a buffer */
    unsigned flags;
};

void breach(const char *rule, const char *where) {
    die("the stand-in for CUDA expected %s, in %s", rule, where);
}

#define VK(name) ((PFN_vk##name)load_function("libvulkan.so.1", "vk" #name))
#define GL(type, name) ((PFNGL##type##PROC)load_function("libOpenGL.so.0", "gl" #name))

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev) {
    static VkPhysicalDeviceIDProperties id;
    if (!id.sType) {
        VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .apiVersion = VK_API_VERSION_1_1};
        VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
        VkInstance instance;
        VkPhysicalDevice device;
        RULE(VK(CreateInstance)(&info, NULL, &instance) == VK_SUCCESS);
        RULE(VK(EnumeratePhysicalDevices)(instance, &(uint32_t){1}, &device) >= VK_SUCCESS);
        id.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES;
        VK(GetPhysicalDeviceProperties2)
        (device, &(VkPhysicalDeviceProperties2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                                .pNext = &id});
        VK(DestroyInstance)(instance, NULL);
    }
    memcpy(uuid->bytes, id.deviceUUID, sizeof uuid->bytes);
    return CUDA_SUCCESS;
}

/* Such a file starts with its size and the offset of the memory. */
CUresult cuImportExternalMemory(CUexternalMemory *extMem_out,
                                const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *memHandleDesc) {
    size_t header[2];
    RULE(memHandleDesc->type == CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD);
    RULE(pread(memHandleDesc->handle.fd, header, sizeof header, 0) == sizeof header);
    RULE(header[1] + memHandleDesc->size <= header[0]);
    CUexternalMemory memory = allocate(sizeof *memory);
    *memory = (struct CUextMemory_st){
        .file = mmap(NULL, header[0], PROT_READ | PROT_WRITE, MAP_SHARED, memHandleDesc->handle.fd, 0),
        .file_size = header[0],
        .offset = header[1],
        .size = memHandleDesc->size};
    close(memHandleDesc->handle.fd);
    return made(extMem_out, memory);
}

CUresult cuDestroyExternalMemory(CUexternalMemory extMem) {
    munmap(extMem->file, extMem->file_size);
    return destroyed(extMem);
}

CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *devPtr, CUexternalMemory extMem,
                                         const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *bufferDesc) {
    RULE(bufferDesc->offset + bufferDesc->size <= extMem->size);
    return made(devPtr, extMem->file + extMem->offset + bufferDesc->offset);
}

/* With no `bytes`, the array has memory of its own behind it. */
static CUresult make_array(CUmipmappedArray *out, const CUDA_ARRAY3D_DESCRIPTOR *desc, unsigned levels,
                           uint8_t *bytes) {
    if (levels != 1 || desc->Depth || !desc->Height)
        return CUDA_ERROR_NOT_SUPPORTED;
    bool is_wide = desc->Format == CU_AD_FORMAT_FLOAT || desc->Format == CU_AD_FORMAT_UNSIGNED_INT32 ||
                   desc->Format == CU_AD_FORMAT_SIGNED_INT32;
    bool is_narrow = desc->Format == CU_AD_FORMAT_UNSIGNED_INT8 || desc->Format == CU_AD_FORMAT_SIGNED_INT8;
    size_t row = desc->Width * desc->NumChannels * (is_wide ? 4 : is_narrow ? 1 : 2);
    row = (row + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
    cuda_array *array = allocate(sizeof *array + (bytes ? 0 : row * desc->Height));
    *array = (cuda_array){.bytes = bytes ? bytes : memset(array + 1, 0xDD, row * desc->Height),
                          .row = row,
                          .height = desc->Height,
                          .has_surface = desc->Flags & CUDA_ARRAY3D_SURFACE_LDST};
    return made(out, array);
}

CUresult
cuExternalMemoryGetMappedMipmappedArray(CUmipmappedArray *mipmap, CUexternalMemory extMem,
                                        const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC *mipmapDesc) {
    return make_array(mipmap, &mipmapDesc->arrayDesc, mipmapDesc->numLevels,
                      extMem->file + extMem->offset + mipmapDesc->offset);
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *pHandle, const CUDA_ARRAY3D_DESCRIPTOR *pMipmappedArrayDesc,
                                unsigned numMipmapLevels) {
    return make_array(pHandle, pMipmappedArrayDesc, numMipmapLevels, NULL);
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray hMipmappedArray) {
    return destroyed(hMipmappedArray);
}

CUresult cuGraphicsGLRegisterBuffer(CUgraphicsResource *resource, GLuint name, unsigned flags) {
    GLint64 size = 0;
    GL(GETNAMEDBUFFERPARAMETERI64V, GetNamedBufferParameteri64v)(name, GL_BUFFER_SIZE, &size);
    RULE(size); /* Its context must be current. */
    CUgraphicsResource own = allocate(sizeof *own);
    *own = (struct CUgraphicsResource_st){.array = {.row = (size_t)size, .height = 1}, .name = name};
    return made(resource, own);
}

CUresult cuGraphicsGLRegisterImage(CUgraphicsResource *resource, GLuint name, GLenum target, unsigned flags) {
    const GLenum asked[] = {GL_TEXTURE_WIDTH, GL_TEXTURE_HEIGHT, GL_TEXTURE_INTERNAL_FORMAT};
    GLint found[3] = {0};
    for (size_t i = 0; i < COUNT_OF(asked); i++)
        GL(GETTEXTURELEVELPARAMETERIV, GetTextureLevelParameteriv)(name, 0, asked[i], &found[i]);
    if (target != GL_TEXTURE_2D || (found[2] != GL_RGBA8 && found[2] != GL_RGBA32F))
        return CUDA_ERROR_NOT_SUPPORTED;
    CUgraphicsResource own = allocate(sizeof *own);
    *own = (struct CUgraphicsResource_st){
        .array = {.row = (size_t)found[0] * (found[2] == GL_RGBA8 ? 4 : 16),
                  .height = (size_t)found[1],
                  .has_surface = flags & CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST},
        .name = name,
        .type = found[2] == GL_RGBA8 ? GL_UNSIGNED_BYTE : GL_FLOAT};
    return made(resource, own);
}

CUresult cuGraphicsUnregisterResource(CUgraphicsResource resource) {
    RULE(!resource->array.bytes);
    return destroyed(resource);
}

CUresult cuGraphicsResourceSetMapFlags(CUgraphicsResource resource, unsigned flags) {
    RULE(!resource->array.bytes);
    ANSWER(&resource->flags, flags);
}

/* The hints are taken at their word: old contents are gone after a discard, and a read's writes are lost. */
CUresult cuGraphicsMapResources(unsigned count, CUgraphicsResource *resources, CUstream hStream) {
    expect_context();
    GL(MEMORYBARRIER, MemoryBarrier)(GL_ALL_BARRIER_BITS);
    PFNGLGETTEXTUREIMAGEPROC read_texture = GL(GETTEXTUREIMAGE, GetTextureImage);
    PFNGLGETNAMEDBUFFERSUBDATAPROC read_buffer = GL(GETNAMEDBUFFERSUBDATA, GetNamedBufferSubData);
    for (CUgraphicsResource own; count-- && (own = resources[count]);) {
        size_t size = own->array.row * own->array.height;
        RULE(!own->array.bytes);
        own->array.bytes = memset(allocate(size), 0xDD, size);
        if (own->flags == CU_GRAPHICS_MAP_RESOURCE_FLAGS_WRITE_DISCARD)
            continue;
        if (own->type)
            read_texture(own->name, 0, GL_RGBA, own->type, (GLsizei)size, own->array.bytes);
        else
            read_buffer(own->name, 0, (GLsizeiptr)size, own->array.bytes);
    }
    return CUDA_SUCCESS;
}

static void write_back(const struct CUgraphicsResource_st *own) {
    GLsizei width = (GLsizei)own->array.row / (own->type == GL_FLOAT ? 16 : 4),
            height = (GLsizei)own->array.height;
    PFNGLTEXTURESUBIMAGE2DPROC write_texture = GL(TEXTURESUBIMAGE2D, TextureSubImage2D);
    PFNGLNAMEDBUFFERSUBDATAPROC write_buffer = GL(NAMEDBUFFERSUBDATA, NamedBufferSubData);
    if (own->type)
        write_texture(own->name, 0, 0, 0, width, height, GL_RGBA, own->type, own->array.bytes);
    else
        write_buffer(own->name, 0, (GLsizeiptr)own->array.row, own->array.bytes);
}

CUresult cuGraphicsUnmapResources(unsigned count, CUgraphicsResource *resources, CUstream hStream) {
    for (CUgraphicsResource own; count-- && (own = resources[count]);) {
        RULE(own->array.bytes);
        if (own->flags != CU_GRAPHICS_MAP_RESOURCE_FLAGS_READ_ONLY)
            write_back(own);
        free(own->array.bytes);
        own->array.bytes = NULL;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphicsResourceGetMappedPointer(CUdeviceptr *pDevPtr, size_t *pSize,
                                            CUgraphicsResource resource) {
    RULE(!resource->type);
    *pSize = resource->array.row;
    ANSWER(pDevPtr, (uintptr_t)double_array_bytes(&resource->array));
}

CUresult cuGraphicsSubResourceGetMappedArray(CUarray *pArray, CUgraphicsResource resource,
                                             unsigned arrayIndex, unsigned mipLevel) {
    RULE(resource->type && resource->array.bytes && !arrayIndex && !mipLevel);
    ANSWER(pArray, (CUarray)&resource->array);
}
/* NOLINTEND(misc-unused-parameters) */
