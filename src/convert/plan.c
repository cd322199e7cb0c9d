#include "convert/plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLUE = 2,
    ALPHA = 3,
    MOST_PICTURES = 65535,
    /* One thread reads all the source of a pixel, and a driver ends a shader that loops for too long. */
    MOST_SHRINKING = 4096,
    AXES = 4
};

static gbt_status plan_regions(const gbt_convert_desc *desc, const gbti_spec *texture,
                               gbti_conversion *made) {
    gbti_conversion_params *params = &made->params;
    gbti_box all = gbti_spec_level(texture, desc->level);
    uint32_t count = made->count = desc->count ? desc->count : 1;
    if (count > MOST_PICTURES)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "a batch has at most %d pictures, not %u", MOST_PICTURES,
                         count);
    uint32_t across = desc->columns ? desc->columns : 1, down = desc->columns ? (count - 1) / across + 1 : 1,
             layers = desc->columns ? 1 : count;
    params->x = desc->x;
    params->y = desc->y;
    params->layer = desc->layer;
    params->columns = desc->columns < count ? desc->columns : count;
    params->width = desc->width || desc->x > all.width ? desc->width : (all.width - desc->x) / across;
    params->height = desc->height || desc->y > all.height ? desc->height : (all.height - desc->y) / down;
    across = across < count ? across : count;
    if (params->width && params->height && desc->x + (uint64_t)params->width * across <= all.width &&
        desc->y + (uint64_t)params->height * down <= all.height &&
        (uint64_t)desc->layer + layers <= all.depth)
        return GBT_OK;
    (void)GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                    "%ux%u at (%u, %u) of layer %u is not within the level's %ux%ux%u", params->width,
                    params->height, desc->x, desc->y, desc->layer, all.width, all.height, all.depth);
    if (count > 1)
        gbti_error_append(desc->columns ? ", for %u tiles in rows of %u" : ", for %u layers", count, across);
    return GBT_ERROR_BAD_ARGUMENT;
}

static gbt_status plan_resizing(const gbt_convert_desc *desc, const gbti_format *format,
                                gbti_conversion_params *params) {
    static const uint32_t steps[] = {[GBT_FILTER_NEAREST] = GBTI_STEP_NEAREST,
                                     [GBT_FILTER_BILINEAR] = GBTI_STEP_BILINEAR,
                                     [GBT_FILTER_ANTIALIASED] = GBTI_STEP_ANTIALIASED};
    if (desc->filter > GBT_FILTER_ANTIALIASED)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "filter %u is not a GBT_FILTER_*", desc->filter);
    params->picture_width = desc->picture_width ? desc->picture_width : params->width;
    params->picture_height = desc->picture_height ? desc->picture_height : params->height;
    params->ratios[0] = params->ratios[1] = 1;
    if (params->picture_width == params->width && params->picture_height == params->height)
        return GBT_OK;
    if ((params->picture_width | params->picture_height) > UINT16_MAX)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "a picture that is resized has no side of over %d, and this one is %ux%u",
                         UINT16_MAX, params->picture_width, params->picture_height);
    const float region[] = {(float)params->width, (float)params->height},
                picture[] = {(float)params->picture_width, (float)params->picture_height};
    float shrinking = 1;
    for (size_t i = 0; i < 2; i++) {
        params->ratios[i] =
            params->steps & GBTI_STEP_TO_TEXTURE ? picture[i] / region[i] : region[i] / picture[i];
        shrinking *= params->ratios[i] > 1 ? params->ratios[i] : 1;
    }
    gbt_filter filter = desc->filter                     ? desc->filter
                        : gbti_format_is_integer(format) ? GBT_FILTER_NEAREST
                                                         : GBT_FILTER_ANTIALIASED;
    if (filter == GBT_FILTER_ANTIALIASED && shrinking > MOST_SHRINKING)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "antialiasing makes one pixel of at most %d, not of %.0f; shrink in two steps, or "
                         "choose another filter",
                         MOST_SHRINKING, shrinking);
    params->steps |= steps[filter] | (desc->flags & GBT_CONVERT_FLIP ? GBTI_STEP_FLIP : 0);
    return GBT_OK;
}

