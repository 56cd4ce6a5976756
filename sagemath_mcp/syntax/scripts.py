"""Read a script as editors really save it."""

import codecs
import io
import tokenize

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode_script(data: bytes) -> str:
    """Follow a byte order mark or a coding line, else expect UTF-8. Raises ValueError."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if (
        encoding is None and b"\0" in data[:2] and data.count(0) > len(data) // 4
    ):  # UTF-16 without its mark.
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    if encoding is None:
        try:
            encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        except SyntaxError:
            encoding = "utf-8"
    try:
        return data.decode(encoding).removesuffix("\x1a")  # DOS marked a file's end.
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        # Guessing a legacy encoding could silently change a string.
        raise ValueError(
            f"line {line} is not {encoding} (byte {data[error.start]:#x}). Save the file as UTF-8, "
            "or name its encoding in the first line, as in `# coding: cp1252`"
        ) from None
