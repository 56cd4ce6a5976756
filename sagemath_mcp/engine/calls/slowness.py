"""Advice for a call that timed out, from the place where that found its code."""

import dataclasses
import re

from ...api.events import CallQueued
from ...syntax import lexer
from ...values.remedies import Advice, Remedy, worded
from ...values.results import Error, Frame

# By the function that the line calls.
_CHEAPER = {
    "integra(?:te|l)": "If a number will do, use numerical_integral; or try algorithm='sympy'.",
    "solve": "If a number will do, use find_root; for polynomials, a ring's roots() or variety().",
    "factor|divisors|euler_phi": "For an integer's small factors alone, use factor(n, limit=10^6).",
    "is_prime": "is_pseudoprime is far faster, though it proves nothing.",
    "groebner_basis|variety": "A Gröbner basis is far cheaper over GF(p), and in degrevlex order.",
    "class_number|class_group|unit_group": "proof=False is far faster, and assumes the GRH.",
    r"simplify_full|full_simplify": "Try one step, such as expand, simplify_rational or simplify_trig.",
    "sleep": "It was asleep, not computing.",
}


def advised(error: Error, call: CallQueued, stack: tuple[Frame, ...], line: int | None) -> Error:
    written = [frame for frame in stack if frame.code]
    if error.kind != "timeout" or not call.is_code or not written:
        return error
    text = lexer.mask(written[-1].code)
    advice = [
        Advice(fact) for names, fact in _CHEAPER.items() if re.search(rf"\b(?:{names})\(", text)
    ]
    loops = _loops_around(call.code, line) + re.findall(r"\b(for|while)\b", text)
    functions = [(frame.file, frame.function) for frame in written]
    if "while" in loops:
        advice.append(Advice("It was in a while loop: see that this ends."))
    elif loops:
        advice.append(Advice("It was in a loop.", Remedy.SWEEP_THE_LOOP))
    elif functions.count(functions[-1]) > 2:
        advice.append(Advice(f"If {functions[-1][1]} repeats its calls, use @cached_function."))
    if loops and call.session:
        fact = (
            "Its finished rounds were rolled back too. To keep them here, use smaller calls, or "
            "give each item its own limit with @fork(timeout=...)."
        )
        advice.append(Advice(fact))
    every = (*advice, *error.advice)
    return dataclasses.replace(error, hint=worded(every) or None, advice=every)


def _loops_around(code: str, line: int | None) -> list[str]:
    """Go by the indentation, since Sage code is no Python."""
    loops, depth = [], None
    for text in reversed(lexer.mask(code).split("\n")[: line or 0]):
        indent = len(text) - len(text.lstrip())
        if text.strip() and (depth is None or indent < depth):
            depth = indent
            loops += re.findall(r"\b(for|while)\b", text)
    return loops
