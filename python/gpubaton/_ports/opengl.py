"""The OpenGL port."""

import ctypes
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import _native
from .._base.errors import BadArgumentError, IncompatibleFormatError
from .._base.layout import ELEMENTS
from .._core.descs import SharingOptions, sharing_record
from .._core.port import View
from .._core.resources import Buffer, Texture, id_of, texel_of
from .device_port import DevicePort

if TYPE_CHECKING:
    from typing_extensions import Unpack

GL_COLOR_ATTACHMENT0 = 0x8CE0
_GL_DEPTH_ATTACHMENT = 0x8D00
_GL_FRAMEBUFFER = 0x8D40
_GL_FRAMEBUFFER_COMPLETE = 0x8CD5
_GL_TEXTURE_SWIZZLE_R = 0x8E42
_GL_BLUE = 0x1905
_MODERNGL_TYPES = {"unorm": "nu", "srgb": "nu", "snorm": "ni", "uint": "u", "sint": "i", "float": "f"}


class OpenGLView(View):
    """This is a resource as an OpenGL port sees it."""

    @property
    def name(self) -> int:
        """This is the buffer's or the texture's OpenGL name. The library owns the name, so do not delete it."""
        port, handle = self.port._handle, self.resource._id
        if isinstance(self.resource, Buffer):
            return _native.opengl_buffer(port, handle)
        if self._is_whole:
            return _native.opengl_texture(port, handle)
        return _native.opengl_part(port, handle, self._plane, self._level, self._layer)

    def moderngl(self, context: Any) -> Any:
        """Wraps the view in a moderngl object, which keeps the resource alive.

        OpenGL cannot map a shared buffer, so read one by way of moderngl's ``copy_buffer``.

        Args:
            context: This is the port's moderngl context.

        Returns:
            The result is a moderngl Buffer or Texture. Do not release it.

        Raises:
            IncompatibleFormatError: The view is of a texture that is not 2D.

        Threads and blocking:
            The port's context must be current on this thread. The call does not wait for the GPU.
        """
        resource = self.resource
        if isinstance(resource, Buffer):
            wrapper = context.external_buffer(self.name, resource._info["size"])
        else:
            assert isinstance(resource, Texture)
            if resource.kind != "2d" and (self._is_whole or resource.kind.startswith(("1d", "3d"))):
                raise IncompatibleFormatError(f"moderngl wraps only 2D textures, and this is {resource.kind}")
            size = resource._size(self._plane, self._level)
            format_id = resource._plane_formats[self._plane]
            dtype, channels = texel_of(format_id)
            code = _MODERNGL_TYPES[_native.format_name(format_id).rpartition("-")[2]]
            code += str(ELEMENTS[dtype].size)
            wrapper = context.external_texture(self.name, size, channels, 0, "f1" if code == "nu1" else code)
        wrapper.extra = type(resource)(resource.hub, resource._retained())
        return wrapper


