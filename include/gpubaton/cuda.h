/** @file
 * This header declares the CUDA port, which is one CUDA stream.
 *
 * Every call works on any thread, and leaves that thread's current context as it was.
 *
 * The library owns every view, and you may use a view only while the port holds the resource. On a shared
 * route a view never changes, and you can fetch it at any time. On a registered route you must fetch it after
 * each acquire. */
#ifndef GPUBATON_CUDA_H
#define GPUBATON_CUDA_H

#include <gpubaton/adopt.h>

#ifdef __cplusplus
extern "C" {
#endif

/* CUDA's CUcontext, CUstream, CUarray and CUmipmappedArray point to these structs. */
struct CUctx_st;
struct CUstream_st;
struct CUarray_st;
struct CUmipmappedArray_st;

enum {
    /** The port retains and uses the device's primary context, which is the context of CUDA's runtime API. */
    GBT_CUDA_PRIMARY_CONTEXT = 1 << 0,
    /** The library makes a non-blocking stream, which lives as long as the port. */
    GBT_CUDA_MAKE_STREAM = 1 << 1
};

/** This descriptor says which CUDA stream to attach. */
typedef struct gbt_cuda_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This mask holds GBT_CUDA_PRIMARY_CONTEXT and GBT_CUDA_MAKE_STREAM. */
    uint32_t flags;
    /** The port uses this CUcontext. The default is the stream's context or, with no stream, the current
     * context. */
    struct CUctx_st *context;
    /** The port is this CUstream or cudaStream_t. The default is the legacy default stream. The per-thread
     * default stream is refused. */
    struct CUstream_st *stream;
    /** With GBT_CUDA_PRIMARY_CONTEXT, this UUID or part of a name picks the device. The default is the hub's
     * device. */
    const char *device;
    /** Messages use this name for the port. */
    const char *label;
    /** Each wait on the CPU for this port ends after this time. The default is the hub's timeout. */
    uint32_t timeout_ms;
    /** This field must be 0. */
    uint32_t reserved;
} gbt_cuda_desc;

/** Attaches a CUDA stream as a port. Your context and stream stay yours, and must outlive the port.
 *
 * @param hub is the hub that gets the port.
 * @param desc names the stream, or is NULL for the legacy stream of the current context.
 * @param port receives the new port.
 * @errors GBT_ERROR_WRONG_CUDA_CONTEXT means that the stream belongs to another context, or that you named no
 *   context and none is current. GBT_ERROR_UNSUPPORTED means that there is no NVIDIA driver or GPU.
 *   GBT_ERROR_DEVICE_MISMATCH means that CUDA does not offer the hub's device.
 * @threads Any thread may call this.
 * @blocking The call starts drivers and tries their imports, which takes time, so attach at start-up. */
GBT_EXPORT gbt_status gbt_cuda_attach(gbt_hub *hub, const gbt_cuda_desc *desc, gbt_port **port);

/** Gives a port's CUDA context.
 *
 * @param port is a CUDA port.
 * @return The result is a CUcontext.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT struct CUctx_st *gbt_cuda_context(gbt_port *port);

/** Gives a port's CUDA stream. Launch your work on this stream.
 *
 * @param port is a CUDA port.
 * @return The result is a CUstream, which is also a cudaStream_t. NULL stands for the legacy stream.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT struct CUstream_st *gbt_cuda_stream(gbt_port *port);

/** Gives the device address of a buffer or of a linear texture.
 *
 * @param port is a CUDA port.
 * @param resource is a buffer, or a linear texture of one plane, whose rows lie gbt_texture_row_pitch() bytes
 *   apart.
 * @return The result is a CUdeviceptr, which you can cast to a pointer.
 * @errors On failure, the call returns 0 and sets gbt_last_error().
 * @threads Only one thread at a time may use the port. For memory of OpenGL's, that OpenGL context must be
 *   current.
 * @blocking The first call makes the view. On a registered route, that waits for the CUDA context's work. */
GBT_EXPORT uint64_t gbt_cuda_pointer(gbt_port *port, gbt_resource resource);

/** Gives the CUDA array of a texture's level 0.
 *
 * @param port is a CUDA port.
 * @param texture is a texture that has one plane and is not linear.
 * @return The result is a CUarray.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Only one thread at a time may use the port. For memory of OpenGL's, that OpenGL context must be
 *   current.
 * @blocking The first call makes the view. On a registered route, that waits for the CUDA context's work. */
GBT_EXPORT struct CUarray_st *gbt_cuda_array(gbt_port *port, gbt_resource texture);

/** Gives a surface object for a texture's level 0.
 *
 * @param port is a CUDA port.
 * @param texture is a texture that has one plane and GBT_USAGE_STORAGE, and is not linear.
 * @return The result is a CUsurfObject, which is also a cudaSurfaceObject_t.
 * @errors On failure, the call returns 0 and sets gbt_last_error().
 * @threads Only one thread at a time may use the port. For memory of OpenGL's, that OpenGL context must be
 *   current.
 * @blocking The first call makes the view. On a registered route, that waits for the CUDA context's work. */
