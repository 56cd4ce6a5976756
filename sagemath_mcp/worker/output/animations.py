"""Animations as GIF files, made with Pillow alone, and as a sheet of frames for those who see PNG."""

from __future__ import annotations

import copy
import functools
import io
import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from typing import Any

_SHEET_FRAMES = 9
_SHEET_COLUMNS = 3
_CELL_SIDE = 420
_CAPTION_HEIGHT = 16
_MAX_FRAMES = 100
_DRAWING_SECONDS = 8  # Showing an animation must not use up a call's time.
_DELAY = 20  # Sage's default, in hundredths of a second.


def is_animated_gif(data: bytes) -> bool:
    from PIL import Image

    return data.startswith(b"GIF") and getattr(Image.open(io.BytesIO(data)), "is_animated", False)


def contact_sheet(animation: Any) -> Any:
    from PIL import Image, ImageDraw

    count = animation.n_frames
    chosen = _spread(count, _SHEET_FRAMES)
    columns = 2 if len(chosen) in (2, 4) else _SHEET_COLUMNS
    scale = min(1, _CELL_SIDE / max(animation.size))
    width, height = (max(1, round(side * scale)) for side in animation.size)
    across, down = max(width, 100), height + _CAPTION_HEIGHT
    sheet = Image.new("RGB", (columns * across, -(-len(chosen) // columns) * down), "white")
    for place, index in enumerate(chosen):
        animation.seek(index)
        left, top = place % columns * across, place // columns * down
        frame = animation.convert("RGBA").resize((width, height), Image.Resampling.LANCZOS)
        sheet.paste(frame, (left, top + _CAPTION_HEIGHT), frame)
        ImageDraw.Draw(sheet).text((left + 4, top + 3), f"frame {index + 1} of {count}", "black")
    return sheet


def gif_of_plots(animation: Any, notes: list[str], options: dict[str, Any]) -> bytes:
    """Draw a Sage animation, or as many evenly spread frames as there is time for."""
    frames = animation._frames = list(animation._frames)  # It may be a generator.
    if not frames:
        raise ValueError("the animation has no frames")
    began = time.monotonic()
    images = _draw(animation, frames[:1])
    affordable = int(_DRAWING_SECONDS / max(time.monotonic() - began, 1e-3))
    chosen = _spread(len(frames), min(max(affordable, _SHEET_FRAMES), _MAX_FRAMES))
    images += _draw(animation, [frames[index] for index in chosen[1:]])
    if len(chosen) < len(frames):
        notes.append(
            f"Only {len(chosen)} of the animation's {len(frames)} frames were drawn, evenly spread. "
            ".save('name.gif') draws them all."
        )
    delay = options.get("delay", _DELAY) * len(frames) / len(chosen)
    return _gif(images, delay, options.get("iterations", 0))


def gif_of_figures(animation: Any, notes: list[str]) -> bytes:
    """Draw a matplotlib animation. Its frames can only come in order, and may never end."""
    from PIL import Image

    images: list[Any] = []
    deadline = time.monotonic() + _DRAWING_SECONDS
    animation._init_draw()
    for data in animation.new_saved_frame_seq():
        if len(images) == _MAX_FRAMES or (len(images) > 1 and time.monotonic() > deadline):
            notes.append(f"Only the animation's first {len(images)} frames were drawn.")
            break
        animation._draw_next_frame(data, blit=False)
        buffer = io.BytesIO()
        animation._fig.savefig(buffer, format="png")
        images.append(Image.open(buffer))
    return _gif(images, getattr(animation, "_interval", 10 * _DELAY) / 10, 0)


def save_gifs_without_programs(module: Any) -> None:
    """Sage needs ImageMagick or FFmpeg for this, and most installations have neither."""
    sages_gif = module.Animation.gif

    @functools.wraps(sages_gif)
    def gif(
        animation: Any,
        delay: float = _DELAY,
        savefile: str | None = None,
        iterations: int = 0,
        show_path: bool = False,
        use_ffmpeg: bool = False,
    ) -> None:
        if any(map(shutil.which, ("magick", "convert", "ffmpeg"))):
            sages_gif(animation, delay, savefile, iterations, show_path, use_ffmpeg)
            return
        path = os.fspath(savefile or "animation").removesuffix(".gif") + ".gif"
        animation._frames = list(animation._frames)
        data = _gif(_draw(animation, animation._frames), delay, iterations)
        with open(path, "wb") as file:
            file.write(data)
        if show_path:
            print(f"Animation saved to file {os.path.abspath(path)}.")

    module.Animation.gif = gif


def _spread(count: int, most: int) -> list[int]:
    if count <= most:
        return list(range(count))
    return [round(step * (count - 1) / (most - 1)) for step in range(most)]


def _draw(animation: Any, frames: Sequence[Any]) -> list[Any]:
    from PIL import Image

    part = copy.copy(animation)
    part._frames = frames
    with tempfile.TemporaryDirectory() as folder:
        part.png(folder)
        names = sorted(os.listdir(folder))
        return [Image.open(os.path.join(folder, name)).convert("RGBA") for name in names]


def _gif(images: Sequence[Any], delay: float, iterations: int) -> bytes:
    """Sage crops each frame to its labels, so their sizes differ."""
    from PIL import Image

    size = max(image.width for image in images), max(image.height for image in images)
    pages = [Image.new("RGB", size, "white") for _ in images]
    for page, image in zip(pages, images):
        page.paste(image, (size[0] - image.width, 0), image.convert("RGBA"))
    buffer = io.BytesIO()
    timing = {"duration": int(10 * delay), "loop": int(iterations)}
    pages[0].save(buffer, "GIF", save_all=True, append_images=pages[1:], **timing)
    return buffer.getvalue()
