"""This server gives a live view's page, and a WebSocket for its pictures."""

import contextlib
import http
import json
import logging
import secrets
import socket
import threading
import urllib.parse
import weakref
from importlib import resources
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from .._base.errors import BadArgumentError, UnsupportedError
from .live import LiveView, Session

_LOOPBACK = "127.0.0.1"
_MOST_BROWSERS = 16
_LONGEST_MESSAGE = 512
_FILES = {"": ("page.html", "text/html"), **{name: (name, "text/javascript") for name in ("page.js", "viewer.js")}}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_quiet = logging.Logger("gpubaton server", logging.CRITICAL)  # A stray client is none of the program's business.


def address_of(given: bool | int | str) -> tuple[str, int]:
    host, _, port = ("", "", "0") if given is True else str(given).rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise BadArgumentError(f"serve is {given!r}, and must be True, a port, or 'HOST:PORT'")
    return host.strip("[]") or _LOOPBACK, int(port)


def _cut_off(connection: ServerConnection) -> None:
    with contextlib.suppress(OSError):
        connection.socket.shutdown(socket.SHUT_RDWR)


class Server:
    """Every path starts with a random token, so only someone who has the URL gets an answer."""

    def __init__(self, view: LiveView, address: tuple[str, int]) -> None:
        self._view = view
        self._token = secrets.token_urlsafe(24)
        self._connections: set[ServerConnection] = set()  # These are the browsers' WebSockets.
        self._accepted: weakref.WeakSet[ServerConnection] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._is_closed = False
        host, is_version_6 = address[0], ":" in address[0]
        try:
            listener = socket.create_server(address, family=socket.AF_INET6 if is_version_6 else socket.AF_INET)
        except OSError as error:
            raise UnsupportedError(f"the live view cannot listen on {host}:{address[1]}: {error.strerror}") from None
        host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if is_version_6 else host
        self.url = f"http://{host}:{listener.getsockname()[1]}/{self._token}/"
        self._server = serve(
            self._talk,
            sock=listener,
            process_request=self._answer,
            create_connection=self._accept,  # type: ignore[arg-type]
            compression=None,
            max_size=_LONGEST_MESSAGE,
            server_header=None,
            logger=_quiet,
        )
        threading.Thread(target=self._server.serve_forever, name="gpubaton server", daemon=True).start()

    def _accept(self, *arguments: Any, **options: Any) -> ServerConnection:
        connection = ServerConnection(*arguments, **options)
        with self._lock:
            self._accepted.add(connection)
            if self._is_closed:
                _cut_off(connection)
        return connection

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets a WebSocket open."""
        token, slash, name = request.path.partition("?")[0].removeprefix("/").partition("/")
        if not slash or not secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            return connection.respond(http.HTTPStatus.FORBIDDEN, "Use the whole URL that the program has printed.\n")
        if name == "pictures":
            origins = [urllib.parse.urlsplit(each).netloc for each in request.headers.get_all("Origin")]
            if origins != request.headers.get_all("Host"):
                return connection.respond(http.HTTPStatus.FORBIDDEN, "Only the view's own page may connect.\n")
            if len(self._connections) >= _MOST_BROWSERS:
                return connection.respond(http.HTTPStatus.SERVICE_UNAVAILABLE, "The view has too many browsers.\n")
            return None
        if name not in _FILES:
            return connection.respond(http.HTTPStatus.NOT_FOUND, "There is no such file.\n")
        file, kind = _FILES[name]
        response = connection.respond(
            http.HTTPStatus.OK, resources.files(__package__).joinpath(file).read_text("utf-8")
        )
        del response.headers["Content-Type"]
        response.headers.update(_HEADERS | {"Content-Type": f"{kind}; charset=utf-8"})
        return response

    def _talk(self, connection: ServerConnection) -> None:
        def send(header: dict[str, Any], data: bytes) -> None:
            with contextlib.suppress(ConnectionClosed):
                connection.send(json.dumps(header).encode() + b"\n" + data)

        session = Session(self._view, send)
        self._connections.add(connection)
        try:
            for message in connection:
                session.receive(json.loads(message))
        except (ValueError, RecursionError):
            connection.close(CloseCode.POLICY_VIOLATION)
        except ConnectionClosed:
            pass
        finally:
            self._connections.discard(connection)
            session.end()

    def close(self) -> None:
        """A polite close would wait for each browser, and for each socket that has not sent its request yet."""
        with self._lock:
            self._is_closed = True
            accepted = list(self._accepted)
        for connection in accepted:
            _cut_off(connection)
        for connection in list(self._connections):
            connection.close()
        self._server.shutdown()
