import contextlib
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest
from helpers import downloaded, hide_vulkan, pass_through, pattern, same

import gpubaton
from gpubaton import BufferDesc, TextureDesc


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))


def connect(hub, desc, name="test"):
    subscriber, publisher = hub.subscribe(name), hub.publish(name, desc)
    publisher.wait_for_subscribers(timeout=30)
    return publisher, subscriber


def test_each_frame_arrives_with_its_shape_and_dtype(hub, host):
    publisher, subscriber = connect(hub, BufferDesc((5, 3), "float32"))
    sent = [
        (pattern((5, 3), "float32"), {}),
        (pattern((2, 3), "float32"), {"shape": (2, 3)}),
        (np.arange(15).reshape(5, 3), {"dtype": np.int64}),
        (pattern((3, 40, 50)), {"shape": iter([3, 40, 50]), "dtype": "uint8"}),
        (np.array([True, False]), {"shape": 2, "dtype": bool}),
        (np.array(1 + 2j), {"shape": (), "dtype": "complex128"}),
        (np.zeros((0, 4), "float16"), {"shape": (0, 4), "dtype": "float16"}),
        (pattern((5, 3), "float32"), {}),
    ]
    for array, options in sent:
        with publisher.write(host, timeout=30, **options) as frame:
            assert frame.size == array.nbytes
            host.upload(frame.buffer, array)
        with subscriber.read(host, timeout=30) as frame:
            assert (frame.buffer.shape, frame.buffer.dtype, frame.size) == (array.shape, array.dtype.name, array.nbytes)
            same(downloaded(host, frame.buffer), array)


def test_a_frame_whose_size_was_lowered_is_plain_bytes(hub, host):
    publisher, subscriber = connect(hub, BufferDesc(8, "float32"))
    with publisher.write(host) as frame:
        frame.size = 6
    with subscriber.read(host, timeout=30) as frame:
        assert (frame.size, frame.buffer.dtype) == (6, "uint8")


def test_frames_that_grow_slowly_share_their_slots(hub, host):
    publisher = hub.publish("test", BufferDesc(1000), slots=1)
    resources = {pass_through(publisher.write(host, shape=size)).resource._id for size in range(1000, 2000, 5)}
    assert len(resources) <= 5


def test_a_shape_that_cannot_be_sent_is_refused(hub, host):
    buffers, textures = hub.publish("a", BufferDesc(4)), hub.publish("b", TextureDesc(4, 4))
    for publisher, options, words in [
        (buffers, {"shape": (1,) * 9}, "more than 8 axes"),
        (buffers, {"shape": -1}, "negative"),
        (buffers, {"dtype": "float128"}, "dtype is"),
        (textures, {"shape": 4}, "carries textures"),
    ]:
        with pytest.raises(gpubaton.BadArgumentError, match=words):
            pass_through(publisher.write(host, **options))
        pass_through(publisher.write(host))


def test_one_call_waits_for_several_channels(hub, host):
    publishers, subscribers = zip(*(connect(hub, BufferDesc(4), name) for name in "abc"))
    with pytest.raises(gpubaton.TimedOutError, match="on 'a', 'b', 'c'"):
        gpubaton.wait_for_frames(subscribers, timeout=0.01)
    late = threading.Timer(0.2, pass_through, [publishers[1].write(hub.host())])
    late.start()
    assert gpubaton.wait_for_frames(subscribers, timeout=30) == [subscribers[1]]
    late.join()
    pass_through(subscribers[1].read(host, timeout=0))
    publishers[2].close()
    assert gpubaton.wait_for_frames(iter(subscribers), timeout=30) == [subscribers[2]]
    with pytest.raises(gpubaton.ClosedError):
        pass_through(subscribers[2].read(host, timeout=0))
    subscribers[0].close()
    with pytest.raises(gpubaton.StaleHandleError, match="subscriber is closed"):
        gpubaton.wait_for_frames(subscribers)
    with pytest.raises(gpubaton.BadArgumentError, match="1 to 64"):
        gpubaton.wait_for_frames([])
    with pytest.raises(TypeError, match="not Publisher"):
        gpubaton.wait_for_frames(publishers)


