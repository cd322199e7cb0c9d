"""A file that is opened for NVDEC decodes no picture, and shows the same as one that FFmpeg has probed."""

import pytest
from test_video_files import FILES, OPEN_GROUPS, SHORT_GROUPS, write

from gpubaton._video.appearance import appearance_of
from gpubaton._video.demuxer import Demuxer
from gpubaton._video.reader import Reader, Survey

av = pytest.importorskip("av")

TAGGED = "colorprim=bt2020:transfer=smpte2084:colormatrix=bt2020nc:fullrange=on"
KINDS = {
    "plain": ("yuv420p", SHORT_GROUPS),
    "no B-frames": ("yuv420p", {"g": "8", "bf": "0"}),
    "open groups": ("yuv420p", OPEN_GROUPS),
    "slices": ("yuv420p", {"x264-params": "slices=4:cabac=0"}),
    "cropped": ("yuv420p", {"x264-params": "crop-rect=2,4,6,8"}),
    "wide pixels": ("yuv420p", {"x264-params": "sar=3/2"}),
    "interlaced": ("yuv420p", {"x264-params": "tff=1"}),
    "stereo": ("yuv420p", {"x264-params": "frame-packing=3"}),
    "hdr": ("yuv420p10le", {"x264-params": TAGGED}),
    "422": ("yuv422p", {}),
}


def surveyed(path, is_for_nvdec):
    reader = Reader(Demuxer(path, is_for_nvdec), Survey())
    first = reader.peek() if is_for_nvdec else reader.read(0)
    look, stream = appearance_of(first, reader.demuxer.stream, None), reader.demuxer.stream
    return reader, (look, first.format.name, stream.average_rate, reader.timeline())


@pytest.mark.parametrize("kind", KINDS)
def test_the_headers_tell_what_the_whole_picture_does(tmp_path, kind, monkeypatch):
    path = write(tmp_path / "a.mp4", "libx264", *KINDS[kind], prepare=lambda stream: stream.set_display_rotation(90))
    probed, wanted = surveyed(path, False)
    with monkeypatch.context() as patch:
        patch.setattr("gpubaton._video.reader.decode_in_software", None)
        quick, found = surveyed(path, True)
    assert (found, quick.demuxer._skips_probe) == (wanted, True)
    for number in (29, 0, 8):  # Software can still take over.
        assert (quick.read(number).to_ndarray(format="rgb24") == probed.read(number).to_ndarray(format="rgb24")).all()


@pytest.mark.parametrize(
    ("name", "muxing"), [("open.mkv", None), ("hevc.mov", None), ("h264.mp4", {"movflags": "frag_keyframe+empty_moov"})]
)
def test_any_other_file_is_probed(tmp_path, name, muxing):
    path = write(tmp_path / name, *FILES[name], muxing=muxing)
    reader, found = surveyed(path, True)
    assert (found, reader.demuxer._skips_probe) == (surveyed(path, False)[1], False)


def test_open_groups_with_times_in_the_order_of_decoding_are_still_noticed(tmp_path):
    source = write(tmp_path / "open.mp4", *FILES["open.mkv"])
    with av.open(str(source)) as given, av.open(str(tmp_path / "wrapped.mp4"), "w") as wrapped:
        stream = wrapped.add_stream_from_template(given.streams.video[0])
        for number, packet in enumerate(each for each in given.demux() if each.size):
            packet.stream, packet.pts, packet.dts = stream, number * packet.duration, number * packet.duration
            wrapped.mux(packet)
    assert Demuxer(tmp_path / "wrapped.mp4", True).scan().may_be_in_decoding_order
