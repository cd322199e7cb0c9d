"""A served window, as its clients see it."""

import http.client
import socket
import subprocess
import sys
import threading
import time
from urllib.parse import urlsplit

import numpy as np
import pytest
from helpers import eventually, opaque, pattern, run_python, same, saved
from live import Client, smooth, socket_of
from looks import LOOKS
from websockets.exceptions import ConnectionClosed, InvalidStatus

import gpubaton

RGB = pattern((6, 9, 3))


@pytest.fixture
def window():
    with gpubaton.Window(serve=True) as made:
        yield made


def status_of(window, path):
    connection = http.client.HTTPConnection(urlsplit(window.url).netloc, timeout=10)
    connection.request("GET", path)
    with connection.getresponse() as response:
        return response.status


def test_the_url_is_printed_and_is_of_the_loopback_address(capsys):
    with gpubaton.Window("loss", serve=True) as window, gpubaton.Window(serve=True) as other:
        assert f"loss: {window.url}\n" in capsys.readouterr().err
        assert window._outlet._server.socket.getsockname()[0] == urlsplit(window.url).hostname == "127.0.0.1"
        assert urlsplit(window.url).path != urlsplit(other.url).path
        assert len(urlsplit(window.url).path) > 30


def test_a_busy_port_is_named(window):
    with pytest.raises(gpubaton.UnsupportedError, match=r"cannot listen on 127.0.0.1:\d+: Address already in use"):
        gpubaton.Window(serve=urlsplit(window.url).port)


def test_nothing_is_served_without_the_token(window):
    path = urlsplit(window.url).path
    assert [status_of(window, path + each) for each in ("", "page.js", "viewer.js")] == [200] * 3
    assert {status_of(window, each) for each in ("/", "/page.js", path[:-2] + "/", "/pictures", "/%ff/")} == {403}
    assert {status_of(window, path + each) for each in ("server.py", "../page.js")} == {404}


@pytest.mark.parametrize("origin", ["http://elsewhere.example", "http://127.0.0.1:1", "null", None])
def test_another_page_cannot_connect(window, origin):
    with pytest.raises(InvalidStatus, match="403"), socket_of(window.url, origin=origin):
        pass


@pytest.mark.parametrize(
    "message",
    ["x" * 513, "[", "[]", "[" * 500, '{"type": "probe", "x": NaN, "y": 0}', '{"type": "input", "kind": []}', b"\xff"],
    ids=lambda given: repr(given[:12]),
)
def test_a_bad_message_ends_only_its_own_connection(window, message):
    window.show(RGB)
    with Client(window) as bad, Client(window) as good:
        bad.socket.send(message)
        with pytest.raises(ConnectionClosed):
            bad.receive()
        same(good.next()[1], opaque(RGB))


def test_a_browser_gets_the_latest_picture_and_nothing_unasked(window, monkeypatch):
    encode, calls = window._live.encoder.encode, []
    monkeypatch.setattr(window._live.encoder, "encode", lambda *given: calls.append(given) or encode(*given))
    with Client(window) as client:
        for seed in range(30):
            window.show(pattern((6, 9, 3), seed=seed))
        time.sleep(0.2)
        assert calls == []
        same(client.next()[1], opaque(pattern((6, 9, 3), seed=29)))
        client.send(type="next")
        time.sleep(0.7)
        assert len(calls) == 1
        window.show(RGB)
        same(client.receive()[1], opaque(RGB))


def test_only_a_picture_that_is_asked_for_is_painted(window, monkeypatch, tmp_path):
    paint, painted = gpubaton._native.paint_on_host, []
    monkeypatch.setattr(gpubaton._native, "paint_on_host", lambda *given: painted.append(paint(*given)))
    for seed in range(30):
        window.show(pattern((6 + seed, 9, 3), seed=seed))
    assert painted == []
    with Client(window) as client:
        same(client.next()[1], opaque(pattern((35, 9, 3), seed=29)))
    same(saved(window, tmp_path), opaque(pattern((35, 9, 3), seed=29)))
    assert len(painted) == 1


@pytest.mark.parametrize("case", LOOKS)
def test_a_late_browser_sees_the_array_as_it_was_shown(window, tmp_path, case):
    array, options, _ = LOOKS[case]
    with gpubaton.Window(headless=True) as plain:
        plain.show(array, **options)
        wanted = saved(plain, tmp_path)
    changing = np.repeat(array[::-1], 2, axis=-1)
    window.show(changing[::-1, ..., ::2], **options)
    changing.fill(0)
    same(saved(window, tmp_path), wanted)


@pytest.mark.parametrize("wrong", [np.zeros(5), np.zeros((0, 5)), np.zeros((5, 5), "complex128")])
def test_a_wrong_array_is_refused_at_once_and_leaves_the_picture(window, wrong):
    window.show(RGB)
    with pytest.raises((gpubaton.BadArgumentError, gpubaton.IncompatibleFormatError)):
        window.show(wrong)
    with Client(window) as client:
        same(client.next()[1], opaque(RGB))


