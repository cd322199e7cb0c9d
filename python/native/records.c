/* The members that Python uses. The compiler supplies every offset and size. */
#include "records.h"

#include <gpubaton/channel.h>
#include <gpubaton/convert.h>
#include <gpubaton/cuda.h>
#include <gpubaton/d3d11.h>
#include <gpubaton/d3d12.h>
#include <gpubaton/fence.h>
#include <gpubaton/graph.h>
#include <gpubaton/host.h>
#include <gpubaton/opencl.h>
#include <gpubaton/opengl.h>
#include <gpubaton/pool.h>
#include <gpubaton/ring.h>
#include <gpubaton/video.h>
#include <gpubaton/vulkan.h>
#include <stddef.h>

#include "paint/job.h"

/* Each is about a member of the struct that OF names. */
/* clang-format off */
#define SIZE(member) sizeof(((OF *)0)->member)
#define OTHER(member, as) {#member, offsetof(OF, member), as}
#define IN_PLACE(member, kind) OTHER(member, TYPE(kind, SIZE(member)))
#define N(member) IN_PLACE(member, UNSIGNED)
#define STRING(member) IN_PLACE(member, TEXT)
#define NUMBERS(member, kind) OTHER(member, TYPE(ARRAY, SIZE(member), TYPE(kind, sizeof *((OF *)0)->member)))
#define WITH(member, kind, partner) {#member, offsetof(OF, member), TYPE(kind), offsetof(OF, partner)}
#define ITEMS(member, element, count) {#member, offsetof(OF, member), LIST_OF(element), offsetof(OF, count)}
#define PORTS ITEMS(ports, HANDLE_OF(PORT), port_count)
#define PLAIN(...) {RECORD, sizeof(OF), .fields = (const field[]){__VA_ARGS__, {0}}}
#define SIZED(...) {RECORD, sizeof(OF), .fields = (const field[]){__VA_ARGS__, {0}}, .is_sized = true}
/* clang-format on */

#define OF gbt_hub_desc
const type hub_desc =
    SIZED(N(flags), STRING(device), WITH(log, LOG, log_user), N(disabled_apis), N(timeout_ms));
#undef OF

#define OF gbt_counters
const type counters = SIZED(N(ports), N(resources), N(retired), N(bytes_allocated), N(bytes_copied),
                            N(host_waits), N(gpu_waits), N(views_created), N(stream_launches));
#undef OF

#define OF gbt_device_info
const type device_info =
    PLAIN(IN_PLACE(name, CHARS), IN_PLACE(driver, CHARS), IN_PLACE(uuid, BYTES), N(flags));
#undef OF

#define OF gbt_port_info
const type port_info = SIZED(STRING(label), OTHER(device, &device_info));
#undef OF

#define OF gbt_format_info
const type format_info =
    SIZED(N(texel_size), N(channels), N(number), N(plane_count), NUMBERS(planes, UNSIGNED));
#undef OF

#define OF gbt_buffer_desc
const type buffer_desc =
    SIZED(N(size), N(usage), N(flags), STRING(label), PORTS, N(later_apis), NUMBERS(native_usage, UNSIGNED));
#undef OF

#define OF gbt_texture_desc
const type texture_desc =
    SIZED(N(format), N(width), N(height), N(shape), N(depth), N(layers), N(levels), N(usage), N(flags),
          STRING(label), PORTS, N(later_apis), NUMBERS(native_usage, UNSIGNED));
#undef OF

#define OF gbt_adopt_desc
const type adopt_desc = SIZED(N(usage), N(flags), STRING(label), PORTS, N(later_apis),
                              WITH(done, OWNER, user), N(acquire_key), N(release_key), N(format));
#undef OF

#define OF gbt_use
const type use = PLAIN(N(resource), N(access), N(entry_state), N(exit_state));
#undef OF

#define OF gbt_resource_info
const type resource_info = SIZED(N(size), N(format), N(width), N(height), N(shape), N(depth), N(layers),
                                 N(levels), N(flags), IN_PLACE(label, CHARS));
#undef OF

#define OF gbt_route
const type route = SIZED(N(memory), N(sync), IN_PLACE(memory_reason, CHARS), IN_PLACE(sync_reason, CHARS));
#undef OF

