"""Test one of Sage's answers. A false alarm is worse than a miss, so any doubt means `unchecked`."""

from __future__ import annotations

from collections.abc import Callable

from sage.all import SR

from ..clock import OutOfTime, within
from ..numeric.terms import Unknown
from ..records import Answer, Finding
from . import equations, expansions, integrals, limits, odes, sums, trajectories, values
from .verdicts import Verdict

_CHECKS: dict[str, Callable[[Answer], Verdict]] = {
    "integrate": integrals.check_integral,
    "numerical_integral": integrals.check_numerical_integral,
    "limit": limits.check_limit,
    "sum": sums.check_sum,
    "solve": equations.check_solutions,
    "series": expansions.check_series,
    "taylor": expansions.check_taylor,
    "residue": expansions.check_residue,
    "desolve": odes.check_solution,
    "desolve_laplace": odes.check_solution,
    "desolve_system": odes.check_solution,
    "desolve_rk4": trajectories.check_steps,
    "desolve_system_rk4": trajectories.check_steps,
    "desolve_odeint": trajectories.check_steps,
    "n": values.check_approximation,
    "bool": values.check_truth,
}


def check(answer: Answer, seconds: float) -> Finding:
    try:
        verdict = within(seconds, _CHECKS.get(answer.operation, values.check_rewriting), answer)
    except OutOfTime:
        verdict = Verdict("unchecked", "out of time")
    except Unknown as reason:
        verdict = Verdict("unchecked", str(reason))
    except Exception as error:  # Sage takes arguments of more kinds than any check knows.
        verdict = Verdict("unchecked", f"no check for this form ({type(error).__name__})")
    return Finding(answer.line, answer.operation, *verdict)


def warm_up() -> None:
    """Reach the fields, coercions and quadrature nodes. The answers are false, to go furthest."""
    w = SR.var("ws")
    body, one = (7 * w).cos() * (-w).exp() / w.sqrt(), SR.one()
    for operation, arguments in (
        ("integrate", [body, w, 0, 7]),
        ("integrate", [body, w, 1, SR("oo")]),
        ("integrate", [body, w]),
        ("limit", [body, w == 7]),
        ("sum", [7 / w**7, w, 1, SR("oo")]),
        ("taylor", [body, w, 7, 1]),
        ("residue", [1 / w.sin() / 7, w]),
        ("simplify", [body]),
    ):
        _CHECKS.get(operation, values.check_rewriting)(Answer(0, operation, arguments, {}, one, []))
    equations.check_solutions(Answer(0, "solve", [w**2 == 49, w], {}, [w == 7], []))
