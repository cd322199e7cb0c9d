/* The library's structs. Each has the name of its C type, less the prefix. */
#pragma once

#include "marshal.h"

extern const type adopt_desc, buffer_desc, channel_info, convert_desc, counters, cuda_desc, cuda_part,
    d3d11_desc, d3d12_desc, d3d12_object, decoder_desc, device_info, fence_desc, format_info, frame,
    host_desc, hub_desc, job, kernel_info, launch_desc, graph_desc, graph_info, graph_difference, module_desc,
    opencl_desc, opengl_desc, picture, pool_desc, pool_stats, port_info, publisher_desc, publisher_info,
    region, resource_info, ring_desc, ring_info, route, subscriber_desc, subscriber_info, texture_desc, use,
    video_frame, vulkan_desc, vulkan_handles, vulkan_requirements;