#define OF gbt_host_desc
const type host_desc = SIZED(STRING(label));
#undef OF

#define OF gbt_region
const type region = SIZED(N(level), N(plane));
#undef OF

#define OF gbt_cuda_desc
const type cuda_desc = SIZED(N(flags), N(stream), STRING(device), STRING(label));
#undef OF

#define OF gbt_cuda_part
const type cuda_part = SIZED(N(array), N(surface), N(texture), N(pointer), N(row_pitch));
#undef OF

#define OF gbt_opengl_desc
const type opengl_desc = SIZED(N(flags), STRING(label));
#undef OF

#define OF gbt_d3d11_desc
const type d3d11_desc = SIZED(N(flags), N(context), STRING(label));
#undef OF

#define OF gbt_d3d12_desc
const type d3d12_desc = SIZED(N(flags), N(queue), STRING(label));
#undef OF

#define OF gbt_d3d12_object
const type d3d12_object = SIZED(N(state), N(resource));
#undef OF

#define OF gbt_opencl_desc
const type opencl_desc = SIZED(N(flags), N(queue), STRING(label));
#undef OF

#define OF gbt_vulkan_desc
const type vulkan_desc =
    SIZED(N(flags), N(instance), N(physical_device), N(device), N(queue), N(queue_family), N(features),
          STRING(label), STRING(device_name), ITEMS(extensions, TYPE(TEXT, sizeof(char *)), extension_count),
          ITEMS(instance_extensions, TYPE(TEXT, sizeof(char *)), instance_extension_count));
#undef OF

#define OF gbt_vulkan_requirements
const type vulkan_requirements =
    SIZED(N(api_version), N(features), N(extension_count),
          OTHER(extensions, TYPE(ARRAY, SIZE(extensions), TYPE(TEXT, sizeof(char *)))));
#undef OF

#define OF gbt_vulkan_handles
const type vulkan_handles = SIZED(N(instance), N(physical_device), N(device), N(queue), N(queue_family));
#undef OF

#define OF gbt_fence_desc
const type fence_desc = SIZED(STRING(label));
#undef OF

#define OF gbt_pool_desc
const type pool_desc = SIZED(N(byte_limit), STRING(label));
#undef OF

#define OF gbt_pool_stats
const type pool_stats =
    SIZED(N(taken), N(taken_bytes), N(spare), N(spare_bytes), N(reused), N(created), N(dropped));
#undef OF

#define OF gbt_ring_desc
const type ring_desc =
    SIZED(N(flags), N(policy), N(consumer_count), N(slot_count), OTHER(buffer, IN(&buffer_desc)),
          OTHER(texture, IN(&texture_desc)), STRING(label));
#undef OF

#define OF gbt_frame
const type frame = SIZED(N(slot), N(resource), N(number), IN_PLACE(timestamp, SIGNED), N(size), N(width),
                         N(height), IN_PLACE(user, BYTES), N(element), N(rank), NUMBERS(shape, UNSIGNED));
#undef OF

#define OF gbt_ring_info
const type ring_info = SIZED(N(slot_count), N(written), N(dropped), N(skipped), NUMBERS(resources, UNSIGNED));
#undef OF

#define OF gbt_publisher_desc
const type publisher_desc = SIZED(STRING(name), N(policy), N(slot_count), OTHER(buffer, IN(&buffer_desc)),
                                  OTHER(texture, IN(&texture_desc)));
#undef OF

#define OF gbt_publisher_info
const type publisher_info =
    SIZED(N(subscriber_count), N(slot_count), N(sync), N(written), N(subscribers_lost));
#undef OF

#define OF gbt_subscriber_desc
const type subscriber_desc = SIZED(N(flags), STRING(name));
#undef OF

#define OF gbt_subscriber_info
const type subscriber_info = SIZED(N(connected), N(process), N(policy), N(sync), N(skipped), N(invalid));
#undef OF

#define OF gbt_channel_info
const type channel_info = PLAIN(IN_PLACE(name, CHARS), N(process), N(status), N(policy), N(subscriber_count),
                                N(format), N(width), N(height), N(size), N(written), IN_PLACE(device, CHARS));
#undef OF

