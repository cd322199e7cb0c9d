"""libavfilter turns a frame that was decoded in software into RGB."""

import contextlib
import tempfile
from pathlib import Path
from typing import Any

from .._base.errors import UnsupportedError
from . import pyav
from .appearance import matrix_of
from .tone_mapping import cube_for

_EXACT = "+accurate_rnd+full_chroma_int+full_chroma_inp"
# libswscale makes 16-bit white from Y'CbCr as 255 * 256.
_TO_FULL_SCALE = ":".join(f"{each}={65535 / 65280}" for each in ("rr", "gg", "bb"))


class Renderer:
    def __init__(self, pixel_format: str, *, smooths_chroma: bool, maps_colour: bool) -> None:
        self._pixel_format = pixel_format
        self._smooths_chroma = smooths_chroma
        self._maps_colour = maps_colour
        self._graph: Any = None
        self._made_for: tuple[object, ...] = ()

    def _build(self, frame: Any) -> Any:
        graph = pyav.load().filter.Graph()
        graph.threads = 1  # PyAV leaves a graph to the cycle collector, and its threads would pile up.
        source = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
        steps = [
            graph.add("buffer", f"{source}:colorspace={frame.colorspace}:range={frame.color_range}"),
            graph.add("scale", f"flags={'bicubic' if self._smooths_chroma else 'neighbor'}{_EXACT}"),
        ]
        is_deep = self._maps_colour or self._pixel_format in ("rgb48le", "rgba64le")
        if is_deep and not frame.format.is_rgb and len(frame.format.components) >= 3:
            steps += [graph.add("format", "rgba64le"), graph.add("colorchannelmixer", _TO_FULL_SCALE)]
        with contextlib.ExitStack() as closing:
            if self._maps_colour:
                cube = Path(closing.enter_context(tempfile.TemporaryDirectory()), "colours.cube")
                cube.write_text(cube_for(frame.color_primaries, frame.color_trc))
                steps += [graph.add("format", "gbrp16le"), graph.add("lut3d", file=str(cube))]
            steps.append(graph.add("format", self._pixel_format))
            graph.link_nodes(*steps, graph.add("buffersink")).configure()
        return graph

    def render(self, frame: Any) -> Any:
        """The result is NumPy's, with the channels last."""
        frame.colorspace = matrix_of(frame)
        key = (frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range)
        if key != self._made_for:
            try:
                self._graph, self._made_for = self._build(frame), key
            except NotImplementedError:
                raise UnsupportedError(
                    f"FFmpeg cannot make RGB of {frame.format.name} with the colour matrix {frame.colorspace} of H.273"
                ) from None
        self._graph.vpush(frame)
        return self._graph.vpull().to_ndarray()
