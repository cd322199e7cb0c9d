"""This module has a renderer for MuJoCo whose pictures stay on the GPU. It needs the package mujoco."""

import atexit
import contextlib
import importlib
import math
import weakref
from collections.abc import Sequence, Sized
from typing import Any, Literal

import mujoco
import numpy

from ._base.errors import BadArgumentError, DeviceMismatchError, UnsupportedError
from ._core.resources import Buffer, Texture
from ._hub import Hub
from ._ports.cuda import CudaPort
from ._services.pixels import Pixels

__all__ = ["Renderer"]

_Depth = bool | Literal["buffer"]
_LARGEST_ATLAS = 16384  # Every OpenGL 4 driver has renderbuffers of this side.
_MOST_OBJECTS = 0xFFFF
_ELEMENTS = {"colour": ((3,), "uint8"), "depth": ((), "float32"), "segmentation": ((2,), "int32")}
_open_renderers: "weakref.WeakSet[Renderer]" = weakref.WeakSet()


def _close_all() -> None:
    for renderer in list(_open_renderers):
        with contextlib.suppress(Exception):  # EGL refuses a context that is still current on another thread.
            renderer.close()


def _distance_options(model: Any, is_orthographic: bool) -> dict[str, Any]:
    """MuJoCo's depth is reversed. Its renderer rounds the projection to float32, which moves the far distances."""
    near, far = (numpy.float32(each * model.stat.extent) for each in (model.vis.map.znear, model.vis.map.zfar))
    if is_orthographic:
        return {"scale": float(near - far), "bias": float(far)}
    offset = float((far + near) / (far - near) * numpy.float32(0.5) - numpy.float32(0.5))
    factor = float(far * near / (far - near))
    return {"distances": (factor / offset if offset else math.inf, factor / (1 + offset))}


def _colour_by_object(scene: Any) -> list[tuple[Any, int]]:
    """MuJoCo draws `segid + 1` as a colour. This puts the object's id and type there, and gives the old numbers."""
    drawn = [(geom, geom.segid) for geom in scene.geoms[: scene.ngeom] if geom.segid != -1]
    if any(geom.objid >= _MOST_OBJECTS for geom, _ in drawn):
        raise UnsupportedError(f"segmentation takes at most {_MOST_OBJECTS} objects of each type")
    for geom, _ in drawn:
        geom.segid = ((geom.objtype + 1) << 16) + geom.objid
    return drawn