class OpenGLPort(DevicePort[OpenGLView]):
    """This port is an OpenGL context, which must be current for each use of the port. `Hub.opengl` attaches one."""

    api = "opengl"
    _view_type = OpenGLView

    def make_current(self, current: bool = True) -> None:
        """Binds a context that the hub made to this thread, or unbinds it.

        Args:
            current: True binds the context, and False unbinds it.

        Threads and blocking:
            A context is current on one thread at a time, so unbind it on the old thread first. The call does not wait
            for the GPU.
        """
        _native.opengl_make_current(self._handle, bool(current))

    def _function(self, name: str, *parameters: Any) -> Any:
        return ctypes.CFUNCTYPE(ctypes.c_uint, *parameters)(_native.opengl_get_function(self._handle, name))

    def _swizzles_red(self, name: int) -> bool:
        red = ctypes.c_uint()
        ask = self._function("glGetTextureParameteriv", ctypes.c_uint, ctypes.c_uint, ctypes.c_void_p)
        ask(name, _GL_TEXTURE_SWIZZLE_R, ctypes.byref(red))
        return red.value == _GL_BLUE

    def framebuffer(self, *colours: Texture, depth: Texture | None = None) -> int:
        """Makes an OpenGL framebuffer that draws into some textures. Hold the textures while you draw.

        Args:
            colours: Up to 8 textures become the colour attachments, in this order.
            depth: This texture becomes the depth attachment.

        Returns:
            You own the framebuffer's name. Pass it to moderngl's ``detect_framebuffer``, or bind it yourself.

        Raises:
            IncompatibleFormatError: OpenGL cannot draw into these formats.

        Threads and blocking:
            The port's context must be current on this thread. The call does not wait for the GPU.
        """
        points = [GL_COLOR_ATTACHMENT0 + index for index in range(len(colours))]
        attached = dict(zip(points, colours)) | ({} if depth is None else {_GL_DEPTH_ATTACHMENT: depth})
        if not attached or len(colours) > 8:
            raise BadArgumentError("a framebuffer needs a depth texture, or from 1 to 8 colour textures")
        names = {point: _native.opengl_texture(self._handle, id_of(each, Texture)) for point, each in attached.items()}
        number, address = ctypes.c_uint, ctypes.c_void_p
        made = number()
        for point, texture in attached.items():
            if texture.format.startswith("bgra") and self._swizzles_red(names[point]):
                raise IncompatibleFormatError(
                    f"OpenGL can only sample this {texture.format} texture, as a framebuffer would swap red and blue; "
                    "use an rgba8 format"
                )
        self._function("glCreateFramebuffers", number, address)(1, ctypes.byref(made))
        for point, name in names.items():
            self._function("glNamedFramebufferTexture", *[number] * 4)(made, point, name, 0)
        buffers = (number * len(points))(*points)
        self._function("glNamedFramebufferDrawBuffers", number, number, address)(made, len(points), buffers)
        status = self._function("glCheckNamedFramebufferStatus", number, number)(made, _GL_FRAMEBUFFER)
        if status != _GL_FRAMEBUFFER_COMPLETE:
            self._function("glDeleteFramebuffers", number, address)(1, ctypes.byref(made))
            formats = ", ".join(each.format for each in attached.values())
            raise IncompatibleFormatError(f"OpenGL cannot draw into {formats}: the framebuffer's status is {status:#x}")
        return made.value

    def _adopt(self, adopt: Callable[..., int], kind: str, given: Any, options: SharingOptions) -> int:
        if hasattr(given, "glo") and kind not in type(given).__name__:  # each kind has its own names
            raise TypeError(f"a {type(given).__name__} is not for adopt_{kind.lower()}")
        return adopt(self._handle, getattr(given, "glo", given), sharing_record(options) | {"done": given})

    def adopt_buffer(self, buffer: Any, **options: "Unpack[SharingOptions]") -> Buffer:
        """Makes a resource of an OpenGL buffer of yours. From now on, hold the resource for each use of that buffer.

        Args:
            buffer: This is an OpenGL name or a moderngl Buffer, which the resource keeps alive.
            options: `usage`, `ports`, `later`, `allow_copy` and `label` are as in `BufferDesc`.

        Returns:
            The resource is seen as bytes, and `Buffer.reinterpret` gives it another shape.

        Raises:
            UnsupportedError: A port cannot share the object. Only CUDA and the host can, unless you allow a copy.

        Threads and blocking:
            The port's context must be current on this thread. The call blocks only where the end of a hold would.
        """
        return Buffer(self.hub, self._adopt(_native.opengl_adopt_buffer, "Buffer", buffer, options))

    def adopt_texture(self, texture: Any, **options: "Unpack[SharingOptions]") -> Texture:
        """Makes a resource of an OpenGL texture of yours. From now on, hold the resource for each use of that texture.

        Args:
            texture: This is an OpenGL name or a moderngl Texture, which the resource keeps alive.
            options: `usage`, `ports`, `later`, `allow_copy` and `label` are as in `TextureDesc`.

        Returns:
            The resource has the texture's size, and its format or the one that it is widened to.

        Raises:
            IncompatibleFormatError: The object is multisampled, or has a format such as RGB8 or 24-bit depth, and you
                have not allowed a copy.
            UnsupportedError: A port cannot share the object. Only CUDA and the host can, unless you allow a copy.

        Threads and blocking:
            The port's context must be current on this thread. The call blocks only where the end of a hold would.
        """
        return Texture(self.hub, self._adopt(_native.opengl_adopt_texture, "Texture", texture, options))

    def adopt_renderbuffer(self, renderbuffer: Any, **options: "Unpack[SharingOptions]") -> Texture:
        """Makes a texture of an OpenGL renderbuffer of yours.

        From now on, hold the texture for each use of that object.

        Args:
            renderbuffer: This is an OpenGL name or a moderngl Renderbuffer, which the resource keeps alive.
            options: `usage`, `ports`, `later`, `allow_copy` and `label` are as in `TextureDesc`.

        Returns:
            The resource has the renderbuffer's size, and its format or the one that it is widened to.

        Raises:
            IncompatibleFormatError: The object is multisampled, or has a format such as RGB8 or 24-bit depth, and you
                have not allowed a copy.
            UnsupportedError: A port cannot share the object. Only CUDA and the host can, unless you allow a copy.

        Threads and blocking:
            The port's context must be current on this thread. The call blocks only where the end of a hold would.
        """
        return Texture(self.hub, self._adopt(_native.opengl_adopt_renderbuffer, "Renderbuffer", renderbuffer, options))
