"""Files as cameras, phones and editors write them give the picture that a player shows."""

import io
import os
import re
import shutil
import struct
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from command import PROGRAM, refuse, run, succeed
from PIL import Image, ImageChops, ImageCms, ImageOps, ImageStat, PngImagePlugin

PATTERN = ("-f", "lavfi", "-i", "testsrc2=size=160x96:duration=0.12")
EXACT = "scale=flags=bicubic+accurate_rnd+full_chroma_int"
FORMATS = {
    "prores.mov": "-c:v prores_ks -profile:v 3 -colorspace bt709",
    "prores-alpha.mov": "-c:v prores_ks -profile:v 4 -pix_fmt yuva444p10le",
    "webcam.avi": "-c:v mjpeg -pix_fmt yuvj422p",
    "422.mp4": "-c:v libx264 -pix_fmt yuv422p10le",
    "screen.mkv": "-c:v libx264rgb",
    "animation.mov": "-c:v qtrle",
    "lossless.mkv": "-c:v ffv1 -pix_fmt gbrp16le",
    "packed.avi": "-c:v rawvideo -pix_fmt yuyv422",
    "411.avi": "-c:v rawvideo -pix_fmt yuv411p",
    "grey.mp4": "-c:v libx265 -x265-params log-level=none -pix_fmt gray",
    "moving.gif": "",
    "still.bmp": "-frames:v 1",
    "still.tiff": "-frames:v 1 -pix_fmt rgb48le",
    "still.webp": "-frames:v 1",
    "still.jpg": "-frames:v 1",
    "interlaced.png": "-frames:v 1 -pix_fmt rgb48be -flags +ildct",
}


def ffmpeg(*arguments, **options):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], **options)


def as_ffmpeg_shows(path, filters=EXACT):
    png = ffmpeg("-i", path, "-frames:v", 1, "-vf", filters, "-pix_fmt", "rgba", "-c:v", "png", "-f", "image2pipe", "-")
    return Image.open(io.BytesIO(png))


def photo():
    return Image.merge("RGB", [Image.linear_gradient("L").rotate(90 * turn) for turn in range(3)]).resize((64, 40))