class Renderer(mujoco.Renderer):  # type: ignore[misc]
    """This is ``mujoco.Renderer``, with the same arguments, calls and values, but its pictures stay on the GPU.

    If CUDA sees the GPU that MuJoCo draws on, a picture is `gpubaton.Pixels`. Otherwise it is a NumPy array. Renderers
    share nothing, so you can make and close them in any order. Use each on one thread.
    """

    def __init__(self, model: Any, *arguments: Any, **options: Any) -> None:
        self._hub: Hub | None = None
        self._targets: dict[str, Texture] = {}
        super().__init__(model, *arguments, **options)
        # With no Vulkan device, a renderer starts sooner and takes less memory, and its hand-off is as fast.
        self._hub = hub = Hub(disable="vulkan")
        self._gl = hub.opengl(label="MuJoCo")
        self._cuda: CudaPort | None = None
        with contextlib.suppress(UnsupportedError, DeviceMismatchError):
            self._cuda = hub.cuda(device=str(self._gl.device.uuid))
        self._host = hub.host()
        self._converter = self._cuda or self._gl
        self._pool = hub.pool()
        self._atlas_size = (0, 0)
        _open_renderers.add(self)
        atexit.unregister(_close_all)
        atexit.register(_close_all)  # This runs before MuJoCo ends EGL, whose first context registered that.

    def render(self, *, out: Any = None, with_depth: _Depth = False) -> Any:
        """Draws the scene that `update_scene` has made.

        Args:
            out: The picture goes into this array. A NumPy array may have any dtype, as in MuJoCo. Any other array has
                one that `DevicePort.from_texture` takes, so a float tensor gets colours from 0 to 1.
            with_depth: If true, the result is a pair: the colour or segmentation, and the depth. `out` is then a pair
                too. "buffer" saves a drawing, and gives the depth that the colour's drawing has left, as
                ``mjr_readPixels`` does.

        Returns:
            Colour is (H, W, 3) uint8, depth is (H, W) float32 in the model's units, and segmentation is (H, W, 2)
            int32, with each object's id and type. If you give `out`, the result is `out`.

        Raises:
            RuntimeError: The renderer is closed.
            ValueError: `out` has another shape.

        Threads and blocking:
            Call this on the renderer's thread. The call waits for the GPU only if its result is a NumPy array.
        """
        return self._render((), [None], out, with_depth)

    def render_batch(
        self, data: Any, camera: Any = -1, scene_option: Any = None, *, out: Any = None, with_depth: _Depth = False
    ) -> Any:
        """Draws several environments or cameras, and passes all the pictures to CUDA in one hand-off.

        Args:
            data: This is an ``MjData`` of the renderer's model, or a sequence with one for each picture.
            camera: This is a camera as `update_scene` takes it, or a sequence with one for each picture.
            scene_option: This is as for `update_scene`.
            out: This is as for `render`.
            with_depth: This is as for `render`.

        Returns:
            The result is that of `render`, with a first axis for the pictures.

        Raises:
            BadArgumentError: The sequences differ in length or are empty, or the pictures do not fit in 16,384 pixels
                square. Depth is also refused if only some of the cameras are orthographic.

        Threads and blocking:
            These are as for `render`.
        """
        given = [each if isinstance(each, Sized) and not isinstance(each, str) else None for each in (data, camera)]
        counts = {len(each) for each in given if each is not None} or {1}
        if len(counts) > 1 or 0 in counts:
            lengths = [1 if each is None else len(each) for each in given]
            raise BadArgumentError(f"data and camera need one length above 0, and have {lengths[0]} and {lengths[1]}")
        count = counts.pop()
        data, camera = ([one] * count if many is None else many for one, many in zip((data, camera), given))
        return self._render((count,), [(*each, scene_option) for each in zip(data, camera)], out, with_depth)

    def _render(self, batch: tuple[int, ...], views: Sequence[Any], out: Any, with_depth: _Depth) -> Any:
        if self._mjr_context is None:
            raise RuntimeError("render cannot be called after close.")
        kind = "depth" if self._depth_rendering else "segmentation" if self._segmentation_rendering else "colour"
        if with_depth and kind == "depth":
            raise BadArgumentError("with_depth goes with colour or segmentation; call disable_depth_rendering() first")
        shape, kinds = (*batch, self.height, self.width), [kind, "depth"] if with_depth else [kind]
        outs = [None] * len(kinds) if out is None else list(out) if isinstance(out, tuple | list) else [out]
        if len(outs) != len(kinds):
            raise BadArgumentError("out must be a pair of arrays with with_depth, and otherwise one array")
        for each, array in zip(kinds, outs):
            if array is not None and tuple(array.shape) != shape + _ELEMENTS[each][0]:
                raise ValueError(f"Expected `out.shape == {shape + _ELEMENTS[each][0]}`. Got {tuple(array.shape)}.")
        self._make_current()
        columns = self._fit_atlas(len(views))
        targets = [self._targets[each] for each in kinds]
        # A drawing of colour has the sky in its depth, and lacks transparent objects. Depth always has a twin, which
        # keeps it through the next drawing. Segmentation may be drawn in another framebuffer.
        if with_depth and (with_depth != "buffer" if kind == "colour" else self._mjr_context.offSamples):
            self._draw_all(views, columns, "depth", targets[1:])
            projections = self._draw_all(views, columns, kind, targets[:1])
        else:
            projections = self._draw_all(views, columns, kind, targets)
        tiles = of_depth = {"columns": columns, "flip": True}
        if "depth" in kinds:
            if len(projections) > 1:
                raise BadArgumentError("only some of the cameras are orthographic; render their depth in two batches")
            of_depth = tiles | _distance_options(self.model, projections.pop())
        with self._converter.hold(read=targets):
            pictures = [
                self._read(each, shape, array, of_depth if each == "depth" else tiles)
                for each, array in zip(kinds, outs)
            ]
        return tuple(pictures) if with_depth else pictures[0]

    def _draw_all(self, views: Sequence[Any], columns: int, kind: str, targets: list[Texture]) -> set[bool]:
        # MuJoCo draws colour for depth too. CUDA may still be reading it, unless it has a twin.
        in_place = [self._targets["colour"]] * (kind == "depth" and not self._mjr_context.offSamples)
        with self._gl.hold(discard=targets + in_place):
            return {self._draw(index, columns, view, kind) for index, view in enumerate(views)}

    def _make_current(self) -> None:
        if self._gl_context:
            self._gl_context.make_current()

    def _briefly_current(self) -> contextlib.AbstractContextManager[Any]:
        """A collection may close one renderer while another draws. Only newer MuJoCos can put the context back."""
        if hasattr(self._gl_context, "as_current"):
            return self._gl_context.as_current()  # type: ignore[no-any-return]
        self._make_current()
        return contextlib.nullcontext()

    def _drop_targets(self) -> None:
        for target in self._targets.values():
            target.close()
        self._targets.clear()

    def _fit_atlas(self, count: int) -> int:
        """Makes MuJoCo's own framebuffer an atlas of at least that many tiles, and gives the tiles in a row."""
        columns: int = min(count, _LARGEST_ATLAS // self.width)
        if not columns or math.ceil(count / columns) * self.height > _LARGEST_ATLAS:
            raise BadArgumentError(f"{count} pictures of {self.width}x{self.height} do not fit in one batch")
        needed = (columns * self.width, math.ceil(count / columns) * self.height)
        size = (max(needed[0], self._atlas_size[0]), max(needed[1], self._atlas_size[1]))
        if size == self._atlas_size and self._targets:
            return columns
        self._drop_targets()
        self._converter.finish()
        self._gl.finish()
        context = self._mjr_context
        mujoco.mjr_resizeOffscreen(*size, context)
        buffers = {"colour": context.offColor, "depth": context.offDepthStencil}
        self._targets = {
            name: self._gl.adopt_renderbuffer(buffer, allow_copy=True, ports=[self._converter], label=name)
            for name, buffer in (buffers | ({"segmentation": context.offColor_r} if context.offSamples else {})).items()
        }
        self._targets.setdefault("segmentation", self._targets["colour"])
        self._atlas_size = size
        return columns

    def _draw(self, index: int, columns: int, view: Any, kind: str) -> bool:
        """Tells whether the camera is orthographic."""
        scene = self.scene
        if view:
            self.update_scene(*view)
        numbered = _colour_by_object(scene) if kind == "segmentation" else []
        flags = scene.flags.copy()
        if kind != "colour":  # MuJoCo's own renderer draws depth like this too, which turns multisampling off.
            scene.flags[mujoco.mjtRndFlag.mjRND_SEGMENT] = scene.flags[mujoco.mjtRndFlag.mjRND_IDCOLOR] = True
        tile = mujoco.MjrRect(index % columns * self.width, index // columns * self.height, self.width, self.height)
        avoids_samples = kind == "segmentation" and self._mjr_context.offSamples
        try:
            if avoids_samples:
                # At an edge, NVIDIA gives a pixel's samples to different objects, and the mean of ids is a wrong id.
                opengl = importlib.import_module("OpenGL.GL")
                opengl.glBindFramebuffer(opengl.GL_FRAMEBUFFER, self._mjr_context.offFBO_r)
            mujoco.mjr_render(tile, scene, self._mjr_context)
        finally:
            if avoids_samples:
                mujoco.mjr_restoreBuffer(self._mjr_context)
            scene.flags[:] = flags
            for geom, number in numbered:
                geom.segid = number
        return bool(scene.camera[0].orthographic)

    def _new_buffer(self, shape: tuple[int, ...], dtype: str) -> Buffer:
        return self._pool.buffer(shape, dtype, ports=[self._converter, self._host])

    def _read(self, kind: str, shape: tuple[int, ...], out: Any, options: dict[str, Any]) -> Any:
        channels, dtype = _ELEMENTS[kind]
        is_for_host = isinstance(out, numpy.ndarray) or not self._cuda
        if out is not None and is_for_host and not isinstance(out, numpy.ndarray):
            dtype = numpy.asarray(out).dtype.name
        target = self._new_buffer(shape + channels, dtype) if out is None or is_for_host else out
        layout = "NHW"[-len(shape) :] + "C" * len(channels)
        if kind == "segmentation":
            self._read_objects(shape, target, layout, options)
        else:
            self._converter.from_texture(self._targets[kind], target, layout=layout, **options)
        if target is out:
            return out
        pixels = Pixels(self._cuda, target, self._host) if self._cuda else numpy.asarray(self._host.download(target))
        if out is None:
            return pixels
        numpy.copyto(numpy.asarray(out), numpy.asarray(pixels), casting="unsafe")
        return out

    def _read_objects(self, shape: tuple[int, ...], target: Any, layout: str, options: dict[str, Any]) -> None:
        """A pixel's four bytes are two 16-bit numbers, each one above the id and the type."""
        port, tiles = self._converter, {"layout": layout, "columns": options["columns"]}
        codes = self._new_buffer((*shape, 4), "uint8")
        pairs = self._pool.texture(*self._atlas_size, "rg16-uint", ports=[port])
        with codes, pairs:
            port.from_texture(self._targets["segmentation"], codes, channels="rgbx", layout=layout, **options)
            port.to_texture(codes.reinterpret((*shape, 2), "uint16"), pairs, **tiles)
            port.from_texture(pairs, target, bias=-1, **tiles)

    def close(self) -> None:
        """Frees the renderer. Pictures that you still have stay valid.

        Threads and blocking:
            Call this on the renderer's thread. The call waits for the renderer's work on the GPU.
        """
        if self._hub is not None and hasattr(self, "_gl"):
            with self._briefly_current():
                self._drop_targets()
                self._pool.close()
                self._gl.close()
            for name in ("_gl", "_cuda", "_host", "_converter", "_pool"):
                self.__dict__.pop(name, None)
        self._hub = None
        super().close()
