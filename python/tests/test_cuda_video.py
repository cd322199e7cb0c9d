"""NVDEC on streams that are joined half way, damaged, or left."""

import hashlib
import re

import pytest

import gpubaton

STREAMS = ["refresh.h264", "refresh-b.h264", "closed.h264", "open.h264", "fields.h264", "open.hevc", "refresh.hevc"]


def packets_of(clips, name):
    stream = (clips / "live" / name).read_bytes()
    return re.split(b"(?=\0\0\0\1\x09)" if name.endswith("h264") else b"(?=\0\0\0\1\x46\1)", stream)[1:]


def headers_of(name, packet):
    kinds = {0x67, 0x68} if name.endswith("h264") else {0x40, 0x42, 0x44}
    return b"".join(b"\0\0\1" + unit for unit in packet.split(b"\0\0\1")[1:] if unit[0] in kinds)


def decoded(cuda, host, name, packets, **options):
    """Each frame's checksum, and whether it is marked."""
    found = []
    with gpubaton.Decoder(cuda, name[-4:], timeout=1, **options) as decoder:
        try:
            for frame in decoder.decode(packets):
                found.append((hashlib.md5(host.download(frame.texture).tobytes()).digest(), frame.damaged))  # noqa: PERF401
        except gpubaton.DamagedError:
            pass
    return found


def expect_marks(found, whole, least_unmarked):
    right = {checksum for checksum, _ in whole}
    marks = "".join(".!mx"[2 * damaged + (checksum not in right)] for checksum, damaged in found)
    print(marks)
    assert "!" not in marks
    assert marks.count(".") >= least_unmarked


@pytest.mark.parametrize("name", STREAMS)
def test_no_half_made_frame_passes_for_a_good_one(clips, cuda, host, name):
    packets = packets_of(clips, name)
    whole = decoded(cuda, host, name, packets)
    assert [damaged for _, damaged in whole] == [False] * 100
    least = 0 if name == "refresh.hevc" else 40  # x265 announces no recovery point.
    for start in (20, 21):
        joined = [headers_of(name, packets[0]), *packets[start:]]
        expect_marks(decoded(cuda, host, name, joined), whole, least)
    expect_marks(decoded(cuda, host, name, packets[20:]), whole, least)
    expect_marks(decoded(cuda, host, name, [b"".join(joined)], byte_stream=True), whole, least)


@pytest.mark.parametrize("name", STREAMS)
@pytest.mark.parametrize("harm", ["cut", "lost"])
def test_frames_that_are_predicted_from_a_damaged_one_are_marked(clips, cuda, host, name, harm):
    packets = packets_of(clips, name)
    whole = decoded(cuda, host, name, packets)
    at = max(range(5, 12), key=lambda index: len(packets[index]))
    packets[at : at + 1] = [packets[at][: len(packets[at]) // 2]] if harm == "cut" else []
    expect_marks(decoded(cuda, host, name, packets), whole, 3 if name == "refresh.hevc" else 40)


def test_each_decode_is_a_new_stream(clips, cuda):
    packets = packets_of(clips, "closed.h264")
    decoder = gpubaton.Decoder(cuda, "h264", timeout=1)
    left = decoder.decode((packet, 1000) for packet in packets)
    assert [next(left).timestamp for _ in range(8)] == [1000] * 8
    for _ in range(2):
        frames = [(frame.number, frame.timestamp) for frame in decoder.decode((packet, 7) for packet in packets)]
        assert frames == [(number, 7) for number in range(100)]
    with pytest.raises(gpubaton.ClosedError, match="another stream"):
        next(left)


def with_lengths(packet):
    units = [unit.rstrip(b"\0") for unit in packet.split(b"\0\0\1")[1:]]
    return b"".join(len(unit).to_bytes(4, "big") + unit for unit in units if unit[0] not in (0x67, 0x68))


def test_packets_with_lengths_need_the_extradata_also_after_a_seek(clips, cuda, host):
    packets = packets_of(clips, "closed.h264")
    whole = decoded(cuda, host, "h264", packets)
    sets = [unit.rstrip(b"\0") for unit in headers_of("h264", packets[0]).split(b"\0\0\1")[1:]]
    sequence, picture = (len(each).to_bytes(2, "big") + each for each in sets)
    extradata = b"\1" + sets[0][1:4] + b"\xff\xe1" + sequence + b"\1" + picture
    stored = [with_lengths(each) for each in packets]
    assert decoded(cuda, host, "h264", stored, extradata=extradata) == whole
    assert decoded(cuda, host, "h264", packets, extradata=extradata) == whole
    with gpubaton.Decoder(cuda, "h264", extradata=extradata) as decoder:
        for start in (30, 60):
            stamped = [(each, 1 + number) for number, each in enumerate(stored[start : start + 30])]
            assert sorted(frame.timestamp for frame in decoder.decode(stamped)) == list(range(1, 31))
    with pytest.raises(gpubaton.BadArgumentError, match="lengths in place of start codes"):
        decoded(cuda, host, "h264", stored[:1])
