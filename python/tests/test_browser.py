"""A live view in Chromium, as a page and in JupyterLab."""

import base64
import contextlib
import importlib.util
import io
import json
import os
import shutil
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from helpers import eventually, opaque, pattern, same
from live import smooth
from PIL import Image

import gpubaton

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="there is no chromedriver")

RGB = pattern((6, 8, 3))


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    options = webdriver.ChromeOptions()
    # No name resolves, so the page can load nothing from elsewhere.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for each in ("--headless", "--no-sandbox", "--no-proxy-server", "--disable-gpu", "--window-size=1000,900", offline):
        options.add_argument(each)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.implicitly_wait(40)
        yield driver


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.canvas = browser.find_element("css selector", "canvas[data-lm-suppress-shortcuts]")

    def part(self, path):
        return self.canvas.find_element("xpath", f"../div/{path}")

    def click(self, text):
        self.part(f"button[.='{text}']").click()

    def pixels(self):
        data = self.browser.execute_script("return arguments[0].toDataURL()", self.canvas).partition(",")[2]
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(data))))

    def shows(self, picture):
        found = self.pixels()
        height, width = found.shape[:2]
        scale = min(height / picture.shape[0], width / picture.shape[1])
        rows, columns = (
            (side / 2 + (np.arange(n) + 0.5 - n / 2) * scale).astype(int)
            for side, n in zip((height, width), picture.shape)
        )
        return np.array_equal(found[rows][:, columns], opaque(picture))

    def pointer_at(self, x, y):
        """The place is relative to the canvas's centre."""
        return webdriver.ActionChains(self.browser, duration=0).move_to_element_with_offset(self.canvas, x, y)


@pytest.fixture
def window():
    with gpubaton.Window("<img src=x onerror=alert(1)>", serve=True) as made:
        yield made


@pytest.fixture
def page(browser, window):
    window.show(RGB)
    browser.get(window.url)
    made = Page(browser)
    eventually(lambda: made.shows(RGB))
    return made


def test_the_page_follows_pauses_and_ends(page, window):
    assert page.part("b").text == page.browser.title == "<img src=x onerror=alert(1)>"
    window.show(255 - RGB)
    eventually(lambda: page.shows(255 - RGB))
    page.click("Pause")
    eventually(lambda: window._live.sessions[-1]._is_paused)
    window.show(RGB)
    time.sleep(0.3)
    assert page.shows(255 - RGB)
    page.click("Resume")
    eventually(lambda: page.shows(RGB))
    window.close()
    eventually(lambda: page.part("span").text == "The view has ended")
    assert [each for each in page.browser.get_log("browser") if "favicon" not in each["message"]] == []


def test_zoom_and_pan_move_the_picture_under_the_cursor(page, window):
    window.show(np.float32(np.arange(48).reshape(6, 8) / 4))
    page.pointer_at(20, 20).perform()
    eventually(lambda: page.part("output").text == "row 3, column 4: 7")
    page.pointer_at(20, 20).click_and_hold().move_by_offset(-200, 0).release().move_by_offset(200, 0).perform()
    eventually(lambda: page.part("output").text == "row 3, column 5: 7.25")
    page.click("Fit")
    origin = webdriver.common.actions.wheel_input.ScrollOrigin.from_element(page.canvas, 20, 20)
    page.pointer_at(20, 20).scroll_from_origin(origin, 0, -2400).perform()
    eventually(lambda: len(np.unique(page.pixels()[..., 0])) <= 20)
    page.pointer_at(21, 21).perform()
    eventually(lambda: page.part("output").text == "row 3, column 4: 7")


def test_a_moving_picture_is_saved_without_loss(page, window, downloads):
    picture, is_saved = smooth(300, 400), threading.Event()

    def keep_showing():
        while not is_saved.wait(0.02):
            window.show(picture)

    thread = threading.Thread(target=keep_showing)
    thread.start()
    try:
        eventually(lambda: page.part("span").text.endswith("300, JPEG"))
        page.click("Save")
        (file,) = eventually(lambda: list(downloads.glob("*.png")))
        eventually(lambda: page.part("span").text.endswith("300, JPEG"))
    finally:
        is_saved.set()
        thread.join()
    same(np.asarray(Image.open(file)), picture)