def test_an_array_that_is_too_large_to_copy_is_painted_at_once(window, monkeypatch):
    monkeypatch.setattr("gpubaton._show.painters._MOST_COPIED_ELEMENTS", RGB.size)
    with Client(window) as client:
        for seed in range(4):
            array = pattern((6 + seed % 2, 9, 3), seed=seed)
            window.show(array)
            assert (window._feed._deferred is None) == (seed % 2 == 1)
            wanted, array[:] = opaque(array), 0
            same(client.next()[1], wanted)


def test_a_picture_that_stays_becomes_exact(window):
    picture = smooth(300, 400)
    window.show(picture)
    with Client(window) as client:
        header, found = client.next()
        assert not header["is_exact"]
        assert np.abs(found[..., :3] - picture.astype(int)).mean() < 2
        same(client.next()[1], opaque(picture))


def test_the_value_is_the_arrays_own_and_a_pause_keeps_it(window):
    batch = np.arange(5 * 6 * 7, dtype="float32").reshape(5, 6, 7) / 8
    window.show(batch)
    with Client(window) as client:
        client.next()
        client.send(type="pause")
        assert client.receive()[0]["is_paused"]
        window.show(-batch)
        for x, y, wanted in [(11, 9, f"picture 4, row 1, column 2: {batch[4, 1, 2]}"), (7, 0, ""), (-1, 99, "")]:
            client.send(type="probe", x=x, y=y)
            assert client.value() == wanted


def test_a_browser_that_reads_nothing_holds_neither_the_loop_nor_the_close():
    noise = [pattern((1000, 1000, 3), seed=seed) for seed in range(2)]
    with gpubaton.Window(serve=True) as window, socket_of(window.url, max_queue=1, close_timeout=0) as stuck:
        stuck.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        for step in range(100):
            stuck.send('{"type": "next"}')
            window.show(noise[step % 2])
            time.sleep(0.02)
        assert window._live.sessions[0]._shown.picture.number < 80
        with Client(window) as other:
            window.show(RGB)
            same(other.next()[1], opaque(RGB))
        with socket.create_connection(("127.0.0.1", urlsplit(window.url).port)):  # It never asks for anything.
            start = time.monotonic()
            window.close()
        assert time.monotonic() - start < 2
    eventually(
        lambda: not [each for each in threading.enumerate() if each.name in ("gpubaton live view", "gpubaton server")]
    )


def test_a_browser_that_vanishes_leaves_no_key_held(window):
    assert window.events() == []
    with Client(window) as client:
        for x in range(50):
            client.send(type="input", kind="move", x=x, y=1)
        client.send(type="input", kind="press", name="w")
        eventually(lambda: window.held == {"w"})
    eventually(lambda: not window.held)
    assert window.events() == [("move", 49, 1, "", 0), ("press", 0, 0, "w", 0), ("release", 0, 0, "w", 0)]


def test_a_program_may_end_while_it_is_watched():
    program = f"""
        import gpubaton, io, numpy, sys
        sys.path.append({__file__!r}.rpartition("/")[0])
        from live import Client
        sys.stderr = io.StringIO()
        window = gpubaton.Window(serve=True)
        sys.stderr = sys.__stderr__
        window.show(numpy.ones((5, 5)))
        print(Client(window).next()[1].shape)
    """
    assert run_python(program) == "(5, 5, 4)\n"


def test_the_command_serves_a_channel(hub, vulkan, host, tmp_path, monkeypatch):
    tmp_path.chmod(0o700)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    depth = np.float32(np.arange(256).reshape(8, 32) / 16 + 2)
    command = [sys.executable, "-m", "gpubaton", "view", "--serve", "camera"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as viewer:
        try:
            with Client(viewer.stderr.readline().split()[-1]) as client:
                for array, kind, value in [
                    (RGB, "bgra8-unorm", "{}, {}, {}, 255".format(*RGB[1, 2])),
                    (depth, "r32-float", "4.125"),
                ]:
                    buffer = hub.buffer(array.shape, array.dtype)
                    host.upload(buffer, array)
                    desc = gpubaton.TextureDesc(*array.shape[1::-1], kind)
                    with hub.publish("camera", desc, policy="latest") as channel:
                        channel.wait_for_subscribers(timeout=20)
                        with channel.write(vulkan) as frame:
                            vulkan.to_texture(buffer, frame.texture)
                        header, picture = client.next()
                        assert (header["notice"], picture.shape[:2]) == ("", array.shape[:2])
                        client.send(type="probe", x=2, y=1)
                        assert client.value() == f"row 1, column 2: {value}"
                    assert client.receive()[0]["notice"] == "The publisher has gone."
        finally:
            viewer.terminate()
    assert viewer.returncode == 0
