"""What every port has: holds and views."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar, overload

from .. import _native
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
    """A resource, or a part of a texture, as one port sees it."""

    def __init__(self, port: "Port[Any]", resource: Resource, part: tuple[int, int, int | None] | None = None) -> None:
        self.port = port
        self.resource = resource
        self._is_whole = part is None
        self._plane, self._level, layer = part or (0, 0, None)
        self._layer = C["ALL_LAYERS"] if layer is None else layer
        self._lease: Lease | None = None

    def part(self: _View, *, plane: int = 0, level: int = 0, layer: int | None = None) -> _View:
        """One level of one plane of a texture, with one layer or all."""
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
    """A port's turn with some resources, which lasts for a `with` block."""

    def __init__(
        self, port: "Port[Any]", uses: list[dict[str, int]], give: Callable[[], _Given], is_use: bool = True
    ) -> None:
        self._is_use = is_use  # Otherwise it only orders the port.
        self._port = port
        self._uses = uses
        self._give = give

    def _start(self, taken: list[Any]) -> _Given:
        if self._is_use:
            self._port._hub._shared.prepare(self._port, self._uses)
        take(taken, _native.acquire, self._port._handle, self._uses)
        self._port._begin(self._uses)
        return self._give()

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
    """One API's queue or stream. It lasts until it or its hub is closed."""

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
        """For names and handles, which can be fetched with no hold."""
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
        """The block's work runs after the last write, alongside other readers."""
        return self._hold_all(resources, _READ)

    @overload
    def write(self, resource: Resource, /) -> Hold[_View]: ...
    @overload
    def write(self, first: Resource, second: Resource, /, *more: Resource) -> Hold[tuple[_View, ...]]: ...
    def write(self, /, *resources: Resource) -> Hold[Any]:
        """The block's work runs alone, and finds the contents."""
        return self._hold_all(resources, _WRITE)

    @overload
    def discard(self, resource: Resource, /) -> Hold[_View]: ...
    @overload
    def discard(self, first: Resource, second: Resource, /, *more: Resource) -> Hold[tuple[_View, ...]]: ...
    def discard(self, /, *resources: Resource) -> Hold[Any]:
        """The block's work runs alone, and does not need the old contents."""
        return self._hold_all(resources, _DISCARD)

    def hold(
        self,
        *,
        read: Iterable[Resource] = (),
        write: Iterable[Resource] = (),
        discard: Iterable[Resource] = (),
        layouts: Mapping[Texture, tuple[int, int]] | None = None,
    ) -> Hold[tuple[_View, ...]]:
        """Takes all in one hand-off. `layouts` has the VkImageLayout that the work starts in and leaves."""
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
        """Blocks until the port's work is done, and frees what closed resources it can."""
        self._call_in_order(_native.port_finish, self._handle)

    def close(self) -> None:
        if self._keeps_memory and self._hub._leases:
            self._hub._defer(self._handle, _native.port_detach)
        else:
            _native.port_detach(self._handle)
            self._hub._ports.pop(self._handle, None)

    def abandon(self) -> None:
        """Closes a port whose context you have destroyed already."""
        _native.port_abandon(self._handle)
        self._hub._ports.pop(self._handle, None)

    def __repr__(self) -> str:
        return f"<gpubaton.{type(self).__name__} '{self.label}' on {self.device.name}>"
