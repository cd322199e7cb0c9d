"""Objects go in any order, on any thread, or at exit."""

import gc
import os
import random
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest
from helpers import pattern, run_python, same

import gpubaton

EVERYTHING = """
import gpubaton, moderngl, numpy, threading
context = moderngl.create_context(standalone=True, backend="egl")
hub = gpubaton.Hub()
host, vulkan, gl = hub.host(), hub.vulkan(), hub.opengl(context)
buffer, texture = hub.buffer((64, 64), host_visible=True), hub.pool().texture(64, 64)
ring, wrapper = hub.ring(gpubaton.BufferDesc(4)), gl.view(texture).moderngl(context)
with host.write(buffer) as view:
    array, unused = numpy.from_dlpack(view), view.__dlpack__()
vulkan.to_texture(buffer, texture)
"""
ENDINGS = {
    "plain": "",
    "in-a-hold": "hold = vulkan.write(buffer); hold.__enter__()",
    "in-a-cycle": "cycle = [hub, array, ring]; cycle.append(cycle)",
    "closed-hub": "hub.close()",
    "context-gone": "context.release()",
    "waiting-thread": "threading.Thread(target=ring.read(hub.host()).__enter__, daemon=True).start()",
    "forked": """
import gc, os, warnings
warnings.simplefilter("ignore")
if not os.fork():
    try:
        hub.buffer(4)
    except gpubaton.StaleHandleError as error:
        said = str(error)
    assert "is a fork of" in said
    del host, vulkan, gl, buffer, texture, ring, wrapper, view, array, unused, hub
    gc.collect()
    os._exit(7)  # as multiprocessing does: lavapipe's own exit handler would crash
assert os.wait()[1] >> 8 == 7
host.download(texture)
""",
}


def open_files():
    return len(list(Path("/proc/self/fd").iterdir()))


def everything(context):
    hub = gpubaton.Hub(validate=True)
    host, vulkan, gl, pool = hub.host(), hub.vulkan(), hub.opengl(context), hub.pool()
    buffer, texture = pool.buffer((8, 8), host_visible=True), hub.texture(8, 8)
    with host.write(buffer) as view:
        array = np.from_dlpack(view)
        array[...] = pattern((8, 8))
    vulkan.to_texture(buffer, texture)
    gl.view(texture).name  # noqa: B018
    ring, decoder = hub.ring(gpubaton.BufferDesc(4)), gpubaton.Decoder(vulkan, None)
    return array, [hub, host, vulkan, gl, pool, buffer, texture, hub.fence(), ring, decoder]


def on_a_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


@pytest.mark.parametrize("way", ["closed", "dropped", "dropped-on-threads"])
def test_an_array_outlives_everything_and_then_nothing_is_left(context, way):
    counts = []
    for seed in range(6):
        array, objects = everything(context)
        hub, arrays = weakref.ref(objects[0]), [array]
        handle = objects[0]._handle
        del array
        random.Random(seed).shuffle(objects)
        while objects:
            if way == "closed":
                objects[-1].close()
            on_a_thread(objects.pop) if way == "dropped-on-threads" else objects.pop()
        same(arrays[0], pattern((8, 8)))
        on_a_thread(arrays.pop) if way == "dropped-on-threads" else arrays.pop()
        gc.collect()
        assert hub() is None and not handle.is_open()
        counts.append(open_files())
    assert len(set(counts[1:])) == 1


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_program_may_simply_end(ending):
    assert run_python(EVERYTHING + ENDINGS[ending] + "\nprint('done')") == "done\n"


def test_closing_a_hub_keeps_only_the_memory_of_live_arrays():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    hub = gpubaton.Hub(disable="vulkan")
    host = hub.host()
    large, small = hub.buffer(256 << 20, host_visible=True), hub.buffer(99, host_visible=True)
    with host.write(large, small) as views:
        np.from_dlpack(views[0])[:] = 1
        array = np.from_dlpack(views[1])
    before = resident()
    hub.close()
    assert before - resident() > 200 << 20
    same(array, np.zeros(99, "uint8"))


def test_what_is_closed_says_so(hub, host):
    buffer, pool, other = hub.buffer(4), hub.pool(), hub.host()
    for closed, use, words in [
        (buffer, lambda: host.download(buffer), "the buffer is closed"),
        (pool, pool.trim, "the pool is closed"),
        (other, other.finish, "the port is closed"),
        (hub, host.finish, "the hub is closed"),
    ]:
        closed.close()
        closed.close()
        with pytest.raises(gpubaton.StaleHandleError, match=words):
            use()


def test_a_resource_may_be_closed_inside_its_block(hub, host):
    buffer = hub.buffer(4)
    with host.write(buffer):
        buffer.close()
    host.finish()
    assert hub.counters.resources == 0


def test_a_resource_of_another_hub_is_refused(hub, host):
    with gpubaton.Hub() as other:
        other.host()
        with pytest.raises(gpubaton.StaleHandleError):
            host.download(other.buffer(4))


def test_a_hub_is_not_closed_under_a_wait():
    hub, waiting = gpubaton.Hub(), threading.Event()
    host, other, fence = hub.host(), hub.host(), hub.fence()
    thread = threading.Thread(target=lambda: (waiting.set(), fence.wait(other, 1)))
    thread.start()
    waiting.wait()
    thread.join(0.1)
    with pytest.raises(gpubaton.BusyError, match="another thread"):
        hub.close()
    fence.signal(host, 1)
    thread.join()
    hub.close()


def test_threads_may_share_a_port(hub, host, vulkan):
    def work(seed):
        for turn in range(30):
            buffer = hub.buffer(256)
            host.upload(buffer, pattern(256, seed=seed + turn))
            same(np.asarray(host.download(buffer)), pattern(256, seed=seed + turn))

    threads = [threading.Thread(target=work, args=[100 * index]) for index in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    host.finish()
    assert hub.counters.resources == 0