GBT_EXPORT uint64_t gbt_cuda_surface(gbt_port *port, gbt_resource texture);

/** Gives a texture object for all of a texture's levels, with clamped addressing.
 *
 * Coordinates are in texels or, if the texture has several levels, from 0 to 1. An integer format gives
 * unfiltered integers. Any other format gives floats, filtered linearly and decoded from sRGB where that
 * applies.
 *
 * @param port is a CUDA port.
 * @param texture is a texture that has one plane and GBT_USAGE_SAMPLED.
 * @return The result is a CUtexObject, which is also a cudaTextureObject_t.
 * @errors On failure, the call returns 0 and sets gbt_last_error().
 * @threads Only one thread at a time may use the port. For memory of OpenGL's, that OpenGL context must be
 *   current.
 * @blocking The first call makes the view. On a registered route, that waits for the CUDA context's work. */
GBT_EXPORT uint64_t gbt_cuda_texture(gbt_port *port, gbt_resource texture);

/** Gives a texture's mipmapped array, from which you can make a texture object of your own. The array may
 * have more levels than the texture, so set `maxMipmapLevelClamp`.
 *
 * @param port is a CUDA port.
 * @param texture is a texture that has one plane and is not linear.
 * @return The result is a CUmipmappedArray.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Only one thread at a time may use the port. For memory of OpenGL's, that OpenGL context must be
 *   current.
 * @blocking The first call makes the view. On a registered route, that waits for the CUDA context's work. */
GBT_EXPORT struct CUmipmappedArray_st *gbt_cuda_mipmapped_array(gbt_port *port, gbt_resource texture);

/** This struct holds CUDA's objects for one level of one plane. An object is 0 if the texture's usage or
 * tiling does not allow it. */
typedef struct gbt_cuda_part {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** The objects have this shape. CUDA has no objects for one layer, so this is the texture's own shape.
     * The exception is a registered cube, which has only its 2D faces. */
    gbt_shape shape;
    /** Pass this layer as a coordinate to kernels and copies. */
    uint32_t layer;
    /** This field must be 0. */
    uint32_t reserved;
    /** This CUarray holds the level. */
    struct CUarray_st *array;
    /** This surface object reads and writes the level. */
    uint64_t surface;
    /** This texture object samples the level. */
    uint64_t texture;
    /** A linear texture's first row lies at this address. */
    uint64_t pointer;
    /** A linear texture's rows lie this many bytes apart. */
    uint64_t row_pitch;
} gbt_cuda_part;

/** Gives CUDA's objects for one level of one plane of a texture.
 *
 * @param port is a CUDA port.
 * @param texture is the texture.
 * @param plane is the plane, which is 0 for most formats.
 * @param level is the mip level.
 * @param layer is the layer, or GBT_ALL_LAYERS.
 * @param part receives the objects.
 * @errors GBT_ERROR_NOT_ACQUIRED means that the route is registered, and that the port does not hold the
 *   texture. GBT_ERROR_INCOMPATIBLE_FORMAT means that the resource is a buffer. GBT_ERROR_NOT_REGISTERED and
 *   the errors of gbt_resource_register() can occur too.
 * @threads Only one thread at a time may use the port. For memory of OpenGL's, that OpenGL context must be
 *   current.
 * @blocking The first call makes the view. On a registered route, that waits for the CUDA context's work. */
GBT_EXPORT gbt_status gbt_cuda_get_part(gbt_port *port, gbt_resource texture, uint32_t plane, uint32_t level,
                                        uint32_t layer, gbt_cuda_part *part);

/** Adopts a range of CUDA device memory as a buffer, by the rules of adopt.h.
 *
 * Other APIs can share the range in place if it lies in one mapping of memory from cuMemCreate, made with
 * CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR. The range must start at a multiple of 64. Sharing in place also
 * needs a Vulkan driver, and does not work on Windows. A range with another start or size counts as another
 * object.
 *
 * @param port is a CUDA port of the memory's context.
 * @param pointer is the address at which the range starts.
 * @param size is the length of the range in bytes.
 * @param desc holds the options, or is NULL for the defaults.
 * @param buffer receives the new buffer.
 * @errors GBT_ERROR_UNSUPPORTED means that a port cannot share the object, and the message gives the remedy.
 *   GBT_ERROR_DEVICE_MISMATCH means that the memory is on another GPU than the port.
 * @threads Only one thread at a time may use the port.
 * @blocking The call blocks only where gbt_release() would. */
GBT_EXPORT gbt_status gbt_cuda_adopt_buffer(gbt_port *port, uint64_t pointer, uint64_t size,
                                            const gbt_adopt_desc *desc, gbt_resource *buffer);

#ifdef __cplusplus
}
#endif
#endif