static gbt_status plan_distance(const gbt_convert_desc *desc, gbti_conversion_params *params) {
    float first = desc->distances[0], second = desc->distances[1];
    if (!(desc->flags & GBT_CONVERT_DISTANCE))
        return first != 0 || second != 0
                   ? GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "`distances` go with GBT_CONVERT_DISTANCE")
                   : GBT_OK;
    if (params->steps & GBTI_STEP_TO_TEXTURE || params->texel_channels != 1)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "distances are read from a texture of one channel");
    if (!(first > 0 && second > 0) || first == second)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "`distances` are %g and %g, and must differ and be above 0",
                         first, second);
    params->steps |= GBTI_STEP_DISTANCE;
    params->first_factor = 1 / first;
    params->second_factor = 1 / second;
    return GBT_OK;
}

static gbt_status plan_numbers(gbt_element element, const gbti_format *format,
                               gbti_conversion_params *params) {
    static const uint32_t of_texels[] = {
        [GBT_NUMBER_UNORM] = GBTI_UNORM, [GBT_NUMBER_SNORM] = GBTI_SNORM, [GBT_NUMBER_UINT] = GBTI_UINT,
        [GBT_NUMBER_SINT] = GBTI_SINT,   [GBT_NUMBER_FLOAT] = GBTI_FLOAT, [GBT_NUMBER_SRGB] = GBTI_UNORM,
        [GBT_NUMBER_DEPTH] = GBTI_FLOAT};
    if (element < GBT_ELEMENT_U8 || element > GBT_ELEMENT_I32)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "element %u is not a GBT_ELEMENT_* that a conversion takes",
                         element);
    params->picture_bits = element == GBT_ELEMENT_U8 ? 8 : element >= GBT_ELEMENT_F32 ? 32 : 16;
    params->picture_number = element == GBT_ELEMENT_BF16      ? GBTI_BRAIN_FLOAT
                             : element == GBT_ELEMENT_I32     ? GBTI_SINT
                             : element == GBT_ELEMENT_U32     ? GBTI_UINT
                             : element > GBT_ELEMENT_U16      ? GBTI_FLOAT
                             : gbti_format_is_integer(format) ? GBTI_UINT
                                                              : GBTI_UNORM;
    params->texel_number = of_texels[format->number];
    params->texel_bits =
        format->id == GBT_FORMAT_RGB10A2_UNORM ? 10 : 8 * format->texel_size / format->channels;
    params->texel_channels = format->channels;
    params->steps |= format->number == GBT_NUMBER_DEPTH ? GBTI_STEP_DEPTH : 0;
    return GBT_OK;
}

/* Where the format keeps red, green, blue or alpha. */
static uint32_t stored_at(const gbti_format *format, uint32_t colour) {
    return format->blue_first && colour <= BLUE ? BLUE - colour : colour;
}

static gbt_status plan_channels(const char *letters, const gbti_format *format,
                                gbti_conversion_params *params) {
    static const char known[] = "rgbax";
    bool to_texture = params->steps & GBTI_STEP_TO_TEXTURE, is_grey = letters && strcmp(letters, "l") == 0;
    size_t count = letters ? strlen(letters) : 0;
    if (!count || count > 4 || (!is_grey && strspn(letters, known) != count))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "channels is \"%.16s\"; give \"l\", or 1 to 4 of r, g, b, a and x",
                         letters ? letters : "");
    params->picture_channels = (uint32_t)count;
    uint32_t sources[] = {GBTI_NO_CHANNEL, GBTI_NO_CHANNEL, GBTI_NO_CHANNEL, GBTI_NO_CHANNEL};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t stored = stored_at(format, is_grey ? 0 : (uint32_t)(strchr(known, letters[i]) - known));
        if (!to_texture)
            sources[i] = stored;
        else if (stored <= ALPHA && sources[stored] != GBTI_NO_CHANNEL)
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "channels \"%s\" names %c twice", letters, letters[i]);
        else if (stored <= ALPHA)
            sources[stored] = i;
    }
    for (uint32_t c = 0; c < 4; c++)
        params->sources |= (is_grey && to_texture && c <= BLUE ? 0 : sources[c]) << 8 * c;
    return GBT_OK;
}