#define OF gbt_module_desc
const type module_desc = SIZED(WITH(code, DATA, size), STRING(label), OTHER(port, HANDLE_OF(PORT)));
#undef OF

#define OF gbt_kernel_info
const type kernel_info = SIZED(ITEMS(parameter_sizes, U32, parameter_count), N(most_threads));
#undef OF

#define OF gbt_arg
static const type arg =
    PLAIN(N(kind), N(access), N(resource), WITH(value, DATA, size), N(offset), N(plane), N(level));
#undef OF

#define OF gbt_launch_desc
const type launch_desc = SIZED(N(flags), OTHER(kernel, HANDLE_OF(KERNEL)), NUMBERS(grid, UNSIGNED),
                               NUMBERS(block, UNSIGNED), N(shared_bytes), ITEMS(args, &arg, arg_count));
#undef OF

#define OF gbt_graph_desc
const type graph_desc = SIZED(N(graph), ITEMS(uses, &use, use_count), STRING(label));
#undef OF

#define OF gbt_graph_info
const type graph_info = SIZED(ITEMS(uses, &use, use_count), ITEMS(pointers, U64, pointer_count),
                              ITEMS(outside_pointers, U64, outside_pointer_count));
#undef OF

#define OF gbt_graph_difference
const type graph_difference = SIZED(N(byte_count));
#undef OF

#define OF gbt_convert_desc
const type convert_desc =
    SIZED(N(flags), N(buffer), N(pointer), N(offset), N(element), N(layout), STRING(channels),
          IN_PLACE(pixel_stride, SIGNED), IN_PLACE(row_stride, SIGNED), IN_PLACE(channel_stride, SIGNED),
          N(texture), N(plane), N(level), N(layer), N(x), N(y), N(width), N(height), NUMBERS(scale, FLOAT),
          NUMBERS(bias, FLOAT), IN_PLACE(low, FLOAT), IN_PLACE(high, FLOAT), N(count), N(columns),
          IN_PLACE(picture_stride, SIGNED), N(picture_width), N(picture_height), N(filter),
          NUMBERS(distances, FLOAT), N(matrix));
#undef OF

#define OF gbt_colour
static const type colour = PLAIN(N(matrix), N(full_range), N(primaries), N(transfer));
#undef OF

#define OF gbt_video_format
static const type video_format = PLAIN(N(width), N(height), N(chroma), N(bit_depth), OTHER(colour, &colour));
#undef OF

#define OF gbt_decoder_desc
const type decoder_desc =
    SIZED(N(flags), N(codec), N(output), OTHER(assumed, &colour), N(frame_limit), N(timeout_ms), N(usage),
          N(texture_flags), STRING(label), PORTS, N(later_apis), WITH(extradata, DATA, extradata_size));
#undef OF

#define OF gbt_video_texture
static const type video_texture = PLAIN(N(resource));
#undef OF

#define OF gbt_video_frame
const type video_frame = SIZED(N(flags), N(number), IN_PLACE(timestamp, SIGNED), OTHER(format, &video_format),
                               OTHER(colour, &colour), N(texture_count),
                               OTHER(textures, TYPE(ARRAY, SIZE(textures), &video_texture)));
#undef OF

#define OF gbt_picture
const type picture = SIZED(N(flags), IN_PLACE(timestamp, SIGNED), OTHER(format, &video_format), N(buffer),
                           NUMBERS(planes, UNSIGNED), NUMBERS(row_pitches, UNSIGNED));
#undef OF

#define OF paint_job
const type job = PLAIN(N(source), NUMBERS(strides, SIGNED), N(element), N(element_size), N(count),
                       N(inner_count), N(width), N(height), N(channels), N(columns), N(gap), N(shrink),
                       N(grid_width), N(grid_height), N(painted_width), N(painted_height),
                       NUMBERS(sources, UNSIGNED), N(flips), N(encodes_srgb), N(limits), N(colouring),
                       N(is_sequel), IN_PLACE(low, FLOAT), IN_PLACE(high, FLOAT), IN_PLACE(white, FLOAT),
                       N(pixels), N(pixel_stride), N(channel_stride), N(values), IN_PLACE(colours, BYTES));
#undef OF
