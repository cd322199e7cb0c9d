"""Long waits, made of short ones that keep no port, so that Ctrl-C and other threads get through."""

import contextlib
import math
import time
from collections.abc import Callable
from typing import TypeVar

from .errors import Error, TimedOutError
from .names import milliseconds

_Result = TypeVar("_Result")
_LONGEST_WAIT = 0.05  # seconds, so that Ctrl-C and a closed hub are noticed


def retry(
    attempt: Callable[[bool], _Result],
    not_yet: type[Error],
    wait: Callable[[float], object],
    timeout: float | None,
) -> _Result:
    """An attempt waits only for devices, and is told whether it is the last. `wait` may return early."""
    end = math.inf if timeout is None else time.monotonic() + milliseconds(timeout) / 1000
    while True:
        left = end - time.monotonic()
        try:
            return attempt(left <= 0)
        except not_yet as error:
            if left <= 0 or error.api:  # with an API, a device has had all of the hub's timeout
                raise
        wait(min(left, _LONGEST_WAIT))


def retry_after(wait: Callable[[int], object], attempt: Callable[[bool], _Result], timeout: float | None) -> _Result:
    """`wait` is one of the library's, and takes milliseconds."""

    def wait_briefly(seconds: float) -> None:
        with contextlib.suppress(TimedOutError):
            wait(milliseconds(seconds))

    return retry(attempt, TimedOutError, wait_briefly, timeout)