static gbt_status plan_steps(const gbt_convert_desc *desc, const gbti_format *format,
                             gbti_conversion_params *params) {
    for (uint32_t c = 0; c < 4; c++) {
        uint32_t given = *desc->channels == 'l' && c <= BLUE ? 0 : c;
        if (!isfinite(desc->scale[c]) || !isfinite(desc->bias[c]))
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "scale[%u] or bias[%u] is not finite", c, c);
        if ((desc->scale[c] != 0 || desc->bias[c] != 0) && !(desc->flags & GBT_CONVERT_SCALE))
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "`scale` and `bias` go with GBT_CONVERT_SCALE");
        bool is_left_out = c > BLUE && desc->scale[c] == 0 && !signbit(desc->scale[c]) && desc->bias[c] == 0;
        params->scale[stored_at(format, c)] = is_left_out ? 1 : desc->scale[given];
        params->bias[stored_at(format, c)] = desc->bias[given];
    }
    bool has_range = desc->low != 0 || desc->high != 0;
    if (has_range && !(desc->flags & GBT_CONVERT_CLAMP))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "`low` and `high` go with GBT_CONVERT_CLAMP");
    if (!(desc->low <= desc->high))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "`low` is %g, and `high` %g is not at least that", desc->low,
                         desc->high);
    params->low = desc->low;
    params->high = has_range ? desc->high : 1;
    params->steps |= (desc->flags & GBT_CONVERT_DECODE_SRGB ? GBTI_STEP_DECODE : 0) |
                     (desc->flags & GBT_CONVERT_SCALE ? GBTI_STEP_SCALE : 0) |
                     (desc->flags & GBT_CONVERT_CLAMP ? GBTI_STEP_CLAMP : 0) |
                     (desc->flags & GBT_CONVERT_ENCODE_SRGB ? GBTI_STEP_ENCODE : 0);
    return GBT_OK;
}

typedef struct axis {
    const char *name;
    int64_t *stride;
    int64_t count;
} axis;

/* Each stride has to pass all that the shorter ones span. */
static gbt_status expect_apart(const axis *axes, int64_t element) {
    for (const axis *outer = axes; outer < axes + AXES; outer++) {
        int64_t spanned = element;
        for (const axis *inner = axes; inner < axes + AXES; inner++)
            if (inner != outer && llabs(*inner->stride) <= llabs(*outer->stride))
                spanned += llabs(*inner->stride) * (inner->count - 1);
        if (outer->count > 1 && llabs(*outer->stride) < spanned)
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                             "the picture's elements overlap, since a %s_stride of %lld is under the %lld "
                             "bytes that the other strides span",
                             outer->name, (long long)*outer->stride, (long long)spanned);
    }
    return GBT_OK;
}

static gbt_status plan_strides(const gbt_convert_desc *desc, gbti_conversion *made) {
    const int64_t longest = (int64_t)1 << 40; /* so that no sum of strides times counts can overflow */
    const gbti_conversion_params *params = &made->params;
    int64_t element = params->picture_bits / 8, packed = element, low = 0, high = element;
    made->pixel_stride = desc->pixel_stride;
    made->row_stride = desc->row_stride;
    made->channel_stride = desc->channel_stride;
    made->picture_stride = desc->picture_stride;
    const axis channel = {.name = "channel",
                          .stride = &made->channel_stride,
                          .count = params->picture_channels},
               pixel = {"pixel", &made->pixel_stride, params->picture_width},
               row = {"row", &made->row_stride, params->picture_height},
               picture = {"picture", &made->picture_stride, made->count};
    const axis *axes = desc->layout == GBT_LAYOUT_CHW ? (axis[]){pixel, row, channel, picture}
                                                      : (axis[]){channel, pixel, row, picture};
    for (const axis *each = axes; each < axes + AXES; each++) {
        if (!*each->stride && desc->layout != GBT_LAYOUT_STRIDED && each->count > 1)
            *each->stride = packed;
        if (*each->stride % element || *each->stride > longest || *each->stride < -longest)
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                             "%s_stride %lld is too long, or no multiple of an element's %lld bytes",
                             each->name, (long long)*each->stride, (long long)element);
        packed = *each->stride ? llabs(*each->stride) * each->count : packed;
        *(*each->stride < 0 ? &low : &high) += *each->stride * (each->count - 1);
    }
    /* Reading one element twice can only be meant where the strides are taken as they are. */
    if (!(params->steps & GBTI_STEP_TO_TEXTURE) || desc->layout != GBT_LAYOUT_STRIDED)
        GBTI_TRY(expect_apart(axes, element));

    uint64_t first = desc->pointer + desc->offset;
    if (first < desc->offset || first > (uint64_t)INT64_MAX || first % (uint64_t)element)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the picture starts at %llu, which is too far, or no multiple of %lld",
                         (unsigned long long)first, (long long)element);
    if (first < (uint64_t)-low)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "negative strides take the picture %lld bytes back from offset %llu",
                         (long long)-low, (unsigned long long)first);
    made->start = first;
    made->begin = first + (uint64_t)low;
    made->end = first + (uint64_t)high;
    if (desc->flags & GBT_CONVERT_FLIP) {
        made->start += (uint64_t)(made->row_stride * (row.count - 1));
        made->row_stride = -made->row_stride;
    }
    return GBT_OK;
}

