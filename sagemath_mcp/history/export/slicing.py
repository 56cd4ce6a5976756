"""Choose the statements of a session that a function needs, from what the worker recorded of each.

A name needs the statement that last bound it, and those that changed it since. Each of these needs the
names that it used as they were then, and those that its functions use as they are at the end.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...values.effects import Statement
from ...values.results import Step, invalid
from .scripts import effects_of, in_one_call


def tool_file(name: str, steps: Sequence[Step]) -> tuple[str, set[str]]:
    """Return the file, and the variables that must be in it as they are in the session."""
    session = [each for step in steps for each in _statements(step)]
    definition = next((each for each in reversed(session) if name in each.bound), None)
    if definition is None:
        raise invalid(f"No entry here has defined {name}. Enter its def first.")
    if not re.match(rf"(?s)(@.*\n)?def\s+{name}\b", definition.text):
        raise invalid(f"{name} was not made by def. Write one that calls it, with annotations.")
    # What it did to its own variables when it was tried is no part of it.
    is_trial = re.compile(rf"{name}\([^()]*\)\s*(#.*)?").fullmatch
    tried = {key for each in session if is_trial(each.text) for key in each.bound + each.changed}
    session = [replace(s, bound=(), changed=()) if is_trial(s.text) else s for s in session]
    chosen, wanted = _needed(name, session)
    text = ""
    for each, code in zip(chosen, in_one_call(chosen), strict=True):
        if code.startswith("@"):
            code = re.sub(r"(?m)^@tool\b.*\n", "", code)
        if each is definition:
            code = f"@tool\n{code}"
        text += f"\n{code}\n\n" if "\n" in code else f"{code}\n"
    return re.sub(r"\n\n\n(?=@|def |class )", "\n\n", text).strip() + "\n", wanted - tried


def _statements(step: Step) -> Sequence[Statement]:
    """One that was too large to be recorded is always needed, whole."""
    effects = effects_of(step)
    if effects.statements or not (effects.bound or effects.used):
        return effects.statements
    names, has_failed = effects.used, not step.result.ok
    return [Statement(step.code, (), ("<unknown>",), names, names, has_failed=has_failed)]


def _needed(name: str, session: list[Statement]) -> tuple[list[Statement], set[str]]:
    """Return the statements, and the names that are wanted at their end."""
    at_the_end = {name, *(key for each in session for key in each.changed if key.startswith("<"))}
    while True:
        chosen, wanted = [], set(at_the_end)
        for each in reversed(session):
            bound = {*each.bound, "_"} if each.has_value else {*each.bound}
            if wanted & {*bound, *each.changed}:
                chosen.append(each)
                wanted = (wanted - bound) | {*each.used}
        deferred = {key for each in chosen for key in each.deferred}
        if deferred <= at_the_end:
            return chosen[::-1], at_the_end
        at_the_end |= deferred
