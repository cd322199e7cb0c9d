/** @file
 * This header declares the adapter between FFmpeg's `AVFrame` and shared textures.
 *
 * The adapter lies wholly in this header, so it is compiled against your own FFmpeg, of version 5.1 or later.
 * Link libavutil and libswscale. Frames may be in software or in CUDA's memory. For Vulkan frames, see
 * ffmpeg_vulkan.h. */
#ifndef GPUBATON_FFMPEG_H
#define GPUBATON_FFMPEG_H

#include <gpubaton/video.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <libavutil/frame.h>

/** An adapter takes frames to textures, and textures to frames. */
typedef struct gbt_av_adapter gbt_av_adapter;

/** Makes a CUDA device for FFmpeg that works in a port's own context and stream. Give it to a decoder as
 * `hw_device_ctx`, or make an encoder's frames on it.
 *
 * Use this call in place of FFmpeg's option `primary_ctx`, which fails once anything else has started that
 * context.
 *
 * @param port is a CUDA port, which must outlive the device and all of its frames.
 * @param device receives a reference, which you drop with `av_buffer_unref`.
 * @errors GBT_ERROR_UNSUPPORTED means that your FFmpeg was built without CUDA.
 * @threads Only one thread at a time may use the port.
 * @blocking The call does not wait for the GPU. */
static inline gbt_status gbt_av_cuda_device_create(gbt_port *port, AVBufferRef **device);

/** Creates an adapter. It attaches a host port of its own, and another port for a device of FFmpeg's that is
 * not `port`'s. Destroy the adapter before the port and the hub.
 *
 * @param hub is the hub of `port`.
 * @param port converts the frames, except those of another CUDA stream. It is any port on which
 *   gbt_convert_to_texture() works.
 * @param desc says which textures to make, as for a decoder with no codec, or is NULL for RGBA8.
 * @param adapter receives the new adapter.
 * @errors The errors of gbt_decoder_create() can occur.
 * @threads Only one thread at a time may use the adapter and its port.
 * @blocking The call does not wait for the GPU. */
static inline gbt_status gbt_av_adapter_create(gbt_hub *hub, gbt_port *port, const gbt_decoder_desc *desc,
                                               gbt_av_adapter **adapter);

/** Destroys an adapter. Textures that you still have stay valid.
 *
 * @param adapter is the adapter to destroy. NULL is ignored.
 * @errors The adapter is gone even if the call fails.
 * @threads Only one thread at a time may use the adapter and its port.
 * @blocking The call waits until the GPU has finished with the last hardware frame. */
static inline gbt_status gbt_av_adapter_destroy(gbt_av_adapter *adapter);

/** Makes textures of a frame, with the frame's depth, matrix, range and cropping.
 *
 * The result is as that of gbt_decoder_receive(), so you return each texture with gbt_resource_destroy(). You
 * may drop the frame as soon as the call returns, since the adapter keeps a reference to the last hardware
 * frame.
 *
 * @param adapter is the adapter.
 * @param frame is a software frame, or one of AV_PIX_FMT_CUDA or AV_PIX_FMT_VULKAN.
 * @param result receives the textures. Set its `struct_size` first.
 * @errors GBT_ERROR_UNSUPPORTED means that the frame is of another kind of hardware.
 * GBT_ERROR_INCOMPATIBLE_FORMAT means that you asked for planes, and the frame has none that a gbt_picture
 * can name. The errors of gbt_decoder_copy_picture() can occur too.
 * @threads Only one thread at a time may use the adapter and its port.
 * @blocking The call waits if the GPU has not finished with the hardware frame of the call before. Otherwise
 * it blocks only where gbt_decoder_copy_picture() would. */
static inline gbt_status gbt_av_frame_to_texture(gbt_av_adapter *adapter, const AVFrame *frame,
                                                 gbt_video_frame *result);

/** Fills a frame with a texture, for an encoder.
 *
 * An RGB texture is resized to the frame's size, and converted with the frame's `colorspace` and
 * `color_range`. An NV12 or P010 texture is copied unchanged, so give the frame the tags that the texture
 * came with. The call sets `chroma_location` to the centre. Give the encoder the same three tags.
 *
 * @param adapter is the adapter.
 * @param texture is a texture that gbt_picture_write() takes.
 * @param flags are those of gbt_picture_write().
 * @param frame is a writable frame, from `av_hwframe_get_buffer` or `av_frame_get_buffer`. It is NV12, P010,
 * or another Y'CbCr of 4:2:0, 4:2:2 or 4:4:4 with no alpha. Or it is RGB of 8 or 16 bits, or of floats.
 * @errors GBT_ERROR_INCOMPATIBLE_FORMAT means that the adapter cannot write the frame's format or matrix, and
 *   GBT_ERROR_BUSY that the frame is not writable. The errors of gbt_picture_write() can occur too.
 * @threads Only one thread at a time may use the adapter and its port.
 * @blocking For a software frame, the call waits for the pixels. For a hardware frame, it waits only if the
 * GPU has not finished with the one before. */
static inline gbt_status gbt_av_frame_from_texture(gbt_av_adapter *adapter, gbt_resource texture,
                                                   uint32_t flags, AVFrame *frame);

#ifdef __cplusplus
}
#endif

#include <gpubaton/ffmpeg/frames.h>
#endif
