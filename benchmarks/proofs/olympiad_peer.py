"""Runs in a Python that has `triples`. Lists its problems as Sage text, or tries the one that is named.

After the name, a point in JSON asks whether that is a counterexample.
"""

import json
import sys

import sympy
from triples import sum_of_squares
from triples.benchmarks import problems


def every_problem():
    for book in (getattr(problems, name) for name in problems.__all__[2:]):
        for name, method in book.collect(exclude=("noimpl", "skip")).items():
            yield f"{book.__name__}.{name}", method.__get__(book())


def kind_of(parts):
    exponents = [power.exp for part in parts for power in part.atoms(sympy.Pow)]
    if any(part.atoms(sympy.Function, sympy.Max, sympy.Min) for part in parts):
        return "other"
    if all(x.is_Integer for x in exponents):
        return "rational"
    return "roots" if all(x.is_Rational for x in exponents) else "other"


def as_text(name, margin, inequalities, equations):
    given = [*(f"{x} >= 0" for x in inequalities), *(f"{x} == 0" for x in equations)]
    parts = [sympy.sympify(x) for x in (margin, *inequalities, *equations)]
    # Without a hypothesis of its own, e could be the constant.
    names = sorted({str(x) for part in parts for x in part.free_symbols})
    given += [f"{x} in RR" for x in names]
    return {"name": name, "kind": kind_of(parts), "margin": str(margin), "given": ", ".join(given)}


def fails_at(point, margin, inequalities, equations):
    values = {sympy.Symbol(name): sympy.sympify(text) for name, text in point.items()}

    def at(part):
        return sympy.sympify(part).subs(values).evalf(50, chop=True)

    return at(margin) < 0 and all(at(x) >= 0 for x in inequalities) and not any(map(at, equations))


if __name__ == "__main__":
    if sys.argv[1:]:
        problem = dict(every_problem())[sys.argv[1]]()
        if sys.argv[2:]:
            sys.exit(not fails_at(json.loads(sys.argv[2]), *problem))
        print("ready", flush=True)
        sys.exit(sum_of_squares(*problem) is None)
    listed = ((name, problem()) for name, problem in every_problem())
    # A few are stated without their equations.
    json.dump([as_text(name, *parts) for name, parts in listed if len(parts) == 3], sys.stdout)
