"""The devices that each API sees."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from .. import _native
from .._base.names import APIS, C, look_up


@dataclass(frozen=True)
class Device:
    """This class identifies a GPU, or a software driver.

    Attributes:
        name: This is the name that the driver gives the device.
        driver: This text names the driver and its version.
        uuid: Two APIs are on the same device if this UUID is equal.
        software: This is true for a driver that runs on the CPU.
    """

    name: str
    driver: str
    uuid: UUID
    software: bool


def device_from(record: dict[str, Any]) -> Device:
    software = bool(record["flags"] & C["DEVICE_SOFTWARE"])
    return Device(record["name"], record["driver"], UUID(bytes=record["uuid"]), software)


def devices(api: str) -> list[Device]:
    """Lists the devices that an API sees.

    Args:
        api: This is "cuda", "vulkan", "opengl", "opencl" or "d3d12".

    Returns:
        CUDA's devices come in the order of their ordinals.

    Raises:
        UnsupportedError: The API has no device, and the message says why.

    Threads and blocking:
        Any thread may call this. The call loads the API's driver, but waits for no work on the GPU.
    """
    return [device_from(each) for each in _native.device_list(look_up(APIS, api, "the API")) if each["name"]]