gbt_status gbti_conversion_plan(const gbt_convert_desc *desc, bool to_texture, const gbti_spec *texture,
                                const gbti_coding *coding, gbti_conversion *conversion) {
    const uint32_t flags = GBT_CONVERT_FLIP | GBT_CONVERT_DECODE_SRGB | GBT_CONVERT_ENCODE_SRGB |
                           GBT_CONVERT_CLAMP | GBT_CONVERT_SCALE | GBT_CONVERT_INLINE_ONLY |
                           GBT_CONVERT_NO_INLINE | GBT_CONVERT_DISTANCE | GBT_CONVERT_FULL_RANGE;
    GBTI_TRY(gbti_check_flags(desc->flags, flags, "gbt_convert_desc.flags"));
    if (desc->flags & GBT_CONVERT_FULL_RANGE && !desc->matrix)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "GBT_CONVERT_FULL_RANGE goes with a `matrix`");
    if (desc->layout > GBT_LAYOUT_STRIDED)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "layout %u is not a GBT_LAYOUT_*", desc->layout);
    *conversion = (gbti_conversion){.params.steps = to_texture ? GBTI_STEP_TO_TEXTURE : 0,
                                    .part = {desc->plane, desc->level, desc->layer}};
    GBTI_TRY(plan_regions(desc, texture, conversion));
    GBTI_TRY(plan_resizing(desc, texture->format, &conversion->params));
    GBTI_TRY(plan_numbers(desc->element, texture->format, &conversion->params));
    GBTI_TRY(plan_channels(desc->channels, texture->format, &conversion->params));
    GBTI_TRY(plan_steps(desc, texture->format, &conversion->params));
    GBTI_TRY(plan_distance(desc, &conversion->params));
    if (coding->video)
        GBTI_TRY(gbti_coding_apply(coding, desc, texture, conversion));
    const uint32_t keeps_values = GBTI_STEP_TO_TEXTURE | GBTI_STEP_NEAREST | GBTI_STEP_FLIP;
    if (desc->element > GBT_ELEMENT_F32 && gbti_format_is_integer(texture->format) &&
        !(conversion->params.steps & ~keeps_values))
        conversion->params.steps |= GBTI_STEP_EXACT;
    return plan_strides(desc, conversion);
}

uint64_t gbti_conversion_add_chroma(const gbti_chroma *chroma, const gbti_spec *texture,
                                    gbti_conversion *conversion) {
    gbti_conversion_params *params = &conversion->params;
    uint32_t red = stored_at(texture->format, 0), blue = stored_at(texture->format, BLUE);
    params->video = GBTI_VIDEO_FROM_PICTURE | chroma->video;
    params->sources = 2U << 8 * red | 1U << 8 * blue;
    conversion->chroma = *chroma;
    params->first_factor = chroma->weights[red / BLUE];
    params->second_factor = chroma->weights[blue / BLUE];

    uint64_t sample = params->picture_bits / 8,
             columns = chroma->video & GBTI_VIDEO_HALVED_ACROSS ? (params->width + 1) / 2 : params->width,
             rows = chroma->video & GBTI_VIDEO_HALVED_DOWN ? (params->height + 1) / 2 : params->height,
             step = chroma->video & GBTI_VIDEO_INTERLEAVED ? 2 : 1;
    uint64_t span = (rows - 1) * (uint64_t)chroma->row_stride + ((columns - 1) * step + 1) * sample;
    const uint64_t starts[] = {chroma->start, chroma->start + (uint64_t)chroma->channel_stride};
    for (size_t i = 0; i < 2; i++) {
        conversion->begin = starts[i] < conversion->begin ? starts[i] : conversion->begin;
        conversion->end = starts[i] + span > conversion->end ? starts[i] + span : conversion->end;
    }
    return 2 * columns * rows * sample;
}
