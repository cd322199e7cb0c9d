/* The CUDA port. Every call works on any thread, and leaves its current context as it was. */
#ifndef GPUBATON_CUDA_H
#define GPUBATON_CUDA_H

#include <gpubaton/adopt.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUctx_st;    /* CUcontext */
struct CUstream_st; /* CUstream, cudaStream_t */
struct CUarray_st;  /* CUarray */
struct CUmipmappedArray_st;

enum {
    /* Retain the primary context, which the runtime API uses, of the device chosen. */
    GBT_CUDA_PRIMARY_CONTEXT = 1 << 0,
    /* Make a non-blocking stream, which lives as long as the port. */
    GBT_CUDA_MAKE_STREAM = 1 << 1
};

typedef struct gbt_cuda_desc {
    uint32_t struct_size;
    uint32_t flags;             /* GBT_CUDA_* */
    struct CUctx_st *context;   /* default: the stream's, else the current one */
    struct CUstream_st *stream; /* default: the legacy stream; the per-thread stream is refused */
    const char *device;         /* with GBT_CUDA_PRIMARY_CONTEXT; default: the hub's */
    const char *label;
    uint32_t timeout_ms;
    uint32_t reserved;
} gbt_cuda_desc;

/* `desc` may be NULL. The context and stream stay the caller's and must outlive the port. A stream of
 * another context is GBT_ERROR_WRONG_CUDA_CONTEXT. */
GBT_EXPORT gbt_status gbt_cuda_attach(gbt_hub *hub, const gbt_cuda_desc *desc, gbt_port **port);

GBT_EXPORT struct CUctx_st *gbt_cuda_context(gbt_port *port);
GBT_EXPORT struct CUstream_st *gbt_cuda_stream(gbt_port *port);

/* Views belong to the library; use them only between acquire and release. On a shared route they never
 * change and can be fetched at any time. On a registered route, fetch them after each acquire.
 * Each returns 0 and sets the error if it fails. */

/* The CUdeviceptr of a buffer, or of a linear texture; see gbt_texture_row_pitch. */
GBT_EXPORT uint64_t gbt_cuda_pointer(gbt_port *port, gbt_resource resource);

/* The next two are of level 0, and not for a linear texture. */
GBT_EXPORT struct CUarray_st *gbt_cuda_array(gbt_port *port, gbt_resource texture);
/* A CUsurfObject. Needs GBT_USAGE_STORAGE. */
GBT_EXPORT uint64_t gbt_cuda_surface(gbt_port *port, gbt_resource texture);
/* A CUtexObject of every level, clamped. Coordinates are in texels; with several levels CUDA wants them from
 * 0 to 1. Integer formats give integers, unfiltered; the others give floats, with linear filters and sRGB
 * decoded. Needs GBT_USAGE_SAMPLED. */
GBT_EXPORT uint64_t gbt_cuda_texture(gbt_port *port, gbt_resource texture);
/* For a texture object of your own. It may have more levels than the texture, so set maxMipmapLevelClamp. */
GBT_EXPORT struct CUmipmappedArray_st *gbt_cuda_mipmapped_array(gbt_port *port, gbt_resource texture);

/* One level of one plane. What the texture's usage or tiling does not allow is 0. */
typedef struct gbt_cuda_part {
    uint32_t struct_size;
    /* CUDA has no objects for one layer, so these have the texture's shape, and kernels and copies take
     * `layer` as a coordinate. A registered cube is the reverse: it has only its faces, each 2D. */
    gbt_shape shape;
    uint32_t layer;
    uint32_t reserved;
    struct CUarray_st *array;
    uint64_t surface;
    uint64_t texture;
    uint64_t pointer;
    uint64_t row_pitch;
} gbt_cuda_part;

/* `layer` may be GBT_ALL_LAYERS. */
GBT_EXPORT gbt_status gbt_cuda_get_part(gbt_port *port, gbt_resource texture, uint32_t plane, uint32_t level,
                                        uint32_t layer, gbt_cuda_part *part);

/* Adopts `size` bytes of device memory; see adopt.h. They can be shared if they lie, from a multiple of 64,
 * in one mapping of memory from cuMemCreate, made with CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR. Another
 * pointer or size is another object. `desc` may be NULL. */
GBT_EXPORT gbt_status gbt_cuda_adopt_buffer(gbt_port *port, uint64_t pointer, uint64_t size,
                                            const gbt_adopt_desc *desc, gbt_resource *buffer);

#ifdef __cplusplus
}
#endif
#endif
