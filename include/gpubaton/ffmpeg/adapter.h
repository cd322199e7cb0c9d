/* This private part of ffmpeg.h has the adapter's life, its ports and its buffer. It is both C and C++. */
#ifndef GPUBATON_FFMPEG_ADAPTER_H
#define GPUBATON_FFMPEG_ADAPTER_H

#include <gpubaton/cuda.h>
#include <gpubaton/fence.h>
#include <gpubaton/ffmpeg/layout.h>
#include <gpubaton/host.h>
#include <gpubaton/pool.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif
#include <libavutil/hwcontext.h>
#include <libswscale/swscale.h>
#ifdef __cplusplus
}
#endif

#define GBTI_AV_TRY(call)          \
    do {                           \
        gbt_status tried = (call); \
        if (tried != GBT_OK)       \
            return tried;          \
    } while (0)

#define GBTI_AV_DESC(type, name)      \
    type name;                        \
    memset(&(name), 0, sizeof(name)); \
    (name).struct_size = sizeof(name)

/* These are the first fields of AVCUDADeviceContext, whose own header needs the CUDA toolkit. */
typedef struct gbti_av_cuda {
    struct CUctx_st *context;
    struct CUstream_st *stream;
} gbti_av_cuda;

struct gbt_av_adapter {
    gbt_hub *hub;
    gbt_port *port, *host;
    gbt_port *converter;  /* This is `port`, or `device_port` for CUDA frames. */
    gbt_decoder *decoder; /* The decoder is made on the converter. */
    gbt_decoder_desc desc;
    gbt_port *ports[GBT_MAX_PORTS + 2]; /* The descriptor's own are followed by `port` and the converter. */
    uint64_t frame_count;
    gbt_pool *rgb_textures;
    gbt_resource buffer; /* Software and Vulkan frames pass through this buffer. */
    uint64_t buffer_size;
    uint8_t *bytes; /* A software frame is packed here. */
    unsigned byte_count;
    struct SwsContext *scaler;
    AVBufferRef *device; /* This is the device of the last hardware frame. */
    gbt_port *device_port;
    AVFrame *kept; /* The GPU has finished with this frame when the fence reaches `signalled`. */
    gbt_fence *fence;
    uint64_t signalled;
    /* The rest is set by ffmpeg_vulkan.h. */
    gbt_status (*open_vulkan)(gbt_av_adapter *adapter);
    gbt_status (*copy_vulkan)(gbt_av_adapter *adapter, const AVFrame *frame, const gbti_av_layout *layout,
                              bool to_frame);
    void (*close_vulkan)(gbt_av_adapter *adapter);
    void *vulkan;
};

static inline gbt_status gbti_av_fail(gbt_status status, const char *before, const char *name,
                                      const char *after) {
    char message[512];
    snprintf(message, sizeof message, "%s%s%s", before, name, after);
    gbt_set_last_error(status, message);
    return status;
}

static inline gbt_status gbti_av_no_memory(void) {
    gbt_set_last_error(GBT_ERROR_OUT_OF_MEMORY, "out of host memory");
    return GBT_ERROR_OUT_OF_MEMORY;
}

static inline gbt_status gbti_av_first_failure(gbt_status first, gbt_status second) {
    return first == GBT_OK ? second : first;
}

static inline gbt_status gbt_av_cuda_device_create(gbt_port *port, AVBufferRef **device) {
    gbti_av_cuda cuda;
    *device = NULL;
    cuda.context = gbt_cuda_context(port);
    if (!cuda.context)
        return gbt_last_error()->status;
    cuda.stream = gbt_cuda_stream(port);
    *device = av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA);
    if (!*device)
        return gbt_set_last_error(GBT_ERROR_UNSUPPORTED, "this FFmpeg was built without CUDA");
    memcpy(((AVHWDeviceContext *)(*device)->data)->hwctx, &cuda, sizeof cuda);
    if (av_hwdevice_ctx_init(*device) >= 0)
        return GBT_OK;
    av_buffer_unref(device);
    return gbt_set_last_error(GBT_ERROR_UNSUPPORTED, "FFmpeg could not load CUDA's driver; its log says why");
}

