#!/usr/bin/env python3
"""clips.py FOLDER: encodes short clips of each codec and container with ffmpeg, each with its frames' checksums."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Clip(NamedTuple):
    size: str
    pixels: str
    options: str
    frames: int = 12


X265 = "-c:v libx265 -x265-params log-level=none"
VP9 = "-c:v libvpx-vp9 -cpu-used 5"
CLIPS = {
    "h264.mp4": Clip("194x146", "yuv420p", "-c:v libx264 -colorspace bt709 -color_range pc -movflags faststart"),
    "interlaced.h264": Clip("192x160", "yuv420p", "-c:v libx264 -flags +ildct+ilme -g 4"),
    "open-gop.mp4": Clip("160x96", "yuv420p", "-g 12 -bf 3 -x264-params open-gop=1:scenecut=0:b-adapt=0", 30),
    "cropped.h265": Clip("208x176", "yuv420p", f"{X265}:keyint=4 -bsf:v hevc_metadata=crop_left=6:crop_top=4"),
    "hevc-10.mkv": Clip("176x148", "yuv420p10le", f"{X265} -colorspace bt2020nc"),
    "hevc-444-10.mp4": Clip("161x147", "yuv444p10le", X265),
    "vp9-odd.webm": Clip("161x147", "yuv420p", f"{VP9} -colorspace bt709"),
    "vp9-10.ivf": Clip("160x144", "yuv420p10le", f"{VP9} -g 4"),
    "av1.ivf": Clip("160x144", "yuv420p", "-c:v libaom-av1 -cpu-used 8 -color_range pc"),
}
# Size and depth change in mid-stream.
JOINED = {"joined.h265": ["cropped.h265", "hevc-10.mkv", "hevc-444-10.mp4", "cropped.h265"]}
# Streams to join half way. Each picture starts with a delimiter, and each key frame with the stream's headers.
LIVE = {
    "refresh.h264": "-c:v libx264 -x264-params aud=1:intra-refresh=1:keyint=30:bframes=0",
    "refresh-b.h264": "-c:v libx264 -x264-params aud=1:intra-refresh=1:keyint=30:bframes=2:b-adapt=0",
    "closed.h264": "-c:v libx264 -x264-params aud=1:keyint=30:scenecut=0",
    "open.h264": "-c:v libx264 -x264-params aud=1:keyint=30:scenecut=0:open-gop=1:bframes=3:b-adapt=0",
    "fields.h264": "-c:v libx264 -flags +ildct+ilme -x264-params aud=1:keyint=30:scenecut=0",
    "open.hevc": f"{X265}:aud=1:keyint=30:scenecut=0:repeat-headers=1",
    "refresh.hevc": f"{X265}:aud=1:keyint=30:bframes=0:intra-refresh=1:repeat-headers=1",
}
AS_PLANES = {"yuv420p": "nv12", "yuv420p10le": "p010le", "yuv444p10le": "yuv444p16le"}


def ffmpeg(*arguments: str | Path) -> bytes:
    return subprocess.run(["ffmpeg", "-v", "error", "-y", *arguments], stdout=subprocess.PIPE, check=True).stdout


def checksums(path: Path, clip: Clip) -> str:
    """FFmpeg is told that the range is limited on both sides, so it only moves the samples."""
    scale = f"scale=in_range=tv:out_range=tv,format={AS_PLANES[clip.pixels]}"
    listed = ffmpeg("-flags", "unaligned", "-i", path, "-vsync", "0", "-vf", scale, "-f", "framemd5", "-").decode()
    return "".join(line.split()[-1] + "\n" for line in listed.splitlines() if not line.startswith("#"))


def write_clips(folder: Path) -> None:
    for name, clip in CLIPS.items():
        source = ["-f", "lavfi", "-i", "testsrc2=size=208x176", "-frames:v", str(clip.frames)]
        ffmpeg(
            *source, "-vf", f"scale={clip.size},setsar=1", "-pix_fmt", clip.pixels, *clip.options.split(), folder / name
        )
        (folder / f"{name}.md5").write_text(checksums(folder / name, clip))
    # It starts at a key frame that is no IDR picture, with frames that refer to those before the cut.
    ffmpeg("-ss", "0.7", "-i", folder / "open-gop.mp4", "-c", "copy", folder / "entered.mkv")
    (folder / "entered.mkv.md5").write_text(checksums(folder / "entered.mkv", CLIPS["open-gop.mp4"]))
    (folder / "live").mkdir(exist_ok=True)
    for name, options in LIVE.items():
        ffmpeg(
            "-f", "lavfi", "-i", "testsrc2=size=320x176", "-frames:v", "100", *options.split(), folder / "live" / name
        )
    for name, parts in JOINED.items():
        streams = [ffmpeg("-i", folder / part, "-c", "copy", "-f", "hevc", "-") for part in parts]
        (folder / name).write_bytes(b"".join(streams))
        (folder / f"{name}.md5").write_text("".join((folder / f"{part}.md5").read_text() for part in parts))


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit("Usage: clips.py FOLDER")
    write_clips(Path(sys.argv[1]))