def test_the_mouse_and_the_keys_steer(page, window):
    assert window.events() == []
    window.show(RGB)
    eventually(page.part("label").is_displayed)
    webdriver.ActionChains(page.browser).key_down("a").key_up("a").perform()
    eventually(lambda: ("release", "a") in [(each.kind, each.name) for each in window.events()])
    page.pointer_at(0, 0).click().key_down("w").perform()
    eventually(lambda: window.held == {"w"})
    events = window.events()
    assert [(each.kind, each.name) for each in events if each.kind != "move"] == [
        ("press", "mouse_left"),
        ("release", "mouse_left"),
        ("press", "w"),
    ]
    assert (events[-1].x, events[-1].y) == pytest.approx((4, 3), abs=0.02)
    page.browser.get("about:blank")
    eventually(lambda: not window.held)


def stills_in(browser):
    sources = browser.execute_script(
        "return [...document.querySelectorAll('.jp-RenderedImage img')].map((each) => each.src)"
    )
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(each.partition(",")[2])))) for each in sources]


@contextlib.contextmanager
def jupyter_lab(folder, cells):
    """The server lies under a path, as JupyterHub's do."""
    code = [
        {"cell_type": "code", "source": each, "metadata": {}, "outputs": [], "execution_count": None} for each in cells
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    (folder / "a.ipynb").write_text(json.dumps({"cells": code, "metadata": kernel, "nbformat": 4, "nbformat_minor": 4}))
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    options += ["--ServerApp.base_url=/user/a", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    paths = os.pathsep.join(map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    variables = os.environ | {"HOME": str(folder), "JUPYTER_RUNTIME_DIR": str(folder / "run"), "PYTHONPATH": paths}
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=variables) as server:
        try:
            text = eventually(lambda: "".join(each.read_text() for each in folder.glob("run/jpserver-*.json")), 60)
            yield "{url}lab/tree/a.ipynb?token={token}".format(**json.loads(text))
        finally:
            server.terminate()


@pytest.mark.skipif(not importlib.util.find_spec("jupyterlab"), reason="JupyterLab is not installed")
@pytest.mark.parametrize("sleep", ["time.sleep", "await asyncio.sleep"])
def test_a_window_lives_in_a_notebooks_cell_while_the_cell_runs(browser, tmp_path, sleep):
    loop = f"""
        import asyncio, gpubaton, numpy, os, time
        rgb = numpy.load("rgb.npy")
        gpubaton.show(rgb)
        with gpubaton.Window(size=(300, 200)) as window:
            while not os.path.exists("stop"):
                window.show(255 - rgb if "w" in window.held or os.path.exists("invert") else rgb)
                {sleep}(0.02)
            window.show(rgb[::-1])
    """
    np.save(tmp_path / "rgb.npy", RGB)
    with jupyter_lab(tmp_path, [loop]) as url:
        browser.get(url)
        is_ready = "return window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        eventually(lambda: browser.execute_script(is_ready), 60)
        browser.execute_script("window.jupyterapp.commands.execute('notebook:run-all-cells')")
        page = Page(browser)
        eventually(lambda: page.shows(RGB))
        same(stills_in(browser)[0][::32, ::32], RGB)
        page.click("Pause")
        (tmp_path / "invert").touch()
        time.sleep(1)
        assert page.shows(RGB)
        page.click("Resume")
        eventually(lambda: page.shows(255 - RGB))
        if "await" in sleep:  # Otherwise the kernel holds back the page's messages.
            (tmp_path / "invert").unlink()
            eventually(lambda: page.shows(RGB))
            page.pointer_at(0, 0).click().key_down("w").perform()
            eventually(lambda: page.shows(255 - RGB))
        (tmp_path / "stop").touch()
        same(eventually(lambda: stills_in(browser)[1:])[0][::32, ::32], RGB[::-1])
