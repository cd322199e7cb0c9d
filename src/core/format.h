/* The one table that maps a format to each API. */
#ifndef GBTI_FORMAT_H
#define GBTI_FORMAT_H

#include <gpubaton/gpubaton.h>

typedef struct gbti_format {
    gbt_format id;
    const char *name;
    uint32_t texel_size;
    uint32_t channels;
    uint32_t vulkan;     /* VkFormat */
    uint32_t cuda;       /* CUarray_format of one channel */
    uint32_t gl_storage; /* sized internal format */
    uint32_t gl_layout;  /* pixel transfer format */
    uint32_t gl_type;    /* pixel transfer type */
} gbti_format;

/* NULL for an unknown format. */
const gbti_format *gbti_format_find(gbt_format format);

#endif
