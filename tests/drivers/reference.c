#include "tests/drivers/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BRAIN_FLOAT = 100,
    SPARE_BYTES = 40
};

/* Where one value lies, and what its bits mean. */
typedef struct field {
    uint64_t bit;
    uint32_t bits;
    gbt_number number;
} field;

static uint32_t random_bits(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

static uint32_t get_bits(const uint8_t *bytes, field at) {
    uint64_t raw = 0;
    memcpy(&raw, bytes + at.bit / 8, (at.bit % 8 + at.bits + 7) / 8);
    return (uint32_t)(raw >> at.bit % 8 & (((uint64_t)1 << at.bits) - 1));
}

static void put_bits(uint8_t *bytes, field at, uint32_t value) {
    uint64_t raw = 0, mask = (((uint64_t)1 << at.bits) - 1) << at.bit % 8;
    size_t size = (at.bit % 8 + at.bits + 7) / 8;
    memcpy(&raw, bytes + at.bit / 8, size);
    raw = (raw & ~mask) | ((uint64_t)value << at.bit % 8 & mask);
    memcpy(bytes + at.bit / 8, &raw, size);
}

static bool is_float(field at) {
    return at.number == GBT_NUMBER_FLOAT || at.number == GBT_NUMBER_DEPTH || at.number == BRAIN_FLOAT;
}

static int fraction_bits(field at) {
    return at.bits == 32 ? 23 : at.number == BRAIN_FLOAT ? 7 : 10;
}

static int exponent_bias(field at) {
    return fraction_bits(at) == 10 ? 15 : 127;
}

static double value_at(const uint8_t *bytes, field at) {
    uint32_t raw = get_bits(bytes, at);
    double half = ldexp(1, (int)at.bits - 1), whole = raw >= half ? raw - 2 * half : raw;
    if (is_float(at)) {
        int exponent = (int)((raw & ((uint32_t)half - 1)) >> fraction_bits(at));
        double fraction = ldexp(raw & ((1U << fraction_bits(at)) - 1), -fraction_bits(at));
        if (exponent == 2 * exponent_bias(at) + 1)
            return fraction != 0 ? NAN : whole < 0 ? -INFINITY : INFINITY;
        return (whole < 0 ? -1 : 1) *
               ldexp(fraction + (exponent > 0), (exponent ? exponent : 1) - exponent_bias(at));
    }
    return at.number == GBT_NUMBER_UINT    ? raw
           : at.number == GBT_NUMBER_SINT  ? whole
           : at.number == GBT_NUMBER_SNORM ? fmax(whole / (half - 1), -1)
                                           : raw / (2 * half - 1);
}

/* Floats from 1/32 to 2, a quarter of them negative; 32-bit integers that a float holds exactly. */
static void put_random(uint8_t *bytes, field at) {
    uint32_t raw = random_bits();
    if (is_float(at)) {
        bool is_depth = at.number == GBT_NUMBER_DEPTH;
        uint32_t exponent = (uint32_t)exponent_bias(at) - is_depth - random_bits() % 5;
        raw = raw % (1U << fraction_bits(at)) | exponent << fraction_bits(at) |
              (uint32_t)(!is_depth && random_bits() % 4 == 0) << (at.bits - 1);
    } else if (at.bits == 32) {
        raw = raw % 60000 - (at.number == GBT_NUMBER_SINT ? 30000 : 0);
    }
    put_bits(bytes, at, raw);
}

/* Whether the value is the nearest that can be stored, give or take `slack`. */
static bool is_stored(const uint8_t *bytes, field at, double wanted, double slack) {
    double got = value_at(bytes, at), half = ldexp(1, (int)at.bits - 1), low = 0, high = 1, step = 1;
    if (at.number == GBT_NUMBER_DEPTH)
        wanted = fmin(fmax(wanted, 0), 1);
    if (is_float(at)) {
        int exponent = (int)fmax(floor(log2(fabs(wanted))), 1 - exponent_bias(at));
        if (isinf(got))
            return wanted / got >= 0 && fabs(wanted) + slack >= 65520;
        return fabs(got - wanted) <= ldexp(0.5, exponent - fraction_bits(at)) + slack;
    }
    if (at.number == GBT_NUMBER_UINT || at.number == GBT_NUMBER_SINT) {
        low = at.number == GBT_NUMBER_UINT ? 0 : -half;
        high = low + 2 * half - 1;
    } else {
        low = at.number == GBT_NUMBER_SNORM ? -1 : 0;
        step = 1 / ((at.number == GBT_NUMBER_SNORM ? half : 2 * half) - 1);
    }
    return fabs(got - fmin(fmax(wanted, low), high)) <= step / 2 + slack;
}

static double transform(const gbt_convert_desc *desc, size_t colour, double value, double *slack) {
    const bool has_srgb = desc->flags & (GBT_CONVERT_DECODE_SRGB | GBT_CONVERT_ENCODE_SRGB);
    if (desc->flags & GBT_CONVERT_DECODE_SRGB && colour < 3)
        value = value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
    colour = *desc->channels == 'l' && colour < 3 ? 0 : colour;
    bool is_left_out = colour == 3 && desc->scale[3] == 0 && !signbit(desc->scale[3]) && desc->bias[3] == 0;
    value *= desc->flags & GBT_CONVERT_SCALE && !is_left_out ? desc->scale[colour] : 1;
    *slack = (fabs(value) + fabsf(desc->bias[colour])) * (has_srgb ? 2e-5 : 3e-7);
    value += desc->bias[colour];
    if (desc->flags & GBT_CONVERT_CLAMP)
        value = fmin(fmax(value, desc->low), desc->low != 0 || desc->high != 0 ? desc->high : 1);
    if (desc->flags & GBT_CONVERT_ENCODE_SRGB && colour < 3) {
        *slack *= 13; /* the curve's steepest slope */
        value = value <= 0.0031308 ? value * 12.92 : 1.055 * pow(value, 1 / 2.4) - 0.055;
    }
    return value;
}

typedef struct sides {
    gbt_convert_desc desc;
    texel_piece piece;
    gbt_format_info format;
    int64_t element, channels;
} sides;

static field element_at(const sides *both, int64_t x, int64_t y, int64_t channel) {
    const gbt_convert_desc *desc = &both->desc;
    bool integers = both->format.number == GBT_NUMBER_UINT || both->format.number == GBT_NUMBER_SINT;
    y = desc->flags & GBT_CONVERT_FLIP ? desc->height - 1 - y : y;
    return (field){
        8 * (desc->offset + x * desc->pixel_stride + y * desc->row_stride + channel * desc->channel_stride),
        (uint32_t)(8 * both->element),
        desc->element == GBT_ELEMENT_BF16 ? BRAIN_FLOAT
        : desc->element > GBT_ELEMENT_U16 ? GBT_NUMBER_FLOAT
        : integers                        ? GBT_NUMBER_UINT
                                          : GBT_NUMBER_UNORM};
}

static field texel_at(const sides *both, uint64_t x, uint64_t y, size_t colour) {
    gbt_format format = both->piece.format;
    bool blue_first = format == GBT_FORMAT_BGRA8_UNORM || format == GBT_FORMAT_BGRA8_SRGB;
    uint32_t bits =
        format == GBT_FORMAT_RGB10A2_UNORM ? 10 : 8 * both->format.texel_size / both->format.channels;
    uint64_t texel =
        ((uint64_t)both->desc.layer * both->piece.height + both->desc.y + y) * both->piece.width +
        both->desc.x + x;
    return (field){8 * (both->piece.offset + texel * both->format.texel_size) +
                       bits * (blue_first && colour < 3 ? 2 - colour : colour),
                   bits == 10 && colour == 3 ? 2 : bits, both->format.number};
}

/* Fills in the strides that the descriptor leaves to its layout, and gives the buffer's size. */
static uint64_t lay_out(sides *both) {
    gbt_convert_desc *desc = &both->desc;
    bool planar = desc->layout == GBT_LAYOUT_CHW;
    if (desc->layout != GBT_LAYOUT_STRIDED) {
        if (!planar && !desc->channel_stride)
            desc->channel_stride = both->element;
        if (!desc->pixel_stride)
            desc->pixel_stride = planar ? both->element : desc->channel_stride * both->channels;
        if (!desc->row_stride)
            desc->row_stride = desc->pixel_stride * desc->width;
        if (!desc->channel_stride)
            desc->channel_stride = llabs(desc->row_stride) * desc->height;
    }
    return (desc->offset + llabs(desc->pixel_stride) * desc->width + llabs(desc->row_stride) * desc->height +
            llabs(desc->channel_stride) * (both->channels - 1) + SPARE_BYTES) /
           4 * 4;
}

/* The texture, packed as the host port has it, with the piece's offset set to match. */
static uint8_t *random_texture(sides *both, uint64_t *size) {
    texel_layout layout = texel_layout_of(hub, both->desc.texture);
    uint8_t *bytes = allocate(*size = layout.info.size);
    uint64_t offset = 0;
    for (const texel_piece *piece = layout.pieces; piece < layout.pieces + layout.count;
         offset += piece++->size) {
        texel_pattern(piece, 5, bytes + offset);
        if (piece->plane == both->desc.plane && piece->level == both->desc.level) {
            both->piece = *piece;
            both->piece.offset = offset;
        }
    }
    both->format = format_info(both->piece.format);
    return bytes;
}

/* Checks what was written for a pixel, and copies it to `before`, so that any other change then shows. */
static void check_pixel(const sides *both, uint32_t x, uint32_t y, bool to_texture, const uint8_t *source,
                        const uint8_t *after, uint8_t *before) {
    static const char colours[] = "rgba";
    const char *letters = both->desc.channels;
    for (size_t i = 0; i < (to_texture ? both->format.channels : (size_t)both->channels); i++) {
        const char *found = to_texture ? strchr(letters, *letters == 'l' && i < 3 ? 'l' : colours[i])
                                       : strchr(colours, *letters == 'l' ? 'r' : letters[i]);
        size_t colour = to_texture ? i : found ? (size_t)(found - colours) : 0;
        double wanted = colour == 3, slack = 0;
        if (found && (to_texture || colour < both->format.channels))
            wanted = transform(&both->desc, colour,
                               value_at(source, to_texture ? element_at(both, x, y, found - letters)
                                                           : texel_at(both, x, y, colour)),
                               &slack);
        field at = to_texture ? texel_at(both, x, y, i) : element_at(both, x, y, (int64_t)i);
        if (!is_stored(after, at, wanted, slack))
            fail_msg("%s %s, element %u \"%s\", flags 0x%x: channel %zu at (%u, %u) is %.9g, not %.9g",
                     to_texture ? "to" : "from", gbt_format_name(both->piece.format), both->desc.element,
                     letters, both->desc.flags, i, x, y, value_at(after, at), wanted);
        put_bits(before, at, get_bits(after, at));
    }
}

void expect_conversion(gbt_port *port, gbt_port *host, gbt_convert_desc desc, bool to_texture) {
    sides both = {desc, .channels = (int64_t)strlen(desc.channels),
                  .element = desc.element == GBT_ELEMENT_U8    ? 1
                             : desc.element == GBT_ELEMENT_F32 ? 4
                                                               : 2};
    uint64_t buffer_size = lay_out(&both), texture_size;
    uint8_t *picture = allocate(buffer_size), *texels = random_texture(&both, &texture_size);
    memset(picture, 0xA5, buffer_size);
    for (uint32_t y = 0; y < desc.height; y++)
        for (uint32_t x = 0; x < desc.width; x++)
            for (int64_t c = 0; c < (to_texture ? both.channels : both.format.channels); c++)
                put_random(to_texture ? picture : texels,
                           to_texture ? element_at(&both, x, y, c) : texel_at(&both, x, y, (size_t)c));

    desc.struct_size = sizeof desc;
    desc.buffer = new_buffer(buffer_size, "picture");
    OK(gbt_host_write(host, desc.buffer, 0, picture, buffer_size));
    OK(gbt_host_write_texture(host, desc.texture, NULL, texels, texture_size));
    uint64_t copied = hub_counters(hub).bytes_copied;
    OK((to_texture ? gbt_convert_to_texture : gbt_convert_from_texture)(port, &desc));
    assert_true(hub_counters(hub).bytes_copied - copied >=
                (uint64_t)(both.element * both.channels) * desc.width * desc.height);
    uint64_t size = to_texture ? texture_size : buffer_size;
    uint8_t *after = allocate(size), *before = to_texture ? texels : picture;
    OK(to_texture ? gbt_host_read_texture(host, desc.texture, NULL, after, size)
                  : gbt_host_read(host, desc.buffer, 0, after, size));
    for (uint32_t y = 0; y < desc.height; y++)
        for (uint32_t x = 0; x < desc.width; x++)
            check_pixel(&both, x, y, to_texture, to_texture ? picture : texels, after, before);
    assert_true(memcmp(before, after, size) == 0);
    OK(gbt_resource_destroy(hub, desc.buffer));
    free(picture);
    free(texels);
    free(after);
}
