"""The demo: what it draws, and what it refuses."""

import struct
import tempfile
import time
import unittest
import zlib
from pathlib import Path

from command import NO_CUDA, NO_OPENCL, NO_VULKAN, refuse, succeed
from PIL import Image, ImageChops, ImageStat

BACKGROUND = (4, 5, 9)
COLOURS = [(220, 30, 30), (30, 220, 30), (30, 30, 220), (200, 200, 200)]
# The middles of a square picture's quarters on the canvas, row by row.
QUARTERS = [(353, 205), (663, 205), (353, 515), (663, 515)]
FEW = ("--particles", 20000)


def quartered(mode, values):
    picture = Image.new(mode, (2, 2))
    picture.putdata(values)
    return picture.resize((96, 96), Image.Resampling.NEAREST)


def png_claiming(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(b"")) + chunk(b"IEND")


def difference(first, second):
    return max(ImageStat.Stat(ImageChops.difference(first, second)).mean)


class Demo(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def save(self, picture, name, **options):
        picture.save(self.folder / name, **options)
        return self.folder / name

    def draw(self, *arguments, frames=1):
        out = self.folder / "out.png"
        self.said = succeed("demo", *arguments, "--frames", frames, "--out", out, "--validate")
        with Image.open(out) as drawn:
            self.assertEqual(drawn.getchannel("A").getextrema(), (255, 255))
            return drawn.convert("RGB")

    def expect_quarters(self, drawn, colours):
        for place, colour in zip(QUARTERS, colours):
            for got, wanted in zip(drawn.getpixel(place), colour):
                self.assertAlmostEqual(got, wanted, delta=4, msg=f"at {place}")

    def test_frame_one_is_the_picture_upright_and_later_frames_dissolve_it(self):
        picture = self.save(quartered("RGB", COLOURS), "rgb.png")
        last = {}
        for graphics in ["vulkan", "opengl"]:
            first = self.draw(picture, *FEW, "--graphics", graphics)
            self.expect_quarters(first, COLOURS)
            self.assertEqual(first.crop((220, 70, 480, 340)).getcolors(), [(260 * 270, COLOURS[0])])
            self.assertEqual(first.crop((830, 0, 1280, 720)).getcolors(), [(450 * 720, BACKGROUND)])

            last[graphics] = self.draw(picture, *FEW, "--graphics", graphics, frames=100)
            self.assertGreater(difference(first, last[graphics]), 5)
            self.assertGreater(len(last[graphics].crop((830, 0, 1280, 720)).getcolors(1 << 20)), 3)
            self.assertRegex(self.said, rf"route +shared/(inline|gpu|host) \(particles: \w+ -> {graphics}\)")
            self.assertRegex(self.said, r"frame time +\d+\.\d+ ms \(frames: 100, particles: 20000\)")
            self.assertIn("bytes copied  0\n", self.said)
            self.assertEqual("host waits    0\n" in self.said, "shared/host" not in self.said)
        self.assertLess(difference(last["vulkan"], last["opengl"]), 1)

    def test_opencl_draws_what_vulkan_does(self):
        picture = self.save(quartered("RGB", COLOURS), "rgb.png")
        self.expect_quarters(self.draw(picture, *FEW, "--compute", "opencl"), COLOURS)
        wanted = self.draw(picture, *FEW, "--compute", "vulkan", frames=60)
        for graphics in ["vulkan", "opengl"]:
            drawn = self.draw(picture, *FEW, "--compute", "opencl", "--graphics", graphics, frames=60)
            self.assertLess(difference(drawn, wanted), 1)
            self.assertRegex(self.said, rf"route +shared/(gpu|host) \(particles: opencl -> {graphics}\)")
            self.assertIn("bytes copied  0\n", self.said)

    def test_kinds_of_picture(self):
        rgb = quartered("RGB", COLOURS)
        levels = [0, 80, 160, 255]
        greys = [(level,) * 3 for level in levels]
        clear = [(255, 0, 0, 255), (255, 255, 255, 0), (0, 200, 0, 128), (0, 0, 255, 255)]
        for path, colours in [
            (self.save(quartered("L", levels), "grey.png"), greys),
            (self.save(quartered("I", [level * 257 for level in levels]).convert("I;16"), "deep.png"), greys),
            (self.save(rgb.quantize(4), "palette.png"), COLOURS),
            (self.save(quartered("RGBA", clear), "alpha.png"), [(255, 0, 0), BACKGROUND, (2, 102, 4), (0, 0, 255)]),
            (self.save(rgb, "progressive.jpg", progressive=True, quality=95), COLOURS),
            (self.save(quartered("L", levels), "grey.jpg", quality=95), greys),
            (self.save(rgb.convert("CMYK"), "inks.jpg", quality=95), COLOURS),
            (self.save(rgb, "named wrongly.jpg", format="PNG"), COLOURS),
        ]:
            with self.subTest(path.name):
                self.expect_quarters(self.draw(path, *FEW), colours)

    def test_extreme_shapes_and_counts_draw_something(self):
        for size, count in [((1, 1), 1), ((9000, 1), 5000), ((1, 9000), 7)]:
            picture = self.save(Image.new("RGB", size, "white"), "white.png")
            self.assertEqual(self.draw(picture, "--particles", count).getextrema()[0][1], 255, size)

    def test_bad_pictures_get_one_line_quickly(self):
        noise = Image.effect_noise((256, 256), 60).convert("RGB")
        png = self.save(noise, "whole.png").read_bytes()
        jpeg = self.save(noise, "whole.jpg").read_bytes()
        progressive = self.save(noise, "scans.jpg", progressive=True).read_bytes()
        frame = jpeg.index(b"\xff\xc0") + 5
        for words, content in [
            ("cut off", png[: len(png) // 2]),
            ("cut off", png[:20]),
            ("cut off", jpeg[: len(jpeg) // 2]),
            ("cut off", progressive[: len(progressive) // 2]),
            ("damaged", png[:2000] + bytes(200) + png[2200:]),
            ("as a video or a picture", b"GIF89a"),
            ("is empty", b""),
            ("size 900000x900000 is invalid", png_claiming(900000, 900000)),
            ("2000000000", png_claiming(2000000000, 1)),
            ("size 60000x60000 is invalid", jpeg[:frame] + b"\xea\x60\xea\x60" + jpeg[frame + 4 :]),
        ]:
            with self.subTest(words):
                (self.folder / "bad").write_bytes(content)
                start = time.monotonic()
                refuse(1, words, "demo", "bad", cwd=self.folder)
                self.assertLess(time.monotonic() - start, 5)
        refuse(1, "No such file", "demo", "absent\n.png", cwd=self.folder)
        refuse(1, "it is a folder", "demo", self.folder)
        self.assertFalse((self.folder / "demo.png").exists())

    def test_a_bad_output_is_refused_before_any_work(self):
        picture = self.save(quartered("RGB", COLOURS), "demo.png")
        before = picture.read_bytes()
        self.assertEqual(refuse(1, "No such file", "demo", "--out", self.folder / "no" / "a.png").stdout, "")
        refuse(1, "is a folder", "demo", "--out", self.folder)
        refuse(1, "the input itself", "demo", picture, cwd=self.folder)
        self.assertEqual(picture.read_bytes(), before)

    def test_a_missing_api_is_named(self):
        refuse(1, "--sync inline needs CUDA", "demo", "--sync", "inline", env=NO_CUDA, cwd=self.folder)
        refuse(1, "", "demo", "--compute", "cuda", env=NO_CUDA, cwd=self.folder)
        refuse(1, "no platform", "demo", "--compute", "opencl", env=NO_OPENCL, cwd=self.folder)
        refuse(1, "needs CUDA or Vulkan", "demo", env=NO_CUDA | NO_VULKAN, cwd=self.folder)

    def test_more_particles_than_the_device_can_address_are_refused(self):
        refuse(1, "can compute at most", "demo", "--device", "llvmpipe", "--particles", 4200000, cwd=self.folder)

    def test_without_a_display_it_writes_the_generated_picture(self):
        said = succeed("demo", *FEW, "--frames", 2, cwd=self.folder)
        self.assertIn("there is no display", said)
        with Image.open(self.folder / "demo.png") as drawn:
            self.assertGreater(len(drawn.getcolors(1 << 20)), 1000)

    def test_with_a_display_it_opens_a_window(self):
        for graphics in ["vulkan", "opengl"]:
            arguments = ("demo", *FEW, "--frames", 5, "--graphics", graphics, "--device", "llvmpipe", "--validate")
            said = succeed(*arguments, cwd=self.folder, wrapper=["xvfb-run", "-a"])
            self.assertIn("frames: 5,", said)
            self.assertEqual(list(self.folder.iterdir()), [], said)


if __name__ == "__main__":
    unittest.main()