static inline gbt_status gbti_av_catch_up(gbt_av_adapter *adapter) {
    uint64_t reached;
    GBTI_AV_TRY(gbt_fence_get_value(adapter->fence, &reached));
    if (reached < adapter->signalled)
        GBTI_AV_TRY(gbt_fence_wait(adapter->host, adapter->fence, adapter->signalled));
    av_frame_unref(adapter->kept);
    return GBT_OK;
}

/* A frame that is being read is kept, since NVDEC may unmap its surface as soon as the last reference is
 * dropped. */
static inline gbt_status gbti_av_mark_use(gbt_av_adapter *adapter, const AVFrame *read) {
    bool is_signalled =
        gbt_fence_signal(adapter->device_port, adapter->fence, adapter->signalled + 1) == GBT_OK;
    adapter->signalled += is_signalled;
    if (is_signalled && (!read || av_frame_ref(adapter->kept, read) >= 0))
        return GBT_OK;
    return gbt_port_finish(adapter->device_port);
}

static inline gbt_status gbti_av_drop_buffer(gbt_av_adapter *adapter) {
    gbt_resource buffer = adapter->buffer;
    adapter->buffer = adapter->buffer_size = 0;
    return buffer ? gbt_resource_destroy(adapter->hub, buffer) : (gbt_status)GBT_OK;
}

static inline gbt_status gbti_av_reserve_buffer(gbt_av_adapter *adapter, uint64_t size) {
    if (size <= adapter->buffer_size)
        return GBT_OK;
    GBTI_AV_TRY(gbti_av_drop_buffer(adapter));
    gbt_port *ports[] = {adapter->host, adapter->converter, adapter->device_port};
    GBTI_AV_DESC(gbt_buffer_desc, desc);
    desc.size = size;
    desc.usage = GBT_USAGE_STORAGE;
    desc.flags = adapter->desc.texture_flags & GBT_RESOURCE_ALLOW_COPY;
    desc.label = "FFmpeg's frame";
    desc.ports = ports;
    desc.port_count = adapter->device_port && adapter->device_port != adapter->converter ? 3 : 2;
    GBTI_AV_TRY(gbt_buffer_create(adapter->hub, &desc, &adapter->buffer));
    adapter->buffer_size = size;
    return GBT_OK;
}

static inline gbt_status gbti_av_convert_on(gbt_av_adapter *adapter, gbt_port *port) {
    gbt_decoder *decoder, *earlier = adapter->decoder;
    if (port == adapter->converter)
        return GBT_OK;
    GBTI_AV_TRY(gbt_decoder_create(port, &adapter->desc, &decoder));
    adapter->converter = port;
    adapter->decoder = decoder;
    return gbt_decoder_destroy(earlier);
}

/* The port needs FFmpeg's device, and its queue's lock, until it is detached. */
static inline gbt_status gbti_av_close_device(gbt_av_adapter *adapter) {
    if (!adapter->device)
        return GBT_OK;
    GBTI_AV_TRY(gbti_av_catch_up(adapter));
    GBTI_AV_TRY(gbti_av_drop_buffer(adapter));
    GBTI_AV_TRY(gbti_av_convert_on(adapter, adapter->port));
    if (adapter->device_port && adapter->device_port != adapter->port)
        GBTI_AV_TRY(gbt_port_detach(adapter->device_port));
    if (adapter->vulkan)
        adapter->close_vulkan(adapter);
    adapter->device_port = NULL;
    av_buffer_unref(&adapter->device);
    return GBT_OK;
}

static inline gbt_status gbti_av_open_cuda(gbt_av_adapter *adapter) {
    gbti_av_cuda cuda;
    memcpy(&cuda, ((AVHWDeviceContext *)adapter->device->data)->hwctx, sizeof cuda);
    GBTI_AV_DESC(gbt_cuda_desc, desc);
    desc.context = cuda.context;
    desc.stream = cuda.stream;
    desc.label = "FFmpeg's CUDA";
    if (gbt_cuda_context(adapter->port) == cuda.context && gbt_cuda_stream(adapter->port) == cuda.stream)
        adapter->device_port = adapter->port;
    else
        GBTI_AV_TRY(gbt_cuda_attach(adapter->hub, &desc, &adapter->device_port));
    return gbti_av_convert_on(adapter, adapter->device_port);
}

