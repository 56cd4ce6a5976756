"""Make a reply's pictures fit a budget. The files on disk are never changed."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

from ..system import links
from ..values.results import Image

_MAX_PIXELS = 50_000_000  # A worker wrote the file, and a small one can unpack to gigabytes.
_ATTEMPTS = 8
_FEW_COLOURS = 4000


def read(images: Sequence[Image]) -> tuple[dict[Image, bytes], list[str]]:
    """Return the files' contents, and a note for each that can't be read."""
    found, notes = {}, []
    for image in images:
        try:
            found[image] = links.read_file(image.path)
        except OSError as error:  # An old job's picture may have been pruned.
            notes.append(f"The picture {image.path} can't be sent: {error.strerror}.")
    return found, notes


def fit(pictures: dict[Image, bytes], budget: int) -> tuple[dict[Image, bytes], list[str]]:
    """Share the bytes among the pictures. What a small one leaves goes to the larger ones."""
    fitted, notes = dict(pictures), []
    for done, image in enumerate(sorted(pictures, key=lambda image: len(pictures[image]))):
        share = budget // (len(pictures) - done)
        if len(pictures[image]) > share:
            try:
                fitted[image] = _reduced(pictures[image], share)
                notes.append(
                    f"{Path(image.path).name} was recompressed or scaled down to fit; "
                    "its file is the original."
                )
            except Exception as error:  # Pillow's errors for a damaged file have no common class.
                del fitted[image]
                notes.append(f"The picture {image.path} is too large to send: {error}.")
        budget -= len(fitted.get(image, b""))
    return fitted, notes


def _reduced(data: bytes, max_bytes: int) -> bytes:
    """Keep as many pixels as will fit. A drawing gets 256 colours, which it hardly shows."""
    from PIL import Image as Pillow  # Most servers never need it.

    with Pillow.open(io.BytesIO(data), formats=["PNG"]) as opened:
        if opened.width * opened.height > _MAX_PIXELS:
            raise ValueError(f"it has more than {_MAX_PIXELS:,} pixels")
        is_deep_grey = opened.mode.startswith("I")  # Converting would clip it to white.
        original = (opened.point(lambda v: v / 256) if is_deep_grey else opened).convert("RGBA")
    if original.getchannel("A").getextrema() == (255, 255):
        original = original.convert("RGB")
    # In a smooth shading, such as a complex plot, a palette would draw contours that aren't there.
    is_drawing = original.mode == "RGB" and original.getcolors(_FEW_COLOURS) is not None
    scale = 1.0
    for _ in range(_ATTEMPTS):
        width, height = (max(round(side * scale), 1) for side in original.size)
        smaller = original.resize((width, height), Pillow.Resampling.LANCZOS)
        if is_drawing:  # Maximum coverage keeps a rare colour, such as one red point's.
            smaller = smaller.quantize(
                method=Pillow.Quantize.MAXCOVERAGE, dither=Pillow.Dither.NONE
            )
        smaller.save(file := io.BytesIO(), "PNG")
        if file.tell() <= max_bytes:
            return file.getvalue()
        scale *= 0.93 * math.sqrt(max_bytes / file.tell())
    raise ValueError("it could not be made small enough")
