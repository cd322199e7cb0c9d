/** @file
 * This header declares conversion, which copies a picture, or a batch of pictures, between a buffer and a
 * texture in one pass on the GPU.
 *
 * The picture in the buffer is an array with any strides, such as a tensor. Each value is read, turned into a
 * distance or decoded from sRGB, resized, scaled and biased, clamped, encoded to sRGB and written. The steps
 * run in that order and in 32-bit floats, and each middle step runs only if you ask for it.
 *
 * A texture's values are those that it stores, so an sRGB format encodes nothing by itself. U8 and U16
 * elements stand for 0 to 1, except beside a UINT or SINT texture, where they stand for themselves. U32 and
 * I32 elements always stand for themselves. An integer result is rounded to the nearest and saturates, and
 * NaN becomes 0. A float result keeps NaN unless it is clamped. An integer passes exactly between integer
 * elements and an integer texture, if no step changes it. */
#ifndef GPUBATON_CONVERT_H
#define GPUBATON_CONVERT_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A layout says in which order the picture's elements lie. */
typedef uint32_t gbt_layout;
enum {
    GBT_LAYOUT_HWC = 0,    /**< A pixel's channels lie together. With one channel, this layout is HW. */
    GBT_LAYOUT_CHW = 1,    /**< Each channel is a plane of its own. */
    GBT_LAYOUT_STRIDED = 2 /**< Each stride is used as it is given, even if it is 0. */
};

/** A filter says how a picture is resized. Each matches a mode of torch's `interpolate`. */
typedef uint32_t gbt_filter;
enum {
    /** This is GBT_FILTER_NEAREST beside an integer texture, and otherwise GBT_FILTER_ANTIALIASED. */
    GBT_FILTER_DEFAULT = 0,
    /** Each pixel takes the value of one source pixel, as with the mode "nearest". */
    GBT_FILTER_NEAREST = 1,
    /** Each pixel is a blend of four source pixels, as with the mode "bilinear". */
    GBT_FILTER_BILINEAR = 2,
    /** This is GBT_FILTER_BILINEAR with `antialias=True`, so every source pixel counts when a picture
     * shrinks. The source may have at most 4,096 times as many pixels as the result. */
    GBT_FILTER_ANTIALIASED = 3
};

/** A matrix says how Y'CbCr becomes RGB. Except for the first and the last, the values are those of ITU-T
 * H.273, which FFmpeg uses too. */
typedef uint32_t gbt_matrix;
enum {
    GBT_MATRIX_UNTAGGED = 0,  /**< The stream names no matrix. */
    GBT_MATRIX_BT709 = 1,     /**< The matrix is that of BT.709. */
    GBT_MATRIX_FCC = 4,       /**< The matrix is the FCC's. */
    GBT_MATRIX_BT601_625 = 5, /**< The matrix is that of BT.601, tagged for 625 lines. */
    GBT_MATRIX_BT601 = 6,     /**< The matrix is that of BT.601, tagged for 525 lines. */
    GBT_MATRIX_SMPTE240 = 7,  /**< The matrix is that of SMPTE 240M. */
    GBT_MATRIX_BT2020 = 9,    /**< The matrix is that of BT.2020, with non-constant luminance. */
    GBT_MATRIX_GBR = 256      /**< The planes are green, blue and red, which H.273 numbers 0. */
};

enum {
    /** The picture's first row is the last row of the texture's region. */
    GBT_CONVERT_FLIP = 1 << 0,
    /** Red, green and blue are decoded from sRGB. Alpha never is. */
    GBT_CONVERT_DECODE_SRGB = 1 << 1,
    /** Each value is multiplied by `scale`, and `bias` is added. */
    GBT_CONVERT_SCALE = 1 << 2,
    /** Each value is clamped from `low` to `high` or, if both are 0, from 0 to 1. */
    GBT_CONVERT_CLAMP = 1 << 3,
    /** Red, green and blue are encoded to sRGB. Alpha never is. */
    GBT_CONVERT_ENCODE_SRGB = 1 << 4,
    /** The call fails, with the reason, unless the port's own queue runs the library's CUDA kernel. */
    GBT_CONVERT_INLINE_ONLY = 1 << 5,
    /** A Vulkan port uses the library's compute shader, even where it could run the CUDA kernel. */
    GBT_CONVERT_NO_INLINE = 1 << 6,
    /** The texture holds the depth of a perspective projection, and the picture gets each depth's distance
     * from the camera's plane. See `distances`. */
    GBT_CONVERT_DISTANCE = 1 << 7,
    /** With a `matrix`, the texture's samples have the full range. By default 8-bit luma runs from 16 to 235.
     */
    GBT_CONVERT_FULL_RANGE = 1 << 8
};

