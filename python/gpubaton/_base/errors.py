"""An exception class for each of the library's error codes."""

import builtins
import logging

from .. import _native
from .messages import with_python_names


class Error(Exception):
    """This is the base class of gpubaton's exceptions. The exception's text names the cause.

    Attributes:
        api: This names the API whose driver failed or whose work timed out, and is otherwise None.
        driver_code: This is that driver's own error code, or 0.
    """

    api: str | None = None
    driver_code = 0


class BadArgumentError(Error, ValueError):
    """An argument is not valid."""


class StaleHandleError(Error):
    """The object is closed, or belongs to another hub."""


class NotRegisteredError(Error):
    """The resource lists its ports, and this port is not among them."""


class AlreadyAcquiredError(Error):
    """The port holds the resource already."""


class NotAcquiredError(Error):
    """The port does not hold the resource, or not in the mode that is needed."""


class ConflictError(Error):
    """Another port holds the resource, or another publisher has the name."""


class IncompatibleFormatError(Error):
    """The format does not suit the use or the view."""


class DeviceMismatchError(Error):
    """Two things that must be on one device are on different devices."""


class WrongCudaContextError(Error):
    """A stream or a module's variables belong to another CUDA context."""


class WrongThreadError(Error):
    """An OpenGL context that the call needs is not current."""


class UnsupportedError(Error):
    """The machine, the driver or the build lacks what the message names."""


class OutOfMemoryError(Error, MemoryError):
    """The device or the host has run out of memory or of handles."""


class TimedOutError(Error, builtins.TimeoutError):
    """A wait took longer than its timeout."""


class BusyError(Error):
    """The call cannot be done safely yet, and may be tried again later."""


class ContentsLostError(Error):
    """The resource's contents are gone. Hold the resource with `Port.discard` to use it again."""


class PortLostError(Error):
    """An earlier hand-off on this port failed. Close the port."""


class DriverError(Error):
    """A driver failed, and `Error.driver_code` has the driver's own code."""


class OutOfOrderError(Error):
    """A fence's value would go backward, or is waited for too early."""


class PeerLostError(Error):
    """The process at the other end of a channel has died."""


class DroppedError(Error):
    """A ring has no slot for this frame, so skip the frame."""


class ClosedError(Error):
    """A ring, a channel or a video stream has ended."""


class NeedsInputError(Error):
    """A decoder has no frame until it gets more packets."""


class DamagedError(Error):
    """A video stream could not all be decoded, or a channel's peer broke the protocol."""


BY_STATUS = dict(enumerate(Error.__subclasses__(), 1))  # they stand in the order of their codes
logger = logging.getLogger("gpubaton")
LOG_LEVELS = {1: logging.ERROR, 2: logging.WARNING, 3: logging.INFO, 4: logging.DEBUG}


def _make_error(status: int, message: bytes, api: int, driver_code: int) -> Error:
    error = BY_STATUS.get(status, Error)(with_python_names(message.decode(errors="replace")))
    error.api = _native.api_name(api) if api else None
    error.driver_code = driver_code
    return error


def _log(level: int, message: bytes) -> None:
    logger.log(LOG_LEVELS[level], "%s", with_python_names(message.decode(errors="replace")))


_native.set_error_maker(_make_error)
_native.set_logger(_log)
