"""This module lets torch.compile meet the package, with no import of torch."""

import functools
import itertools
import sys
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
_numbers = itertools.count()
numbered: dict[int, weakref.ref[Any]] = {}


def outside_compilation(function: _Function) -> _Function:
    """A call of the result ends a compiled graph, and runs as it is written, with all that it calls."""
    disabled: list[Callable[..., Any]] = []

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if not disabled:
            if "torch._dynamo" not in sys.modules:
                return function(*arguments, **options)
            disabled.append(sys.modules["torch"].compiler.disable(function))
        return disabled[0](*arguments, **options)

    return cast(_Function, call)


def is_traced_tensor(array: Any) -> bool:
    """This is true only while torch.compile reads the caller's code, and does not run it."""
    if not hasattr(array, "__torch_function__"):  # A compiled function would check all of sys.modules in each call.
        return False
    import torch

    return bool(torch.compiler.is_dynamo_compiling())


def number_for(thing: object) -> int:
    """A compiled graph can carry a number, and `numbered` gives the object back for as long as that lives."""
    number = next(_numbers)
    for dead in [each for each, known in list(numbered.items()) if known() is None]:
        numbered.pop(dead, None)
    numbered[number] = weakref.ref(thing)
    return number
