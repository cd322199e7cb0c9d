/** @file
 * This header lets FFmpeg's adapter take Vulkan frames. It is apart from ffmpeg.h because it needs Vulkan's
 * headers. */
#ifndef GPUBATON_FFMPEG_VULKAN_H
#define GPUBATON_FFMPEG_VULKAN_H

#include <gpubaton/ffmpeg.h>

/** Lets an adapter take frames of AV_PIX_FMT_VULKAN, with any tiling. FFmpeg's device copies each frame's
 * planes to or from a shared buffer, so a frame takes two passes on the GPU.
 *
 * @param adapter is the adapter.
 * @errors Only the common errors can occur.
 * @threads Only one thread at a time may use the adapter. FFmpeg before 6.1 has no lock for its queues, so
 * with such a version, no other thread may use FFmpeg's device during the adapter's calls.
 * @blocking The call never blocks. */
static inline gbt_status gbt_av_adapter_enable_vulkan(gbt_av_adapter *adapter);

#include <gpubaton/ffmpeg/vulkan_frames.h>
#endif
