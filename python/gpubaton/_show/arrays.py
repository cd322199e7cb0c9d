"""This module turns the other things that people show into arrays that a painter takes."""

import importlib
import sys
from typing import Any

from .._arrays.incoming import framework_of

_PLAIN_MODES = ("L", "I", "F", "RGB", "RGBA")  # These are Pillow's modes whose samples are what is seen.
_STACKERS = {"torch": "torch", "cupy": "cupy", "jax": "jax.numpy", "jaxlib": "jax.numpy"}


def plain_array(given: Any) -> Any:
    """A masked value becomes NaN, and a list of arrays a batch."""
    framework = framework_of(given)
    if framework == "torch":
        return given.float() if given.element_size() == 1 and given.is_floating_point() else given
    if isinstance(given, list | tuple) and given and framework_of(given[0]) in _STACKERS:
        return plain_array(sys.modules[_STACKERS[framework_of(given[0])]].stack(given))
    if framework != "numpy" and any(hasattr(given, each) for each in ("__dlpack__", "__cuda_array_interface__")):
        return given
    if not isinstance(given, list | tuple) and not any(
        hasattr(given, each) for each in ("__array__", "__array_interface__")
    ):
        return given
    numpy = importlib.import_module("numpy")
    if framework == "PIL" and given.mode.partition(";")[0] not in _PLAIN_MODES:
        given = given.convert("RGBA")
    array = numpy.asanyarray(given)
    if hasattr(array, "mask"):
        array = (
            array.astype(numpy.result_type(array.dtype, "float32")).filled(numpy.nan)
            if array.mask.any()
            else array.data
        )
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
