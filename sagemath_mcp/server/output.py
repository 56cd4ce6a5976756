"""A call's printed output as a reader wants it: start and end, and of a job only what is new."""

import dataclasses

from ..values.results import Result, Row

_MAX_JOBS = 1024


@dataclasses.dataclass(frozen=True)
class Sent:
    """How much of a call a reply has covered."""

    chars: dict[str, int] = dataclasses.field(default_factory=dict)  # Of each stream's start.
    total_bytes: dict[str, int] = dataclasses.field(default_factory=dict)
    rows: frozenset[int] = frozenset()
    cells: int = 0

    @classmethod
    def of(cls, result: Result) -> "Sent":
        return cls(
            {"stdout": len(result.stdout), "stderr": len(result.stderr)},
            {"stdout": result.stdout_bytes, "stderr": result.stderr_bytes},
            frozenset(row.index for row in result.rows or ()),
            len(result.cells or ()),
        )

    def new_text(self, result: Result, stream: str) -> str:
        start, total = getattr(result, stream), getattr(result, f"{stream}_bytes")
        text = start[self.chars.get(stream, 0) :]
        if tail := getattr(result, f"{stream}_tail"):
            text += _end(
                tail, total - max(self.total_bytes.get(stream, 0), len(_as_written(start)))
            )
        return _as_drawn(text)

    def new_rows(self, result: Result) -> list[Row]:
        return [row for row in result.rows or () if row.index not in self.rows]


class SentOfJobs:
    def __init__(self) -> None:
        self._sent: dict[str, Sent] = {}  # The longest unheard of comes first.

    def advance(self, result: Result) -> Sent:
        """Return what earlier replies covered. After a job's last reply, asking again gives it all."""
        if not (job := result.job):
            return Sent()
        earlier = self._sent.pop(job.id, Sent())
        if job.state != "finished":
            self._sent[job.id] = Sent.of(result)
        if len(self._sent) > _MAX_JOBS:
            del self._sent[next(iter(self._sent))]
        return earlier


def _as_written(text: str) -> bytes:
    """Bytes as many as were printed, or fewer: U+FFFD stands for one at least."""
    return text.replace("\ufffd", "?").encode()


def _end(tail: str, unsent_bytes: int) -> str:
    data = _as_written(tail)
    if unsent_bytes > len(data):
        return f"\n[... {unsent_bytes - len(data):,} bytes were not kept ...]\n{tail}"
    return tail[len(data[: len(data) - max(unsent_bytes, 0)].decode(errors="ignore")) :]


def _as_drawn(text: str) -> str:
    """Of a line that was redrawn with \\r, keep the last drawing."""
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return "\n".join(lines)
