"""Captured work of torch and CuPy, inline and on a stream."""

import ctypes
import gc

import numpy as np
import pytest
from helpers import downloaded, run_python, same, stall

import gpubaton


@pytest.fixture
def inline(cuda, hub):
    return hub.vulkan(inline_kernels=True)


@pytest.fixture(autouse=True)
def no_grad(torch):
    with torch.no_grad():
        yield


def captured(port, step, *inputs):
    step(*inputs)
    with port.capture() as graph:
        output = step(*inputs)
    return graph, output


def expect_inline(graph, port):
    route = graph.route(port)
    assert (route.sync, route.sync_reason) == ("inline", "")
    assert graph.compare(port) == 0


def models(nn):
    encoder = nn.Sequential(nn.Linear(32, 64), nn.LayerNorm(64), nn.GELU(), nn.Linear(64, 8), nn.Softmax(-1))
    convolutions = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2))
    return {"perceptron": (encoder, (100, 32)), "convolutions": (convolutions.eval(), (1, 3, 64, 64))}


@pytest.mark.parametrize("name", ["perceptron", "convolutions"])
def test_a_model_runs_inline_on_each_new_input(torch, hub, host, cuda, inline, name):
    model, shape = models(torch.nn)[name]
    model, x = gpubaton.shareable(model, torch.rand(shape))
    graph, y = captured(inline, model, x)
    assert torch.equal(y, model(x))
    expect_inline(graph, inline)
    source, result = cuda.share(x), cuda.share(y)
    for _ in range(3):
        with cuda.write(source):
            stall(torch)
            wanted = model(x.uniform_())
        inline.run(graph)
        same(downloaded(host, result), wanted.cpu().numpy())
    assert (hub.counters.stream_launches, hub.counters.bytes_copied > 0) == (1, True)  # Only compare() took the stream.


