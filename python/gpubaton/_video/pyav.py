"""PyAV is an extra, so it is imported at its first use."""

import importlib
from typing import Any

from .._base.errors import UnsupportedError


def load() -> Any:
    try:
        return importlib.import_module("av")
    except ImportError as error:
        raise UnsupportedError("video files need PyAV; run: pip install 'gpubaton[video]'") from error
