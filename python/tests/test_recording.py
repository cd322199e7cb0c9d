import subprocess
import sys

import numpy as np
import pytest

import gpubaton

av = pytest.importorskip("av")
pytestmark = pytest.mark.filterwarnings("ignore:decoding in software")
COLOURS = [(200, 60, 30), (0, 0, 0), (255, 255, 255), (20, 180, 240)]


def flat(colour, height=145, width=193):
    return np.full((height, width, 3), colour, "uint8")


@pytest.mark.parametrize("name", ["run.mp4", "100%d.mov", "run.mkv", "run.ts", "run.webm"])
def test_every_picture_is_a_frame_with_its_colour(tmp_path, name):
    with gpubaton.Window(headless=True) as window:
        window.show(flat(0))
        with window.record(tmp_path / name, rate=24):
            for colour in COLOURS * 3:
                window.show(flat(colour))
            window.show(flat(255, 20, 100))
        window.show(flat(0))
    video = gpubaton.Video(tmp_path / name, layout="HWC")
    assert (len(video), video.shape, video.rate) == (13, (146, 194, 3), pytest.approx(24, abs=0.1))
    frames = np.asarray(video[:]).astype(int)
    assert np.abs(frames[:12, 70, 90] - COLOURS * 3).max() <= 3
    assert np.abs(frames[12, [5, 70], 90] - [[0], [255]]).max() <= 3
    with open(tmp_path / name, "rb") as file, av.open(file) as opened:
        frame = next(opened.decode(video=0))
    assert (frame.colorspace, frame.color_primaries, frame.color_trc, frame.color_range) == (1, 1, 13, 1)


@pytest.mark.parametrize(("ending", "least"), [("", 100), ("os._exit(0)", 80)])
@pytest.mark.parametrize("name", ["run.mp4", "run.mkv"])
def test_a_recording_that_is_not_closed_plays(tmp_path, name, ending, least):
    program = f"""import gpubaton, numpy, os, sys
window = gpubaton.Window(headless=True)
window.record(sys.argv[1])
for step in range(100):
    window.show(numpy.full((144, 192, 3), step, "uint8"))
{ending}"""
    subprocess.run([sys.executable, "-c", program, tmp_path / name], check=True)
    assert len(list(gpubaton.Video(tmp_path / name))) >= least


def test_mistakes_are_named_before_the_first_picture(tmp_path):
    with gpubaton.Window(headless=True) as window:
        for path, rate, words in [("a.avi", 30, "must end in"), ("no/a.mp4", 30, "missing"), ("a.mp4", 0, "rate")]:
            with pytest.raises(gpubaton.BadArgumentError, match=words):
                window.record(tmp_path / path, rate)
    assert list(tmp_path.iterdir()) == []