OPERATORS = {
    "casts": lambda torch, x: x.half().double().to(torch.int32) + x,
    "indexing": lambda torch, x: x[(x[:, 0] * 99).long()].gather(1, (x * 9).long()),
    "sorting": lambda torch, x: x.flatten().sort().values[:50] + x.topk(3).values.sum(),
    "reductions": lambda torch, x: x.cumsum(0).std(1) + x.amax() + x.argmin(1),
    "copies": lambda torch, x: torch.cat([x.clone(), torch.zeros_like(x), x.T.contiguous().T]),
    "fft": lambda torch, x: torch.fft.rfft(x, 16).abs(),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_everyday_operators_run_inline(torch, inline, name):
    x = gpubaton.shareable(torch.rand(100, 10))
    graph, _ = captured(inline, OPERATORS[name], torch, x)
    assert name == "fft" or graph.route(inline).sync_reason == ""
    if graph.route(inline).sync == "inline":
        assert graph.compare(inline) == 0


def test_compiled_code_runs_inline(torch, inline):
    step = torch.compile(lambda x: (x.sin() * x).softmax(1).sum(0))
    graph, _ = captured(inline, step, gpubaton.shareable(torch.rand(300, 200)))
    expect_inline(graph, inline)


@pytest.mark.parametrize("is_shareable", [True, False])
def test_a_table_of_pointers_is_followed(torch, cupy, inline, is_shareable):
    code = 'extern "C" __global__ void add(int **table) { table[threadIdx.x][0] += 1; }'
    add = cupy.RawKernel(code, "add")
    counts = [torch.zeros(1 << 20, dtype=torch.int32, device="cuda") for _ in range(3)]
    counts = gpubaton.shareable(*counts) if is_shareable else counts
    table = gpubaton.shareable(torch.tensor([each.data_ptr() for each in counts]))
    graph, _ = captured(inline, lambda: add((1,), (3,), (table.data_ptr(),)))
    assert ("in the table" not in graph.route(inline).sync_reason) == is_shareable
    assert (graph.route(inline).sync == "inline") == is_shareable
    inline.run(graph)
    inline.finish()
    assert [int(each[0]) for each in counts] == [3, 3, 3]


def test_cupy_runs_inline_without_torch(gpu, cupy):
    said = run_python("""
        import cupy, gpubaton
        with gpubaton.Hub() as hub:
            cuda, vulkan = hub.cuda(), hub.vulkan(inline_kernels=True)
            x = gpubaton.shareable(cupy.arange(1000, dtype="int32"))
            (x * 2).sum()
            try:
                with vulkan.capture(), cupy.cuda.Stream.null:
                    x += 5
            except gpubaton.UnsupportedError as error:
                print("default stream" in str(error))
            with vulkan.capture() as graph:
                x += 1
                total = (x * 2).sum()
            vulkan.run(graph)
            with cuda.read(cuda.share(total)):
                print(graph.route(vulkan), total)
    """)
    assert said == "True\nshared/inline 1003000\n"


def test_torch_and_cupy_share_one_capture_and_a_hubs_buffer(torch, cupy, hub, host, cuda, inline, gl):
    buffer = hub.buffer(1000, "int32")
    with cuda.write(buffer) as view:
        tensor, array = torch.from_dlpack(view), cupy.from_dlpack(view)
        array *= 3
    with inline.capture() as graph:
        tensor += 1
        array *= 3
    expect_inline(graph, inline)
    for port in (inline, gl, cuda):
        port.run(graph)
    inline.run(graph, inline=False)
    same(downloaded(host, buffer), np.full(1000, 363, "int32"))


def test_an_array_that_is_shared_after_a_run_comes_after_that_run(torch, cuda, inline):
    x = gpubaton.shareable(torch.zeros(1 << 24))
    with inline.capture() as graph:
        for _ in range(50):
            x += 1
    for _ in range(9):
        inline.run(graph)
    tail = cuda.share(x[-100:])
    with cuda.read(tail):
        assert x[-1].item() == 500
    inline.run(graph)
    with cuda.read(tail):
        assert x[-1].item() == 550


def test_ordinary_tensors_take_the_frameworks_stream_in_its_order(torch, inline):
    x = torch.zeros(1000, device="cuda")
    graph, y = captured(inline, torch.exp2, x)
    assert "gpubaton.shareable()" in graph.route(inline).sync_reason
    with pytest.raises(gpubaton.UnsupportedError, match="outside shared memory"):
        inline.run(graph, inline=True)
    stall(torch)
    x.fill_(3)
    inline.run(graph)
    assert y.min().item() == 8
    x.fill_(4)
    with inline.write(*graph.resources):
        inline.run(graph)
    assert y.min().item() == 16


def test_random_numbers_are_new_in_each_run(torch, in_pool, host, cuda, inline):
    graph, y = captured(inline, torch.rand_like, torch.zeros(100, device="cuda"))
    assert "random" in graph.route(inline).sync_reason
    result, seen = cuda.share(y), set()
    for _ in range(3):
        inline.run(graph)
        seen.add(downloaded(host, result).tobytes())
    assert len(seen) == 3


def test_half_precision_products_take_the_stream(torch, hub, host, cuda, inline):
    x = gpubaton.shareable(torch.rand(1024, 1024).half())
    graph, y = captured(inline, torch.matmul, x, x)
    result = cuda.share(y)
    with cuda.write(*graph.resources):
        wanted = (x.uniform_() @ x).cpu().numpy()
    inline.run(graph)
    same(downloaded(host, result), wanted)
    assert hub.counters.stream_launches == (graph.route(inline).sync != "inline")


def test_a_failed_capture_leaves_the_next_one_whole(torch, host, cuda, inline):
    x = gpubaton.shareable(torch.ones(10))
    with pytest.raises(ZeroDivisionError), inline.capture() as graph:
        x += 1
        with pytest.raises(gpubaton.BadArgumentError, match="has not ended"):
            inline.run(graph)
        with pytest.raises(gpubaton.BadArgumentError, match="inside another"), inline.capture():
            pass
        x += 1 / 0
    for _ in range(3):  # Each capture drops the graph before it.
        with inline.capture() as graph:
            x.copy_(x * 2)
        inline.run(graph)
        with cuda.write(*graph.resources):
            gc.collect()
    same(downloaded(host, cuda.share(x)), np.full(10, 64, "float32"))


@pytest.mark.parametrize("mistake", ["waits", "takes the default stream"])
def test_work_that_a_graph_would_lack_is_refused_and_leaves_torch_as_it_was(torch, host, cuda, inline, mistake):
    x, stream = gpubaton.shareable(torch.ones(10)), torch.cuda.current_stream()
    with (
        pytest.raises(gpubaton.UnsupportedError, match="waits for the GPU.*default stream") as raised,
        inline.capture(),
    ):
        x += 1
        with torch.cuda.stream(None if mistake == "waits" else torch.cuda.default_stream()):
            x += x.sum().item() if mistake == "waits" else 1
    assert "previous error" not in str(raised.value.__cause__)
    assert torch.cuda.current_stream() == stream and torch.rand(9, device="cuda").max() < 1
    dropped, before = torch.empty(64 << 20, device="cuda"), torch.cuda.memory_reserved()
    del dropped
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved() < before
    with inline.capture() as graph:
        x *= 3
    inline.run(graph)
    same(downloaded(host, cuda.share(x)), np.full(10, 9, "float32"))


def test_a_graph_is_recorded_under_a_hold(torch, host, cuda, inline):
    x = gpubaton.shareable(torch.zeros(10))
    with inline.capture() as graph:
        x += 1
    vk, handles = ctypes.CDLL("libvulkan.so.1"), inline.handles
    device, pool, commands = ctypes.c_void_p(handles.device), ctypes.c_void_p(), ctypes.c_void_p()

    def struct(*words):
        return (ctypes.c_uint64 * len(words))(*words)

    assert vk.vkCreateCommandPool(device, struct(39, 0, handles.queue_family << 32), None, ctypes.byref(pool)) == 0
    assert vk.vkAllocateCommandBuffers(device, struct(40, 0, pool.value, 1 << 32), ctypes.byref(commands)) == 0
    assert vk.vkBeginCommandBuffer(commands, struct(42, 0, 0, 0)) == 0
    with pytest.raises(gpubaton.NotAcquiredError, match="graph.resources"):
        inline.record(graph, commands.value)
    with inline.write(*graph.resources):
        inline.record(graph, commands.value)
        inline.record(graph, commands.value)
        assert vk.vkEndCommandBuffer(commands) == 0
        submit = struct(4, 0, 0, 0, 0, 1, ctypes.addressof(commands), 0, 0)
        assert vk.vkQueueSubmit(ctypes.c_void_p(handles.queue), 1, submit, None) == 0
    buffer = cuda.share(x)
    same(downloaded(host, buffer), np.full(10, 3, "float32"))
    assert inline.view(buffer).address == x.data_ptr()
    inline.finish()
    vk.vkDestroyCommandPool(device, pool, None)


def test_shareable_keeps_a_models_values_and_ties(torch, cuda):
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 8), torch.nn.LSTM(8, 8))
    model[1].weight, x = model[0].weight, torch.rand(5, 8)
    wanted = model(x)[0]
    same_model, x = gpubaton.shareable(model, x)
    assert same_model is model and model[1].weight is model[0].weight and gpubaton.shareable(x) is x
    assert torch.allclose(model(x)[0].cpu(), wanted, atol=1e-3)
    for weight in model.parameters():
        cuda.share(weight).close()
    with pytest.raises(TypeError, match="ndarray"):
        gpubaton.shareable(np.zeros(3))


def test_variables_are_written_and_read_by_name(cupy, hub, host, inline):
    code = """.version 7.0
        .target sm_75
        .address_size 64
        .visible .const .u32 factor;
        .visible .entry get(.param .u64 out) {
            .reg .b32 value;  .reg .b64 at;
            ld.param.u64 at, [out];  ld.const.u32 value, [factor];  st.u32 [at], value;
            ret;
        }"""
    module, out = hub.module(code), hub.buffer(1, "uint32")
    inline.write_variable(module, "factor", np.uint32(42))
    inline.launch(module["get"], 1, 1, gpubaton.pointer(out, "discard"), inline=True)
    assert (downloaded(host, out)[0], inline.read_variable(module, "factor", 4)) == (42, b"*\0\0\0")
