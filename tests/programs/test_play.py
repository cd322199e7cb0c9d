"""gpubaton play: by NVDEC where there is one, and else in software."""

import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from command import NO_CUDA, NO_VULKAN, PROGRAM, refuse, run, succeed
from PIL import Image, ImageChops

SOURCE = Path(__file__).resolve().parents[2]
OUTSIDE = SOURCE.parent / "shared" / "media" / "clips"
GRAPHICS = ["vulkan", "opengl", "d3d12"]
SOFTWARE = ("--decoder", "software")


def ffmpeg(*arguments):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-y", *map(str, arguments)])


def sums_of(clip):
    return Path(f"{clip}.md5").read_text()


class Play(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        subprocess.run([sys.executable, SOURCE / "scripts" / "clips.py", cls.folder], check=True)

    def expect_checksums(self, folder, least, *options):
        clips = [sums.with_suffix("") for sums in sorted(folder.glob("*.md5"))]
        self.assertGreaterEqual(len(clips), least)
        for index, clip in enumerate(clips):
            graphics = GRAPHICS[index % len(GRAPHICS)]
            with self.subTest(clip=clip.name, graphics=graphics):
                self.assertEqual(succeed("play", clip, "--md5", "--graphics", graphics, *options), sums_of(clip))

    def need_outside_clips(self):
        if not OUTSIDE.is_dir():
            self.skipTest("the outside clips are not there")

    def test_every_codec_and_container_gives_its_checksums(self):
        self.expect_checksums(self.folder, 11, "--validate")

    def test_the_outside_clips_give_their_checksums(self):
        self.need_outside_clips()
        self.expect_checksums(OUTSIDE, 11)

    def test_joined_outside_clips_keep_their_sizes_and_each_has_its_tags(self):
        self.need_outside_clips()
        parts = [OUTSIDE / name for name in ["test-25fps.h264", "jm_1080p_allslice.264", "Static.264"]]
        joined = self.folder / "joined.264"
        joined.write_bytes(b"".join(part.read_bytes() for part in parts))
        self.assertEqual(succeed("play", joined, "--md5"), "".join(map(sums_of, parts)))
        for name, words in [
            ("bt709_full_range.mp4", "colour        BT.709, full range"),
            ("test-25fps.h264", "colour        BT.601, limited range"),
            ("Static.264", "colour        untagged"),
            ("testsrc2_hdr.mp4", "from yuv420p10le, tone-mapped"),
        ]:
            self.assertIn(words, succeed("play", OUTSIDE / name, "--frames", 1))

    def test_the_picture_is_the_last_frame_by_its_own_matrix_and_range(self):
        clip, out = self.folder / "h264.mp4", self.folder / "last.png"
        scale = "select=eq(n\\,4),scale=flags=neighbor+accurate_rnd+full_chroma_int:in_color_matrix=bt709:in_range=pc"
        rgb = ffmpeg("-i", clip, "-vf", scale, "-frames:v", 1, "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
        wanted = Image.frombytes("RGB", (194, 146), rgb)
        for more in [(), ("--md5", "--graphics", "opengl")]:
            said = succeed("play", clip, "--frames", 5, "--out", out, *more)
            with Image.open(out) as drawn:
                self.assertLessEqual(max(max(ImageChops.difference(drawn.convert("RGB"), wanted).getextrema())), 1)
            out.unlink()
        self.assertEqual(said.split(), sums_of(clip).split()[:5])

    def test_it_says_when_nvdec_cannot_serve(self):
        clip = self.folder / "vp9-odd.webm"
        result = run("play", clip, env=NO_CUDA)
        self.assertRegex(result.stderr, "decoding in software, as NVDEC cannot: .*(CUDA|NVIDIA)")
        self.assertRegex(result.stdout, r"no display\n(.*\n)*decoder +software\n(.*\n)*frames +12 ")
        self.assertEqual(run("play", clip, "--md5", *SOFTWARE).stderr, "")
        refuse(1, "NVDEC cannot decode", "play", clip, "--decoder", "nvdec", env=NO_CUDA)
        refuse(1, "needs CUDA or Vulkan", "play", clip, *SOFTWARE, env=NO_CUDA | NO_VULKAN)

    def test_a_file_that_is_cut_off_gives_its_frames_and_then_fails(self):
        for name in ["h264.mp4", "interlaced.h264", "hevc-10.mkv", "vp9-10.ivf"]:
            whole, cut = (self.folder / name).read_bytes(), self.folder / f"cut-{name}"
            cut.write_bytes(whole[: len(whole) * 9 // 10])
            result = run("play", cut, "--md5")
            with self.subTest(clip=name):
                self.assertEqual(result.returncode, 1)
                self.assertRegex(result.stderr, r"is damaged or cut off, and gave \d+ frames: \S")
                self.assertEqual(result.stdout.split()[:3], sums_of(self.folder / name).split()[:3])

    def test_the_containers_tags_serve_where_the_stream_has_none(self):
        tagged = self.folder / "tagged.webm"
        ffmpeg("-i", self.folder / "vp9-10.ivf", "-c", "copy", "-colorspace", "bt709", "-color_range", "pc", tagged)
        self.assertIn("untagged, shown as BT.709, full range", succeed("play", tagged, "--frames", 1))

    def test_a_change_to_what_nvdec_lacks_goes_on_in_software(self):
        first, second, joined = (self.folder / name for name in ["vp9-10.ivf", "444.ivf", "both.ivf"])
        ffmpeg("-i", first, "-frames:v", 3, "-c:v", "libvpx-vp9", "-pix_fmt", "yuv444p", second)
        joined.write_bytes(first.read_bytes() + second.read_bytes()[32:])
        self.assertEqual(succeed("play", joined, "--md5"), sums_of(first) + succeed("play", second, "--md5"))

    def test_an_edit_list_is_kept(self):
        trimmed = self.folder / "trimmed.mp4"
        ffmpeg("-ss", "0.2", "-i", self.folder / "h264.mp4", "-c", "copy", trimmed)
        self.assertEqual(succeed("play", trimmed, "--md5").split(), sums_of(self.folder / "h264.mp4").split()[5:])

    def test_what_cannot_be_played_is_named(self):
        (self.folder / "empty.mp4").touch()
        (self.folder / "words.mp4").write_text("no video\n" * 100)
        ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", self.folder / "sound.wav")
        for name, words in [
            ("absent.mp4", "No such file"),
            ("", "it is a folder"),
            ("empty.mp4", "is empty"),
            ("words.mp4", "as a video"),
            ("sound.wav", "has no video"),
        ]:
            refuse(1, words, "play", self.folder / name, *SOFTWARE)

    def test_a_name_with_a_colon_is_a_file(self):
        shutil.copy(self.folder / "av1.ivf", self.folder / "take:2.ivf")
        self.assertEqual(succeed("play", "take:2.ivf", "--md5", cwd=self.folder), sums_of(self.folder / "av1.ivf"))

    def test_with_a_display_it_plays_in_a_window_at_the_videos_rate(self):
        for graphics in ["vulkan", "opengl"]:
            options = ("--graphics", graphics, "--device", "llvmpipe", "--validate", *SOFTWARE)
            said = succeed("play", self.folder / "joined.h265", "--frames", 26, *options, wrapper=["xvfb-run", "-a"])
            self.assertNotIn("no window", said)
            self.assertGreaterEqual(float(re.search(r"frames +26 in (\S+) s", said)[1]), 1)

    def test_the_other_commands_need_no_ffmpeg(self):
        self.assertNotIn("libav", subprocess.check_output(["ldd", PROGRAM], text=True))


if __name__ == "__main__":
    unittest.main()
