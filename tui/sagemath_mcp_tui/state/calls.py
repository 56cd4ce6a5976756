"""The list of calls in the order they were sent, and the part of it that a filter shows."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass

from sagemath_mcp.observer import MAX_CALLS, Summary

FAILED = "failed"  # As a filter: every outcome but these.
_NOT_FAILED = ("ok", "queued", "running")


@dataclass(frozen=True)
class Filter:
    text: str = ""
    outcome: str = ""
    client: str = ""

    def accepts(self, call: Summary) -> bool:
        if self.outcome == FAILED:
            if call.outcome in _NOT_FAILED:
                return False
        elif self.outcome not in ("", call.outcome):
            return False
        if self.client not in ("", call.client):
            return False
        if not self.text:
            return True
        searched = (
            f"{call.code_start}\n{call.answer_start}\n{call.client}\n{call.session}\n{call.id}"
        )
        return self.text.casefold() in searched.casefold()


def _order(call: Summary) -> tuple[float, str]:
    return call.at, call.id


def position(calls: Sequence[Summary], call: Summary) -> int:
    """Return where the call is in an ordered list, or where it would go."""
    return bisect_left(calls, _order(call), key=_order)


class Calls:
    """`shown` is kept up to date call by call, so an event costs the same in a long list."""

    def __init__(self, capacity: int = MAX_CALLS) -> None:
        self.by_id: dict[str, Summary] = {}
        self.shown: list[Summary] = []
        self.shown_outcomes: Counter[str] = Counter()
        self.filter = Filter()
        self._all: list[Summary] = []
        self._capacity = capacity

    def put(self, call: Summary) -> None:
        self.remove(call.id)
        self.by_id[call.id] = call
        insort(self._all, call, key=_order)
        if self.filter.accepts(call):
            insort(self.shown, call, key=_order)
            self.shown_outcomes[call.outcome] += 1

    def remove(self, call_id: str) -> None:
        if call := self.by_id.pop(call_id, None):
            del self._all[position(self._all, call)]
            if self.filter.accepts(call):
                del self.shown[position(self.shown, call)]
                self.shown_outcomes[call.outcome] -= 1

    def trim(self, live: Container[str], selected: str | None) -> None:
        """Drop the oldest calls beyond the capacity, but none that is live or selected."""
        oldest = 0
        while len(self._all) > max(self._capacity, oldest):
            call_id = self._all[oldest].id
            if call_id in live or call_id == selected:
                oldest += 1
            else:
                self.remove(call_id)

    def set_filter(self, new: Filter) -> None:
        self.filter = new
        self.shown = list(filter(new.accepts, self._all))
        self.shown_outcomes = Counter(call.outcome for call in self.shown)

    def outcomes(self) -> list[str]:
        present = {call.outcome for call in self._all}
        return ["ok", FAILED, *sorted(present - {"ok"})]

    def clients(self) -> list[str]:
        return sorted({call.client for call in self._all} - {""})
