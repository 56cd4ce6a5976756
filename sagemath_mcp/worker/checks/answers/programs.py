"""A linear program's solution: its constraints in exact arithmetic, and a better point by PPL."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from sage.all import QQ

from ..clock import OutOfTime, seconds_left, within
from ..kernel.terms import Unknown
from ..records import Answer, LinearProgram
from .linear.decimals import fraction_of
from .verdicts import Repair, Verdict, agrees, doubtful, miscalculated

_SLACK = QQ((1, 10**6))  # Relative. Solvers keep to 1e-7.
_MAX_CELLS = 1000
_SECONDS = 0.3


def check_optimum(answer: Answer) -> Verdict:
    program, told = _exactly(answer.arguments[0]), fraction_of(answer.value)
    point = list(program.point)
    for index in program.whole:
        if abs(point[index] - point[index].round()) > 1e-3:
            raise Unknown("only its relaxation was solved")
        point[index] = QQ(point[index].round())
    broken = _broken(program, point)
    try:
        best = _optimum(program)
    except Unknown:
        if broken:
            return doubtful(broken)
        raise
    if best is None:
        words = "in exact arithmetic it has no solution"
        if not broken:
            raise Unknown(f"{words}, but it has one to within rounding")
        return miscalculated(f"{broken}, and {words}")
    if _is_close(told, best, program):
        if broken and _is_close(told, _value(program, point), program):
            return doubtful(f"the optimum is right, but {broken}")
        return agrees("an exact solver finds the same optimum")
    is_too_good = (told > best) == program.is_maximum
    if is_too_good and not broken and _is_close(told, _value(program, point), program):
        raise Unknown(f"its solution holds only to within rounding; the exact optimum is {best}")
    if program.may_stop_early and not is_too_good:
        raise Unknown("the solver was allowed to stop early")
    reason = broken or "its solution is not the best"
    return miscalculated(f"{reason}: the optimum is {float(best):.10g}, not {float(told):.10g}")


def repair_optimum(answer: Answer) -> Iterator[Repair]:
    best = _optimum(program := _exactly(answer.arguments[0]))
    if best is not None and not _is_close(fraction_of(answer.value), best, program):
        yield Repair(str(best), "MixedIntegerLinearProgram(solver='PPL') is exact")


def _exactly(program: LinearProgram) -> LinearProgram:
    def bound(x: Any) -> Any:
        return None if x is None or abs(x) > 1e300 else fraction_of(x)

    return program._replace(
        rows=[
            (indices, list(map(fraction_of, factors)), bound(low), bound(high))
            for indices, factors, low, high in program.rows
        ],
        bounds=[(bound(low), bound(high)) for low, high in program.bounds],
        objective=list(map(fraction_of, program.objective)),
        constant=fraction_of(program.constant),
        point=list(map(fraction_of, program.point)),
    )


def _value(program: LinearProgram, point: list[Any]) -> Any:
    return program.constant + sum(c * x for c, x in zip(program.objective, point))


def _is_close(one: Any, other: Any, program: LinearProgram) -> bool:
    mass = sum(abs(c * x) for c, x in zip(program.objective, program.point))
    used = (k for k, factor in enumerate(program.objective) if factor)
    return bool(abs(one - other) <= _slack(used, program) * max(mass, abs(other), 1))


def _slack(indices: Iterable[int], program: LinearProgram) -> Any:
    """Among integers no rounding enters, but for that of the coefficients."""
    return _SLACK / 10**6 if set(program.whole).issuperset(indices) else _SLACK


def _all_rows(program: LinearProgram) -> list[tuple[Any, ...]]:
    return [*program.rows, *(([k], [QQ(1)], *ends) for k, ends in enumerate(program.bounds))]


def _broken(program: LinearProgram, point: list[Any]) -> str:
    for number, (indices, factors, low, high) in enumerate(_all_rows(program)):
        parts = [factor * point[k] for k, factor in zip(indices, factors)]
        allowed, total = _slack(indices, program) * max([1, *map(abs, parts)]), sum(parts)
        for end, sign, side in ((low, -1, "below"), (high, 1, "above")):
            if end is not None and sign * (total - end) > allowed:
                what = f"constraint {number}" if number < len(program.rows) else "a variable"
                return f"its solution puts {what} at {float(total):.12g}, {side} {float(end):.12g}"
    return ""


def _optimum(program: LinearProgram) -> Any:
    """Return None if it has no solution."""
    if len(program.rows) * len(program.bounds) > _MAX_CELLS:
        raise Unknown("its solution is allowed, but it is too large to solve exactly")
    try:
        return within(min(_SECONDS, seconds_left()), _solve, program)
    except OutOfTime:
        raise Unknown("its solution is allowed, but solving it exactly takes too long") from None


def _solve(program: LinearProgram) -> Any:
    from sage.numerical.mip import MIPSolverException, MixedIntegerLinearProgram

    exact = MixedIntegerLinearProgram(solver="PPL", maximization=program.is_maximum)
    kinds = exact.new_variable(real=True), exact.new_variable(integer=True)
    x = [kinds[k in program.whole][k] for k in range(len(program.bounds))]
    for indices, factors, low, high in _all_rows(program):
        if indices and (low is not None or high is not None):
            total = exact.sum(factor * x[k] for k, factor in zip(indices, factors))
            exact.add_constraint(total, min=low, max=high)
    exact.set_objective(exact.sum(c * variable for c, variable in zip(program.objective, x)))
    try:
        return program.constant + QQ(exact.solve())
    except MIPSolverException as error:
        if "feasible" in str(error):
            return None
        raise Unknown("in exact arithmetic it is unbounded") from error
