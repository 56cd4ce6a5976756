"""3D plots as PNG. Tachyon needs no Java or browser but draws no text, so that is put on afterwards."""

from __future__ import annotations

import io
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

from ..patching import wrap_method

_DPI = 100
_MARGIN = 70  # Pixels on each side, for labels beyond a frame that fills the picture.
_CAMERA = (2.3, 2.4, 2.0)  # Sage's default.


def draw_with_tachyon(module: Any) -> None:
    module.SHOW_DEFAULTS["viewer"] = "tachyon"
    wrap_method(module.Graphics3d, "_rich_repr_tachyon", _with_text)
    wrap_method(module.Graphics3d, "_save_image_png", _saved_as_shown)


def _saved_as_shown(save: Callable[..., None]) -> Callable[..., None]:
    """passagemath saves by a way of its own, which would leave out the text."""

    def save_as_shown(scene: Any, filename: str, **keywords: Any) -> None:
        from sage.repl.rich_output.output_catalog import OutputImagePng

        options = scene._process_viewing_options(keywords)
        if options["viewer"] == "tachyon":
            scene._rich_repr_tachyon(OutputImagePng, **options).png.save_as(filename)
        else:
            save(scene, filename, **keywords)

    return save_as_shown


def _with_text(render: Callable[..., Any]) -> Callable[..., Any]:
    def render_with_text(scene: Any, container: Any, **keywords: Any) -> Any:
        from sage.repl.rich_output.buffer import OutputBuffer

        scene = _drawable(scene)
        output = render(scene, container, **keywords)
        options = scene._process_viewing_options(keywords)
        texts = list(_texts(scene))
        if not hasattr(output, "png") or not (options["frame"] or texts):
            return output
        page = _Page(output.png.get(), scene, options)
        if options["frame"]:
            labels = options.get("axes_labels", "xyz")
            for axis in range(3):
                page.mark_axis(axis, str(labels[axis]) if labels else "")
        for point, text in texts:
            page.write(point, text)
        return container(OutputBuffer(page.png()))

    return render_with_text


def _drawable(scene: Any) -> Any:
    """Leave out what is at NaN or infinity, which crashes Tachyon or leaves the frame no size."""
    from sage.plot.plot3d.base import Graphics3dGroup

    parts = _finite_parts(scene)
    if len(parts) == 1 and parts[0] is scene:
        return scene
    if not parts:
        raise ValueError("the scene has no finite part")
    rest = Graphics3dGroup(parts)
    rest._extra_kwds = scene._extra_kwds
    rest.aspect_ratio(scene.aspect_ratio())
    rest.frame_aspect_ratio(scene.frame_aspect_ratio())
    return rest


def _finite_parts(scene: Any) -> list[Any]:
    from sage.plot.plot3d.base import Graphics3dGroup, TransformGroup
    from sage.plot.plot3d.shapes2 import Line

    def is_finite(*points: Any) -> bool:
        return all(math.isfinite(value) for point in points for value in point)

    if isinstance(scene, Graphics3dGroup):
        move = scene.get_transformation() if isinstance(scene, TransformGroup) else None
        if move is not None and not is_finite(move.transform_point((1, 1, 1))):
            return []
        parts = [part for each in scene.all for part in _finite_parts(each)]
        if list(map(id, parts)) == list(map(id, scene.all)):
            return [scene]
        return [TransformGroup(parts, T=move)] if parts and move is not None else parts
    if isinstance(scene, Line) and not is_finite(*scene.points):
        runs = [list(run) for is_kept, run in itertools.groupby(scene.points, is_finite) if is_kept]
        return [
            Line(
                run,
                thickness=scene.thickness,
                arrow_head=scene.arrow_head and run[-1] is scene.points[-1],
                texture=scene.texture,
            )
            for run in runs
            if run[1:]
        ]
    return [scene] if is_finite(*scene.bounding_box()) else []


def _texts(scene: Any) -> Iterator[tuple[Any, Any]]:
    from sage.plot.plot3d.base import Graphics3dGroup, TransformGroup
    from sage.plot.plot3d.shapes import Text

    if isinstance(scene, Text):
        yield (0, 0, 0), scene
    elif isinstance(scene, Graphics3dGroup):
        for point, text in itertools.chain.from_iterable(map(_texts, scene.all)):
            is_moved = isinstance(scene, TransformGroup)
            yield scene.get_transformation().transform_point(point) if is_moved else point, text


