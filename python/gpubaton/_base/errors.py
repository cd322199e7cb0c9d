"""An exception class for each of the library's error codes."""

import builtins
import logging

from .. import _native


class Error(Exception):
    """The base of gpubaton's exceptions. Its text is the library's sentence."""

    api: str | None = None
    """The API whose driver failed, or whose work timed out."""
    driver_code = 0
    """That driver's own code."""


class BadArgumentError(Error, ValueError):
    """An argument is not valid."""


class StaleHandleError(Error):
    """The object is closed, or is another hub's."""


class NotRegisteredError(Error):
    """The resource was made for other ports."""


class AlreadyAcquiredError(Error):
    """The port holds the resource already."""


class NotAcquiredError(Error):
    """The port does not hold the resource, or not in the mode needed."""


class ConflictError(Error):
    """Another port holds the resource."""


class IncompatibleFormatError(Error):
    """The format does not suit the use or the view."""


class DeviceMismatchError(Error):
    """Two things that must be on one device are not."""


class WrongCudaContextError(Error):
    """A stream belongs to another CUDA context."""


class WrongThreadError(Error):
    """An OpenGL context that the call needs is not current."""


class UnsupportedError(Error):
    """Something is missing from this machine or this build."""


class OutOfMemoryError(Error, MemoryError):
    """The device or the host has no room."""


class TimedOutError(Error, builtins.TimeoutError):
    """A wait took longer than its timeout."""


class BusyError(Error):
    """It cannot be done safely yet."""


class ContentsLostError(Error):
    """The contents are gone. The resource can be used again after a discard."""


class PortLostError(Error):
    """An earlier hand-off failed. Close the port."""


class DriverError(Error):
    """A driver failed; see `driver_code`."""


class OutOfOrderError(Error):
    """A fence's value goes backward, or is waited for too early."""


class PeerLostError(Error):
    """The other process is gone."""


class DroppedError(Error):
    """A ring has no slot for this frame."""


class ClosedError(Error):
    """A ring or a video stream has ended."""


class NeedsInputError(Error):
    """A decoder has no frame until it gets more packets."""


class DamagedError(Error):
    """A video stream could not all be decoded."""


BY_STATUS = dict(enumerate(Error.__subclasses__(), 1))  # they stand in the order of their codes
logger = logging.getLogger("gpubaton")
LOG_LEVELS = {1: logging.ERROR, 2: logging.WARNING, 3: logging.INFO, 4: logging.DEBUG}


def _make_error(status: int, message: bytes, api: int, driver_code: int) -> Error:
    error = BY_STATUS.get(status, Error)(message.decode(errors="replace"))
    error.api = _native.api_name(api) if api else None
    error.driver_code = driver_code
    return error


def _log(level: int, message: bytes) -> None:
    logger.log(LOG_LEVELS[level], "%s", message.decode(errors="replace"))


_native.set_error_maker(_make_error)
_native.set_logger(_log)
