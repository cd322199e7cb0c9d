/* This file cuts a conversion into dispatches of the shader. */
#include "core/base/conversion.h"

enum {
    GROUP_SIZE = 8,
    BINDING_ALIGNMENT = 256 /* No device asks for more. */
};

_Static_assert(sizeof(gbti_shader_constants) <= 128, "no Vulkan device need have room for more");

static uint32_t least(uint64_t a, uint64_t b) {
    return (uint32_t)(a < b ? a : b);
}

static bool writes_texture(const gbti_conversion_params *params) {
    return params->steps & GBTI_STEP_TO_TEXTURE;
}

static bool reads_planes(const gbti_conversion_params *params) {
    return params->video & GBTI_VIDEO_FROM_PLANES;
}

static uint32_t rows_in_band(const gbti_conversion *conversion) {
    uint32_t row = conversion->params.width * gbti_conversion_texture(conversion)->spec->format->texel_size;
    /* One row is spare, as a band of two planes starts at an even row. */
    return reads_planes(&conversion->params) ? GBTI_BAND_CHROMA / row - 1 : GBTI_BAND_SIZE / row;
}

/* A filter reaches this many of the texture's rows beyond those that a row of the picture covers. */
static uint32_t margin_of(const gbti_conversion_params *params) {
    uint32_t rows = params->video & GBTI_VIDEO_HALVED_DOWN ? 2 : 1;
    bool is_resized = params->steps & GBTI_STEPS_OF_RESIZING || rows > 1;
    return !writes_texture(params) && is_resized ? rows * ((uint32_t)params->ratios[1] + 3) : 0;
}

/* This function gives the rows that one pass can write, if a whole picture does not fit in the band. */
static uint32_t rows_in_pass(const gbti_conversion *conversion) {
    const gbti_conversion_params *params = &conversion->params;
    uint32_t room = rows_in_band(conversion), margins = 2 * margin_of(params);
    if (!margins)
        return room;
    return room <= margins
               ? 0
               : (uint32_t)((uint64_t)(room - margins - 1) * params->picture_height / params->height);
}

gbti_window gbti_conversion_window(const gbti_conversion *conversion) {
    uint64_t begin = conversion->begin - conversion->begin % BINDING_ALIGNMENT;
    return (gbti_window){begin, (conversion->end + 3) / 4 * 4 - begin};
}

gbt_status gbti_conversion_check(const gbti_conversion *conversion, bool uses_band,
                                 uint64_t largest_binding) {
    const gbti_view *buffer = conversion->touches[0].view;
    const gbti_spec *texture = gbti_conversion_texture(conversion)->spec;
    const gbti_conversion_params *params = &conversion->params;
    gbti_window window = gbti_conversion_window(conversion);
    if (window.offset + window.size > buffer->spec->padded_size)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "a shader reads whole words; make the buffer's size a multiple of 4");
    if (window.size > largest_binding)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "the picture spans %llu bytes, and a shader on %s reaches %llu; convert it in parts",
                         (unsigned long long)window.size, buffer->context->device.name,
                         (unsigned long long)largest_binding);
    if ((texture->width | texture->height | texture->depth | texture->layers | params->picture_width |
         params->picture_height) > UINT16_MAX)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "a shader converts no side of over %d", UINT16_MAX);
    if (uses_band && rows_in_band(conversion) < params->height && !rows_in_pass(conversion))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "a shader cannot shrink this texture so much; shrink it in two steps");
    return GBT_OK;
}

static uint32_t pair(uint32_t first, uint32_t second) {
    return first | second << 16;
}

