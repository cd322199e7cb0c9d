"""Holds, pools, fences, rings, and the decoder's pass."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import downloaded, outlast_a_read, pass_through, pattern, same

import gpubaton
from gpubaton._base.waiting import retry

WORDS = gpubaton.BufferDesc(4, "int32", host_visible=True)


def test_a_block_that_raises_gives_the_resource_back(hub, host, vulkan):
    buffer = hub.buffer(4)
    with pytest.raises(KeyError), vulkan.write(buffer):
        raise KeyError
    same(downloaded(host, buffer), np.zeros(4, "uint8"))
    assert str(buffer.route(vulkan, host)) == "host-copy/host"


def test_a_hold_takes_all_or_none(hub, host, vulkan):
    free, taken = hub.buffer(4), hub.buffer(4)
    with host.read(taken):
        with pytest.raises(gpubaton.ConflictError), vulkan.hold(read=[free], write=[taken]):
            pass
        with pytest.raises(gpubaton.AlreadyAcquiredError), host.read(taken):
            pass
        with host.write(free), vulkan.read(taken) as view:
            assert view.resource is taken


def test_a_pool_reuses_what_no_array_has(hub, host):
    pool = hub.pool()
    with host.discard(pool.buffer(64, host_visible=True)) as view:
        array = np.from_dlpack(view)
    del view
    second = pool.buffer(64, host_visible=True)
    assert (pool.stats.taken, pool.stats.reused) == (2, 0)
    del array
    third = pool.buffer(64, host_visible=True)
    assert (pool.stats.created, pool.stats.reused) == (2, 1)
    del second, third
    pool.trim()
    assert pool.stats.spare == 0


def test_a_wait_lets_other_threads_run(hub, host, vulkan):
    fence = hub.fence()
    timer = threading.Timer(0.1, fence.signal, (vulkan, 5))
    timer.start()
    fence.wait(host, 5)
    timer.join()
    assert fence.value == 5
    with pytest.raises(gpubaton.OutOfOrderError):
        fence.signal(host, 4)


def test_a_wait_ends_at_the_timeout():
    with gpubaton.Hub(timeout=0.05) as hub, pytest.raises(TimeoutError):
        hub.fence().wait(hub.host(), 1)


def test_every_frame_reaches_another_thread_across_a_resize(hub, host):
    reader, ring = hub.host(), hub.ring(WORDS, slots=3)

    def consume():
        frames = []
        with pytest.raises(gpubaton.ClosedError):
            while True:
                with ring.read(reader) as frame:
                    frames.append((frame.timestamp, frame.user[:2], np.asarray(frame.view).tolist()))
        return frames

    with ThreadPoolExecutor() as threads:
        consumed = threads.submit(consume)
        for number in range(40):
            if number and number % 2 == 0:
                ring.resize(gpubaton.BufferDesc(4 + number // 2, "int32", host_visible=True))
            with ring.write(host) as frame:
                np.asarray(frame.view)[:] = number
                frame.timestamp, frame.user = 10 * number, b"hi"
        ring.end()
    assert consumed.result() == [(10 * number, b"hi", [number] * (4 + number // 2)) for number in range(40)]


def test_a_consumer_that_waits_leaves_its_port_to_the_producer(hub, host):
    ring, start = hub.ring(WORDS, slots=1), time.monotonic()

    def consume():
        for _ in range(200):
            with ring.read(host, timeout=10) as frame:
                yield frame.number

    with ThreadPoolExecutor() as threads:
        consumed = threads.submit(list, consume())
        for _ in range(200):
            with ring.write(host, timeout=10):
                pass
    assert consumed.result() == list(range(200))
    assert time.monotonic() - start < 10


def test_a_frame_is_repeated_only_after_the_timeout(hub, host):
    ring, times = hub.ring(WORDS, policy="latest", repeat=True), [time.monotonic()]
    with ring.write(host):
        pass
    for timeout in (30, 0.6):
        with ring.read(host, timeout=timeout) as frame:
            times.append(time.monotonic())
            assert frame.number == 0
    assert times[1] - times[0] < 10 and times[2] - times[1] >= 0.6


def test_the_latest_frame_is_read(hub, host):
    ring = hub.ring(WORDS, policy="latest")
    for number in range(5):
        with ring.write(host) as frame:
            np.asarray(frame.view)[:] = number
    with ring.read(host) as frame:
        assert np.asarray(frame.view).tolist() == [4] * 4
    assert (ring.stats.written, ring.stats.skipped) == (5, 4)


def test_a_write_that_raises_is_not_passed_on(hub, host):
    ring = hub.ring(WORDS)
    with pytest.raises(KeyError), ring.write(host):
        raise KeyError
    with pytest.raises(gpubaton.BadArgumentError, match="room for 64"), ring.write(host) as frame:
        frame.user = bytes(65)
    with pytest.raises(gpubaton.TimedOutError), ring.read(host, timeout=0.3):
        pass
    with ring.write(host):
        pass
    assert ring.stats.written == 1


def test_a_ring_does_not_wait_out_the_callers_own_hold(hub, host, vulkan):
    ring = hub.ring(WORDS, slots=1)
    resource = pass_through(ring.write(host)).resource
    with vulkan.write(resource), pytest.raises(gpubaton.ConflictError):
        pass_through(ring.read(host))
    assert pass_through(ring.read(host)).number == 0
    with vulkan.read(resource), pytest.raises(gpubaton.ConflictError):
        pass_through(ring.write(host))


def test_a_consumer_at_another_frame_is_no_reason_to_wait(hub, host, vulkan):
    ring = hub.ring(WORDS, consumers=2)
    first = pass_through(ring.write(host)).resource
    pass_through(ring.write(host))
    pass_through(ring.read(host))
    with ring.read(host), vulkan.write(first), pytest.raises(gpubaton.ConflictError):
        pass_through(ring.read(hub.host(), consumer=1))


def test_consumers_of_one_frame_take_turns(hub, host):
    ring, second = hub.ring(WORDS, consumers=2), hub.host()
    pass_through(ring.write(host))
    with ThreadPoolExecutor(1) as other, ring.read(host) as frame:
        gpubaton._native.release(host._handle, [frame.resource._id])
        with host.write(frame.resource):  # stands in for a read that counts as a write
            with pytest.raises(gpubaton.TimedOutError, match="the turn of consumer 1"):
                pass_through(ring.read(second, consumer=1, timeout=0))
            late = other.submit(pass_through, ring.read(second, consumer=1, timeout=30))
            time.sleep(0.1)
            assert not late.done()
        ended = time.monotonic()
    assert late.result().number == 0 and time.monotonic() - ended < 10


def test_a_consumer_that_has_left_keeps_no_old_slot(hub, host):
    ring = hub.ring(gpubaton.BufferDesc(1 << 20, host_visible=True), slots=1, consumers=2)
    for turn in (ring.write(host), ring.read(host), ring.read(host, consumer=1)):
        pass_through(turn)
    del turn
    ring.leave(1)
    ring.resize(WORDS)
    for _ in range(2):
        pass_through(ring.write(host))
        pass_through(ring.read(host))
    host.finish()
    assert hub.counters.bytes_allocated < 1 << 20


def test_each_party_may_close_its_port_or_its_frames_buffer(hub, host):
    ring = hub.ring(WORDS, consumers=2)
    for begin in (ring.write, ring.read):
        port = hub.host()
        with begin(port):
            port.close()
    assert pass_through(ring.read(host, consumer=1)).number == 0
    with ring.write(host) as frame:
        np.asarray(frame.view)[:] = 5
    with ring.read(host) as kept, ring.read(hub.host(), consumer=1) as other:
        other.buffer.close()
        assert np.asarray(kept.view).tolist() == [5] * 4
    ring.close()


def test_only_a_missing_frame_is_waited_for_again():
    def attempt(_):
        raise errors.pop(0)

    errors = [gpubaton.TimedOutError("no frame"), gpubaton.TimedOutError("a stuck device")]
    errors[1].api = "vulkan"
    with pytest.raises(TimeoutError, match="a stuck device"):
        retry(attempt, gpubaton.TimedOutError, time.sleep, None)


def test_a_read_that_could_not_end_ends_later(hub, host, vulkan):
    ring = hub.ring(WORDS)
    for _ in range(2):
        pass_through(ring.write(host))
    for number in range(2):
        with pytest.raises(gpubaton.ConflictError, match="still holds the frame"):
            outlast_a_read(ring.read(host), vulkan, number)
    ring.close()


def test_resizes_between_a_begin_and_its_frame_lose_nothing(hub, host, monkeypatch):
    ring, begin = hub.ring(WORDS), host._begin

    def resize_twice(uses):
        for size in (5, 6):
            ring.resize(gpubaton.BufferDesc(size, "int32", host_visible=True))
        begin(uses)

    monkeypatch.setattr(host, "_begin", resize_twice)
    assert pass_through(ring.write(host)).buffer.shape == (4,)


def test_an_endless_wait_can_be_interrupted(hub, host):
    ring, start = hub.ring(WORDS), time.monotonic()
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt), ring.read(host):
        pass
    assert time.monotonic() - start < 5


def test_a_decoded_picture_becomes_a_frame(hub, host, vulkan):
    nv12 = hub.buffer(12 * 4)
    host.upload(nv12, bytes([100] * 32 + [90, 200] * 8))
    decoder = gpubaton.Decoder(vulkan, None, frame_limit=1)
    frame = decoder.copy_picture(nv12, 8, 4, [0, 32], colour=gpubaton.Colour("bt709", full_range=True), timestamp=-3)
    assert (frame.width, frame.height, frame.timestamp, frame.colour.matrix) == (8, 4, -3, "bt709")
    np.testing.assert_allclose(downloaded(host, frame.texture), np.full((4, 8, 4), (213, 73, 29, 255)), atol=1)
    with pytest.raises(gpubaton.BusyError):
        decoder.copy_picture(nv12, 8, 4, [0, 32])
    del frame
    assert decoder.copy_picture(nv12, 8, 4, [0, 32]).number == 1


def test_a_frame_tells_its_own_tags_from_what_is_assumed(hub, vulkan):
    frame = gpubaton.Decoder(vulkan, None).copy_picture(hub.buffer(48), 8, 4, [0, 32])
    assert (frame.tags.matrix, frame.colour.matrix) == ("untagged", "bt601")


def test_a_decoder_that_waits_for_room_leaves_its_port_to_the_reader(hub, vulkan):
    nv12, decoder = hub.buffer(48), gpubaton.Decoder(vulkan, None, frame_limit=1, timeout=1)
    texture = decoder.copy_picture(nv12, 8, 4, [0, 32]).texture

    def read_and_close():
        with texture, vulkan.read(texture):
            pass

    reader = threading.Timer(0.1, read_and_close)
    reader.start()
    second = decoder.copy_picture(nv12, 8, 4, [0, 32])
    reader.join()
    assert second.number == 1
    with pytest.raises(gpubaton.TimedOutError, match="all 1 frames"):
        decoder.copy_picture(nv12, 8, 4, [0, 32])


def test_a_decoder_may_wait_for_ever(hub, vulkan):
    nv12, decoder = hub.buffer(48), gpubaton.Decoder(vulkan, None, frame_limit=1, timeout=None)
    closer = threading.Timer(0.1, decoder.copy_picture(nv12, 8, 4, [0, 32]).texture.close)
    closer.start()
    assert decoder.copy_picture(nv12, 8, 4, [0, 32]).number == 1
    closer.join()


def test_planes_go_into_the_callers_texture(hub, host, vulkan):
    nv12, mine, samples = hub.buffer((6, 8)), hub.texture(8, 4, "nv12"), pattern((6, 8))
    host.upload(nv12, samples)
    frame = gpubaton.Decoder(vulkan, None, output="planes").copy_picture(nv12, 8, 4, [0, 32], into=[mine])
    assert frame.texture is mine
    same(downloaded(host, mine, plane=0), samples[:4])
    same(downloaded(host, mine, plane=1), samples[4:].reshape(2, 4, 2))
