"""The devices that each API sees."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from .. import _native
from .._base.names import APIS, C, look_up


@dataclass(frozen=True)
class Device:
    name: str
    driver: str
    uuid: UUID
    software: bool


def device_from(record: dict[str, Any]) -> Device:
    software = bool(record["flags"] & C["DEVICE_SOFTWARE"])
    return Device(record["name"], record["driver"], UUID(bytes=record["uuid"]), software)


def devices(api: str) -> list[Device]:
    """For CUDA, in the order of their ordinals. UnsupportedError says why there is none."""
    return [device_from(each) for each in _native.device_list(look_up(APIS, api, "the API")) if each["name"]]
