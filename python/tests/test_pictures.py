"""How an array becomes a picture, and a picture a file."""

import numpy as np
import pytest
from helpers import opaque, pattern, run_python, same, saved
from looks import LOOKS, MASKS, RAMP, RGB
from PIL import Image

import gpubaton


@pytest.fixture
def look_of(tmp_path):
    def look(array, **options):
        window.show(array, **options)
        return saved(window, tmp_path)

    with gpubaton.Window(headless=True) as window:
        yield look


@pytest.mark.parametrize("case", LOOKS)
def test_an_array_looks_as_its_owner_expects(look_of, case):
    array, options, wanted = LOOKS[case]
    same(look_of(array, **options), opaque(np.uint8(wanted if wanted.ndim == 3 else np.dstack([wanted] * 3))))


def test_four_planes_are_rgba(look_of):
    same(look_of(MASKS), np.uint8(MASKS.transpose(1, 2, 0) * 255))


@pytest.mark.parametrize("classes", [[0, 1, 2, 3], [-100, 0, 7, 255], list(range(150)), [2**40, 2**40 + 1, 2**41]])
def test_each_label_has_a_colour_of_its_own(look_of, classes):
    colours = look_of(np.int64([classes]).repeat(16, 1))[0, ::16]
    assert len(np.unique(colours, axis=0)) == len(classes)
    assert np.ptp(colours[:, :3].astype(int), axis=1).max() > 100


def test_a_label_keeps_its_colour_in_a_frame_that_lacks_the_others(look_of):
    first, second = (look_of(np.uint8([[0, 1, last]]).repeat(9, 1))[0, 9] for last in (5, 1))
    same(first, second)
    assert np.ptp(first[:3]) > 100


@pytest.mark.parametrize(("dtype", "white"), [("uint8", 255), ("int64", 255), ("float32", 1)])
def test_a_picture_that_fades_to_black_stays_a_picture(look_of, dtype, white):
    for level in (200, 20, 3, 1):
        frame = (
            (RAMP * level // 255 * (white / 255)).astype(dtype) if level < 200 else (RAMP * (white / 255)).astype(dtype)
        )
        if dtype != "int64" or level in (200, 1):  # Patches of wide integers are labels.
            assert look_of(frame)[..., :3].max() == (255 if level == 200 else level)


class Table:
    def __array__(self, *_, **__):
        return RAMP / 255


def test_anything_that_numpy_takes_is_shown(look_of):
    for given in (Table(), (RAMP / 255).tolist(), (RAMP / 255).astype(">f4")):
        same(look_of(given)[..., 0], np.uint8(RAMP))
    same(look_of(np.ma.masked_equal([[-9999, 10, 20, 61]], -9999))[0, :, 0], np.uint8([0, 0, 50, 255]))
    same(look_of([RGB, RGB])[:, 34:], opaque(RGB))


def test_mistaken_options_are_named():
    with pytest.raises(TypeError, match="no option 'vmin'; there are .*limits"):
        gpubaton.show(RGB, save="never.png", vmin=0)
    with pytest.raises(TypeError, match="the name of a file"):
        gpubaton.show(RGB, save=True)


def test_an_outlier_that_comes_and_goes_does_not_make_the_picture_flicker(look_of):
    frames = [np.float32([[2, 4, 6 + step % 2]]) for step in range(20)]
    levels = [int(look_of(each)[0, 1, 0]) for each in frames]
    assert levels[:2] == [128, 102]
    assert np.ptp(levels[1:]) <= 1


def test_limits_follow_a_new_scene_at_once(look_of):
    look_of(RAMP * 100.0)
    same(look_of(RAMP + 1000.0)[..., 0], np.uint8(RAMP))


@pytest.mark.parametrize(
    ("name", "kind"), [("a.JPG", "JPEG"), ("a.webp", "WEBP"), ("a.tif", "TIFF"), ("a.bmp", "BMP"), ("loss0.25", "PNG")]
)
def test_the_suffix_names_the_format(tmp_path, name, kind):
    gpubaton.show(RGB, save=tmp_path / name)
    with Image.open(tmp_path / name) as image:
        assert image.format == kind
        assert np.abs(np.asarray(image.convert("RGB")) - RGB.astype(int)).mean() <= (4 if kind == "JPEG" else 0)


def test_one_file_owes_nothing_to_the_one_before(tmp_path):
    for top in (300, 256):
        gpubaton.show(np.float32([[1, 129, top]]), save=tmp_path / "a.png")
    assert np.asarray(Image.open(tmp_path / "a.png"))[0, :, 0].tolist() == [0, 128, 255]


def test_saving_needs_no_driver(tmp_path):
    np.save(tmp_path / "a.npy", pattern((6, 9, 3)))
    program = f"import gpubaton, numpy; gpubaton.show(numpy.load('{tmp_path}/a.npy'), save='{tmp_path}/a.png')"
    run_python(program, VK_DRIVER_FILES="none", VK_ICD_FILENAMES="none", CUDA_VISIBLE_DEVICES="")
    same(np.asarray(Image.open(tmp_path / "a.png")), pattern((6, 9, 3)))
