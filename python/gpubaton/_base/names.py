"""The words that stand for the library's numbers."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from .. import _native
from .errors import BadArgumentError, IncompatibleFormatError

C = _native.constants
_Value = TypeVar("_Value")


def _named_by(name_of: Callable[[int], str]) -> dict[str, int]:
    known = itertools.takewhile(lambda value: name_of(value) != "unknown", itertools.count(1))
    return {name_of(value): value for value in known}


def _prefixed(prefix: str) -> dict[str, int]:
    return {name.removeprefix(prefix).lower().replace("_", "-"): C[name] for name in C if name.startswith(prefix)}


def _is_texture_format(number: int) -> bool:
    try:
        _native.format_get_info(number)
    except IncompatibleFormatError:
        return False
    return True


APIS = _named_by(_native.api_name)
FORMATS = _named_by(_native.format_name)
TEXTURE_FORMATS = [word for word in FORMATS if _is_texture_format(FORMATS[word])]
KINDS = _named_by(_native.shape_name)
CODECS = _named_by(_native.codec_name)
USAGES = {name: bit for name, bit in _prefixed("USAGE_").items() if name != "host-visible"}
MATRICES = _prefixed("MATRIX_")
OUTPUTS = _prefixed("OUTPUT_")
CHROMAS = _prefixed("CHROMA_")
ACCESSES = {"read": C["READ"], "write": C["WRITE"], "discard": C["DISCARD"]}


def look_up(table: Mapping[str, _Value], word: str, what: str, advised: Iterable[str] = ()) -> _Value:
    """The error lists the `advised` words, or else all."""
    found = table.get(word.lower().replace("_", "-")) if isinstance(word, str) else None
    if found is None:
        raise BadArgumentError(f"{what} is {word!r}, and must be one of {', '.join(advised or table)}")
    return found


def word_for(table: Mapping[str, int], value: int) -> str:
    return next((word for word in table if table[word] == value), str(value))


def words(given: str | Iterable[str]) -> Iterable[str]:
    return [given] if isinstance(given, str) else given


def usage_bits(given: str | Iterable[str]) -> int:
    return sum({look_up(USAGES, word, "usage") for word in words(given)})


def api_bits(given: str | Iterable[str]) -> int:
    return sum({1 << look_up(APIS, word, "the API") for word in words(given)})


def flags(**wanted: object) -> int:
    return sum(C[name] for name in wanted if wanted[name])


def milliseconds(seconds: float) -> int:
    if not hasattr(seconds, "__float__"):
        raise TypeError(f"timeout must be a number of seconds, not {seconds!r}")
    if not seconds >= 0:
        raise BadArgumentError(f"timeout is {seconds}, and must be 0 or more seconds")
    return math.ceil(min(seconds * 1000, 0xFFFFFFFF))
