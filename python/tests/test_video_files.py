"""`Video` gives the frames that were encoded, on the host, on a Vulkan port and on CUDA."""

import concurrent.futures
import functools
import gc
import io
import multiprocessing
import os
import pickle
import shutil
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import downloaded, pattern, same
from PIL import Image, ImageCms, ImageOps

import gpubaton

av = pytest.importorskip("av")
pytestmark = pytest.mark.filterwarnings("ignore:decoding in software")

COUNT, HEIGHT, WIDTH = 40, 144, 192
SHORT_GROUPS = {"g": "8", "bf": "3"}
OPEN_GROUPS = {"x264-params": "open-gop=1:keyint=8:bframes=3:b-adapt=0:scenecut=0"}
FILES = {
    "h264.mp4": ("libx264", "yuv420p", SHORT_GROUPS),
    "open.mkv": ("libx264", "yuv420p", OPEN_GROUPS),
    "open.ts": ("libx264", "yuv420p", OPEN_GROUPS),
    "refresh.mkv": ("libx264", "yuv420p", {"x264-params": "intra-refresh=1:keyint=8:bframes=0"}),
    "raw.h264": ("libx264", "yuv420p", SHORT_GROUPS),
    "reordered.avi": ("libx264", "yuv420p", SHORT_GROUPS),
    "hevc.mov": ("libx265", "yuv420p10le", {"x265-params": "keyint=8:log-level=none"}),
    "vp9.webm": ("libvpx-vp9", "yuv420p", {"g": "8", "cpu-used": "8"}),
    "422.mp4": ("libx264", "yuv422p", SHORT_GROUPS),
    "mpeg2.mpg": ("mpeg2video", "yuv420p", {"g": "9", "bf": "2", "qmax": "2"}),
    "prores.mov": ("prores_ks", "yuv422p10le", {}),
    "moving.gif": ("gif", "rgb8", {}),
}


def drawn(number):
    """The picture is smooth, tells its number by a bar, and looks different in each orientation."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    picture = np.dstack([x, y + 50, 220 - x // 2 - y // 2]).astype("uint8")
    picture[:32, 4 * number : 4 * number + 16] = 255
    return picture


def write(path, codec, pixel_format, options, pictures=None, prepare=lambda stream: None, muxing=None):
    with av.open(str(path), "w", options=muxing) as file:
        stream = file.add_stream(codec, 25, options)
        stream.width, stream.height, stream.pix_fmt = WIDTH, HEIGHT, pixel_format
        prepare(stream)
        for picture in pictures or (av.VideoFrame.from_ndarray(drawn(each)) for each in range(COUNT)):
            file.mux(stream.encode(picture))
        file.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return functools.cache(lambda name: write(folder / name, *FILES[name]))


@pytest.fixture(params=["default", "vulkan", "cuda"])
def where(request):
    """This gives the options for `Video`, and a function that makes its results NumPy's."""
    if request.param == "default":
        return {}, np.asarray
    port = request.getfixturevalue(request.param)
    return {"port": port}, np.asarray if port.api == "cuda" else functools.partial(downloaded, port.hub.host())


def ffmpeg(*arguments):
    try:
        subprocess.run(["ffmpeg", "-v", "error", *arguments], check=True)
    except FileNotFoundError:
        pytest.skip("there is no ffmpeg command")


def bars_in(batch):
    """The bar's middle gives each frame's number."""
    is_white = np.asarray(batch)[:, :, 16].min(axis=1) > 200
    return [round((np.flatnonzero(row).mean() - 7.5) / 4) for row in is_white]


def near(found, wanted, mean):
    assert found.shape == wanted.shape
    assert np.abs(found.astype(float) - wanted).mean() <= mean


