"""Test one of Sage's answers. Estimates look first, and only the kernel can disagree."""

from __future__ import annotations

from collections.abc import Callable

from sage.all import SR

from ..clock import OutOfTime, within
from ..estimate.operations import estimate
from ..expressions import read
from ..kernel import terms
from ..kernel.facts import Facts
from ..kernel.terms import Unknown
from ..records import Answer, Finding
from . import equations, expansions, integrals, limits, odes, sums, trajectories, values
from .verdicts import Verdict, unchecked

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
        verdict = unchecked("out of time")
    except Unknown as reason:
        verdict = unchecked(str(reason))
    except Exception as error:  # Sage takes arguments of more kinds than any check knows.
        verdict = unchecked(f"no check for this form ({type(error).__name__})")
    return Finding(answer.line, answer.operation, *verdict)


def warm_up() -> None:
    """Reach the fields, coercions and quadrature nodes.

    The answers are right: a wrong one would set a search going, which asks Maxima and leaves traces.
    """
    w = SR.var("ws")
    body = (7 * w).cos() * (-w).exp() / w.sqrt()
    for ends in ((terms.ZERO, terms.number(7)), (terms.ONE, terms.infinity(1))):
        estimate(terms.call("integrate", read(body), read(w), *ends))
    for operation, arguments, value in (
        ("integrate", [body.diff(w), w], body),
        ("limit", [body, w == 7], body.subs({w: 7})),
        ("sum", [7 / w**7, w, 1, SR("oo")], 7 * SR(7).zeta()),
        ("taylor", [body, w, 7, 0], body.subs({w: 7})),
        ("residue", [1 / w.sin() / 7, w], SR.one() / 7),
        ("simplify", [(w + 7) ** 2], w**2 + 14 * w + 49),
        ("solve", [w**2 == 49, w], [w == 7, w == -7]),
    ):
        _CHECKS.get(operation, values.check_rewriting)(
            Answer(0, operation, arguments, {}, value, [])
        )
    Facts.ball.cache_clear()
