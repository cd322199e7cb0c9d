"""The Vulkan port. Every handle is an int."""

from dataclasses import dataclass

from .. import _native
from .._base.names import C, flags
from .._core.port import View
from .device_port import DevicePort


@dataclass(frozen=True)
class VulkanHandles:
    instance: int
    physical_device: int
    device: int
    queue: int
    queue_family: int


@dataclass(frozen=True)
class VulkanRequirements:
    """Timeline semaphores are needed too."""

    api_version: int
    extensions: tuple[str, ...]
    buffer_device_address: bool


def vulkan_requirements(instance: int, physical_device: int, *, inline_kernels: bool = False) -> VulkanRequirements:
    """What to enable on a device of your own."""
    found = _native.vulkan_get_requirements(instance, physical_device, flags(VULKAN_INLINE_KERNELS=inline_kernels))
    addresses = bool(found["features"] & C["VULKAN_FEATURE_BUFFER_DEVICE_ADDRESS"])
    return VulkanRequirements(found["api_version"], found["extensions"][: found["extension_count"]], addresses)


class VulkanView(View):
    @property
    def buffer(self) -> int:
        """A VkBuffer."""
        return _native.vulkan_buffer(self.port._handle, self.resource._id)

    @property
    def image(self) -> int:
        """A VkImage. Each plane is one of its own."""
        return _native.vulkan_plane_image(self.port._handle, self.resource._id, self._plane)

    @property
    def image_view(self) -> int:
        """A VkImageView."""
        if self._is_whole:
            return _native.vulkan_image_view(self.port._handle, self.resource._id)
        return _native.vulkan_part_view(self.port._handle, self.resource._id, self._plane, self._level, self._layer)


class VulkanPort(DevicePort[VulkanView]):
    api = "vulkan"
    _view_type = VulkanView

    @property
    def handles(self) -> VulkanHandles:
        return VulkanHandles(**_native.vulkan_get_handles(self._handle))
