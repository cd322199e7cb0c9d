/* The picture for when none is given: a sun going down behind hills, above a lake. */
#include <math.h>

#include "demo/demo.h"

enum {
    SIDE = 720,
    RIDGES = 4
};

typedef struct rgb {
    float r, g, b;
} rgb;

static const float shore = 0.66F;

static rgb blend(rgb from, rgb to, float amount) {
    amount = fminf(1, fmaxf(0, amount));
    return (rgb){from.r + (to.r - from.r) * amount, from.g + (to.g - from.g) * amount,
                 from.b + (to.b - from.b) * amount};
}

static rgb sky(float x, float y) {
    rgb colour = blend((rgb){0.10F, 0.16F, 0.52F}, (rgb){0.80F, 0.22F, 0.50F}, y / 0.34F);
    colour = blend(colour, (rgb){1.00F, 0.60F, 0.20F}, (y - 0.28F) / 0.24F);
    float from_sun = hypotf(x - 0.40F, y - 0.38F);
    colour = blend(colour, (rgb){1.00F, 0.72F, 0.35F}, 0.9F * expf(-9 * (from_sun - 0.12F)) * 0.7F);
    return blend(colour, (rgb){1.00F, 0.96F, 0.76F}, (0.13F - from_sun) * SIDE);
}

static float ridge_top(int ridge, float x) {
    float top = 0.50F + 0.052F * (float)ridge, height = 0.085F - 0.015F * (float)ridge, frequency = 3.1F;
    for (int octave = 0; octave < 5; octave++) {
        top -= height * (0.7F - fabsf(sinf(x * frequency + 1.9F * (float)(ridge * 3 + octave) + 1.7F)));
        frequency *= 2.1F;
        height *= 0.45F;
    }
    return top;
}

static rgb land(float x, float y) {
    rgb colour = sky(x, y);
    for (int ridge = 0; ridge < RIDGES; ridge++) {
        float depth = y - ridge_top(ridge, x);
        rgb rock = blend((rgb){0.62F, 0.22F, 0.42F}, (rgb){0.05F, 0.07F, 0.22F}, (float)ridge / (RIDGES - 1));
        colour = blend(colour, blend(rock, (rgb){0.95F, 0.45F, 0.35F}, depth * 2.2F), depth * SIDE);
    }
    return colour;
}

static rgb scenery(float x, float y) {
    if (y < shore)
        return land(x, y);
    float near = y - shore;
    float ripple = sinf(5.5F / (near + 0.03F) + 3 * sinf(x * 9)) + 0.5F * sinf(near * 310 + x * 23);
    rgb mirrored = land(x + ripple * near * 0.09F, shore - near * 1.35F + ripple * near * 0.05F);
    return blend(mirrored, (rgb){0.02F, 0.50F, 0.68F}, 0.16F + near * 1.5F);
}

picture default_picture(void) {
    picture image = picture_new(SIDE, SIDE);
    uint8_t *pixel = image.pixels;
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++, pixel += 4) {
            rgb colour = scenery((float)x / SIDE, (float)y / SIDE);
            pixel[0] = (uint8_t)lroundf(colour.r * 255);
            pixel[1] = (uint8_t)lroundf(colour.g * 255);
            pixel[2] = (uint8_t)lroundf(colour.b * 255);
            pixel[3] = 255;
        }
    }
    return image;
}
