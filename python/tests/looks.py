"""Arrays that people have, each with its options and the grey levels or colours that it must be shown with."""

import numpy as np
from helpers import pattern

RAMP = np.arange(256).reshape(8, 32)
RGB = pattern((8, 32, 3))
RGB[0, 0] = 0, 255, 0
MASK = RAMP % 3 == 0
GAP = 0x30


def grid(pictures, columns):
    count, height, width = pictures.shape[:3]
    rows = -(-count // columns)
    whole = np.full((rows * (height + 2) - 2, columns * (width + 2) - 2, *pictures.shape[3:]), GAP)
    for index, picture in enumerate(pictures):
        top, left = index // columns * (height + 2), index % columns * (width + 2)
        whole[top : top + height, left : left + width] = picture
    return whole


def with_holes(array, *values):
    array = array.copy()
    array[3, 5 : 5 + len(values)] = values
    return array


BATCH = pattern((7, 8, 9, 3))
MASKS = pattern((4, 8, 9)) > 99
WIDE = pattern((1, 10_000))

LOOKS = {
    "depth": (np.float32(2 + RAMP / 16), {}, RAMP),
    "depth-with-holes": (with_holes(2 + RAMP / 16, np.nan, np.inf, -np.inf), {}, with_holes(RAMP, 0, 255, 0)),
    "depth-in-millimetres": (np.uint16(500 + RAMP * 10), {}, RAMP),
    "logits": (np.float16(RAMP / 8 - 20), {}, RAMP),
    "normalised": (np.float32(RGB / 64 - 2), {}, RGB),
    "floats-to-255": (np.float32(RGB.clip(20, 200)), {}, RGB.clip(20, 200)),
    "overshoot": (with_holes(RAMP / 255, -0.05, 1.1), {}, with_holes(RAMP, 0, 255)),
    "dim-picture": (np.float32(RAMP // 4 / 255), {}, RAMP // 4),
    "dim-picture-auto": (np.float32(RAMP / 1024), {"limits": "auto"}, RAMP),
    "attention": (RAMP / 25500, {}, RAMP),
    "flow": (np.dstack([RAMP / 7 - 18] * 2), {}, np.dstack([RAMP, RAMP, 0 * RAMP])),
    "ct": (np.int16(RAMP * 8 - 1000), {}, RAMP),
    "counts": (RAMP % 16, {}, RAMP % 16 * 17),
    "widest": ((RAMP / 255 - 0.5) * 6e38, {}, RAMP),
    "flat": (np.full((8, 32), 7.0), {}, np.full((8, 32), 128)),
    "all-nan": (np.full((8, 32), np.nan), {}, 0 * RAMP),
    "mask-uint8": (np.uint8(MASK), {}, MASK * 255),
    "mask-int64": (np.int64(MASK), {}, MASK * 255),
    "list-of-colours": (RAMP / 100, {"cmap": ["red", "blue"]}, np.dstack([255 - RAMP, 0 * RAMP, RAMP])),
    "viridis": (
        np.float32([[3, 5, np.nan]]),
        {"cmap": "viridis"},
        np.array([[[68, 1, 84], [253, 231, 37], [0, 0, 0]]]),
    ),
    "nhwc": (BATCH, {}, grid(BATCH, 3)),
    "nchw": (np.float32(BATCH.transpose(0, 3, 1, 2) / 255), {"columns": 4}, grid(BATCH, 4)),
    "nhw": (BATCH[..., 0], {"flip": True}, grid(BATCH[:, ::-1, :, 0], 3)),
    "four-masks": (MASKS, {"layout": "NHW"}, grid(MASKS * 255, 2)),
    "feature-maps": (np.stack([BATCH[..., 0], BATCH[..., 1]]), {}, grid(np.r_[BATCH[..., 0], BATCH[..., 1]], 4)),
    "wider-than-a-texture": (WIDE.repeat(2, 0).repeat(2, 1), {}, WIDE),
}
