"""What every port has: holds and views."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar, overload

from .. import _native
from .._base.compilers import outside_compilation
from .._base.errors import NotAcquiredError, StaleHandleError
from .._base.layout import Layout
from .._base.lifetime import Closable
from .._base.names import ACCESSES, C
from .._base.protocols import HubLike
from .._base.turn import Turn, take
from .devices import device_from
from .resources import Buffer, Lease, Resource, Texture, id_of

_View = TypeVar("_View", bound="View")
_Given = TypeVar("_Given")
_READ, _WRITE, _DISCARD = ACCESSES.values()


class View:
    """A view is a resource, or a part of a texture, as one port sees it. A hold gives one.

    Attributes:
        port: The view belongs to this port.
        resource: The view shows this resource.
    """

    def __init__(self, port: "Port[Any]", resource: Resource, part: tuple[int, int, int | None] | None = None) -> None:
        self.port = port
        self.resource = resource
        self._is_whole = part is None
        self._plane, self._level, layer = part or (0, 0, None)
        self._layer = C["ALL_LAYERS"] if layer is None else layer
        self._lease: Lease | None = None

    def part(self: _View, *, plane: int = 0, level: int = 0, layer: int | None = None) -> _View:
        """Narrows the view of a texture to one level of one plane.

        Args:
            plane: The part lies in this plane.
            level: The part is of this mip level.
            layer: The part has only this layer. By default it has every layer.

        Returns:
            The new view belongs to the same port.

        Threads and blocking:
            Any thread may call this. The call never blocks.
        """
        id_of(self.resource, Texture)
        return type(self)(self.port, self.resource, (plane, level, layer))

    def _is_read_only(self) -> bool:
        access = self.port._held.get(self.resource._id)
        if access is None:
            raise NotAcquiredError(
                f"'{self.resource.label}' becomes an array only inside a `with` block of port '{self.port.label}'"
            )
        return access == _READ

    def _keep_memory(self) -> None:
        """An array that comes by an array interface keeps only the view."""
        self._lease = self._lease or Lease(self.resource)

    def _layout(self) -> Layout:
        resource = self.resource
        if isinstance(resource, Buffer):
            return resource._layout
        assert isinstance(resource, Texture)
        if not resource.linear:
            raise BufferError(
                f"texture '{resource.label}' is tiled, and so is no array; make it with linear=True, "
                "or convert it with from_texture"
            )
        if self._is_whole:
            resource._expect_one_plane()
        layout = resource._layout_of(self._plane, self._level)
        pitch = _native.texture_row_pitch(self.port._handle, resource._id, self._plane)
        return layout._replace(strides=(pitch, *layout.strides[1:]))


class Hold(Turn[_Given]):
    """A hold is a port's turn with some resources, which lasts for a ``with`` block.

    `Port.read`, `Port.write`, `Port.discard` and `Port.hold` make one. Entering the block acquires the resources and
    gives their views. Leaving the block releases them, also after an exception or Ctrl-C.

    So a hold's errors are raised when the block is entered. A hold cannot be captured in a CUDA graph, and raises
    `UnsupportedError` with the capture left whole. Put the hold around the graph's replay.
    """

    def __init__(
        self, port: "Port[Any]", uses: list[dict[str, int]], give: Callable[[], _Given], is_use: bool = True
    ) -> None:
        self._is_use = is_use  # Otherwise it only orders the port.
        self._port = port
        self._uses = uses
        self._give = give

    @outside_compilation
    def _start(self, taken: list[Any]) -> _Given:
        if self._is_use:
            self._port._hub._shared.prepare(self._port, self._uses)
        take(taken, _native.acquire, self._port._handle, self._uses)
        self._port._begin(self._uses)
        return self._give()

    @outside_compilation
    def _finish(self, failed: bool) -> None:
        port = self._port
        try:
            port._end(self._uses)
        finally:
            try:
                _native.release(port._handle, [use["resource"] for use in self._uses])
            except StaleHandleError:
                if port._handle.is_open():  # else closing it has released them
                    raise


class Port(Closable, Generic[_View]):
    """A port is one API's queue or stream. The hub's methods attach one, and it lasts until it or its hub is closed.

    Attributes:
        api: This is "host", "cuda", "vulkan", "opengl", "opencl", "d3d11" or "d3d12".
        device: The port works on this `Device`.
        hub: The port belongs to this `Hub`.
        label: Messages use this name for the port.
    """

    api: ClassVar[str]
    _view_type: ClassVar[type[View]]
    _keeps_memory: ClassVar[bool] = False

    def __init__(self, hub: HubLike, handle: _native.Handle, owner: object = None) -> None:
        info = _native.port_get_info(handle)
        self.hub: Any = hub
        self._hub = hub
        self.label: str = info["label"]
        self.device = device_from(info["device"])
        self._handle = handle
        self._held: dict[int, int] = {}
        hub._ports[handle] = type(self), owner

    def view(self, resource: Resource) -> _View:
        """Gives a view with no hold, for the handles that never change, such as an OpenGL name.

        Args:
            resource: The view shows this resource.

        Returns:
            The view becomes an array only inside a hold.

        Threads and blocking:
            Any thread may call this. The call never blocks.
        """
        id_of(resource)
        return self._view_type(self, resource)  # type: ignore[return-value]

    def _hold_all(self, resources: Sequence[Resource], access: int) -> Hold[Any]:
        uses = [{"resource": id_of(each), "access": access} for each in resources]
        if len(resources) == 1:
            return Hold(self, uses, lambda: self._view_type(self, resources[0]))
        return Hold(self, uses, lambda: tuple(map(self.view, resources)))

    @overload
    def read(self, resource: Resource, /) -> Hold[_View]: ...
    @overload
    def read(self, first: Resource, second: Resource, /, *more: Resource) -> Hold[tuple[_View, ...]]: ...
    def read(self, /, *resources: Resource) -> Hold[Any]:
        """Holds resources for reading, for a ``with`` block.

        The block's work runs after the last write of each resource. Other ports may read at the same time, unless a
        read counts as a write, as it does on a "registered" route.

        Args:
            resources: The port takes all these resources or none.

        Returns:
            The block gets one view, or a tuple of views if there are several resources.

        Raises:
            ConflictError: Another port holds a resource, and one of the two ports writes.
            AlreadyAcquiredError: This port already holds a resource.
            NotRegisteredError: A resource lists its ports, and this port is not among them.
            UnsupportedError: The port cannot share a resource, and the message gives the remedy.
            DeviceMismatchError: A resource is on another device, and no copy is allowed.
            ContentsLostError: A resource's contents went with a port that was closed.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The CPU waits only if the route's
            sync is "host". It never waits for another port's block to end.
        """
        return self._hold_all(resources, _READ)

    @overload
    def write(self, resource: Resource, /) -> Hold[_View]: ...
    @overload
    def write(self, first: Resource, second: Resource, /, *more: Resource) -> Hold[tuple[_View, ...]]: ...
    def write(self, /, *resources: Resource) -> Hold[Any]:
        """Holds resources for reading and writing, for a ``with`` block.

        The block's work runs after the last write of each resource, and after every read since.

        Args:
            resources: The port takes all these resources or none.

        Returns:
            The block gets one view, or a tuple of views if there are several resources.

        Raises:
            ConflictError: Another port holds a resource, and one of the two ports writes.
            AlreadyAcquiredError: This port already holds a resource.
            NotRegisteredError: A resource lists its ports, and this port is not among them.
            UnsupportedError: The port cannot share a resource, and the message gives the remedy.
            DeviceMismatchError: A resource is on another device, and no copy is allowed.
            ContentsLostError: A resource's contents went with a port that was closed.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The CPU waits only if the route's
            sync is "host". It never waits for another port's block to end.
        """
        return self._hold_all(resources, _WRITE)

    @overload
    def discard(self, resource: Resource, /) -> Hold[_View]: ...
    @overload
    def discard(self, first: Resource, second: Resource, /, *more: Resource) -> Hold[tuple[_View, ...]]: ...
    def discard(self, /, *resources: Resource) -> Hold[Any]:
        """Holds resources as `write` does, for work that does not need their old contents.

        Args:
            resources: The port takes all these resources or none.

        Returns:
            The block gets one view, or a tuple of views if there are several resources.

        Raises:
            ConflictError: Another port holds a resource, and one of the two ports writes.
            AlreadyAcquiredError: This port already holds a resource.
            NotRegisteredError: A resource lists its ports, and this port is not among them.
            UnsupportedError: The port cannot share a resource, and the message gives the remedy.
            DeviceMismatchError: A resource is on another device, and no copy is allowed.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The CPU waits only if the route's
            sync is "host". It never waits for another port's block to end.
        """
        return self._hold_all(resources, _DISCARD)

    def hold(
        self,
        *,
        read: Iterable[Resource] = (),
        write: Iterable[Resource] = (),
        discard: Iterable[Resource] = (),
        layouts: Mapping[Texture, tuple[int, int]] | None = None,
    ) -> Hold[tuple[_View, ...]]:
        """Holds resources in several modes at once, for a ``with`` block. That costs one hand-off.

        Args:
            read: The port holds these resources as `read` does.
            write: The port holds these resources as `write` does.
            discard: The port holds these resources as `discard` does.
            layouts: On a Vulkan port, this maps a texture to the VkImageLayout that the work starts in and the one that
                it leaves. The default is GENERAL.

        Returns:
            The block gets a tuple of views, in the order of `read`, `write` and `discard`.

        Raises:
            ConflictError: Another port holds a resource, and one of the two ports writes.
            AlreadyAcquiredError: This port already holds a resource.
            NotRegisteredError: A resource lists its ports, and this port is not among them.
            UnsupportedError: The port cannot share a resource, and the message gives the remedy.
            DeviceMismatchError: A resource is on another device, and no copy is allowed.
            ContentsLostError: A resource's contents went with a port that was closed.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The CPU waits only if the route's
            sync is "host". It never waits for another port's block to end.
        """
        groups = {_READ: read, _WRITE: write, _DISCARD: discard}
        held = [(each, access) for access, group in groups.items() for each in group]
        states = {id_of(texture, Texture): pair for texture, pair in (layouts or {}).items()}
        uses = [
            {"resource": id_of(each), "access": access}
            | dict(zip(("entry_state", "exit_state"), states.get(id_of(each), ())))
            for each, access in held
        ]
        return Hold(self, uses, lambda: tuple(self.view(each) for each, _ in held))

    def _begin(self, uses: list[dict[str, int]]) -> None:
        for use in uses:
            self._held[use["resource"]] = use["access"]

    def _end(self, uses: list[dict[str, int]]) -> None:
        for use in uses:
            self._held.pop(use["resource"], None)

    def _call_in_order(self, call: Callable[..., _Given], *arguments: object) -> _Given:
        """Makes a call that gives the port work, after the caller's work so far and before what follows."""
        return call(*arguments)

    def finish(self) -> None:
        """Waits for the port's work so far, and then frees what it can of closed resources.

        Raises:
            TimedOutError: The work took longer than the hub's timeout.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The call waits for the port.
        """
        self._call_in_order(_native.port_finish, self._handle)

    def close(self) -> None:
        """Releases what the port holds, and detaches the port from its hub.

        While an array of any view of the hub is alive, a CUDA or host port only stops taking calls. The rest happens
        when the last such array is gone.

        Raises:
            BusyError: Another port holds a resource whose memory belongs to this port's context.

        Threads and blocking:
            Any thread may call this, but an OpenGL port's context must be current. The call waits for the port.
        """
        if self._keeps_memory and self._hub._leases:
            self._hub._defer(self._handle, _native.port_detach)
        else:
            _native.port_detach(self._handle)
            self._hub._ports.pop(self._handle, None)

    def abandon(self) -> None:
        """Closes a port whose context you have already destroyed.

        Resources that it held for writing lose their contents. For a host or OpenCL port, and for a context that the
        hub made, the call detaches the port in the usual way and waits for it.

        Raises:
            BusyError: Another port holds a resource whose memory belongs to this port's context.

        Threads and blocking:
            Any thread may call this. The call does not wait for the destroyed context.
        """
        _native.port_abandon(self._handle)
        self._hub._ports.pop(self._handle, None)

    def __repr__(self) -> str:
        return f"<gpubaton.{type(self).__name__} '{self.label}' on {self.device.name}>"
