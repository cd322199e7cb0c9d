/* The kinds of handle through which memory passes between contexts. The core knows a kind by its row alone.
 */
#pragma once

#include <gpubaton/gpubaton.h>
#include <stdbool.h>

/* Best first. */
enum {
    GBTI_HANDLE_OPAQUE = 1 << 0, /* the OS handle of the private device's memory: an fd, or Direct3D's */
    GBTI_HANDLE_HOST_POINTER = 1 << 1, /* mapped memory */
    GBTI_HANDLE_GL_OBJECT = 1 << 2,    /* a GL name */
    GBTI_HANDLE_CPU_MEMORY = 1 << 3, /* the address of memory that only the CPU works on, in a known layout */
    GBTI_HANDLE_D3D11_OBJECT = 1 << 4, /* an ID3D11Resource, in `pointer` */
    GBTI_HANDLE_KEYED = 1 << 5,        /* the OS handle of a texture that has a keyed mutex */
    GBTI_HANDLE_PACKED = 1 << 6,       /* the OS handle of a texture whose allocation is_packed */
    GBTI_HANDLES_OS = GBTI_HANDLE_OPAQUE | GBTI_HANDLE_KEYED /* kinds that come in `os` */
};

/* What an OS handle is of. All but the first are Windows's. */
typedef enum gbti_os_memory {
    GBTI_MEMORY_USUAL, /* an opaque fd, or a committed Direct3D 12 resource */
    GBTI_MEMORY_D3D12_HEAP,
    GBTI_MEMORY_D3D11_TEXTURE,
    GBTI_MEMORY_D3D11_KMT,
    GBTI_MEMORY_OPAQUE_NT, /* these two are Vulkan's */
    GBTI_MEMORY_OPAQUE_KMT
} gbti_os_memory;

/* Which users of the memory the driver itself puts in order. */
typedef enum gbti_driver_order {
    GBTI_NOT_ORDERED,
    GBTI_ORDERED_WITH_ALLOCATOR, /* an importer and the allocator, as the importer maps it at each acquire */
    GBTI_ORDERED_AMONG_CONTEXTS  /* any two contexts, so that their reads take turns too */
} gbti_driver_order;

typedef struct gbti_handle_kind {
    gbt_memory_route route;
    gbti_driver_order driver_order;
    gbti_os_memory os_memory; /* where the planner asks an allocator for this kind alone */
    bool is_address;          /* it is gbti_allocation.mapped */
    bool is_tried;            /* the imports that an attach tries speak for it */
    bool has_single_importer;
    bool needs_measuring;      /* a private device must state its size for a context that needs_measures */
    const char *export_reason; /* why a context that lacks this kind cannot have such memory */
    const char *second_importer_reason; /* with has_single_importer */
    const char
        *kernel_stream_reason;    /* optional: in place of that, if the library's stream is one of the two */
    const char *measuring_reason; /* with needs_measuring: what is needed, and who can tell it */
} gbti_handle_kind;

/* `kind` is one GBTI_HANDLE_*. */
const gbti_handle_kind *gbti_handle_kind_of(uint32_t kind);

#define GBTI_EACH_KIND(kind, kinds)                                                         \
    for (uint32_t rest_##kind = (kinds), kind; ((kind) = rest_##kind & (0U - rest_##kind)); \
         rest_##kind ^= (kind))

/* Of memory that can be exported as any of `kinds`. */
static inline gbti_driver_order gbti_driver_order_of(uint32_t kinds) {
    gbti_driver_order order = GBTI_NOT_ORDERED;
    GBTI_EACH_KIND (kind, kinds)
        order = order ? order : gbti_handle_kind_of(kind)->driver_order;
    return order;
}
