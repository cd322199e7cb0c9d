/* The CUDA port. Every call works on any thread, and leaves its current context as it was. */
#ifndef GPUBATON_CUDA_H
#define GPUBATON_CUDA_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUctx_st;    /* CUcontext */
struct CUstream_st; /* CUstream, cudaStream_t */
struct CUarray_st;  /* CUarray */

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

/* A buffer's CUdeviceptr. */
GBT_EXPORT uint64_t gbt_cuda_pointer(gbt_port *port, gbt_resource buffer);
GBT_EXPORT struct CUarray_st *gbt_cuda_array(gbt_port *port, gbt_resource texture);
/* A CUsurfObject. Needs GBT_USAGE_STORAGE. */
GBT_EXPORT uint64_t gbt_cuda_surface(gbt_port *port, gbt_resource texture);
/* A CUtexObject that gives float4: linear filter, clamped, coordinates in texels. Needs GBT_USAGE_SAMPLED. */
GBT_EXPORT uint64_t gbt_cuda_texture(gbt_port *port, gbt_resource texture);

#ifdef __cplusplus
}
#endif
#endif
