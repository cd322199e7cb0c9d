/* The part of a backend that runs CUDA kernels, and conversions. */
#pragma once

#include <gpubaton/kernel.h>

#include "core/base/backend.h"
#include "core/base/conversion_params.h"

typedef struct gbti_bytes {
    const void *data;
    size_t size;
} gbti_bytes;

enum {
    GBTI_MOST_INLINE_PARAMETER_BYTES = 4096
};

/* What a kernel's code was seen to need. */
typedef struct gbti_survey {
    char reason[GBTI_REASON_SIZE]; /* why only CUDA can run it; empty if that is not so */
    bool uses_variables;           /* __device__ ones */
    uint64_t surfaces[GBTI_MOST_INLINE_PARAMETER_BYTES / 8 /
                      64]; /* a bit for each 8 bytes of parameters that it takes for one */
} gbti_survey;

typedef struct gbti_signature {
    gbti_survey survey;
    uint32_t count;
    uint32_t *offsets, *sizes; /* in one allocation with the types, which starts at `offsets` */
    gbt_parameter_type *types;
    uint32_t size;
    uint32_t most_threads, most_block[3], most_grid[3];
    uint32_t static_shared, most_shared;
    bool needs_cluster;
    uint32_t cluster[3]; /* 0 if the launch would have to say */
} gbti_signature;

/* What a kernel is given for a resource. */
typedef struct gbti_operand {
    uint64_t value;
    gbt_shape shape; /* of a surface, */
    uint32_t layer;  /* and the part's coordinate in it */
} gbti_operand;

/* A resource that work touches, with all its planes. */
typedef struct gbti_touch {
    gbti_view *view;
    uint32_t state;
} gbti_touch;

typedef struct gbti_launch {
    void *function;
    uint32_t grid[3], block[3];
    uint32_t shared_bytes;
    void *parameters;
    size_t parameter_size;
    const gbti_touch *touches;
    uint32_t touch_count;
    const char *traced; /* if given, what it does, for the debug log */
} gbti_launch;

enum {
    GBTI_CONVERSION_SHADERS =
        6 /* for images with texels of 1, 2, 4, 8 and 16 bytes, then for packed texels */
};

/* The Cb and Cr of a video frame that becomes RGB. */
typedef struct gbti_chroma {
    uint64_t start; /* of Cb, as an address or an offset */
    int64_t row_stride;
    int64_t channel_stride; /* from Cb to Cr */
    bool is_halved, is_interleaved;
    bool has_matrix;
    float weights[2]; /* by which green is less for the first and the third channel's difference from luma */
} gbti_chroma;

/* A conversion for a backend's own shaders. */
typedef struct gbti_conversion {
    gbti_conversion_params params;
    const gbti_bytes *shaders;
    uint32_t variant;
    gbti_touch touches[2]; /* the buffer, then the texture */
    gbti_part part;
    uint64_t start;      /* the first element's offset */
    uint64_t begin, end; /* of the bytes touched */
    int64_t pixel_stride, row_stride, channel_stride;
    gbti_chroma chroma; /* with GBTI_STEP_CHROMA */
} gbti_conversion;

/* What only the API that kernels are written for can do. */
struct gbti_kernel_runtime_ops {
    /* Makes a kernel context: one of the library's own, in which the kernel streams lie. */
    gbt_status (*open_context)(gbt_hub *hub, const gbt_device_info *device, gbti_context **context);
    gbt_status (*describe)(gbti_context *context, void *function, gbti_signature *signature);
    uint32_t (*architecture)(gbti_context *context); /* 90 for sm_90 */
    /* Compiles PTX, or a fatbin's, to a cubin for the caller to free. It is left empty if the driver cannot.
     */
    gbt_status (*compile)(gbti_context *context, gbti_bytes code, bool is_fatbin, gbti_bytes *cubin);
    bool (*has_failed)(gbt_port *kernel_stream);
    /* How many of the bytes, from the first on, are mapped for the context or, if that is NULL, for any. It
     * may count more than `size`. */
    gbt_status (*measure_mapped)(gbti_context *context, uint64_t address, uint64_t size, uint64_t *mapped);
};

/* Where a backend has `commands`, launch and convert only prepare *work for its submit. */
struct gbti_kernel_ops {
    /* `code` outlives the module, and PTX counts its NUL. */
    gbt_status (*module_load)(gbti_context *context, gbti_bytes code, void **module);
    void (*module_destroy)(gbti_context *context, void *module);
    gbt_status (*function_find)(gbti_context *context, void *module, const char *name, void **function);
    /* Optional. */
    void (*function_destroy)(gbti_context *context, void *function);
    /* Optional: why the context cannot launch that kernel, or NULL. */
    const char *(*launch_reason)(const gbti_signature *signature, uint32_t shared_bytes);
    /* Optional: why a kernel cannot be given that view, or NULL. */
    const char *(*operand_reason)(const gbti_view *view, gbt_arg_kind kind);
    /* Locked. `view` is of the part's plane. */
    gbt_status (*operand)(gbti_view *view, gbt_arg_kind kind, const gbti_part *part, gbti_operand *operand);
    gbt_status (*launch)(gbt_port *port, const gbti_launch *launch, const void **work);
    /* Optional: puts the launch into the caller's command buffer. */
    void (*record)(gbt_port *port, void *commands, const gbti_launch *launch);
    /* Optional, together with `convert`. */
    gbt_status (*check_conversion)(const gbt_port *port, const gbti_conversion *conversion);
    gbt_status (*convert)(gbt_port *port, const gbti_conversion *conversion, const void **work);
};