@pytest.mark.parametrize("name", FILES)
def test_seeking_gives_what_reading_in_order_gives(made, name):
    frames = np.stack([np.asarray(each) for each in iter(gpubaton.Video(made(name)))])
    assert bars_in(frames) == list(range(COUNT))
    near(frames[7], drawn(7).transpose(2, 0, 1), 20 if "gif" in name else 2.5)
    video = gpubaton.Video(made(name))
    assert (len(video), video.height, video.width, video.rate) == (COUNT, HEIGHT, WIDTH, pytest.approx(25, abs=0.7))
    for number in [*np.random.default_rng(0).permutation(COUNT), -1, -COUNT]:
        same(np.asarray(video[number]), frames[number])
    for index in (slice(3, 30, 5), slice(None, None, -7), [31, 2, 31, -1], np.array([9, 8])):
        same(np.asarray(video[index]), frames[index])
    assert len(video) == COUNT


@pytest.mark.parametrize("name", ["h264.mp4", "open.mkv", "open.ts", "hevc.mov", "vp9.webm"])
def test_a_jump_decodes_only_from_its_key_frame(made, name, monkeypatch):
    video, sent = gpubaton.Video(made(name)), []
    assert len(video) == COUNT
    monkeypatch.setattr("gpubaton._video.decoders._whole", lambda packet, *_: sent.append(packet) or packet)
    for number in (29, 14, 23):
        sent.clear()
        assert bars_in(video[[number]]) == [number]
        assert min(each.pts for each in sent) > sent[0].stream.start_time


def test_a_jump_decodes_nothing_past_its_last_frame_and_can_be_read_on(tmp_path, gpu, monkeypatch):
    video, sent = gpubaton.Video(write(tmp_path / "a.mp4", "libx264", "yuv420p", {"g": "20", "bf": "0"})), []
    assert (len(video), video.decoder) == (COUNT, "nvdec")
    monkeypatch.setattr("gpubaton._video.decoders._whole", lambda packet, *_: sent.append(packet) or packet)
    for start, stop, count in [(23, 27, 7), (27, 30, 5), (30, 31, 1), (3, 5, 5)]:
        sent.clear()
        assert (bars_in(video[start:stop]), len(sent)) == (list(range(start, stop)), count)


@pytest.mark.parametrize("name", ["open.mkv", "open.ts"])
def test_a_batch_passes_over_unreferenced_frames_and_they_can_still_be_read(made, name, monkeypatch):
    video, sent = gpubaton.Video(made(name)), []
    frames = np.asarray(video[:])
    monkeypatch.setattr("gpubaton._video.decoders._whole", lambda packet, *_: sent.append(packet.pts) or packet)
    same(np.asarray(video[[9, 15]]), frames[[9, 15]])
    times = video._survey.timeline.frames
    assert [number for number in range(8, 16) if times[number] not in sent] == [11, 13]
    for numbers in [16], [11], [9, 14], [13], [12, 13]:
        same(np.asarray(video[numbers]), frames[numbers])


@pytest.mark.parametrize(("size", "sizes"), [(20, [20, 20]), (7, [7] * 5 + [5]), (10**9, [COUNT])])
def test_batches_decode_each_frame_once(made, where, monkeypatch, size, sizes):
    (options, to_numpy), sent = where, []
    video = gpubaton.Video(made("h264.mp4"), **options)
    monkeypatch.setattr("gpubaton._video.decoders._whole", lambda packet, *_: sent.append(packet) or packet)
    batches = [to_numpy(each) for each in video.batches(size)]
    assert ([len(each) for each in batches], bars_in(np.concatenate(batches))) == (sizes, list(range(COUNT)))
    assert len(sent) <= COUNT


