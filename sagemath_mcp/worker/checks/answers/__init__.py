"""Test one of Sage's answers, and find the right one where it is wrong.

Estimates look first. An answer disagrees only by the kernel, by exact arithmetic or by Arb's balls.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from sage.all import QQ, SR, matrix

from ..clock import OutOfTime, within
from ..estimate.operations import estimate
from ..expressions import read
from ..kernel import terms
from ..kernel.facts import Facts
from ..kernel.terms import Unknown
from ..records import MATRIX, PIECEWISE, POLYNOMIAL, PROGRAM, Answer, Finding
from . import (
    branches,
    constants,
    corrections,
    derivatives,
    equations,
    expansions,
    integrals,
    limits,
    odes,
    optima,
    programs,
    sums,
    trajectories,
    transforms,
    values,
    zeros,
)
from .linear import determinants, matrices, polynomials, spectra
from .verdicts import Repair, Verdict, unchecked


class _Method(NamedTuple):
    check: Callable[[Answer], Verdict]
    repairs: Callable[[Answer], Iterable[Repair]] = lambda answer: ()


def _each(method: _Method, operations: str, family: str = "") -> dict[tuple[str, str], _Method]:
    return {(family, operation): method for operation in operations.split()}


_TRANSFORM = _Method(transforms.check_transform, transforms.repair_transform)
_DETERMINANT = _Method(determinants.check_determinant, determinants.repair_determinant)
_MEMBERSHIP = _Method(constants.check_membership, values.repair_truth)
_REWRITING = _Method(values.check_rewriting, values.repair_rewriting)
_METHODS: dict[tuple[str, str], _Method] = {
    **_each(_Method(integrals.check_integral, integrals.repair_integral), "integrate"),
    **_each(
        _Method(integrals.check_numerical_integral, integrals.repair_numerical_integral),
        "numerical_integral",
    ),
    **_each(_Method(limits.check_limit, limits.repair_limit), "limit"),
    **_each(_Method(sums.check_sum, sums.repair_sum), "sum product"),
    **_each(_Method(derivatives.check_derivative, derivatives.repair_derivative), "diff"),
    **_each(_TRANSFORM, "laplace inverse_laplace"),
    **_each(_TRANSFORM, "laplace", PIECEWISE),
    **_each(_Method(expansions.check_series), "series"),
    **_each(_Method(expansions.check_taylor), "taylor"),
    **_each(_Method(expansions.check_residue), "residue"),
    **_each(_Method(odes.check_solution), "desolve desolve_laplace desolve_system"),
    **_each(_Method(trajectories.check_steps), "desolve_rk4 desolve_system_rk4 desolve_odeint"),
    **_each(_Method(values.check_approximation, values.repair_approximation), "n"),
    **_each(_Method(values.check_arccosh, values.repair_arccosh), "arccosh"),
    **_each(_Method(branches.check_truth, branches.repair_truth), "bool"),
    **_each(_Method(constants.check_zero, values.repair_truth), "is_zero"),
    **_each(_Method(constants.check_real, values.repair_truth), "is_real"),
    **_each(_Method(constants.check_sign, values.repair_truth), "is_positive is_negative"),
    **{("", name): _MEMBERSHIP for name in ("is_integer", "in ZZ", "in QQ")},
    **_each(_Method(equations.check_solutions, equations.repair_solutions), "solve solve_ineq"),
    **_each(_Method(equations.check_roots, equations.repair_roots), "roots"),
    **_each(_Method(zeros.check_root, zeros.repair_root), "find_root"),
    **_each(
        _Method(optima.check_extremum, optima.repair_extremum),
        "find_local_maximum find_local_minimum",
    ),
    **_each(_Method(optima.check_minimum, optima.repair_minimum), "minimize minimize_constrained"),
    **_each(_Method(programs.check_optimum, programs.repair_optimum), "solve", PROGRAM),
    **_each(
        _Method(polynomials.check_roots, polynomials.repair_roots),
        "roots real_roots complex_roots",
        POLYNOMIAL,
    ),
    **_each(_DETERMINANT, "resultant"),
    **_each(_DETERMINANT, "resultant", POLYNOMIAL),
    **_each(_DETERMINANT, "det determinant", MATRIX),
    **_each(
        _Method(matrices.check_rank, matrices.repair_rank),
        "rank nullity left_nullity right_nullity",
        MATRIX,
    ),
    **_each(
        _Method(matrices.check_kernel, matrices.repair_kernel),
        "kernel left_kernel right_kernel left_kernel_matrix right_kernel_matrix",
        MATRIX,
    ),
    **_each(
        _Method(matrices.check_echelon_form, matrices.repair_echelon_form),
        "echelon_form rref",
        MATRIX,
    ),
    **_each(
        _Method(matrices.check_solution, matrices.repair_solution),
        "solve_left solve_right inverse",
        MATRIX,
    ),
    **_each(
        _Method(spectra.check_polynomial, spectra.repair_polynomial),
        "minpoly minimal_polynomial charpoly characteristic_polynomial",
        MATRIX,
    ),
    **_each(
        _Method(spectra.check_eigenvalues, spectra.repair_eigenvalues),
        "eigenvalues eigenvectors_left eigenvectors_right left_eigenvectors right_eigenvectors "
        "eigenmatrix_left eigenmatrix_right left_eigenmatrix right_eigenmatrix",
        MATRIX,
    ),
}


def _method_for(answer: Answer) -> _Method:
    return _METHODS.get((answer.family, answer.operation), _REWRITING)


def check(answer: Answer, seconds: float) -> Finding:
    try:
        verdict = unchecked(answer.obstacle) if answer.obstacle else within(seconds, _test, answer)
    except OutOfTime:
        verdict = unchecked("out of time")
    except Unknown as reason:
        verdict = unchecked(str(reason))
    except Exception as error:  # Sage takes arguments of more kinds than any check knows.
        verdict = unchecked(f"no check for this form ({type(error).__name__})")
    return Finding(answer.line, answer.operation, verdict.verdict, verdict.evidence)


def _test(answer: Answer) -> Verdict:
    verdict = _method_for(answer).check(answer)
    if verdict.verdict == "agrees" and (branch := _faulty_branch(answer)):
        taken = f"{branch.arguments[0]} being taken for {branch.value}"
        return unchecked(f"it is built on {taken}, which it is not for all values")
    return verdict


def _faulty_branch(answer: Answer) -> Answer | None:
    for branch in answer.built_on:
        with contextlib.suppress(Unknown):
            if branches.fault(branch):
                return branch
    return None


def corrected(answer: Answer, finding: Finding, seconds: float) -> Finding:
    """Add a repair that passes the very check that the answer failed: the first that is exact."""
    method, found = _method_for(answer), [finding]

    def passes(text: str) -> bool:
        value = corrections.value_of(text, answer)
        verdict = method.check(answer._replace(value=value))
        return verdict.verdict == "agrees" or verdict.is_general

    def search() -> None:
        if _faulty_branch(answer):  # The right answer to the wrong question would only mislead.
            return
        for text, advice, is_rough in method.repairs(answer):
            if any(corrections.attempted(0.7, functools.partial(passes, text))):
                evidence = f"{finding.evidence}. {advice}" if advice else finding.evidence
                found.append(finding._replace(evidence=evidence, correction=text))
                if not is_rough:
                    return

    with contextlib.suppress(Exception, OutOfTime):
        within(seconds, search)
    return found[-1]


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
        _test(Answer(0, operation, arguments, {}, value, []))
    _test(Answer(0, "diff", [body, w], {}, body.diff(w), []))
    square = matrix(QQ, [[7, 1], [1, 9]])
    for operation in ("rank", "det", "inverse", "rref", "charpoly", "eigenvalues"):
        _test(Answer(0, operation, [square], {}, getattr(square, operation)(), [], family=MATRIX))
    quadratic = square.charpoly()
    _test(Answer(0, "roots", [quadratic], {}, quadratic.roots(), [], family=POLYNOMIAL))
    Facts.ball.cache_clear()
