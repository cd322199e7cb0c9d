/* This file measures and paints one pixel, in what C and CUDA have in common. The includer defines FUNCTION.
 */
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "job.h"

#define ADDRESS(number) ((char *)(uintptr_t)(number)) /* NOLINT(performance-no-int-to-ptr) */
#ifdef __CUDACC__
#define LOAD(type, at) (*(const type *)(at))
#else /* NumPy's arrays need not be aligned. */
#define LOAD(type, at) \
    (*(type *)memcpy(&(type){0}, at, sizeof(type))) /* NOLINT(bugprone-macro-parentheses) */
#endif

enum {
    GAP_COLOUR = 0xFF303030,
    MOST_FEW_LABELS = 31
};

typedef union float_bits {
    uint32_t bits;
    float value;
} float_bits;

FUNCTION float float_of(uint32_t bits) {
    float_bits both = {bits};
    return both.value;
}

FUNCTION float float_of_half(uint32_t half) {
    uint32_t size = (half & 0x7FFFU) << 13;
    float value = (half & 0x7C00U) == 0x7C00U ? float_of(size | 0x7F800000U)
                  : half & 0x7C00U            ? float_of(size + (112U << 23))
                                              : (float)(half & 0x3FFU) / (1 << 24);
    return half & 0x8000U ? -value : value;
}

FUNCTION int64_t load_integer(uint32_t element, const char *at) {
    switch (element) {
    case PAINT_BOOL:
        return *at != 0;
    case PAINT_UINT8:
        return LOAD(uint8_t, at);
    case PAINT_UINT16:
        return LOAD(uint16_t, at);
    case PAINT_UINT32:
        return LOAD(uint32_t, at);
    case PAINT_INT8:
        return LOAD(int8_t, at);
    case PAINT_INT16:
        return LOAD(int16_t, at);
    case PAINT_INT32:
        return LOAD(int32_t, at);
    default:
        return LOAD(int64_t, at);
    }
}

FUNCTION float load_float(uint32_t element, const char *at) {
    switch (element) {
    case PAINT_FLOAT16:
        return float_of_half(LOAD(uint16_t, at));
    case PAINT_BFLOAT16:
        return float_of((uint32_t)LOAD(uint16_t, at) << 16);
    case PAINT_FLOAT32:
        return LOAD(float, at);
    case PAINT_FLOAT64:
        return (float)LOAD(double, at);
    case PAINT_UINT64:
        return (float)LOAD(uint64_t, at);
    default:
        return (float)load_integer(element, at);
    }
}

/* This function finds the array's pixel at a place in the grid. A gap has none. */
FUNCTION const char *find_pixel(const paint_job *job, uint32_t x, uint32_t y) {
    int64_t offset = 0;
    if (job->count > 1) {
        uint32_t column = x / (job->width + job->gap), row = y / (job->height + job->gap);
        uint32_t index = row * job->columns + column;
        x -= column * (job->width + job->gap);
        y -= row * (job->height + job->gap);
        if (x >= job->width || y >= job->height || index >= job->count)
            return NULL;
        offset = index / job->inner_count * job->strides[0] + index % job->inner_count * job->strides[1];
    }
    return ADDRESS(job->source) + offset + (job->flips ? job->height - 1 - y : y) * job->strides[2] +
           x * job->strides[3];
}

/* ---- Limits ---- */

FUNCTION bool is_colour(const paint_job *job, uint32_t channel) {
    return channel == job->sources[0] || channel == job->sources[1] || channel == job->sources[2];
}

FUNCTION bool differs_from_left(const paint_job *job, const char *pixel, uint32_t x, uint32_t y) {
    const char *left = x ? find_pixel(job, x - 1, y) : NULL;
    return left && load_integer(job->element, left) != load_integer(job->element, pixel);
}

FUNCTION uint32_t key_of(float value) {
    float_bits both;
    both.value = value;
    return both.bits ^ (-(both.bits >> 31) | 1U << 31);
}

FUNCTION float value_of(uint32_t key) {
    return float_of(key >> 31 ? key & ~(1U << 31) : ~key);
}

/* The result is the value of white if the data looks like an ordinary picture, and otherwise 0. A network's
 * output overshoots a little. */