@pytest.mark.parametrize(("name", "cut"), [("h264.mp4", "-ss 0.45"), ("open.ts", None)])
def test_a_file_that_starts_between_key_frames(made, tmp_path, name, cut):
    path = tmp_path / name
    if cut:  # The file gets an edit list.
        ffmpeg(*cut.split(), "-i", made(name), "-c", "copy", path)
    else:
        path.write_bytes(made(name).read_bytes()[made(name).stat().st_size // 188 // 4 * 188 :])
    numbers = bars_in([np.asarray(each) for each in iter(gpubaton.Video(path))])
    assert numbers == list(range(12 if cut else numbers[0], COUNT))
    video = gpubaton.Video(path)
    assert len(video) == len(numbers) < COUNT
    assert [bars_in(video[[each]])[0] for each in reversed(range(len(video)))] == numbers[::-1]


def expect_exact_jumps(path):
    """Each jump is a video's first, since one that notices a fault makes the later ones careful."""
    frames = np.stack([np.asarray(each) for each in iter(gpubaton.Video(path))])
    assert len(gpubaton.Video(path)) == len(frames)
    for number in range(len(frames)):
        same(np.asarray(gpubaton.Video(path)[number : number + 3 : 2]), frames[number : number + 3 : 2])


def test_jumps_in_cuts_that_were_joined(made, tmp_path):
    ffmpeg("-ss", "0.45", "-i", made("h264.mp4"), "-t", "0.3", "-c", "copy", tmp_path / "cut.mp4")
    (tmp_path / "list.txt").write_text("file cut.mp4\n" * 2)
    ffmpeg("-f", "concat", "-i", tmp_path / "list.txt", "-c", "copy", tmp_path / "joined.mp4")
    expect_exact_jumps(tmp_path / "joined.mp4")


def test_jumps_where_only_a_frame_ahead_of_its_key_frame_has_too_early_a_time(made, tmp_path):
    with av.open(str(made("open.mkv"))) as source, av.open(str(tmp_path / "early.mkv"), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [each for each in source.demux() if each.size]
        key = [each.is_keyframe for each in packets].index(True, 1)
        min(packets[key:], key=lambda each: each.pts).pts = max(each.pts for each in packets[:key]) - 1
        for number, packet in enumerate(packets):
            packet.stream, packet.dts = stream, number - len(packets)
            target.mux(packet)
    expect_exact_jumps(tmp_path / "early.mkv")


@pytest.mark.parametrize(
    ("shift", "groups"), [("disabled", "keyint=9"), ("make_zero", "keyint=9"), ("make_zero", "keyint=8:open-gop=1")]
)
def test_jumps_where_the_times_count_up_in_the_order_of_decoding(tmp_path, shift, groups):
    write(tmp_path / "raw.h264", "libx264", "yuv420p", {"x264-params": f"{groups}:bframes=1:b-adapt=0:scenecut=0"})
    ffmpeg("-i", tmp_path / "raw.h264", "-c", "copy", "-avoid_negative_ts", shift, tmp_path / "wrapped.mp4")
    expect_exact_jumps(tmp_path / "wrapped.mp4")


def test_jumps_in_a_cut_whose_first_packets_give_no_frame(tmp_path):
    write(tmp_path / "whole.mp4", "libx264", "yuv420p", {"x264-params": "intra-refresh=1:keyint=10:scenecut=0"})
    ffmpeg("-ss", "0.5", "-i", tmp_path / "whole.mp4", "-c", "copy", tmp_path / "cut.mp4")
    expect_exact_jumps(tmp_path / "cut.mp4")


def test_a_jump_in_theora_owes_nothing_to_the_one_before(tmp_path):
    source = "mandelbrot=s=96x64,trim=0:2"
    ffmpeg("-f", "lavfi", "-i", source, "-g", "12", "-b:v", "30k", "-c:v", "libtheora", tmp_path / "a.ogv")
    video = gpubaton.Video(tmp_path / "a.ogv")
    frames = [np.asarray(each) for each in iter(video)]
    for number in np.random.default_rng(0).integers(len(frames), size=300):
        same(np.asarray(video[number]), frames[number])


def test_a_damaged_file_with_no_times_has_a_length_and_its_first_frames(tmp_path):
    noisy = [av.VideoFrame.from_ndarray(pattern((HEIGHT, WIDTH, 3), seed=each) // 4) for each in range(COUNT)]
    path = write(tmp_path / "raw.hevc", "libx265", "yuv420p", FILES["hevc.mov"][2], noisy)
    whole, data = np.asarray(gpubaton.Video(path)[:]), path.read_bytes()
    unit = data.index(b"\0\0\1\2\1", len(data) // 2) + 5  # A slice's header starts here.
    path.write_bytes(data[:unit] + b"\x80\1" + data[unit + 2 :])
    video = gpubaton.Video(path)
    assert len(video) == COUNT
    same(np.asarray(video[2:5]), whole[2:5])
    with pytest.raises(gpubaton.DamagedError, match=r"frame 39 of .*raw\.hevc"):
        video[-1]


def test_layouts_floats_and_sizes(made, where):
    (options, to_numpy), path = where, made("h264.mp4")
    plain = to_numpy(gpubaton.Video(path, **options)[3:6])
    near(plain, np.asarray(gpubaton.Video(path, decoder="software")[3:6]), 0.5)
    same(to_numpy(gpubaton.Video(path, layout="HWC", **options)[4]), plain[1].transpose(1, 2, 0))
    near(to_numpy(gpubaton.Video(path, dtype="float16", **options)[3:6]), plain / 255, 0.001)
    mean, std = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    for height, width in (50, 70), (200, 300):
        video = gpubaton.Video(path, (height, width), mean=mean, std=std, **options)
        planes = [Image.fromarray(each / np.float32(255)) for each in plain[0]]
        resized = np.stack([each.resize((width, height), Image.Resampling.BILINEAR) for each in planes])
        assert (video.shape, to_numpy(video[3]).dtype) == ((3, height, width), "float32")
        near(to_numpy(video[3]), (resized - mean[:, None, None]) / std[:, None, None], 0.01)
    assert to_numpy(gpubaton.Video(path, **options)[5:5]).shape == (0, 3, HEIGHT, WIDTH)


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (200, 2)])
def test_a_frame_can_be_shrunk_by_any_factor(made, where, size):
    (options, to_numpy), path = where, made("h264.mp4")
    whole = Image.fromarray(np.asarray(gpubaton.Video(path, layout="HWC")[20]))
    small = to_numpy(gpubaton.Video(path, size, layout="HWC", **options)[19:21])[1]
    near(small, np.asarray(whole.resize(size[::-1], Image.Resampling.BILINEAR)), 1)


def test_a_deep_frame_is_resized_with_its_precision(made, where):
    (options, to_numpy), path = where, made("hevc.mov")
    whole = to_numpy(gpubaton.Video(path, dtype="float32", **options)[5])
    wanted = np.stack([Image.fromarray(each).resize((20, 10), Image.Resampling.BILINEAR) for each in whole])
    near(to_numpy(gpubaton.Video(path, (10, 20), dtype="float32", **options)[5]), wanted, 0.0001)


def test_batches_are_the_users_to_keep(made, where):
    options, to_numpy = where
    with gpubaton.Video(made("h264.mp4"), **options) as video:
        batches, frames = list(video.batches(16)), list(video)
    assert [bars_in(to_numpy(each)) for each in batches] == [[*range(at, min(at + 16, COUNT))] for at in (0, 16, 32)]
    assert bars_in([to_numpy(each) for each in frames]) == list(range(COUNT))
    with pytest.raises(gpubaton.StaleHandleError):
        video[0]


@pytest.mark.parametrize("api", ["vulkan", "cuda"])
def test_textures(made, request, host, api):
    video = gpubaton.Video(made("h264.mp4"), (72, 96), layout="texture", port=request.getfixturevalue(api))
    arrays = np.asarray(gpubaton.Video(made("h264.mp4"), (72, 96), layout="HWC")[[20, 3, 9]])
    for texture, array in zip([*video[[20, 3]], video[9]], arrays, strict=True):
        near(downloaded(host, texture), np.dstack([array, np.full((72, 96), 255)]), 0.5)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_phones_video_is_upright(tmp_path, where, degrees, is_mirrored):
    options, to_numpy = where
    path = write(
        tmp_path / "phone.mp4",
        *FILES["h264.mp4"],
        [av.VideoFrame.from_ndarray(drawn(0))] * 2,
        lambda stream: stream.set_display_rotation(degrees, hflip=is_mirrored),
    )
    wanted = np.rot90(drawn(0), degrees // 90)[:, :: -1 if is_mirrored else 1]
    near(to_numpy(gpubaton.Video(path, layout="HWC", **options)[:])[1], wanted, 2.5)
    small = np.asarray(Image.fromarray(wanted).resize((30, 50), Image.Resampling.BILINEAR))
    near(to_numpy(gpubaton.Video(path, (50, 30), **options)[1]), small.transpose(2, 0, 1), 2.5)


@pytest.mark.parametrize("name", ["100%d.jpg", "photo.png", "photo.webp", "photo.tiff"])
def test_a_photos_orientation_is_applied(tmp_path, name):
    for orientation in range(1, 9):
        photo, exif = Image.fromarray(drawn(0)), Image.Exif()
        exif[0x0112] = orientation
        photo.save(tmp_path / name, exif=exif.tobytes())
        photo.info["exif"] = exif.tobytes()
        (frame,) = gpubaton.Video(tmp_path / name, layout="HWC")
        near(np.asarray(frame), np.asarray(ImageOps.exif_transpose(photo)), 2.5)


@pytest.mark.parametrize(
    ("transfer", "signals"), [("smpte2084", [0, 0.418, 0.5806, 0.7518]), ("arib-std-b67", [0, 0.456, 0.75, 1])]
)
def test_hdr_is_tone_mapped_or_untouched(tmp_path, where, transfer, signals):
    """The signals are black, a fifth of the reference white, that white, and 1,000 nits."""
    (options, to_numpy), signals = where, np.array(signals)
    planes = np.full((HEIGHT * 3 // 2, WIDTH), 512, "uint16")
    planes[:HEIGHT] = np.round(64 + 876 * signals).repeat(WIDTH // 4)
    frame = av.VideoFrame.from_ndarray(planes, "yuv420p10le")
    tags = f"log-level=none:lossless=1:bframes=0:colorprim=bt2020:transfer={transfer}:colormatrix=bt2020nc"
    path = write(tmp_path / "hdr.mp4", "libx265", "yuv420p10le", {"x265-params": tags}, [frame])
    greys = to_numpy(gpubaton.Video(path, **options)[0])[1, 70, 24::48]
    for grey, (least, most) in zip(greys, [(0, 1), (120, 140), (220, 240), (250, 255)]):
        assert least <= grey <= most, greys
    near(to_numpy(gpubaton.Video(path, dtype="float32", tone_map=False, **options)[0])[1, 70, 24::48], signals, 0.0006)


@pytest.mark.parametrize(
    ("pixel_format", "level"), [("gray16le", 52428), ("rgb48le", 52428), ("gray12le", 3276), ("yuv444p16le", 48947)]
)
def test_deep_samples_keep_their_level(tmp_path, pixel_format, level):
    frame = av.VideoFrame(WIDTH, HEIGHT, pixel_format)
    for plane, value in zip(frame.planes, (level, 1 << 15, 1 << 15)):
        plane.update(np.full(plane.buffer_size // 2, value, "uint16"))
    path = write(tmp_path / "grey.nut", "rawvideo", pixel_format, {}, [frame])
    near(np.asarray(gpubaton.Video(path, dtype="float32")[0])[:, 9, 9], np.full(3, 0.8), 0.001)


def test_a_wide_gamut_is_converted(tmp_path):
    flat = [av.VideoFrame.from_ndarray(np.full((HEIGHT, WIDTH, 3), (0xA0, 0x60, 0x60), "uint8"))]
    path = write(tmp_path / "wide.mkv", "libx264rgb", "rgb24", {"qp": "0", "x264-params": "colorprim=bt2020"}, flat)
    near(np.asarray(gpubaton.Video(path)[0])[:, 9, 9], np.array([184, 83, 94]), 1.5)


def test_pixels_that_are_not_square_are_stretched_and_interlacing_is_named(tmp_path):
    path = write(tmp_path / "tape.mkv", "libx264", "yuv420p", {"aspect": "3/2", "x264-params": "tff=1"})
    with pytest.warns(RuntimeWarning, match="dropping the interlacing"):
        assert gpubaton.Video(path)[0].shape == (3, HEIGHT, WIDTH * 3 // 2)


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "holed.mp4"])
def test_damage_is_an_error_and_never_a_wrong_frame(tmp_path, name):
    noisy = [av.VideoFrame.from_ndarray(pattern((HEIGHT, WIDTH, 3), seed=each) // 4) for each in range(3 * COUNT)]
    path = write(tmp_path / name, *FILES["h264.mp4"], noisy, muxing={"movflags": "faststart"})
    whole, data = np.asarray(gpubaton.Video(path)[:]), path.read_bytes()
    half = len(data) // 2
    path.write_bytes(data[:half] + (b"" if "cut" in name else bytes(3000) + data[half + 3000 :]))
    video, frames = gpubaton.Video(path), []
    with pytest.raises(gpubaton.DamagedError, match=f"cannot read frame .* of .*{name}"):
        frames.extend(map(np.asarray, iter(video)))
    assert len(frames) > COUNT / 2
    same(np.stack(frames), whole[: len(frames)])
    if "holed" in name:
        same(np.asarray(video[-3:]), whole[-3:])


@pytest.mark.parametrize("name", ["h264.mp4", "hevc.mov"])
def test_a_damaged_first_frame_leaves_the_later_groups(made, tmp_path, name):
    with av.open(str(made(name))) as file:
        first = next(file.demux())
    data = bytearray(made(name).read_bytes())
    at = first.pos
    while at + 4 + (length := int.from_bytes(data[at : at + 4], "big")) < first.pos + first.size:
        at += 4 + length
    data[at : at + 4] = (length - 9).to_bytes(4, "big")  # The last unit now ends before its packet does.
    (tmp_path / name).write_bytes(data)
    video = gpubaton.Video(tmp_path / name)
    assert (len(video), bars_in(video[[20, 33]])) == (COUNT, [20, 33])
    with pytest.raises(gpubaton.DamagedError, match="frame 0"):
        video[0]


def test_a_lost_frame_that_no_other_needs_does_not_shift_the_next_ones(made, tmp_path):
    with av.open(str(made("h264.mp4"))) as file:
        lost = next(each for each in file.demux() if each.pts * each.time_base > 0.5 and bytes(each)[4] == 1)
    data = bytearray(made("h264.mp4").read_bytes())
    data[lost.pos : lost.pos + lost.size] = bytes(lost.size)
    (tmp_path / "lost.mp4").write_bytes(data)
    frames = []
    with pytest.raises(gpubaton.DamagedError):
        frames.extend(map(np.asarray, iter(gpubaton.Video(tmp_path / "lost.mp4"))))
    assert len(frames) >= 8
    assert bars_in(frames) == list(range(len(frames)))


def test_a_png_with_a_profile_is_read_and_a_tiff_that_would_be_flat_is_refused(tmp_path):
    photo = Image.fromarray(drawn(0))
    photo.save(tmp_path / "a.png", icc_profile=ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes())
    with pytest.warns(RuntimeWarning, match="dropping the ICC profile"):
        same(np.asarray(gpubaton.Video(tmp_path / "a.png", layout="HWC")[0]), drawn(0))
    photo.save(tmp_path / "a.tiff", compression="jpeg")
    with pytest.raises(gpubaton.UnsupportedError, match="JPEG compression"):
        gpubaton.Video(tmp_path / "a.tiff")


@pytest.mark.parametrize("duration", [0, 40])
def test_an_animated_png(tmp_path, duration):
    first, *rest = (Image.fromarray(drawn(each)) for each in range(4))
    first.save(tmp_path / "moving.png", save_all=True, append_images=rest, duration=duration)
    assert bars_in(gpubaton.Video(tmp_path / "moving.png")[::-1]) == [3, 2, 1, 0]


def test_joined_transport_streams_give_all_their_frames(made, tmp_path):
    (tmp_path / "joined.ts").write_bytes(made("open.ts").read_bytes() * 2)
    assert bars_in(gpubaton.Video(tmp_path / "joined.ts")[:]) == list(range(COUNT)) * 2


def test_a_data_set_of_many_videos_keeps_few_files_open(made):
    def in_use():
        return np.array([len(os.listdir(f"/proc/self/{each}")) for each in ("fd", "task")])

    files_each = 4 if gpubaton.Video(made("h264.mp4")).decoder == "nvdec" else 1
    gpubaton.Video(made("h264.mp4"))[0]
    gc.disable()
    try:
        before = in_use()
        videos = [gpubaton.Video(made("h264.mp4")) for _ in range(100)]
        loop = iter(videos[0])
        assert bars_in([next(loop), *(each[9] for each in videos), next(loop)]) == [0, *[9] * 100, 1]
        assert in_use()[0] < before[0] + 70 * files_each
        del videos, loop
        assert all(in_use() <= before + np.array([4 * files_each, 4]))
    finally:
        gc.enable()


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_opened_again_is_decoded_only_where_it_is_read(made, name, monkeypatch):
    video = gpubaton.Video(made(name))
    frames = np.asarray(video[:])
    monkeypatch.setattr(gpubaton.Video, "_look_at_first_picture", None)
    for numbers in [29, 30], [0], [COUNT - 1, 1]:
        same(np.asarray(pickle.loads(pickle.dumps(video))[numbers]), frames[numbers])


@pytest.mark.parametrize("change", [shutil.copyfile, os.replace])
def test_a_file_that_changes_is_refused(made, tmp_path, change):
    video = gpubaton.Video(shutil.copy(made("h264.mp4"), tmp_path / "a.mp4"))
    frames, copy = iter(video), pickle.loads(pickle.dumps(video))
    next(frames)
    change(shutil.copy(made("422.mp4"), tmp_path / "b.mp4"), tmp_path / "a.mp4")
    for use in (lambda: len(video), lambda: video[1], lambda: next(frames), lambda: copy[1]):
        with pytest.raises(gpubaton.DamagedError, match=r"a\.mp4 has changed since"):
            use()
    assert bars_in(gpubaton.Video(tmp_path / "a.mp4")[[30]]) == [30]


def test_an_open_file_that_is_deleted_can_still_be_read(made, tmp_path):
    video = gpubaton.Video(shutil.copy(made("h264.mp4"), tmp_path / "a.mp4"))
    (tmp_path / "a.mp4").unlink()
    assert bars_in([np.asarray(each) for each in iter(video)]) == list(range(COUNT))


def test_fewer_large_videos_stay_open(tmp_path):
    Image.new("L", (3840, 2160)).save(tmp_path / "large.png")
    videos = [gpubaton.Video(tmp_path / "large.png", (8, 8), decoder="software") for _ in range(12)]
    assert [bool(each._reader) for each in videos] == [False] * 4 + [True] * 8
    assert not np.asarray(videos[0][0]).any()


@pytest.mark.parametrize("api", ["vulkan", "cuda"])
def test_one_port_serves_more_files_than_a_hub_has_ports(made, request, host, api):
    port = request.getfixturevalue(api)
    textures = [gpubaton.Video(made("h264.mp4"), layout="texture", port=port)[each % 3] for each in range(70)]
    assert bars_in([downloaded(host, each).transpose(2, 0, 1) for each in textures]) == [each % 3 for each in range(70)]


@pytest.mark.timeout(600)
def test_memory_stays_flat_over_many_files(made):
    is_on_gpu = gpubaton.Video(made("h264.mp4")).decoder == "nvdec"
    torch = pytest.importorskip("torch") if is_on_gpu else None

    def in_use_after(count):
        for number in range(count):
            gpubaton.Video(made(["h264.mp4", "hevc.mov", "vp9.webm"][number % 3]), size=(64, 64))[9:12]
        gc.collect()
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        return np.array([resident, -torch.cuda.mem_get_info()[0] if torch else 0])

    before = in_use_after(100)
    assert all(in_use_after(1000 if is_on_gpu else 200) - before < (32 if is_on_gpu else 8) << 20)


def test_kept_frames_do_not_slow_the_next_ones(made, gpu):
    video = gpubaton.Video(made("h264.mp4"), (32, 32))

    def seconds_for_the_first_frame():
        start = time.thread_time()
        kept.append(video[0])
        return time.thread_time() - start

    kept = []
    taken = [seconds_for_the_first_frame() for _ in range(10000)]
    assert sum(taken[-2000:]) < 2 * sum(taken[:2000])


def test_the_next_file_of_a_kind_takes_over_the_decoder(made, tmp_path, gpu):
    backwards = (av.VideoFrame.from_ndarray(drawn(each)) for each in reversed(range(COUNT)))
    with gpubaton.Video(made("h264.mp4"), decoder="nvdec") as video:
        kept, decoder = video[3], video._reader.nvdec
    video = gpubaton.Video(write(tmp_path / "other.mp4", *FILES["h264.mp4"], backwards), decoder="nvdec")
    assert video._reader.nvdec is decoder
    assert bars_in([*np.asarray(video[:3]), kept]) == [39, 38, 37, 3]


def test_a_video_that_is_collected_in_a_cycle_leaves_a_live_decoder(made, gpu):
    video = gpubaton.Video(made("h264.mp4"), decoder="nvdec")
    video.owner = video
    del video
    gc.collect()
    assert bars_in(gpubaton.Video(made("h264.mp4"), decoder="nvdec")[[5]]) == [5]


@pytest.mark.parametrize(
    "frames_of", [list, lambda video: [frame for each in video.batches(16) for frame in np.asarray(each)]]
)
def test_a_file_object_and_a_pipe(made, tmp_path, frames_of):
    assert bars_in(gpubaton.Video(io.BytesIO(made("h264.mp4").read_bytes()))[[30, 1]]) == [30, 1]
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[made("open.ts").read_bytes()], daemon=True).start()
    video = gpubaton.Video(tmp_path / "pipe")
    assert bars_in([np.asarray(each) for each in frames_of(video)]) == list(range(COUNT))
    with pytest.raises(gpubaton.UnsupportedError, match="only once"):
        video[0]


def test_loops_and_threads_do_not_disturb_each_other(made):
    video = gpubaton.Video(made("h264.mp4"))
    assert [bars_in([a, b, video[-1]]) for a, b in zip(video, video)] == [[each, each, 39] for each in range(COUNT)]
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        assert bars_in(list(threads.map(video.__getitem__, range(COUNT)))) == list(range(COUNT))


def test_a_worker_process_opens_the_file_for_itself(made):
    video = gpubaton.Video(made("prores.mov"))
    assert bars_in(pickle.loads(pickle.dumps(video))[[17]]) == bars_in(video[[17]]) == [17]
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(bars_in(video[18:])[-1]))
    child.start()
    child.join(30)
    assert (child.exitcode, bars_in(video[18:])) == (39, list(range(18, COUNT)))


def test_nvdec_decodes_and_torch_takes_the_batch(made, torch):
    video = gpubaton.Video(made("h264.mp4"), decoder="nvdec")
    batch = torch.from_dlpack(video[[30, 4]])
    assert (batch.is_cuda, video.decoder, bars_in(batch.cpu())) == (True, "nvdec", [30, 4])


def test_mistakes_are_named(made, tmp_path):
    path = made("h264.mp4")
    (tmp_path / "notes.mp4").write_text("This is no video.")
    ycgco = write(tmp_path / "ycgco.mp4", "libx264", "yuv420p", {"x264-params": "colormatrix=YCgCo"})
    for error, words, call in [
        (gpubaton.UnsupportedError, "colour matrix 8", lambda: gpubaton.Video(ycgco)[0]),
        (FileNotFoundError, "missing", lambda: gpubaton.Video(tmp_path / "missing.mp4")),
        (gpubaton.BadArgumentError, "notes.mp4 as a video", lambda: gpubaton.Video(tmp_path / "notes.mp4")),
        (gpubaton.BadArgumentError, "a height and a width", lambda: gpubaton.Video(path, 224)),
        (gpubaton.BadArgumentError, "mean and std give floats", lambda: gpubaton.Video(path, dtype="uint8", mean=0.5)),
        (gpubaton.BadArgumentError, "textures need", lambda: gpubaton.Video(path, layout="texture")),
        (gpubaton.UnsupportedError, "NVDEC cannot", lambda: gpubaton.Video(made("prores.mov"), decoder="nvdec")),
        (IndexError, "no frame 40 in a video of 40", lambda: gpubaton.Video(path)[[1, 40]]),
        (gpubaton.BadArgumentError, "BytesIO", lambda: gpubaton.Video(path.read_bytes())),
        (TypeError, "flat list", lambda: gpubaton.Video(path)[:4, 0]),
        (TypeError, "mask", lambda: gpubaton.Video(path)[np.ones(COUNT, bool)]),
    ]:
        with pytest.raises(error, match=words):
            call()
