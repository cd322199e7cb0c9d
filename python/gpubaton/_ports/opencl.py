"""The OpenCL port. Every handle is an int, as PyOpenCL's `from_int_ptr` takes it."""

from .. import _native
from .._core.port import View
from .._core.resources import Buffer
from .device_port import DevicePort


class OpenCLView(View):
    """This is a resource as an OpenCL port sees it. PyOpenCL's ``from_int_ptr`` takes its handle."""

    @property
    def memory(self) -> int:
        """This is the cl_mem of a buffer, or of a texture's plane."""
        if isinstance(self.resource, Buffer):
            return _native.opencl_buffer(self.port._handle, self.resource._id)
        return _native.opencl_plane_image(self.port._handle, self.resource._id, self._plane)


class OpenCLPort(DevicePort[OpenCLView]):
    """This port is an OpenCL command queue. `Hub.opencl` attaches one."""

    api = "opencl"
    _view_type = OpenCLView

    @property
    def queue(self) -> int:
        """Enqueue your work on this cl_command_queue."""
        return _native.opencl_queue(self._handle)
