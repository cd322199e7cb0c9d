"""Kernels and NVDEC."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import downloaded, same

import gpubaton

# words[threadIdx.x] = words[threadIdx.x] * factor + addend
PTX = """
.version 7.0
.target sm_75
.address_size 64
.visible .entry affine(.param .u64 words, .param .f32 factor, .param .s32 addend) {
    .reg .b32 i, n;  .reg .f32 v, a, b;  .reg .b64 at;
    ld.param.u64 at, [words];  ld.param.f32 a, [factor];  ld.param.s32 n, [addend];
    mov.u32 i, %tid.x;  mad.wide.u32 at, i, 4, at;  cvt.rn.f32.s32 b, n;
    ld.f32 v, [at];  fma.rn.f32 v, v, a, b;  st.f32 [at], v;
    ret;
}
"""


@pytest.mark.parametrize("api", ["cuda", "vulkan"])
def test_a_kernel_takes_numbers_and_resources(request, gpu, hub, host, api):
    port, buffer = request.getfixturevalue(api), hub.buffer(8, "float32")
    kernel = hub.module(PTX)["affine"]
    host.upload(buffer, np.arange(8, dtype="float32"))
    port.launch(kernel, 1, 4, gpubaton.pointer(buffer.reinterpret(4, "float32", offset=16), "write"), 0.5, -3)
    same(downloaded(host, buffer), np.float32([0, 1, 2, 3, -1, -0.5, 0, 0.5]))
    assert hub.counters.stream_launches == 0


def test_a_wrong_launch_is_named(hub, cuda):
    module, words = hub.module(PTX), gpubaton.pointer(hub.buffer(8, "float32"), "write")
    for arguments, message in [((words, 1.0), "takes 3 arguments"), ((words, 1.0, 1 << 32), "does not fit")]:
        with pytest.raises(gpubaton.BadArgumentError, match=message):
            cuda.launch(module["affine"], 1, 4, *arguments)
    with pytest.raises(gpubaton.Error, match="linear"):
        module["linear"]


@pytest.fixture(scope="module")
def clips(gpu, tmp_path_factory):
    if "GBT_CLIPS" in os.environ:
        return Path(os.environ["GBT_CLIPS"])
    folder = tmp_path_factory.mktemp("clips")
    subprocess.run([sys.executable, Path(__file__).parents[2] / "scripts/clips.py", folder], check=True)
    return folder


def test_decoded_planes_are_tensors(torch, cuda, clips):
    stream, sums, first = (clips / "joined.h265").read_bytes(), [], None
    decoder = gpubaton.Decoder(cuda, "hevc", output="planes", linear=True, byte_stream=True, timeout=1)
    for frame in decoder.decode(stream[at : at + 4096] for at in range(0, len(stream), 4096)):
        digest = hashlib.md5()
        for texture in frame.textures:
            with cuda.read(texture) as view:
                for plane in range(2 if frame.chroma == "420" else 1):
                    samples = torch.from_dlpack(view.part(plane=plane)).cpu().numpy()
                    assert samples.dtype == ("uint8" if frame.bit_depth == 8 else "uint16")
                    assert frame.bit_depth != 10 or not (samples & 63).any()
                    digest.update(samples.tobytes())
                    if first is None:
                        first, first_samples = torch.from_dlpack(view.part(plane=0)), samples
        sums.append(digest.hexdigest())
    assert sums == (clips / "joined.h265.md5").read_text().split()
    assert (first.cpu().numpy() == first_samples).all()