static gbti_shader_constants constants_of(const gbti_conversion *conversion, uint32_t first_picture) {
    const gbti_conversion_params *params = &conversion->params;
    const gbti_chroma *chroma = &conversion->chroma;
    uint64_t window = gbti_conversion_window(conversion).offset;
    gbti_shader_constants made = {
        .size_pair = pair(params->width, params->height),
        .origin_pair = pair(params->x, params->y),
        .layer_and_columns = pair(params->layer, params->columns),
        .picture_size_pair = pair(params->picture_width, params->picture_height),
        .steps_and_band_top = params->steps,
        .video = params->video,
        .numbers = pair(params->picture_number | params->picture_channels << 4 | params->picture_bits << 8,
                        params->texel_number | params->texel_channels << 4 | params->texel_bits << 8),
        .sources = params->sources,
        .low = params->low,
        .high = params->high,
        .ratios = {params->ratios[0], params->ratios[1]},
        .first_factor = params->first_factor,
        .second_factor = params->second_factor,
        .start =
            (uint32_t)(conversion->start - window + first_picture * (uint64_t)conversion->picture_stride),
        .pixel_stride = (uint32_t)conversion->pixel_stride,
        .row_stride = (uint32_t)conversion->row_stride,
        .channel_stride = (uint32_t)conversion->channel_stride,
        .picture_stride = (uint32_t)conversion->picture_stride,
        .chroma_start = (uint32_t)(chroma->start - window),
        .chroma_row_stride = (uint32_t)chroma->row_stride,
        .chroma_channel_stride = (uint32_t)chroma->channel_stride};
    for (size_t c = 0; c < 4; c++) {
        made.scale[c] = params->scale[c];
        made.bias[c] = params->bias[c];
    }
    return made;
}

/* This function fills the band with whole pictures whose regions make up a box, and gives their number. */
static uint32_t take_pictures(const gbti_conversion *conversion, uint32_t first, gbti_box *box) {
    const gbti_conversion_params *params = &conversion->params;
    uint32_t count = least(conversion->count - first, rows_in_band(conversion) / params->height);
    if (!params->columns) {
        box->depth = count;
    } else if (first % params->columns || count < params->columns) {
        count = least(count, params->columns - first % params->columns);
        box->width *= count;
    } else {
        count -= count % params->columns;
        box->width *= params->columns;
        box->height *= count / params->columns;
    }
    return count;
}

/* This function fills the band with what some rows of the target need, and gives the first row of the band.
 */
static uint32_t take_rows(const gbti_conversion_params *params, uint32_t first, uint32_t end, gbti_box *box) {
    uint32_t margin = margin_of(params);
    if (margin) {
        first = (uint32_t)((uint64_t)first * params->height / params->picture_height);
        first -= least(first, margin);
        end = least((uint64_t)end * params->height / params->picture_height + margin, params->height);
    }
    first -= reads_planes(params) ? first % 2 : 0;
    box->y += first;
    box->height = end - first;
    return first;
}

bool gbti_conversion_next_pass(const gbti_conversion *conversion, bool uses_band, gbti_pass *pass) {
    const gbti_conversion_params *params = &conversion->params;
    uint32_t first = pass->next_picture, row = pass->next_row, count = conversion->count;
    uint32_t width = writes_texture(params) ? params->width : params->picture_width,
             height = writes_texture(params) ? params->height : params->picture_height, end = height;
    if (first == count)
        return false;
    pass->constants = constants_of(conversion, first);
    if (uses_band) {
        uint32_t columns = params->columns, top = 0;
        pass->box = (gbti_box){.level = conversion->part.level,
                               .x = params->x + (columns ? first % columns * params->width : 0),
                               .y = params->y + (columns ? first / columns * params->height : 0),
                               .z = params->layer + (columns ? 0 : first),
                               .width = params->width,
                               .height = params->height,
                               .depth = 1};
        if (rows_in_band(conversion) >= params->height) {
            count = take_pictures(conversion, first, &pass->box);
        } else {
            count = 1;
            end = least((uint64_t)row + rows_in_pass(conversion), height);
            top = take_rows(params, row, end, &pass->box);
        }
        pass->chroma_box = (gbti_box){.x = pass->box.x / 2,
                                      .y = pass->box.y / 2,
                                      .width = (pass->box.width + 1) / 2,
                                      .height = (pass->box.height + 1) / 2,
                                      .depth = 1};
        if (reads_planes(params))
            pass->constants.chroma_start = GBTI_BAND_CHROMA;
        pass->constants.origin_pair = 0;
        pass->constants.layer_and_columns = pair(0, columns);
        pass->constants.band_size_pair = pair(pass->box.width, pass->box.height);
        pass->constants.steps_and_band_top = pair(params->steps, top);
    }
    pass->constants.rows_pair = pair(row, end);
    pass->groups[0] = (width + GROUP_SIZE - 1) / GROUP_SIZE;
    pass->groups[1] = (end - row + GROUP_SIZE - 1) / GROUP_SIZE;
    pass->groups[2] = count;
    pass->next_row = end == height ? 0 : end;
    pass->next_picture = end == height ? first + count : first;
    return true;
}
