"""Order between the frameworks' streams and the ports. Each race also runs with the waits taken out, and must lose."""

import contextlib
import logging
import weakref

import numpy as np
import pytest
from helpers import downloaded, same, stall

import gpubaton
from gpubaton import _native

WORDS = 4 << 20


@pytest.fixture(params=["with-waits", "without-waits"])
def race(request, monkeypatch, torch, caplog):
    """Runs frame(number), which gives the number that was read. The first loads kernels, which waits for the GPU."""

    def run(frame):
        frame(1)
        torch.cuda.synchronize()
        if request.param == "without-waits":
            monkeypatch.setattr(_native, "stream_join", lambda *_: None)
            caplog.set_level(logging.CRITICAL, "gpubaton")  # The write check may see the race too.
        found = []
        for number in (2, 3, 4):
            found.append(frame(number))
            torch.cuda.synchronize()
        assert (found == [2, 3, 4]) == (request.param == "with-waits"), found

    return run


def test_vulkan_waits_for_a_slow_side_stream(race, torch, hub, host, cuda, vulkan):
    buffer, texture, side = (
        hub.buffer((2048, 2048), "float32"),
        hub.texture(2048, 2048, "r32-float"),
        torch.cuda.Stream(),
    )

    def frame(number):
        with torch.cuda.stream(side), cuda.discard(buffer) as view:
            tensor = torch.from_dlpack(view)
            stall(torch)
            tensor.fill_(number)
        vulkan.to_texture(buffer, texture)
        return downloaded(host, texture).min()

    race(frame)


def read_with_torch(torch, side, _, view):
    with torch.cuda.stream(side):
        return torch.from_dlpack(view).min().item()


def read_with_cupy(cupy, side, _, view):
    with cupy.cuda.ExternalStream(side.cuda_stream):
        return cupy.from_dlpack(view).min().item()


def read_with_jax(jax, _, port, view):
    least = jax.numpy.from_dlpack(view).min()
    port.wait_for(least)
    return least.item()


@pytest.mark.parametrize("reader", [read_with_torch, read_with_cupy, read_with_jax])
def test_each_framework_waits_for_a_slow_producer(request, race, torch, hub, reader):
    framework = request.getfixturevalue(reader.__name__.removeprefix("read_with_"))
    writing, reading = torch.cuda.Stream(), torch.cuda.Stream()
    producer, consumer, buffer = hub.cuda(writing), hub.cuda(torch.cuda.Stream()), hub.buffer(WORDS, "int32")

    def frame(number):
        with torch.cuda.stream(writing), producer.discard(buffer) as view:
            tensor = torch.from_dlpack(view)
            stall(torch)
            tensor.fill_(number)
        with consumer.read(buffer) as view:
            return reader(framework, reading, consumer, view)

    race(frame)


def test_a_writer_waits_for_a_slow_reader(race, torch, hub, host, cuda):
    buffer, side, copy = hub.buffer(WORDS, "int32"), torch.cuda.Stream(), torch.empty(WORDS, device="cuda")

    def frame(number):
        host.upload(buffer, np.full(WORDS, number, "int32"))
        with cuda.read(buffer) as view, torch.cuda.stream(side):  # the stream is no longer current at the end
            tensor = torch.from_dlpack(view)
            stall(torch)
            copy.copy_(tensor)
        host.upload(buffer, np.zeros(WORDS, "int32"))
        side.synchronize()
        return copy.min().item()

    race(frame)


def test_a_writer_waits_for_a_slow_reader_in_cupy(race, torch, cupy, hub, host, cuda):
    buffer, side, copy = hub.buffer(WORDS, "int32"), torch.cuda.Stream(), cupy.empty(WORDS, "int32")

    def frame(number):
        host.upload(buffer, np.full(WORDS, number, "int32"))
        with cuda.read(buffer) as view, cupy.cuda.ExternalStream(side.cuda_stream):
            array = cupy.from_dlpack(view)
            with torch.cuda.stream(side):
                stall(torch)
            cupy.copyto(copy, array)
        host.upload(buffer, np.zeros(WORDS, "int32"))
        side.synchronize()
        return copy.min().item()

    race(frame)


def test_a_writer_waits_for_a_slow_reader_in_jax(jax, monkeypatch, hub, host, cuda):
    buffer, zeros = hub.buffer(WORDS, "int32"), jax.numpy.zeros((8192, 8192))

    @jax.jit
    def read_slowly(array, matrix):
        for _ in range(40):
            matrix = matrix @ matrix
        return array[matrix.max().astype("int32")]

    def frame(number, wait_for):
        host.upload(buffer, np.full(WORDS, number, "int32"))
        with cuda.read(buffer) as view:
            found = read_slowly(jax.numpy.from_dlpack(view), zeros)
            wait_for(found)
        host.upload(buffer, np.zeros(WORDS, "int32"))
        return found.item()

    assert [frame(number, cuda.wait_for) for number in (1, 2, 3)] == [1, 2, 3]
    assert [frame(number, lambda _: None) for number in (4, 5, 6)] == [4, 5, 6]
    monkeypatch.setattr("gpubaton._ports.cuda.is_called_by_jax", lambda: False)
    assert 0 in [frame(number, lambda _: None) for number in (7, 8, 9)]


