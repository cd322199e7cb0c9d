/* Conversion between a strided picture in a buffer and a texture, in one kernel. It counts as a copy.
 *
 * Each value is read, decoded from sRGB, scaled and biased, clamped, encoded to sRGB and written, in that
 * order and in 32-bit floats. A texture's values are those that it stores: an sRGB format encodes nothing by
 * itself. U8 and U16 stand for 0 to 1, but for themselves beside a UINT or SINT texture. Integers are rounded
 * to the nearest and saturate, with 0 for NaN; floats keep it unless they are clamped. */
#ifndef GPUBATON_CONVERT_H
#define GPUBATON_CONVERT_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t gbt_element;
enum {
    GBT_ELEMENT_U8 = 1,
    GBT_ELEMENT_U16 = 2,
    GBT_ELEMENT_F16 = 3,
    GBT_ELEMENT_BF16 = 4,
    GBT_ELEMENT_F32 = 5
};

typedef uint32_t gbt_layout;
enum {
    GBT_LAYOUT_HWC = 0,    /* a pixel's channels lie together; with one channel, HW */
    GBT_LAYOUT_CHW = 1,    /* a plane for each channel */
    GBT_LAYOUT_STRIDED = 2 /* every stride is as given, 0 too */
};

/* Red, green and blue are encoded or decoded; alpha never is. */
enum {
    GBT_CONVERT_FLIP = 1 << 0, /* the picture's first row is the region's last */
    GBT_CONVERT_DECODE_SRGB = 1 << 1,
    GBT_CONVERT_SCALE = 1 << 2, /* by `scale` and `bias` */
    GBT_CONVERT_CLAMP = 1 << 3, /* to `low` and `high`, or if both are 0, to 0 and 1 */
    GBT_CONVERT_ENCODE_SRGB = 1 << 4,
    GBT_CONVERT_INLINE_ONLY =
        1 << 5, /* fail, with the reason, unless the port's own queue runs the CUDA kernel */
    GBT_CONVERT_NO_INLINE = 1 << 6 /* on a Vulkan port, use the compute shader even on NVIDIA's driver */
};

typedef struct gbt_convert_desc {
    uint32_t struct_size;
    uint32_t flags; /* GBT_CONVERT_* */

    /* The picture. It lies in a buffer with GBT_USAGE_STORAGE or, on a CUDA port, at any device pointer,
     * whose other uses you order on the port's stream. */
    gbt_resource buffer;
    uint64_t pointer;
    uint64_t offset; /* of its first element */
    gbt_element element;
    gbt_layout layout;
    /* A letter for each of its 1 to 4 channels: r, g, b, a, or x for one that is not read, and is written as
     * 0. "l" is grey: it fills red, green and blue, and is read from red. A channel that the source lacks is
     * written as 0, or alpha as 1, whatever the steps. */
    const char *channels;
    /* In bytes, and multiples of the element's size; they may be negative. By default, packed. */
    int64_t pixel_stride, row_stride, channel_stride;

    /* The texture, with GBT_USAGE_STORAGE, and a region of one layer, or of one slice of a 3D texture. */
    gbt_resource texture;
    uint32_t plane, level, layer;
    uint32_t x, y;
    uint32_t width, height; /* of the picture too; default: the rest of the level */
    uint32_t state;         /* as in gbt_arg */

    /* For red, green, blue and alpha, each as it is given; grey takes the first. Alpha is left as it is if
     * both of its are 0; a scale of -0.0f makes it 0. */
    float scale[4], bias[4];
    float low, high;
} gbt_convert_desc;

/* Each is ordered like gbt_launch, and takes a resource that the port does not hold for the call. What lies
 * outside the region, or between the picture's elements, is kept. A Vulkan port needs no NVIDIA driver; an
 * OpenGL, OpenCL or Direct3D port does, and uses the library's CUDA stream. */
GBT_EXPORT gbt_status gbt_convert_to_texture(gbt_port *port, const gbt_convert_desc *desc);
GBT_EXPORT gbt_status gbt_convert_from_texture(gbt_port *port, const gbt_convert_desc *desc);

#ifdef __cplusplus
}
#endif
#endif
