import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import downloaded, opaque, outlast_a_read, pass_through, pattern, read_in_opengl, run_python, same, stall
from PIL import Image

import gpubaton
from gpubaton import BufferDesc, TextureDesc


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))


def connect(hub, desc, **options):
    subscriber, publisher = hub.subscribe("test"), hub.publish("test", desc, **options)
    publisher.wait_for_subscribers(timeout=30)
    return publisher, subscriber


def test_a_read_that_could_not_end_ends_later(hub, host, vulkan):
    publisher, subscriber = connect(hub, BufferDesc(4))
    for _ in range(2):
        pass_through(publisher.write(host))
    for number in range(2):
        with pytest.raises(gpubaton.ConflictError, match="still holds the frame"):
            outlast_a_read(subscriber.read(host, timeout=30), vulkan, number)
    subscriber.close()


def test_a_port_may_be_closed_inside_a_frame(hub, host):
    publisher, subscriber = connect(hub, BufferDesc(4))
    for begin in (publisher.write, subscriber.read):
        port = hub.host()
        with begin(port, timeout=30):
            port.close()
    pass_through(publisher.write(host, timeout=30))
    assert pass_through(subscriber.read(host, timeout=30)).number == 1


def test_frames_pass_with_their_data_through_a_resize(hub, host, gl, context):
    publisher, subscriber = connect(hub, BufferDesc((5, 3), "float32"))
    points, picture = pattern((5, 3), "float32"), pattern((4, 6, 4))
    with publisher.write(host) as frame:
        host.upload(frame.resource, points)
        frame.user, frame.timestamp = b"hello", -7
    publisher.resize(TextureDesc(6, 4))
    with pytest.raises(KeyError), publisher.write(host):
        raise KeyError
    with publisher.write(host) as frame:
        host.upload(frame.resource, picture)
    with subscriber.read(host, timeout=30) as frame:
        assert (frame.number, frame.timestamp, frame.user.rstrip(b"\0"), frame.size) == (0, -7, b"hello", 60)
        same(read_in_opengl(gl, context, frame.buffer.reinterpret((5, 3), "float32")), points)
        with pytest.raises(gpubaton.IncompatibleFormatError, match="frame 0 is a buffer"):
            host.download(frame.texture)
    with subscriber.read(gl) as frame:
        same(downloaded(host, frame.texture), picture)
        with pytest.raises(gpubaton.IncompatibleFormatError, match="frame 1 is a texture"):
            host.download(frame.buffer)
        with pytest.raises(gpubaton.ConflictError, match="only its publisher writes"):
            host.upload(frame.resource, picture)
    subscriber.confirm(frame)
    assert (publisher.stats.written, publisher.stats.subscribers) == (2, 1)
    assert (subscriber.stats.process, subscriber.stats.policy) == (os.getpid(), "every")


def test_channels_are_listed_and_names_checked(hub, host):
    assert gpubaton.channels() == []
    with hub.publish("é b", TextureDesc(6, 4, "r16-float"), policy="latest"), hub.publish("a", BufferDesc(9)):
        found = [(each.name, each.policy, each.format, each.width, each.size) for each in gpubaton.channels()]
        assert found == [("a", "every", None, 0, 9), ("é b", "latest", "r16-float", 6, 48)]
        with pytest.raises(gpubaton.ConflictError, match="publishes it already"):
            hub.publish("a", BufferDesc(9))
    with pytest.raises(gpubaton.BadArgumentError, match="has a slash"):
        hub.subscribe("a/b")
    assert gpubaton.channels() == []


def test_a_wait_times_out_leaves_its_port_free_and_ends_with_a_close(hub, host):
    publisher, subscriber = connect(hub, BufferDesc(4), slots=1)
    with pytest.raises(gpubaton.TimedOutError, match="no frame came"), subscriber.read(host, timeout=0.06):
        pass
    with pytest.raises(gpubaton.TimedOutError, match="only 1 of 2"):
        publisher.wait_for_subscribers(2, timeout=0)
    got = []

    def read():
        with pytest.raises(gpubaton.StaleHandleError):
            while True:
                with subscriber.read(host) as frame:
                    got.append(bytes(downloaded(host, frame.resource)))

    reader = threading.Thread(target=read)
    reader.start()
    for value in range(20):
        with publisher.write(host, timeout=30) as frame:
            host.upload(frame.resource, bytes([value] * 4))
    with pytest.raises(KeyError), publisher.write(host, timeout=30):  # once the last is read
        raise KeyError
    subscriber.close()
    reader.join()
    assert got == [bytes([value] * 4) for value in range(20)]


PUBLISH = """
import gpubaton, sys
hub = gpubaton.Hub()
host = hub.host()
channel = hub.publish("test", gpubaton.BufferDesc(4), policy="latest")
channel.wait_for_subscribers(timeout=30)
with channel.write(host) as frame:
    host.upload(frame.resource, b"last")
"""


