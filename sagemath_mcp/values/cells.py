"""An opened notebook's cells in words, as every front end gives them."""

import textwrap
from collections import Counter
from collections.abc import Sequence

from .remedies import FOR_CLIENTS, Wording
from .results import Cell
from .text import counted, one_line

_COUNTED = {"same": "as saved", "differs": "DIFFERING", "error": "FAILED", "ok": "not compared"}
_VERDICTS = {"disagrees": "A CHECK DISAGREES", "doubtful": "Doubtful"}


def summary(cells: Sequence[Cell]) -> str:
    counts = Counter(cell.status for cell in cells)
    facts = [f"{counts[status]} {words}" for status, words in _COUNTED.items() if counts[status]]
    if disputed := [str(cell.index) for cell in cells if cell.is_disputed]:
        facts.append(f"and A CHECK DISAGREES with cell {', '.join(disputed)}")
    return f"{counted(len(cells), 'code cell')}: {', '.join(facts)}".removesuffix(": ")


def needs_a_look(cell: Cell) -> bool:
    return cell.is_faulty or any(check.verdict in _VERDICTS for check in cell.checks or ())


def described(cell: Cell, wording: Wording = FOR_CLIENTS) -> str:
    """A line for the cell, and below it all that the notebook itself doesn't show."""
    facts: list[tuple[str, str | None]] = [("Saved", cell.saved)]
    if cell.status == "differs":
        facts.append(("Now", cell.result or "(nothing)"))
    elif cell.status != "same":
        facts.append(("Gave", cell.result))
    if (error := cell.error) and cell.status == "error":
        place = f"Error at line {error.line}" if error.line else "Error"
        facts += [(place, f"{error.type}: {error.message}"), ("Hint", error.hint_in(wording))]
    elif error and cell.status == "same":
        facts.append(("Raised, as saved", error.type))
    for check in cell.checks or ():
        if label := _VERDICTS.get(check.verdict):
            facts.append((label, f"line {check.line}, {check.operation}: {check.evidence}"))
            facts.append(("Correction", check.correction))
    facts += [("Note", note) for note in cell.notes or ()]
    facts += [("Picture", image.path) for image in cell.images or ()]
    lines = [f"Cell {cell.index}, {cell.status}: {one_line(cell.code, 60)}".removesuffix(": ")]
    for label, text in facts:
        if text:
            below = "\n" + textwrap.indent(text, "    ") if "\n" in text else f" {text}"
            lines.append(f"  {label}:{below}")
    return "\n".join(lines)