class Files(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def encode(self, name, options, source=PATTERN):
        ffmpeg(*source, *options.split(), self.folder / name)
        return self.folder / name

    def shown(self, path, *options):
        self.result = run("play", path, "--frames", 1, "--out", self.folder / "out.png", *options)
        self.assertEqual(self.result.returncode, 0, self.result.stderr)
        with Image.open(self.folder / "out.png") as picture:
            return picture.copy()

    def expect_like(self, got, wanted, mean=0):
        self.assertEqual(got.size, wanted.size)
        self.assertLessEqual(max(ImageStat.Stat(ImageChops.difference(got, wanted.convert("RGBA"))).mean), mean)

    def test_every_pixel_format_gives_ffmpegs_picture(self):
        for index, (name, options) in enumerate(FORMATS.items()):
            with self.subTest(name):
                path = self.encode(name, options)
                shown = self.shown(path, "--graphics", ["vulkan", "opengl"][index % 2], "--validate")
                self.expect_like(shown, as_ffmpeg_shows(path), 0.5)
                self.assertNotIn("dropping", self.result.stderr)

    def test_the_planes_of_422_are_exact(self):
        path = self.encode("422.mp4", FORMATS["422.mp4"])
        lines = ffmpeg("-i", path, "-pix_fmt", "p210le", "-f", "framemd5", "-", text=True).splitlines()
        wanted = [line.split()[-1] for line in lines if not line.startswith("#")]
        self.assertEqual(succeed("play", path, "--md5", "--decoder", "software").split(), wanted)

    def test_the_adapters_example_gives_each_files_colour(self):
        example = PROGRAM.parent / "examples" / "ffmpeg_frames"
        if not example.exists():
            self.skipTest("the example needs FFmpeg 5.1 or later")
        source = ("-f", "lavfi", "-i", "color=0xC83C1E:size=64x48:duration=0.12,format=rgb24")
        for name in ("422.mp4", "webcam.avi", "packed.avi", "screen.mkv", "interlaced.png"):
            with self.subTest(name):
                path = self.encode(name, FORMATS[name], source)
                said = subprocess.check_output([example, path], text=True, stderr=subprocess.STDOUT)
                colours = re.findall(r"with (\d+) (\d+) (\d+)", said)
                self.assertEqual(len(colours), 1 if "png" in name else 3)
                self.assertLessEqual(max(abs(int(a) - b) for each in colours for a, b in zip(each, (200, 60, 30))), 2)

    def test_a_phones_rotation_is_applied(self):
        upright = self.encode("upright.mp4", "-pix_fmt yuv420p")
        for degrees in (90, 180, 270):
            with self.subTest(degrees):
                path = self.encode("turned.mp4", f"-c copy -metadata:s:v rotate={degrees}", ("-i", upright))
                self.expect_like(self.shown(path), as_ffmpeg_shows(path, f"{EXACT},format=rgba"), 2)
                self.assertIn("the picture has to be turned", self.result.stderr)
                self.assertEqual(succeed("play", path, "--md5"), succeed("play", upright, "--md5"))

    def test_every_exif_orientation_is_applied(self):
        for name in ("photo.jpg", "photo.webp", "photo.png", "photo.tiff"):
            for orientation in range(1, 9):
                with self.subTest(name=name, orientation=orientation):
                    exif = Image.Exif()
                    exif[0x0112] = orientation
                    photo().save(self.folder / name, exif=exif.tobytes(), **({} if "tiff" in name else {"quality": 95}))
                    stored = photo()
                    stored.info["exif"] = exif.tobytes()
                    self.expect_like(self.shown(self.folder / name), ImageOps.exif_transpose(stored), 2)

    def test_a_webps_orientation_may_have_the_prefix_of_a_jpegs(self):
        exif = Image.Exif()
        exif[0x0112] = 6
        photo().save(self.folder / "photo.webp", lossless=True, exif=b"Exif\0\0" + exif.tobytes())
        self.assertIn(b"Exif\0\0", (self.folder / "photo.webp").read_bytes())
        self.expect_like(self.shown(self.folder / "photo.webp"), photo().transpose(Image.Transpose.ROTATE_270))

    def test_an_avif_is_turned_and_then_mirrored(self):
        plain = self.encode("plain.avif", "-frames:v 1 -cpu-used 8 -pix_fmt yuv444p")
        upright, data = self.shown(plain), plain.read_bytes()
        start = data.index(b"pixi") - 4
        size = int.from_bytes(data[start : start + 4], "big")
        colour = int.from_bytes(data[data.index(b"colr") - 4 :][:4], "big")
        for turns in range(4):
            for axis, flip in (None, lambda same: same), (0, ImageOps.flip), (1, ImageOps.mirror):
                # The new boxes take the room of two that the picture can do without.
                boxes = b"\0\0\0\x09irot" + bytes([turns])
                boxes += b"" if axis is None else b"\0\0\0\x09imir" + bytes([axis])
                turned = bytearray(data)
                spare = size + colour - len(boxes)
                at = data.index(b"colr") - 4
                turned[at : at + colour] = b""
                turned[start : start + size] = boxes + spare.to_bytes(4, "big") + b"free".ljust(spare - 4, b"\0")
                (self.folder / "turned.avif").write_bytes(turned)
                with self.subTest(turns=turns, axis=axis):
                    wanted = flip(upright.rotate(90 * turns, expand=True))
                    self.expect_like(self.shown(self.folder / "turned.avif"), wanted, 1)

    def test_an_icon_gives_its_largest_picture(self):
        photo().resize((48, 48)).save(self.folder / "icon.ico", sizes=[(16, 16), (48, 48)])
        self.expect_like(self.shown(self.folder / "icon.ico"), photo().resize((48, 48)))

    def test_a_tiff_that_ffmpeg_would_show_as_one_colour_is_refused(self):
        photo().save(self.folder / "jpeg.tiff", compression="jpeg")
        refuse(1, "a TIFF with JPEG compression", "play", self.folder / "jpeg.tiff")
        strips = self.encode("strips.tiff", "-frames:v 1").read_bytes()
        rows_per_strip, tile_width = (struct.pack("<HHI", tag, 4, 1) for tag in (278, 322))
        (self.folder / "tiled.tiff").write_bytes(strips.replace(rows_per_strip, tile_width))
        refuse(1, "a TIFF in tiles", "play", self.folder / "tiled.tiff")

    def test_a_pipe_that_would_have_to_seek_says_so(self):
        noise = ("-f", "lavfi", "-i", "testsrc2=size=320x240:duration=1,noise=alls=80:allf=t")
        data = self.encode("index-last.mp4", "-preset ultrafast", noise).read_bytes()
        said = subprocess.run([PROGRAM, "play", "-", "--md5"], input=data, capture_output=True, check=False)
        self.assertIn(b"needs seeking", said.stderr)

    def test_pixels_that_are_not_square_are_stretched(self):
        path = self.encode("anamorphic.mp4", "-vf setsar=3/2 -pix_fmt yuv420p")
        self.expect_like(self.shown(path), as_ffmpeg_shows(path, EXACT.replace("=", "=240:96:", 1)), 0.5)

    def test_hdr_is_tone_mapped_and_its_checksums_are_untouched(self):
        # These are black, a fifth of the reference white, that white, and 1,000 nits.
        for transfer, signals in {"smpte2084": (0, 0.418, 0.5806, 0.7518), "arib-std-b67": (0, 0.456, 0.75, 1)}.items():
            lumas = b"".join(round(64 + 876 * signal).to_bytes(2, "little") * 40 for signal in signals)
            raw = self.folder / "bars.yuv"
            raw.write_bytes(lumas * 144 + (512).to_bytes(2, "little") * 80 * 144)
            tags = f"-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc"
            source = ("-f", "rawvideo", "-pix_fmt", "yuv420p10le", "-s", "160x144", "-i", raw)
            path = self.encode("hdr.mp4", f"-c:v libx265 -x265-params log-level=none:lossless=1 {tags}", source)
            with self.subTest(transfer):
                shown = self.shown(path)
                greys = [shown.getpixel((20 + 40 * bar, 70))[1] for bar in range(4)]
                for grey, (least, most) in zip(greys, [(0, 0), (120, 140), (220, 240), (253, 255)]):
                    self.assertTrue(least <= grey <= most, greys)
                stored = ffmpeg("-i", path, "-pix_fmt", "p010le", "-f", "md5", "-").decode()
                self.assertEqual(f"MD5={succeed('play', path, '--md5')}", stored)

    def test_a_wide_gamut_is_converted(self):
        flat = ("-f", "lavfi", "-i", "color=0xA06060:size=160x96:duration=0.04")
        red, green = self.shown(self.encode("wide.mp4", "-color_primaries bt2020", flat)).getpixel((9, 9))[:2]
        self.assertTrue(178 <= red <= 190 and 74 <= green <= 88, (red, green))

    def test_what_is_not_applied_is_named(self):
        profiles = {name: ImageCms.ImageCmsProfile(ImageCms.createProfile(name)).tobytes() for name in ("sRGB", "LAB")}
        photo().save(self.folder / "other.jpg", icc_profile=profiles["LAB"])
        photo().save(self.folder / "usual.jpg", icc_profile=profiles["sRGB"])
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"gAMA", (100000).to_bytes(4, "big"))
        photo().save(self.folder / "linear.png", pnginfo=chunks)
        for path, words in [
            (self.folder / "other.jpg", ["ICC profile"]),
            (self.folder / "usual.jpg", []),
            (self.encode("fields.mkv", "-flags +ildct+ilme -top 1"), ["interlacing"]),
            (self.encode("clear.webm", "-pix_fmt yuva420p"), ["alpha channel"]),
            (self.encode("stereo.mkv", "-metadata:s:v stereo_mode=left_right"), ["stereo layout"]),
            (self.folder / "linear.png", ["gamma"]),
        ]:
            with self.subTest(path.name):
                self.assertEqual(re.findall(r"dropping the file's ([^,\n]+)", run("play", path).stderr), words)

    def test_a_wide_photo_is_whole_or_scaled_down_with_a_word(self):
        for width, shown_width in (9000, 9000), (20000, 16384):
            photo().resize((width, 20)).save(self.folder / "panorama.jpg")
            self.assertEqual(self.shown(self.folder / "panorama.jpg").width, shown_width)
            self.assertEqual("down to fit a texture" in self.result.stderr, width != shown_width)

    def test_a_name_is_only_a_name(self):
        photo().save(self.folder / "frame1.png")
        for name in ("frame%d.png", "100%.png", "a*.png"):
            ImageOps.invert(photo()).save(self.folder / name)
            self.expect_like(self.shown(self.folder / name), ImageOps.invert(photo()))

    def test_a_pipe_gives_what_its_file_gives(self):
        for name, options in (
            ("clip.mkv", "-pix_fmt yuv420p"),
            ("clip.ts", "-c:v libx264"),
            ("still.png", "-frames:v 1"),
        ):
            with self.subTest(name):
                path, pipe = self.encode(name, options), self.folder / f"pipe-{name}"
                wanted = succeed("play", path, "--md5")
                said = subprocess.run(
                    [PROGRAM, "play", "-", "--md5"], input=path.read_bytes(), capture_output=True, check=True
                )
                self.assertEqual(said.stdout.decode(), wanted)
                os.mkfifo(pipe)
                threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
                self.assertEqual(succeed("play", pipe, "--md5"), wanted)

    def test_a_picture_that_is_cut_off_is_refused(self):
        noise = Image.effect_noise((256, 256), 60).convert("RGB")
        for name in ("cut.png", "cut.jpg", "cut.bmp"):
            noise.save(self.folder / name)
            os.truncate(self.folder / name, (self.folder / name).stat().st_size // 2)
            with self.subTest(name):
                refuse(1, name, "play", self.folder / name, "--md5")


if __name__ == "__main__":
    unittest.main()