def test_an_exit_closes_the_channel_and_a_kill_loses_the_peer(hub, host):
    subscriber = hub.subscribe("test")
    for killed, error in [(False, gpubaton.ClosedError), (True, gpubaton.PeerLostError)]:
        if killed:
            program = PUBLISH + "import os; os.kill(os.getpid(), 9)"
            assert subprocess.run([sys.executable, "-c", program], check=False).returncode == -signal.SIGKILL
        else:
            run_python(PUBLISH)
        with subscriber.read(host, timeout=30) as frame:
            assert frame.number == 0
        with pytest.raises(error), subscriber.read(host, timeout=30):
            pass
        with subscriber.repeat(host) as frame:
            assert bytes(downloaded(host, frame.resource)) == b"last"
        assert subscriber.stats.process is None


def test_an_array_outlives_its_channel_and_hub(context):
    hub = gpubaton.Hub()
    host = hub.host()
    publisher, subscriber = connect(hub, BufferDesc(4, host_visible=True))
    with publisher.write(host) as frame:
        np.asarray(frame.view)[:] = 5
    with subscriber.read(host, timeout=30) as frame:
        array = np.asarray(frame.view)
    hub.close()
    assert gpubaton.channels() == [] and not array.flags.writeable and array.tolist() == [5] * 4


def view(*options):
    command = [Path(gpubaton.__file__).parents[2] / "gpubaton", "view", "test", "--validate", *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=100, check=False)


@pytest.mark.parametrize("format", ["r32-float", "rgba32-float", "bgra8-unorm", "rgba8-srgb", "rgba8-uint", "r8-uint"])
def test_the_command_views_the_valid_part_of_any_colour_format(hub, host, tmp_path, format):
    shape = (9, 14) if format in ("r32-float", "r8-uint") else (9, 14, 4)
    wanted = pattern(shape)
    with hub.publish("test", TextureDesc(14, 9, format), policy="latest") as publisher:
        with publisher.write(host) as frame:
            host.upload(frame.resource, pattern(shape, "float32" if "float" in format else "uint8"))
            frame.width, frame.height = 11, 7
        result = view("--out", tmp_path / "out.png")
    assert result.returncode == 0, result.stderr
    wanted = opaque(np.dstack([wanted] * 3)) if wanted.ndim == 2 else wanted
    same(np.asarray(Image.open(tmp_path / "out.png")), wanted[:7, :11, [2, 1, 0, 3] if "bgra" in format else ...])


@pytest.mark.parametrize("desc, words", [(BufferDesc(4), "carries buffers"), (TextureDesc(4, 4, "nv12"), "nv12")])
def test_the_command_says_what_it_cannot_view(hub, host, tmp_path, desc, words):
    with hub.publish("test", desc, policy="latest") as publisher:
        with publisher.write(host):
            pass
        result = view("--out", tmp_path / "out.png")
    assert result.returncode == 1 and words in result.stderr


def test_torch_is_ordered_on_the_gpu_at_both_ends(torch, cuda, hub):
    publisher, subscriber = connect(hub, BufferDesc(1 << 18, "int32"), slots=1)
    writing, reading, sums = torch.cuda.Stream(), torch.cuda.Stream(), []
    reader = hub.cuda()
    for value in range(6):
        with torch.cuda.stream(writing), publisher.write(cuda, timeout=30) as frame:
            if value % 2:
                stall(torch)
            torch.from_dlpack(frame.view).fill_(value)
        with torch.cuda.stream(reading), subscriber.read(reader, timeout=30) as frame:
            if value % 2:
                stall(torch)
            sums.append(torch.from_dlpack(frame.view).view(torch.int32).sum())
    torch.cuda.synchronize()
    assert [int(each) for each in sums] == [value << 18 for value in range(6)]
    assert (publisher.stats.sync, subscriber.stats.sync, hub.counters.bytes_copied) == ("gpu", "gpu", 0)


def test_a_frames_resource_can_be_a_key_and_a_preview_need_not_count(hub, vulkan):
    publisher = hub.publish("keys", gpubaton.TextureDesc(4, 4))
    preview = hub.subscribe("keys", observe=True)
    publisher.wait_for_subscribers(timeout=30)
    with pytest.raises(gpubaton.TimedOutError, match="only 0 of 1"):
        publisher.wait_for_subscribers(observers=False, timeout=0)
    preview.close()
    subscriber, written, read = hub.subscribe("keys"), set(), set()
    publisher.wait_for_subscribers(observers=False, timeout=30)
    for _ in range(12):
        with publisher.write(vulkan, timeout=30) as frame:
            written.add(frame.resource)
        with subscriber.read(vulkan, timeout=30) as frame:
            read.add(frame.resource)
    assert (len(written), len(read)) == (3, 3)