static inline gbt_status gbti_av_use_device_of(gbt_av_adapter *adapter, const AVFrame *frame) {
    AVBufferRef *device = ((AVHWFramesContext *)frame->hw_frames_ctx->data)->device_ref;
    if (adapter->device && adapter->device->data == device->data)
        return gbti_av_catch_up(adapter);
    GBTI_AV_TRY(gbti_av_close_device(adapter));
    GBTI_AV_TRY(gbti_av_drop_buffer(adapter));
    adapter->device = av_buffer_ref(device);
    if (!adapter->device)
        return gbti_av_no_memory();
    gbt_status status =
        frame->format == AV_PIX_FMT_CUDA ? gbti_av_open_cuda(adapter) : adapter->open_vulkan(adapter);
    if (status == GBT_OK)
        return GBT_OK;
    char cause[512];
    snprintf(cause, sizeof cause, "using FFmpeg's device: %s", gbt_last_error()->message);
    gbti_av_close_device(adapter);
    return gbt_set_last_error(status, cause);
}

static inline gbt_status gbt_av_adapter_destroy(gbt_av_adapter *adapter) {
    if (!adapter)
        return GBT_OK;
    gbt_status status = gbti_av_close_device(adapter);
    status = gbti_av_first_failure(status, gbti_av_drop_buffer(adapter));
    status = gbti_av_first_failure(status, gbt_decoder_destroy(adapter->decoder));
    status = gbti_av_first_failure(status, gbt_pool_destroy(adapter->rgb_textures));
    status = gbti_av_first_failure(status, gbt_fence_destroy(adapter->fence));
    if (adapter->host)
        status = gbti_av_first_failure(status, gbt_port_detach(adapter->host));
    sws_freeContext(adapter->scaler);
    av_frame_free(&adapter->kept);
    av_free(adapter->bytes);
    av_free((void *)adapter->desc.label);
    av_free(adapter);
    return status;
}

/* The decoder is made again for a CUDA device, so the adapter keeps all that the descriptor points to. */
static inline gbt_status gbti_av_open(gbt_av_adapter *adapter, const gbt_decoder_desc *desc) {
    gbt_decoder_desc *own = &adapter->desc;
    if (desc && desc->struct_size != sizeof *desc)
        return gbt_set_last_error(GBT_ERROR_BAD_ARGUMENT,
                                  "set the gbt_decoder_desc's struct_size to its size");
    if (desc && desc->codec)
        return gbt_set_last_error(GBT_ERROR_BAD_ARGUMENT,
                                  "FFmpeg does the decoding, so the adapter's descriptor takes no codec");
    if (desc)
        *own = *desc;
    own->struct_size = sizeof *own;
    own->frame_limit = own->frame_limit ? own->frame_limit : 8;
    own->label = av_strdup(own->label ? own->label : "FFmpeg's adapter");
    if (own->port_count && own->ports) {
        own->port_count = FFMIN(own->port_count, (uint32_t)GBT_MAX_PORTS);
        memcpy(adapter->ports, own->ports, own->port_count * sizeof *own->ports);
        adapter->ports[own->port_count++] = adapter->port;
        own->ports = adapter->ports;
    }
    adapter->kept = av_frame_alloc();
    if (!own->label || !adapter->kept)
        return gbti_av_no_memory();
    GBTI_AV_TRY(gbt_decoder_create(adapter->port, own, &adapter->decoder));
    GBTI_AV_TRY(gbt_host_attach(adapter->hub, NULL, &adapter->host));
    GBTI_AV_TRY(gbt_pool_create(adapter->hub, NULL, &adapter->rgb_textures));
    return gbt_fence_create(adapter->hub, NULL, &adapter->fence);
}

static inline gbt_status gbt_av_adapter_create(gbt_hub *hub, gbt_port *port, const gbt_decoder_desc *desc,
                                               gbt_av_adapter **adapter) {
    gbt_av_adapter *made = (gbt_av_adapter *)av_mallocz(sizeof *made);
    *adapter = NULL;
    if (!made)
        return gbti_av_no_memory();
    made->hub = hub;
    made->port = made->converter = port;
    gbt_status status = gbti_av_open(made, desc);
    if (status == GBT_OK)
        *adapter = made;
    else
        gbt_av_adapter_destroy(made);
    return status;
}

#endif