/** This descriptor names a picture and a region of a texture, and says how to convert between them. */
typedef struct gbt_convert_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This mask holds the `GBT_CONVERT_` flags. */
    uint32_t flags;
    /** The picture lies in this buffer, which needs GBT_USAGE_STORAGE. */
    gbt_resource buffer;
    /** On a CUDA port, the picture may lie at this device address instead of in a buffer. You order that
     * memory's other uses on the port's stream. */
    uint64_t pointer;
    /** The picture's first element lies this many bytes into the buffer, or past the pointer. */
    uint64_t offset;
    /** The picture's elements have this type. */
    gbt_element element;
    /** The picture's elements lie in this order. The default is GBT_LAYOUT_HWC. */
    gbt_layout layout;
    /** This text has a letter for each of the picture's 1 to 4 channels: r, g, b, a or x. It has no default.
     * An x channel is not read, and is written as 0. The text "l" means grey, which fills red, green and
     * blue, and is read from red. A channel that the source lacks is written as 0, or as 1 if it is alpha,
     * whatever the steps. */
    const char *channels;
    /** Pixels lie this many bytes apart. Each stride is a multiple of the element's size, and
     * may be negative. By default the picture is packed. */
    int64_t pixel_stride;
    /** Rows lie this many bytes apart. */
    int64_t row_stride;
    /** A pixel's channels lie this many bytes apart. */
    int64_t channel_stride;
    /** The region lies in this texture, which needs GBT_USAGE_STORAGE even to be read. */
    gbt_resource texture;
    /** The region lies in this plane. */
    uint32_t plane;
    /** The region lies in this mip level. */
    uint32_t level;
    /** The region lies in this layer, or in this slice of a 3D texture. */
    uint32_t layer;
    /** The region starts at this column. */
    uint32_t x;
    /** The region starts at this row. */
    uint32_t y;
    /** The region has this width. By default the region, or a row of an atlas's tiles, reaches the right
     * edge. */
    uint32_t width;
    /** The region has this height. By default the region, or an atlas's last tile, reaches the last row. */
    uint32_t height;
    /** If a Vulkan port holds the texture, the texture is in this VkImageLayout and stays in it. The default
     * is GENERAL. */
    uint32_t state;
    /** With GBT_CONVERT_SCALE, these are the factors for red, green, blue and alpha. Without that flag,
     * `scale` and `bias` must be 0. Grey takes the first. A factor of 0 is used as it is, except that alpha
     * is left alone if its scale and bias are both 0. To make alpha 0, give it a scale of -0.0f. */
    float scale[4];
    /** These values are added to red, green, blue and alpha. */
    float bias[4];
    /** With GBT_CONVERT_CLAMP, this is the lowest value. */
    float low;
    /** With GBT_CONVERT_CLAMP, this is the highest value. */
    float high;
    /** The batch has this many pictures, up to 65,535. The default is 1. Each further picture has its region
     * in the next layer, unless `columns` is set. */
    uint32_t count;
    /** The texture is an atlas with this many tiles in each row. The region is the first tile, and the others
     * follow it with no gaps, row by row. */
    uint32_t columns;
    /** A batch's pictures lie this many bytes apart. */
    int64_t picture_stride;
    /** A picture has this width. By default it has the region's, and otherwise the conversion resizes it. */
    uint32_t picture_width;
    /** A picture has this height. By default it has the region's. */
    uint32_t picture_height;
    /** A picture is resized with this filter. */
    gbt_filter filter;
    /** With GBT_CONVERT_DISTANCE, these are the distances at a depth of 0 and of 1. They are usually those of
     * the near and the far plane, or the other way round for reversed depth. One may be infinite. */
    float distances[2];
    /** With a matrix, the texture is NV12 or P010, and the picture is its RGB. The region must then start at
     * an even column and row, and end at one or at the texture's edge. Each chroma sample is the mean of the
     * four pixels that it covers, and serves those four when it is read. By default one plane is converted as
     * it is. */
    gbt_matrix matrix;
} gbt_convert_desc;

/** Copies a picture into a region of a texture, converting its element type and layout. Texels outside the
 * region are kept.
 *
 * The conversion runs in the port's order, as a kernel of gbt_launch() does, and counts as a copy. If the
 * port does not hold a resource, the call acquires and releases it.
 *
 * @param port is a device port. An OpenCL or Direct3D port converts on the library's CUDA stream, and so
 * needs NVIDIA's driver.
 * @param desc names the picture and the texture.
 * @errors GBT_ERROR_UNSUPPORTED means that the port has no means to convert. GBT_ERROR_INCOMPATIBLE_FORMAT
 *   means that the buffer or the texture lacks GBT_USAGE_STORAGE. GBT_ERROR_NOT_ACQUIRED means that the port
 *   holds the target for reading only. The errors of gbt_acquire() can occur too.
 * @threads Only one thread at a time may use the port. An OpenGL port's context must be current.
 * @blocking The first use of a kernel loads its code, which may wait for CUDA's work. Otherwise the call
 *   blocks only where a hand-off would. */
GBT_EXPORT gbt_status gbt_convert_to_texture(gbt_port *port, const gbt_convert_desc *desc);

/** Copies a region of a texture into a picture, converting its element type and layout. Bytes between the
 * picture's elements are kept.
 *
 * The steps run in the same order as in gbt_convert_to_texture(), and the resources are held in the same way.
 *
 * @param port is a device port. An OpenCL or Direct3D port converts on the library's CUDA stream, and so
 * needs NVIDIA's driver.
 * @param desc names the texture and the picture.
 * @errors GBT_ERROR_UNSUPPORTED means that the port has no means to convert. GBT_ERROR_INCOMPATIBLE_FORMAT
 *   means that the buffer or the texture lacks GBT_USAGE_STORAGE. GBT_ERROR_NOT_ACQUIRED means that the port
 *   holds the target for reading only. The errors of gbt_acquire() can occur too.
 * @threads Only one thread at a time may use the port. An OpenGL port's context must be current.
 * @blocking The first use of a kernel loads its code, which may wait for CUDA's work. Otherwise the call
 *   blocks only where a hand-off would. */
GBT_EXPORT gbt_status gbt_convert_from_texture(gbt_port *port, const gbt_convert_desc *desc);

#ifdef __cplusplus
}
#endif
#endif