FUNCTION float usual_white(const paint_job *job, float least, float most, bool was_bright) {
    bool is_grey = job->channels == 1, is_float = job->element >= PAINT_FLOAT16;
    bool may_be_data = is_grey && !was_bright;
    float white = !is_float && may_be_data && most <= 1 ? 1 : job->white;
    if (is_float && !is_grey && most > 16)
        white = 255;
    float dim = is_float ? white / 32 : job->element == PAINT_UINT16 ? white / 4 : white / 8;
    bool is_dim = may_be_data && job->element != PAINT_UINT8 && most > 0 && most < dim && most > least;
    float slack = is_float ? (most > 0 && most < white && !was_bright ? most : white) / 8 : 0;
    return least >= -slack && most <= white + slack && !is_dim ? white : 0;
}

/* Labels lie in patches, and measurements do not. Unsigned bytes and words are mostly pictures. */
FUNCTION bool looks_like_labels(const paint_job *job, const paint_state *state, float least, float most,
                                bool was_bright) {
    bool had_labels = job->is_sequel && state->look.has_labels, is_mask = least >= 0 && most <= 1;
    bool has_patches =
        (had_labels ? 2 : 4) * state->measure.changes <= (uint64_t)job->count * job->width * job->height;
    bool is_narrow = job->element == PAINT_UINT8 || job->element == PAINT_UINT16;
    return has_patches && (had_labels || (!is_mask && most > least &&
                                          (!is_narrow || (most <= MOST_FEW_LABELS && !was_bright))));
}

/* Limits widen at once and narrow slowly, so that noise does not make the picture flicker. Data that fills
 * less than half of them is a new scene. */
FUNCTION void follow_data(const paint_job *job, float least, float most, paint_look *look) {
    const float pace = 0.05F;
    float low = least < look->low ? least : (1 - pace) * look->low + pace * least;
    float high = most > look->high ? most : (1 - pace) * look->high + pace * most;
    bool is_steady = job->is_sequel && look->follows_data && most - least >= (high - low) / 2;
    look->low = is_steady ? low : least;
    look->high = is_steady ? high : most;
}

/* This function turns the state's measure into its look, and empties the measure. */
FUNCTION void settle_look(const paint_job *job, paint_state *state) {
    paint_look *look = &state->look;
    bool is_measured = state->measure.most != 0, guesses = job->limits == PAINT_GUESSED_LIMITS;
    float least = is_measured ? value_of(~state->measure.inverted_least) : 0;
    float most = is_measured ? value_of(state->measure.most) : 0;
    bool was_bright = job->is_sequel && look->is_bright;
    float white = guesses ? usual_white(job, least, most, was_bright) : 0;
    bool follows_data = job->limits != PAINT_GIVEN_LIMITS && white == 0;
    if (follows_data) {
        follow_data(job, least, most, look);
    } else {
        look->low = guesses ? 0 : job->low;
        look->high = guesses ? white : job->high;
    }
    look->follows_data = follows_data;
    look->opaque = white > job->white ? white : job->white;
    look->has_labels =
        job->colouring == PAINT_LABELS ||
        (job->colouring == PAINT_GUESSED_LABELS && looks_like_labels(job, state, least, most, was_bright));
    look->is_bright = !look->has_labels && white >= job->white && (was_bright || most > white / 8);
    memset(&state->measure, 0, sizeof state->measure);
}

FUNCTION bool needs_measure(const paint_job *job) {
    return job->limits != PAINT_GIVEN_LIMITS && job->colouring != PAINT_LABELS;
}

/* ---- Colours ---- */

/* NaN gives 0. */
FUNCTION float saturated(float value) {
    value = value > 0 ? value : 0;
    return value < 1 ? value : 1;
}

FUNCTION uint32_t byte_of(float fraction) {
    return (uint32_t)(int32_t)(255 * saturated(fraction) + 0.5F);
}

/* Halves keep the widest limits finite. A flat picture is mid-grey. */
FUNCTION float fraction_of(const paint_look *look, float value) {
    float half_span = look->high / 2 - look->low / 2, from_low = value / 2 - look->low / 2;
    return half_span != 0 ? from_low / half_span : from_low + 0.5F;
}