@pytest.mark.parametrize("ends_hub", [False, True])
@pytest.mark.parametrize("raised, told", [(KeyError, gpubaton.PeerLostError), (SystemExit, gpubaton.ClosedError)])
def test_a_publisher_that_an_error_has_ended_does_not_pass_for_finished(hub, host, ends_hub, raised, told):
    subscriber = hub.subscribe("test")
    with gpubaton.Hub() as other:
        port, publisher = other.host(), other.publish("test", BufferDesc(4))
        with contextlib.suppress(raised), other if ends_hub else publisher:
            publisher.wait_for_subscribers(timeout=30)
            pass_through(publisher.write(port))
            raise raised
    pass_through(subscriber.read(host, timeout=30))
    with pytest.raises(told, match=subscriber.name):
        pass_through(subscriber.read(host, timeout=30))


@pytest.mark.parametrize("raised, told", [("KeyError", gpubaton.PeerLostError), ("SystemExit", gpubaton.ClosedError)])
def test_an_uncaught_error_does_not_pass_for_finished(hub, host, raised, told):
    subscriber = hub.subscribe("test")
    program = f"""import gpubaton
def main():
    hub = gpubaton.Hub()
    port, publisher = hub.host(), hub.publish("test", gpubaton.BufferDesc(4))
    publisher.wait_for_subscribers(timeout=30)
    with publisher.write(port):
        pass
    raise {raised}
main()"""
    subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60, check=False)
    pass_through(subscriber.read(host, timeout=30))
    with pytest.raises(told, match=subscriber.name):
        pass_through(subscriber.read(host, timeout=30))


def test_a_new_publisher_clears_away_the_sockets_of_dead_ones(hub, host, tmp_path, monkeypatch):
    with hub.publish("alive", BufferDesc(4)):
        monkeypatch.chdir(tmp_path / "gpubaton")
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as dead:
            dead.bind("dead")
        with hub.publish("new", BufferDesc(4)):
            assert sorted(each.name for each in (tmp_path / "gpubaton").iterdir()) == ["alive", "new"]


def test_a_channel_that_cannot_be_opened_names_the_cause(hub, host):
    with pytest.raises(gpubaton.OutOfMemoryError, match="do not fit"):
        hub.publish("test", BufferDesc(1 << 40, host_visible=True))
    cause = pytest.raises(gpubaton.UnsupportedError, match="needs a Vulkan driver.*: vulkan is in the hub's disable=$")
    with gpubaton.Hub(disable=["vulkan", "cuda"]) as bare, cause:
        bare.host()
        bare.publish("test", BufferDesc(4))


PUBLISHER = """
import torch, gpubaton
with gpubaton.Hub() as hub:
    cuda = hub.cuda()
    with hub.publish("test", gpubaton.BufferDesc(1, "bfloat16")) as channel:
        channel.wait_for_subscribers(timeout=60)
        for number in range(1, 41):
            with channel.write(cuda, shape=(number, 50_000), timeout=60) as frame:
                torch.cuda._sleep(number % 2 * 20_000_000)
                torch.from_dlpack(frame.view).fill_(number)
        assert channel.stats.sync == "gpu"
"""


@pytest.mark.parametrize("disabled", [[], ["vulkan"]])
def test_torch_tensors_come_from_a_process_with_no_vulkan(torch, disabled, monkeypatch):
    with gpubaton.Hub(disable=disabled) as hub, hub.subscribe("test") as subscriber:
        cuda, wrong = hub.cuda(), []
        hide_vulkan(monkeypatch)
        with subprocess.Popen([sys.executable, "-c", PUBLISHER]) as publisher:
            for number in range(1, 41):
                with subscriber.read(cuda, timeout=60) as frame:
                    tensor = torch.from_dlpack(frame.view)
                    assert (tensor.shape, tensor.dtype) == ((number, 50_000), torch.bfloat16)
                    torch.cuda._sleep((number % 5 == 0) * 100_000_000)
                    wrong.append((tensor != number).sum())
        assert (publisher.returncode, subscriber.stats.sync, sum(map(int, wrong))) == (0, "gpu", 0)


def test_a_subscriber_with_no_vulkan_learns_the_remedy(gpu, hub, cuda):
    remedy = pytest.raises(gpubaton.UnsupportedError, match="would share through CUDA if its hub disabled Vulkan")
    with hub.publish("test", BufferDesc(4)), gpubaton.Hub(disable=["vulkan"]) as other, remedy:
        pass_through(other.subscribe("test").read(other.cuda(), timeout=30))