class _Page:
    """Tachyon's picture under a matplotlib figure whose coordinates are its pixels."""

    def __init__(self, png: bytes, scene: Any, options: dict[str, Any]) -> None:
        import numpy
        from matplotlib.figure import Figure
        from PIL import Image

        def unit(vector: Any) -> Any:
            vector = numpy.array(list(vector), float)
            return vector / numpy.linalg.norm(vector)

        # Sage maps the box of the data onto a frame around the origin.
        frame = scene._rescale_for_frame_aspect_ratio_and_zoom(
            1.0, options["frame_aspect_ratio"], 1
        )
        self._frame = numpy.array(frame, float)
        self._box = numpy.array(scene._box_for_aspect_ratio(options["aspect_ratio"], *frame), float)
        self._camera = numpy.array(list(options.get("camera_position", _CAMERA)), float)
        ahead = options.get("viewdir")
        if ahead is None:
            ahead = -self._camera if self._camera.any() else (1, 0, 0)
        self._ahead = unit(ahead)
        self._right = unit(numpy.cross(self._ahead, unit(options.get("updir", (0, 0, 1)))))
        self._up = numpy.cross(self._right, self._ahead)

        self._image = Image.open(io.BytesIO(png)).convert("RGB")
        width, height = self._image.size
        self._size = numpy.array([width, height]) + 2 * _MARGIN
        self._focus = float(options["zoom"]) * numpy.array([height * height / width, height])
        self._figure = Figure(figsize=self._size / _DPI, dpi=_DPI)
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._axes.set(xlim=(0, self._size[0]), ylim=(0, self._size[1]))
        self._axes.set_axis_off()

    def _pixel(self, point: Any) -> Any:
        """Return where a point of the data is seen: nowhere, if it is behind the camera."""
        import numpy

        (low, high), (near, far) = self._box, self._frame
        ray = near + (numpy.array(point, float) - low) / (high - low) * (far - near) - self._camera
        depth = ray @ self._ahead
        seen = numpy.array([ray @ self._right, ray @ self._up]) / (
            depth if depth > 0 else numpy.nan
        )
        return self._size / 2 + self._focus * seen

    def mark_axis(self, axis: int, label: str) -> None:
        """Put ticks on an edge of the frame's outline: the lowest, or if it is upright the leftmost."""
        import numpy
        from matplotlib.ticker import MaxNLocator

        low, high = self._box[:, axis]
        centre = self._pixel(self._box.mean(axis=0))

        def on(corner: Any, value: float) -> Any:
            return self._pixel([*corner[:axis], value, *corner[axis + 1 :]])

        corners = list(itertools.product(*self._box.T))
        along = on(self._box.mean(axis=0), high) - on(self._box.mean(axis=0), low)
        length = numpy.linalg.norm(along)
        if not length > 10:  # It is seen end on, or not at all.
            return
        outward = numpy.array([along[1], -along[0]]) / length
        if outward @ (1, 3) > 0:
            outward = -outward
        corner = max(corners, key=lambda each: (on(each, (low + high) / 2) - centre) @ outward)
        locator = MaxNLocator(int(min(max(length // 40, 1), 6)), steps=[1, 2, 2.5, 5, 10])
        slack = (high - low) / 200  # A sampled surface falls just short of its range.
        ticks = [t for t in locator.tick_values(low, high) if low - slack <= t <= high + slack]
        is_plain = 1e-4 < max(abs(low), abs(high)) < 1e6
        names = [f"{round(t, 14) + 0.0:.12g}" if is_plain else f"{t + 0.0:.10g}" for t in ticks]
        side = "center" if abs(outward[0]) < 0.3 else "right" if outward[0] < 0 else "left"
        for tick, name in zip(ticks, names):
            start = on(corner, tick)
            self._axes.plot(*zip(start, start + 5 * outward), color="black", linewidth=0.8)
            self._put(start + 11 * outward, name, ha=side, fontsize=8)
        room = 26 + 6 * max(map(len, names), default=0) * abs(outward[0])
        self._put(on(corner, (low + high) / 2) + room * outward, label, ha=side, fontsize=11)

    def write(self, point: Any, text: Any) -> None:
        from matplotlib.patheffects import withStroke

        style = text._extra_kwds
        size = style.get("fontsize", 14)  # Sage means pixels, or a percentage or a word.
        if str(size).endswith("%"):
            size = 0.14 * float(size[:-1])
        self._put(
            self._pixel(point),
            str(text.string),
            ha="center",
            color=tuple(map(float, text.texture.color)),
            fontsize=size if isinstance(size, str) else float(size) * 72 / _DPI,
            fontweight=style.get("fontweight", "normal"),
            path_effects=[withStroke(linewidth=2, foreground="white")],
        )

    def _put(self, pixel: Any, text: str, **style: Any) -> None:
        if ((pixel >= 0) & (pixel <= self._size)).all():
            self._axes.text(*pixel, text, va="center", **style)

    def png(self) -> bytes:
        """The margin stays only where something was written in it."""
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from PIL import Image

        self._figure.patch.set_alpha(0)
        pixels, size = FigureCanvasAgg(self._figure).print_to_buffer()
        writing = Image.frombuffer("RGBA", size, pixels, "raw", "RGBA", 0, 1)
        page = Image.new("RGB", size, "white")
        page.paste(self._image, (_MARGIN, _MARGIN))
        page.paste(writing, (0, 0), writing)
        left, top, right, bottom = writing.getchannel("A").getbbox() or (*size, 0, 0)
        width, height = self._image.size
        start = min(max(left - 4, 0), _MARGIN), min(max(top - 4, 0), _MARGIN)
        right, bottom = min(right + 4, size[0]), min(bottom + 4, size[1])
        end = max(right, _MARGIN + width), max(bottom, _MARGIN + height)
        buffer = io.BytesIO()
        page.crop((*start, *end)).save(buffer, "PNG")
        return buffer.getvalue()
