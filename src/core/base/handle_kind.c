#include "core/base/handle_kind.h"

#include "os/os.h"

/* The rows are in the order of the GBTI_HANDLE_* bits. */
static const gbti_handle_kind rows[] = {
    {.route = GBT_MEMORY_SHARED, .is_tried = true},
    {.route = GBT_MEMORY_SHARED, .is_address = true},
    {.route = GBT_MEMORY_REGISTERED, .driver_order = GBTI_ORDERED_WITH_ALLOCATOR},
    {.route = GBT_MEMORY_SHARED, .is_address = true},
    {.route = GBT_MEMORY_REGISTERED,
     .driver_order = GBTI_ORDERED_WITH_ALLOCATOR,
     .has_single_importer = true,
     .second_importer_reason = "this is a second; attach streams of the first",
     .kernel_stream_reason =
         "the stream that runs other ports' kernels counts as a second; launch and convert on the CUDA port"},
    {.route = GBT_MEMORY_SHARED,
     .driver_order = GBTI_ORDERED_AMONG_CONTEXTS,
     .os_memory = GBTI_MEMORY_D3D11_TEXTURE,
     .needs_measuring = true,
     .export_reason = "it has a keyed mutex, as Direct3D 11 has no fences here; attach the port first, or "
                      "name its API in later_apis",
     .measuring_reason = "the size of a texture with a keyed mutex, which only Direct3D 12 tells"},
    {.route = GBT_MEMORY_DEVICE_COPY,
     .is_tried = true,
     .export_reason =
         "the Vulkan driver cannot share such an image, so Vulkan's ports pass its texels through a buffer"},
};

const gbti_handle_kind *gbti_handle_kind_of(uint32_t kind) {
    return &rows[gbti_lowest_bit(kind)];
}
