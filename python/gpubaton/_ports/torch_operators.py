"""Under torch.compile, a conversion is an operator of the graph.

An operator's arguments are tensors, numbers and text. So the port and the texture go as numbers, and the options go as
their numbers and a plan, which is a word for each option.
"""

import functools
from collections.abc import Iterable
from typing import Any

import torch

from .. import _native
from .._arrays.incoming import expect_no_history
from .._base.compilers import numbered
from .._base.errors import StaleHandleError
from .._base.layout import Layout
from .._core.resources import Texture, id_of
from .conversion import ConversionOptions, conversion_record

# Each operator claims to change this tensor, so the compiler neither drops nor reorders one. The tensor is on the CPU,
# which keeps the operators out of CUDA graphs.
with torch.inference_mode(False):
    _ORDER = torch.zeros(1, device="cpu")
_OTHERS = "Tensor(o!) order, SymInt port, SymInt texture, str plan, Scalar[] numbers"
_library = torch.library.Library("gpubaton", "DEF")
_library.define(f"to_texture(Tensor array, {_OTHERS}) -> ()")
_library.define(f"from_texture(Tensor(a!) array, {_OTHERS}) -> ()")


def convert(port: int, writes: bool, array: Any, texture: Texture, options: ConversionOptions) -> None:
    """torch.compile traces this function."""
    words: list[str] = []
    numbers: list[Any] = []
    for name, given in options.items():
        if isinstance(given, str):
            words.append(name + "=" + given)
        elif isinstance(given, bool):
            words += [name] if given else []
        elif isinstance(given, Iterable):
            values = list(given)
            words.append(name + "#" + str(len(values)))
            numbers += values
        elif given is not None:
            words.append(name + "#")
            numbers.append(given)
    if writes and array.requires_grad:
        expect_no_history(array)
    operator = torch.ops.gpubaton.from_texture if writes else torch.ops.gpubaton.to_texture
    operator(array.detach(), _ORDER, port, id_of(texture, Texture), " ".join(words), numbers)


def _options_of(plan: str, numbers: Iterable[Any]) -> Any:
    options: dict[str, Any] = {}
    left = iter(numbers)
    for word in plan.split():
        name, has_text, text = word.partition("=")
        name, has_numbers, count = name.partition("#")
        if has_numbers:
            options[name] = tuple(next(left) for _ in range(int(count))) if count else next(left)
        else:
            options[name] = text if has_text else True
    return options


@functools.lru_cache(256)
def _record_of(port: int, layout: Layout, texture: int, plan: str, numbers: tuple[float, ...]) -> dict[str, Any]:
    hub = numbered[port]()._hub  # type: ignore[union-attr]
    _native.resource_retain(hub._handle, texture)
    with Texture(hub, texture) as retained:
        return conversion_record(layout, retained, _options_of(plan, numbers))


def _run(call: Any, array: Any, _order: Any, port: int, texture: int, plan: str, numbers: list[float]) -> None:
    known = numbered[port]() if port in numbered else None
    if known is None:
        raise StaleHandleError("the port is closed")
    given = known._take(array)
    record = _record_of(port, given.layout, texture, plan, tuple(numbers)) | {"pointer": given.pointer}
    known._run_on_taken(given, call, known._handle, record)


for _name in ("to_texture", "from_texture"):
    _library.impl(_name, functools.partial(_run, getattr(_native, f"convert_{_name}")), "CompositeExplicitAutograd")
    torch.library.register_fake(f"gpubaton::{_name}", lambda *_: None, lib=_library)