FUNCTION float srgb_of(float light) {
    return light <= 0.0031308F ? 12.92F * light : 1.055F * powf(light, 1 / 2.4F) - 0.055F;
}

/* Label 0 is black. The golden angle puts the hues of close labels far apart. */
FUNCTION uint32_t colour_of_label(int64_t label) {
    uint32_t number = (uint32_t)label ^ (uint32_t)((uint64_t)label >> 32) * 0x85EBCA6BU, colour = 0xFF000000;
    float hue = (float)(number * 0x9E3779B9U >> 8) / (1 << 24);
    float brightness = number % 3 == 2 ? 0.7F : 1, pallor = number % 4 == 3 ? 0.45F : 0.1F;
    for (uint32_t i = 0; label && i < 3; i++) {
        float turn = hue + (float)(3 - i) / 3;
        float pure = saturated(fabsf(6 * (turn - floorf(turn)) - 3) - 1);
        colour |= byte_of(brightness * (pallor + (1 - pallor) * pure)) << 8 * i;
    }
    return colour;
}

FUNCTION uint32_t colour_of(const paint_job *job, const paint_look *look, const char *pixel) {
    if (!pixel)
        return GAP_COLOUR;
    if (look->has_labels)
        return colour_of_label(load_integer(job->element, pixel));
    uint32_t colour = 0;
    for (uint32_t i = 0; i < 3; i++) {
        if (job->sources[i] == PAINT_NO_CHANNEL)
            continue;
        float fraction =
            fraction_of(look, load_float(job->element, pixel + job->sources[i] * job->strides[4]));
        uint32_t byte = byte_of(job->encodes_srgb ? srgb_of(fraction) : fraction);
        if (job->colouring == PAINT_COLOUR_MAP)
            return isnan(fraction) ? 0xFF000000 : job->colours[byte];
        colour |= byte << 8 * i;
    }
    if (job->sources[3] == PAINT_NO_CHANNEL)
        return colour | 0xFF000000;
    return colour |
           byte_of(load_float(job->element, pixel + job->sources[3] * job->strides[4]) / look->opaque) << 24;
}

FUNCTION uint32_t mean_colour(const paint_job *job, const paint_look *look, uint32_t left, uint32_t top) {
    uint64_t sums[4] = {0}, count = 0;
    for (uint32_t y = top; y - top < job->shrink && y < job->grid_height; y++) {
        for (uint32_t x = left; x - left < job->shrink && x < job->grid_width; x++, count++) {
            uint32_t colour = colour_of(job, look, find_pixel(job, x, y));
            for (uint32_t i = 0; i < 4; i++)
                sums[i] += colour >> 8 * i & 0xFF;
        }
    }
    uint32_t mean = 0;
    for (uint32_t i = 0; count && i < 4; i++)
        mean |= (uint32_t)((sums[i] + count / 2) / count) << 8 * i;
    return mean;
}

FUNCTION void keep_values(const paint_job *job, const char *pixel, uint64_t index) {
    for (uint32_t channel = 0; channel < job->channels; channel++) {
        char *to = ADDRESS(job->values) + (index * job->channels + channel) * job->element_size;
        const char *from = pixel + channel * job->strides[4];
        if (job->element_size == 1)
            *to = *from;
        else if (job->element_size == 2)
            *(uint16_t *)to = LOAD(uint16_t, from);
        else if (job->element_size == 4)
            *(uint32_t *)to = LOAD(uint32_t, from);
        else
            *(uint64_t *)to = LOAD(uint64_t, from);
    }
}

FUNCTION void paint_pixel(const paint_job *job, const paint_look *look, uint32_t x, uint32_t y) {
    uint64_t index = (uint64_t)y * job->painted_width + x;
    const char *first = find_pixel(job, x * job->shrink, y * job->shrink);
    uint32_t colour = job->shrink == 1 ? colour_of(job, look, first)
                                       : mean_colour(job, look, x * job->shrink, y * job->shrink);
    uint8_t *to = (uint8_t *)ADDRESS(job->pixels) + index * job->pixel_stride;
    for (uint32_t i = 0; i < 4; i++)
        to[i * job->channel_stride] = (uint8_t)(colour >> 8 * i);
    if (job->values && first)
        keep_values(job, first, index);
}