def test_a_conversion_waits_for_the_current_stream(race, torch, hub, host, cuda):
    texture, side, tensor = hub.texture(64, 64, "r32-float"), torch.cuda.Stream(), torch.zeros(64, 64, device="cuda")

    class Unordered:  # torch's own __dlpack__ would order it too
        __cuda_array_interface__ = tensor.__cuda_array_interface__

    def frame(number):
        with torch.cuda.stream(side):
            stall(torch)
            tensor.fill_(number)
            cuda.to_texture(Unordered(), texture)
        return downloaded(host, texture).min()

    race(frame)


def test_a_port_with_its_own_stream_waits_for_a_tensors(race, torch, hub, host):
    port, texture, side = hub.cuda(torch.cuda.Stream()), hub.texture(64, 64, "r32-float"), torch.cuda.Stream()
    tensor = torch.zeros(64, 64, device="cuda")

    def frame(number):
        with torch.cuda.stream(side):
            stall(torch)
            tensor.fill_(number)
            port.to_texture(tensor, texture)
        return downloaded(host, texture).min()

    race(frame)


def test_the_importer_names_its_stream(torch, hub, host):
    port, texture, side = hub.cuda(torch.cuda.Stream()), hub.texture(64, 64, "r32-float"), torch.cuda.Stream()
    tensor, named = torch.zeros(64, 64, device="cuda"), []

    class Watched:
        __dlpack_device__ = tensor.__dlpack_device__

        def __dlpack__(self, **options):
            named.append(options["stream"])
            return tensor.__dlpack__(**options)

    for number in (1, 2, 3):
        with torch.cuda.stream(side):
            stall(torch)
            tensor.fill_(number)
            port.to_texture(Watched(), texture)
        assert downloaded(host, texture).min() == number
    assert named == [port.stream] * 3


@pytest.mark.parametrize("value", [None, -1, 1, 2, "real"])
def test_each_stream_value_means_what_dlpack_says(torch, cupy, hub, value):
    own, real = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)
    port, buffer = hub.cuda(own), hub.buffer(4, "int32")
    stream = {None: cupy.cuda.Stream.null, 1: cupy.cuda.Stream.null, 2: cupy.cuda.Stream.ptds}.get(value, real)
    with port.write(buffer) as view:
        torch.cuda.synchronize()
        with torch.cuda.stream(own):
            stall(torch)
        view.__dlpack__(stream=real.ptr if value == "real" else value)
        stream.synchronize()
        assert own.query() == (value != -1)


def test_a_stream_is_forgotten_at_the_end_of_its_hold(torch, hub, cuda, monkeypatch):
    joined, side = [], torch.cuda.Stream()
    with cuda.read(hub.buffer(4)):
        with cuda.read(hub.buffer(4)) as view:
            view.__dlpack__(stream=side.cuda_stream)
        monkeypatch.setattr(_native, "stream_join", lambda _, *streams: joined.extend(streams))
    assert side.cuda_stream not in joined


def test_an_unknown_librarys_array_is_kept_under_a_slow_conversion(torch, hub, cuda):
    class Foreign:
        def __init__(self):
            self.tensor = torch.zeros(6, 9, device="cuda")
            self.__cuda_array_interface__ = self.tensor.__cuda_array_interface__

    texture, array = hub.texture(9, 6), Foreign()
    watch = weakref.ref(array)
    cuda.to_texture(Foreign(), texture)
    stall(torch)
    cuda.to_texture(array, texture)
    del array
    cuda.to_texture(Foreign(), texture)
    assert watch() is not None
    cuda.finish()
    assert watch() is None


def test_stream_0_and_the_per_thread_port_are_refused(hub, cuda):
    with cuda.read(hub.buffer(4)) as view, pytest.raises(BufferError, match="stream is 0"):
        view.__dlpack__(stream=0)
    with pytest.raises(gpubaton.Error, match="per-thread"):
        hub.cuda(2)


def test_a_capture_is_refused_and_survives(torch, hub, host, cuda):
    buffer, texture, graph = hub.buffer((4, 5), "float32"), hub.texture(5, 4), torch.cuda.CUDAGraph()
    with cuda.write(buffer) as view:
        tensor = torch.from_dlpack(view).add_(1)
    with torch.cuda.graph(graph):
        tensor.add_(1)
        with pytest.raises(gpubaton.UnsupportedError, match="graph capture"), cuda.write(buffer):
            pass
        with pytest.raises(gpubaton.UnsupportedError, match="graph capture"):
            cuda.to_texture(tensor, texture)
        tensor.mul_(3)
    with cuda.write(buffer):
        graph.replay()
    same(downloaded(host, buffer), np.full((4, 5), 6, "float32"))


@pytest.mark.parametrize("stream", [None, -1, 1, 2, "capturing"])
def test_an_export_during_a_capture_leaves_it_whole(torch, hub, host, cuda, stream):
    buffer, graph = hub.buffer(4, "float32"), torch.cuda.CUDAGraph()
    with cuda.write(buffer) as view:
        tensor = torch.from_dlpack(view).add_(1)
        with torch.cuda.graph(graph):
            with contextlib.suppress(gpubaton.UnsupportedError, BufferError):  # it may refuse
                view.__dlpack__(stream=torch.cuda.current_stream().cuda_stream if stream == "capturing" else stream)
            tensor.add_(2)
        graph.replay()
    same(downloaded(host, buffer), np.full(4, 3, "float32"))
