"""gpubaton send, view, record and list."""

import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from command import NO_VULKAN, PROGRAM, refuse, report, succeed
from PIL import Image, ImageChops, ImageStat


class Channels(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        os.environ["XDG_RUNTIME_DIR"] = str(self.folder)
        self.picture, self.out = self.folder / "picture.png", self.folder / "out.png"
        Image.frombytes("RGBA", (67, 33), random.Random(1).randbytes(67 * 33 * 4)).save(self.picture)

    def start(self, *arguments):
        headless = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY")}
        command = [PROGRAM, *map(str, arguments), "--validate"]
        process = subprocess.Popen(command, env=headless, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def send(self, name, path):
        process = self.start("send", name, path)
        self.assertIn(f"sending '{name}'", process.stdout.readline())
        return process

    def stop(self, process):
        process.terminate()
        self.assertEqual(process.wait(60), 0, process.stderr.read())

    def await_viewer(self):
        """Until frames have gone to it for a while."""
        end, first = time.monotonic() + 60, None
        while time.monotonic() < end:
            (channel,) = report("list")["channels"]
            first = first or (channel["written"] if channel["subscribers"] else None)
            if first and channel["written"] > first + 45:
                return
            time.sleep(0.1)
        self.fail("no viewer came")

    def expect_picture(self, wanted):
        with Image.open(self.out) as found, Image.open(wanted) as original:
            self.assertEqual((found.size, found.tobytes()), (original.size, original.tobytes()))

    def test_a_viewer_that_came_first_gets_every_pixel(self):
        viewer = self.start("view", "my cam", "--frames", 5, "--out", self.out)
        self.assertIn("waiting for channel 'my cam'", viewer.stderr.readline())
        sender = self.send("my cam", self.picture)
        self.assertEqual(viewer.wait(60), 0, viewer.stderr.read())
        self.assertIn("my cam, 67x33 rgba8-unorm", viewer.stdout.read())
        self.expect_picture(self.picture)
        self.assertIn(
            "frames        3,", succeed("view", "my cam", "--frames", 3, "--validate", wrapper=["xvfb-run", "-a"])
        )
        self.stop(sender)
        self.assertEqual(list((self.folder / "gpubaton").iterdir()), [])

    def probe(self, path):
        options = ["-v", "error", "-count_frames", "-show_streams", "-of", "json"]
        return json.loads(subprocess.check_output(["ffprobe", *options, path]))["streams"][0]

    def test_a_recording_has_the_channels_colours_and_tells_them(self):
        ramps = [Image.linear_gradient("L").rotate(90 * turn) for turn in range(3)]
        wanted = Image.merge("RGB", ramps).resize((161, 97))
        wanted.save(self.picture)
        sender = self.send("cam", self.picture)
        for name in ("100%d.mp4", "a.mov", "a.mkv", "a.ts", "a.webm"):
            with self.subTest(name):
                succeed("record", "cam", self.folder / name, "--frames", 8, "--validate")
                found = self.probe(self.folder / name)
                keys = ("width", "height", "nb_read_frames", "color_space", "color_range", "color_primaries")
                self.assertEqual([found[key] for key in keys], [162, 98, "8", "bt709", "tv", "bt709"])
                succeed("play", self.folder / name, "--out", self.out)
                with Image.open(self.out) as shown:
                    errors = ImageChops.difference(shown.convert("RGB").crop((0, 0, 161, 97)), wanted)
                self.assertLess(max(ImageStat.Stat(errors).mean), 2)
        self.stop(sender)

    def test_a_recording_plays_however_it_ends(self):
        for name, victim, how, status in [
            ("stopped.mp4", "recorder", signal.SIGINT, 0),
            ("killed.mp4", "recorder", signal.SIGKILL, -signal.SIGKILL),
            ("killed.mkv", "recorder", signal.SIGKILL, -signal.SIGKILL),
            ("closed.mp4", "sender", signal.SIGTERM, 0),
            ("lost.mp4", "sender", signal.SIGKILL, 1),
        ]:
            with self.subTest(name):
                sender, recorder = self.send("cam", self.picture), self.start("record", "cam", self.folder / name)
                self.await_viewer()
                (sender if victim == "sender" else recorder).send_signal(how)
                self.assertEqual(recorder.wait(60), status, recorder.stderr.read())
                self.assertGreater(int(self.probe(self.folder / name)["nb_read_frames"]), 2)
                sender.terminate()
                sender.wait(60)

    def test_a_video_goes_round_and_round(self):
        clip, still = self.folder / "clip.mkv", self.folder / "still.png"
        source = "smptebars=size=128x72:rate=50:duration=0.1"
        subprocess.run(
            ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, "-c:v", "libx264", "-qp", "0", clip], check=True
        )
        succeed("play", clip, "--out", still)
        sender = self.send("film", clip)
        succeed("view", "film", "--frames", 20, "--out", self.out)
        self.expect_picture(still)
        self.stop(sender)

    def test_a_long_still_is_kept_and_a_cut_is_named(self):
        clip = self.folder / "slides.mkv"
        slides = "color=red:size=64x48:rate=1/20:duration=40,drawbox=c=blue:t=fill:enable=n"
        subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", slides, "-c:v", "png", clip], check=True)
        sender = self.send("slides", clip)
        time.sleep(1)
        self.assertEqual(report("list")["channels"][0]["written"], 1)
        self.stop(sender)

        moving = ["ffmpeg", "-v", "error", "-y", "-f", "lavfi", "-i", "testsrc2=d=0.4", "-c:v", "png", clip]
        subprocess.run(moving, check=True)
        os.truncate(clip, clip.stat().st_size // 2)
        sender = self.send("cut", clip)
        self.assertTrue(any("is damaged or cut off" in line for line in sender.stderr))
        self.stop(sender)

    def test_the_list_says_what_each_carries_and_loads_no_driver(self):
        self.assertEqual(succeed("list"), "There are no channels.\n")
        live, stopped = self.send('a "b" %s', self.picture), self.send("z", self.picture)
        stopped.send_signal(signal.SIGSTOP)
        first, second = report("list", env=NO_VULKAN)["channels"]
        wanted = {"name": 'a "b" %s', "process": live.pid, "fault": None, "policy": "latest", "kind": "texture"}
        wanted |= {"format": "rgba8-unorm", "width": 67, "height": 33, "size": 67 * 33 * 4, "subscribers": 0}
        self.assertEqual(first, wanted | {"written": first["written"], "device": first["device"]})
        self.assertEqual(second, {"name": "z", "process": stopped.pid, "fault": "does not answer"})
        self.assertIn("67x33 rgba8-unorm, latest frame", succeed("list"))
        refuse(1, f"process {live.pid} publishes it already", "send", 'a "b" %s', self.picture)

    def test_a_killed_sender_fails_a_count_and_is_outlived_by_a_watch(self):
        sender = self.send("test", self.picture)
        counter = self.start("view", "test", "--frames", 100000, "--out", self.out)
        self.await_viewer()
        sender.kill()
        self.assertEqual(counter.wait(60), 1)
        self.assertIn("peer lost", counter.stderr.read())
        self.expect_picture(self.picture)

        watcher = self.start("view", "test")
        for _ in range(2):
            sender = self.send("test", self.picture)
            self.await_viewer()
            sender.kill()
            self.assertTrue(any("peer lost" in line for line in watcher.stderr))
        self.stop(watcher)

    def test_mistakes_are_named(self):
        refuse(2, "send needs a channel's name", "send")
        refuse(2, "send needs a file", "send", "a")
        refuse(2, "view does not expect 'b'", "view", "a", "b")
        refuse(2, "list has no option --frames", "list", "--frames", 2)
        refuse(1, "must end in .mp4", "record", "a", self.folder / "a.avi")
        refuse(1, "cannot write", "record", "a", self.folder / "none" / "a.mp4")
        refuse(1, "name has a slash", "view", "a/../../b")
        refuse(1, "control character", "send", "a\033[2J", self.picture)
        refuse(1, "cannot read", "send", "a", self.folder / "none.png")
        refuse(1, "cannot write", "view", "a", "--out", self.folder / "none" / "a.png")


if __name__ == "__main__":
    unittest.main()
