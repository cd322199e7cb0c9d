/* The CPU paints a span of one row at a time, in loops that the compiler turns into vector code. */
#include "paint.h"

#define FUNCTION static inline __attribute__((always_inline))
#include "pixel.h"

enum {
    LONGEST_SPAN = 256
};

/* A span is one pixel of a gap, or pixels of one picture. */
FUNCTION uint32_t span_at(const paint_job *job, const char *pixel, uint32_t x) {
    uint32_t left = job->width - x % (job->width + job->gap);
    return !pixel ? 1 : left < LONGEST_SPAN ? left : LONGEST_SPAN;
}

FUNCTION void load_elements(uint32_t element, const char *first, int64_t stride, uint32_t count,
                            float *values) {
    for (uint32_t i = 0; i < count; i++)
        values[i] = load_float(element, first + i * stride);
}

static void load_span(const paint_job *job, const char *pixel, uint32_t channel, uint32_t count,
                      float *values) {
    const char *first = pixel + channel * job->strides[4];
    if (job->element == PAINT_FLOAT32 && job->strides[3] == sizeof(float))
        memcpy(values, first, count * sizeof(float));
    else if (job->element == PAINT_FLOAT32)
        load_elements(PAINT_FLOAT32, first, job->strides[3], count, values);
    else if (job->element == PAINT_UINT8)
        load_elements(PAINT_UINT8, first, job->strides[3], count, values);
    else
        load_elements(job->element, first, job->strides[3], count, values);
}

static void measure_span(const paint_job *job, const char *pixel, uint32_t count, paint_measure *measure) {
    float values[LONGEST_SPAN];
    uint32_t inverted_least = measure->inverted_least, most = measure->most;
    for (uint32_t channel = 0; channel < job->channels; channel++) {
        if (!is_colour(job, channel))
            continue;
        load_span(job, pixel, channel, count, values);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t if_finite = -(uint32_t)(fabsf(values[i]) <= FLT_MAX);
            uint32_t key = key_of(values[i]) & if_finite, inverted = ~key & if_finite;
            inverted_least = inverted > inverted_least ? inverted : inverted_least;
            most = key > most ? key : most;
        }
    }
    measure->inverted_least = inverted_least;
    measure->most = most;
}

static void measure_row(const paint_job *job, uint32_t y, paint_measure *measure) {
    for (uint32_t x = 0, count = 0; x < job->grid_width; x += count) {
        const char *pixel = find_pixel(job, x, y);
        count = span_at(job, pixel, x);
        if (pixel)
            measure_span(job, pixel, count, measure);
        for (uint32_t i = 0; pixel && job->colouring == PAINT_GUESSED_LABELS && i < count; i++)
            measure->changes += differs_from_left(job, pixel + i * job->strides[3], x + i, y);
    }
}

static void paint_span(const paint_job *job, paint_look look, const char *pixel, uint32_t count,
                       uint64_t index) {
    uint32_t colours[LONGEST_SPAN], alpha = job->sources[3] == PAINT_NO_CHANNEL ? 0xFF000000 : 0;
    float values[LONGEST_SPAN];
    for (uint32_t i = 0; i < count; i++)
        colours[i] = alpha;
    for (uint32_t part = 0; part < 4; part++) {
        if (job->sources[part] == PAINT_NO_CHANNEL)
            continue;
        if (part == 3)
            look = (paint_look){.high = look.opaque};
        load_span(job, pixel, job->sources[part], count, values);
        for (uint32_t i = 0; i < count; i++)
            colours[i] |= byte_of(fraction_of(&look, values[i])) << 8 * part;
    }
    memcpy(ADDRESS(job->pixels) + sizeof *colours * index, colours, count * sizeof *colours);
    for (uint32_t i = 0; job->values && i < count; i++)
        keep_values(job, pixel + i * job->strides[3], index + i);
}

static void paint_row(const paint_job *job, const paint_look *look, uint32_t y) {
    bool is_plain =
        job->shrink == 1 && !look->has_labels && job->colouring != PAINT_COLOUR_MAP && !job->encodes_srgb;
    for (uint32_t x = 0, count = 0; x < job->painted_width; x += count) {
        const char *pixel = is_plain ? find_pixel(job, x, y) : NULL;
        count = span_at(job, pixel, x);
        if (pixel)
            paint_span(job, *look, pixel, count, (uint64_t)y * job->painted_width + x);
        else
            paint_pixel(job, look, x, y);
    }
}

/* The job's pixels are interleaved. */
void paint_on_host(const paint_job *job, paint_state *state) {
    for (uint32_t y = 0; needs_measure(job) && y < job->grid_height; y++)
        measure_row(job, y, &state->measure);
    settle_look(job, state);
    for (uint32_t y = 0; y < job->painted_height; y++)
        paint_row(job, &state->look, y);
}
