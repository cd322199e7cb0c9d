"""The Windows build on Linux's own drivers, by way of the relays."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from PIL import Image

BUILD = Path(os.environ["GPUBATON"]).parent
SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"
needs_ffmpeg = unittest.skipUnless(
    (BUILD / "ffmpeg").is_dir(), "scripts/small-ffmpeg.sh has not built FFmpeg for Windows"
)


def output(*command, **variables):
    result = subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | variables)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr
    return result.stdout


class Relay(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def command(self, *arguments):
        if not (self.folder / "gpubaton.exe").exists():
            for file in *BUILD.glob("ffmpeg/lib/*.dll"), *BUILD.glob("relay/*.dll"), BUILD / "gpubaton.exe":
                shutil.copy(file, self.folder)
        return [BUILD / "relay/with-relays", self.folder / "gpubaton.exe", *arguments]

    def test_the_build_by_clang_cl_verifies_with_vulkan_in_place_of_direct3d_12(self):
        for file in BUILD / "relay/vulkan-1.dll", BUILD / "../msvc/gpubaton.dll", BUILD / "../msvc/gpubaton.exe":
            shutil.copy(file, self.folder)
        said = output(BUILD / "relay/with-relays", self.folder / "gpubaton.exe", "verify", "--api", "vulkan", "--json")
        passed = {case["name"] for case in json.loads(said)["cases"] if case["result"] == "passed"}
        self.assertLessEqual({"library/buffer", "library/rgba16-float/2d-array", "vulkan-copied/buffer"}, passed)

    def picture(self, name):
        path = self.folder / name
        Image.merge("RGB", [Image.linear_gradient("L").rotate(90 * turn) for turn in range(3)]).crop(
            (0, 0, 255, 99)
        ).save(path)
        return path

    def test_the_demo_draws_what_it_draws_on_linux(self):
        options = ["demo", "--frames", "3", "--particles", "5000", "--compute", "vulkan", "--out"]
        output(*self.command(*options, self.folder / "絵.png"), LC_ALL="C.UTF-8")
        output(BUILD.parent / "gpubaton", *options, self.folder / "linux.png")
        with Image.open(self.folder / "絵.png") as ours, Image.open(self.folder / "linux.png") as wanted:
            self.assertEqual(ours.tobytes(), wanted.tobytes())

    @needs_ffmpeg
    def test_view_saves_what_send_publishes(self):
        for name, tolerance in ("写真 é.bmp", 0), ("sent.jpg", 6):
            path, seen = self.picture(name), self.folder / "seen.png"
            with subprocess.Popen(self.command("send", path.suffix[1:], path), stdout=subprocess.DEVNULL) as sender:
                self.addCleanup(sender.kill)
                output(*self.command("view", path.suffix[1:], "--out", seen))
                self.assertIn(path.suffix[1:], output(*self.command("list")))
                sender.kill()
            with Image.open(path) as sent, Image.open(seen) as got:
                self.assertLessEqual(
                    max(abs(a - b) for a, b in zip(sent.convert("RGBA").tobytes(), got.tobytes(), strict=True)),
                    tolerance,
                )

    @needs_ffmpeg
    def test_a_bad_file_is_named(self):
        path, cut = self.picture("whole.bmp"), self.folder / "cut.bmp"
        cut.write_bytes(path.read_bytes()[:200])
        png = shutil.copy(path, self.folder / "named wrongly.png")
        cases = {
            "damaged or cut off": [cut],
            "is the input itself": [png, "--out", png],
            "cannot write": ["--out", cut / "a"],
        }
        for words, arguments in cases.items():
            result = subprocess.run(
                self.command("demo", *arguments), capture_output=True, text=True, check=False, timeout=60
            )
            self.assertEqual(result.returncode, 1)
            self.assertIn(words, result.stderr)

    @needs_ffmpeg
    def test_play_gives_the_frames_that_it_gives_on_linux(self):
        clip = self.folder / "clip.mp4"
        output("ffmpeg", "-f", "lavfi", "-i", "testsrc=d=0.2", "-pix_fmt", "yuv420p", clip)
        wanted = output(BUILD.parent / "gpubaton", "play", clip, "--md5")
        self.assertEqual(output(*self.command("play", clip, "--md5")), wanted)

    def test_the_kit_runs_cuda_and_vulkan_with_no_display(self):
        output(SCRIPTS / "make-windows-kit.sh", BUILD)
        output("tar", "-C", self.folder, "-xf", BUILD / "kit.tar.gz")
        double = str(BUILD / "../tests/doubles")
        said = output(self.folder / "windows-kit/windows-check", "test_relayed.exe", DISPLAY="", LD_LIBRARY_PATH=double)
        self.assertIn("OK ] cuda_and_vulkan_share", said)


if __name__ == "__main__":
    unittest.main()
