"""Forked workers."""

import os

import pytest
from helpers import run_python

START = """
        import logging, multiprocessing, warnings, numpy, gpubaton
        logging.disable()
        warnings.simplefilter("ignore")
        forking = multiprocessing.get_context("fork")
"""


@pytest.mark.parametrize("on_screen", [False, True])
def test_a_forked_worker_saves_and_says_why_it_cannot_show(tmp_path, on_screen):
    if on_screen and not os.environ.get("DISPLAY"):
        pytest.skip("there is no display")
    path = repr(None if on_screen else str(tmp_path / "picture.png"))
    program = f"""{START}
        def work():
            try:
                gpubaton.show(numpy.zeros((4, 4)), save={path})
                print({not on_screen}, flush=True)
            except gpubaton.UnsupportedError as error:
                print({on_screen} and "fork" in str(error), flush=True)

        with gpubaton.Window(headless={not on_screen}) as window:
            window.show(numpy.zeros((4, 4)))
            worker = forking.Process(target=work)
            worker.start()
            worker.join()
            window.show(numpy.ones((4, 4)))
    """
    assert run_python(program) == "True\n"


def test_a_workers_normal_exit_closes_its_channel(tmp_path):
    tmp_path.chmod(0o700)
    program = f"""{START}
        def work():
            global hub, channel
            hub = gpubaton.Hub()
            port = hub.vulkan()
            channel = hub.publish("worker", gpubaton.BufferDesc(4))
            channel.wait_for_subscribers(timeout=60)

        worker = forking.Process(target=work)
        worker.start()
        hub = gpubaton.Hub()
        try:
            hub.subscribe("worker").read(hub.vulkan(), timeout=60).__enter__()
        except gpubaton.Error as error:
            print(type(error).__name__)
        worker.join()
    """
    assert run_python(program, XDG_RUNTIME_DIR=str(tmp_path)) == "ClosedError\n"


def test_a_worker_is_refused_opengl_if_its_parent_had_a_context_of_its_own():
    program = f"""{START}
        import moderngl
        context = moderngl.create_context(standalone=True, backend="egl")

        def work():
            try:
                gpubaton.Hub().opengl(make_context=True)
            except gpubaton.UnsupportedError as error:
                print("fork" in str(error), flush=True)

        worker = forking.Process(target=work)
        worker.start()
        worker.join()
    """
    assert run_python(program) == "True\n"
