"""A small interior-point method in floats. Only some builds of Sage come with a solver."""

from __future__ import annotations

from typing import Any

from ..kernel.terms import require

_STEPS = 60


def central_solution(rows: Any, wanted: Any, sizes: list[int]) -> list[Any]:
    """Return semidefinite blocks of the greatest rank, whose upper entries solve the equations."""
    import numpy

    system = numpy.array(rows.list(), dtype=float).reshape(rows.dimensions())
    lengths = numpy.linalg.norm(system, axis=1)
    system, goal = system / lengths[:, None], numpy.array(wanted.list(), dtype=float) / lengths
    scale = abs(goal).max()
    goal, maps, start = goal / scale, [], 0
    for size in sizes:
        upper = numpy.triu_indices(size)
        block = numpy.zeros((len(goal), size, size))
        block[:, upper[0], upper[1]] = system[:, start : start + len(upper[0])]
        maps.append((block + block.transpose(0, 2, 1)) / 2)
        start += len(upper[0])

    def applied(blocks: list[Any]) -> Any:
        return sum(a.reshape(len(goal), -1) @ x.ravel() for a, x in zip(maps, blocks))

    def reach(blocks: list[Any], steps: list[Any]) -> float:
        inverses = [numpy.linalg.inv(numpy.linalg.cholesky(x)) for x in blocks]
        least = min(numpy.linalg.eigvalsh(r @ d @ r.T)[0] for r, d in zip(inverses, steps))
        return 1.0 if least > -0.9 else float(-0.9 / least)

    primal, dual = ([10.0 * numpy.eye(size) for size in sizes] for _ in range(2))
    multipliers, pull = numpy.zeros(len(goal)), 0.5
    for _ in range(_STEPS):
        gap = sum((x * z).sum() for x, z in zip(primal, dual)) / sum(sizes)
        if gap < 1e-13 or gap > 1e6:
            break
        try:
            inverses = [numpy.linalg.inv(z) for z in dual]
            errors = [-z - numpy.tensordot(multipliers, a, 1) for a, z in zip(maps, dual)]
            normal = sum(
                a.reshape(len(goal), -1) @ (x @ a @ w).reshape(len(goal), -1).T
                for a, x, w in zip(maps, primal, inverses)
            )
            aims = [pull * gap * w - x @ e @ w for x, e, w in zip(primal, errors, inverses)]
            move = numpy.linalg.solve(normal, goal - applied(aims))
            in_dual = [e - numpy.tensordot(move, a, 1) for a, e in zip(maps, errors)]
            raw = [pull * gap * w - x - x @ d @ w for x, d, w in zip(primal, in_dual, inverses)]
            in_primal = [(d + d.T) / 2 for d in raw]
            length = min(reach(primal, in_primal), reach(dual, in_dual))
        except numpy.linalg.LinAlgError:
            break
        primal = [x + length * d for x, d in zip(primal, in_primal)]
        dual = [z + length * d for z, d in zip(dual, in_dual)]
        multipliers, pull = multipliers + length * move, 0.1 if length > 0.7 else 0.4
    require(abs(applied(primal) - goal).max() < 1e-6, "the program has no solution")
    return [scale * x for x in primal]
