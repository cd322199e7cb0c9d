"""A colour cube maps HDR and wide primaries to BT.709, by the curve that the command uses.

PyAV's FFmpeg has no zscale filter, and libswscale's own mapping shows HDR's reference white as a middle grey.
"""

import functools
import importlib
from typing import Any

from .appearance import BT2020, HLG, PQ, UNTAGGED, WIDE_PRIMARIES

_POINTS = 41  # The cube has this many on a side.
_WHITE, _PEAK = 203, 1000  # These are nits.
_KNEE = 0.5  # Light up to this part of the reference white stays as it is.
_GAMMA = 2.4
_FROM_BT2020 = [[1.6605, -0.5876, -0.0729], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1188]]
_FROM_P3 = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]]


def _light_of(signal: Any, transfer: int, numpy: Any) -> Any:
    """The formulas are those of ITU-R BT.2100. The reference white becomes 1."""
    if transfer == PQ:
        root = signal ** (32 / 2523)
        return (numpy.maximum(root - 107 / 128, 0) / (2413 / 128 - 299 / 16 * root)) ** (8192 / 1305) * 10000 / _WHITE
    if transfer == HLG:
        bright = (numpy.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = numpy.where(signal <= 0.5, signal**2 / 3, bright)
        return scene * (scene @ [0.2627, 0.6780, 0.0593])[:, None] ** 0.2 * _PEAK / _WHITE
    return signal**_GAMMA


def _compressed(light: Any, numpy: Any) -> Any:
    """A hyperbola leaves the knee at a slope of 1, and reaches 1 at the peak. Hues are kept."""
    above = numpy.maximum(light.max(axis=1, keepdims=True) - _KNEE, 0)
    bend = 1 / (1 - _KNEE) - 1 / (_PEAK / _WHITE - _KNEE)
    return light * (_KNEE + above / (1 + bend * above)) / (_KNEE + above)


@functools.cache
def cube_for(primaries: int, transfer: int) -> str:
    """The result is the text of a .cube file."""
    numpy = importlib.import_module("numpy")
    signal = numpy.indices((_POINTS,) * 3).reshape(3, -1).T[:, ::-1] / (_POINTS - 1)
    light = _light_of(signal, transfer, numpy)
    if primaries in (*WIDE_PRIMARIES, UNTAGGED):
        light = light @ numpy.transpose(_FROM_BT2020 if primaries in (BT2020, UNTAGGED) else _FROM_P3)
    shown = (_compressed(light, numpy) if transfer in (PQ, HLG) else light).clip(0, 1) ** (1 / _GAMMA)
    return f"LUT_3D_SIZE {_POINTS}\n" + "%.4f %.4f %.4f\n" * len(shown) % tuple(shown.ravel().tolist())
