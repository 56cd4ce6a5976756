"""A call's printed output as a reader wants it: start and end, and of a job only what is new."""

from typing import NamedTuple

from ..results import Result

_MAX_JOBS = 1024


class _Position(NamedTuple):
    chars: int = 0  # Of the stream's start.
    total_bytes: int = 0


class Output:
    def __init__(self) -> None:
        self._sent: dict[tuple[str, str], _Position] = {}  # By job and stream, oldest first.

    def take(self, result: Result, stream: str) -> tuple[str, bool]:
        """Return the text, and whether it continues an earlier reply.

        Once a job has been reported as finished, asking again gives all its output.
        """
        start, total = getattr(result, stream), getattr(result, f"{stream}_bytes")
        sent = _Position()
        if job := result.job:
            sent = self._sent.pop((job.id, stream), sent)
            if job.state != "finished":
                self._sent[job.id, stream] = _Position(len(start), total)
            if len(self._sent) > 2 * _MAX_JOBS:
                del self._sent[next(iter(self._sent))]
        text = start[sent.chars :]
        if tail := getattr(result, f"{stream}_tail"):
            text += _end(tail, total - max(sent.total_bytes, len(_as_written(start))))
        return _as_drawn(text), sent.total_bytes > 0


def _as_written(text: str) -> bytes:
    """Bytes as many as were printed, or fewer: U+FFFD stands for one at least."""
    return text.replace("\ufffd", "?").encode()


def _end(tail: str, unsent_bytes: int) -> str:
    data = _as_written(tail)
    if unsent_bytes > len(data):
        return f"\n[... {unsent_bytes - len(data):,} bytes were not kept ...]\n{tail}"
    return tail[len(data[: len(data) - unsent_bytes].decode(errors="ignore")) :]


def _as_drawn(text: str) -> str:
    """Of a line that was redrawn with \\r, keep the last drawing."""
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return "\n".join(lines)
