"""Refute facts that are about polynomials and roots. What makes the best reading is tried first."""

from __future__ import annotations

import contextlib
import functools

from sage.all import QQ

from ..kernel import certificates as c
from ..kernel.abstraction import system_of
from ..kernel.facts import Facts
from ..kernel.statements import Relation
from ..kernel.systems import System
from ..kernel.terms import Term, Unknown, require
from ..rules.cells import Satisfiable
from . import gram
from .decomposition import Decomposer
from .differences import Orderer, Refuter, on_an_orthant, without_equations
from .regions import Values, as_term


def refutation(facts: Facts, fact: Relation, suspects: list[Values]) -> c.Move:
    """If the facts seem to have a point instead, it is added to the suspects."""
    system, atoms = system_of(facts, fact)
    try:
        return _planned(system, is_algebraic=all(map(_is_algebraic, atoms)))
    except Satisfiable as found:
        values = {
            atom: found.point.get(x, QQ.one()) for atom, x in zip(atoms[:-1], system.ring.gens())
        }
        suspects.append({x.data: as_term(v) for x, v in values.items() if x.op == "variable"})
        raise


def _is_algebraic(atom: Term) -> bool:
    return atom.op in ("variable", "abs") or (atom.op == "pow" and atom.args[1].op == "number")


def _planned(system: System, *, is_algebraic: bool) -> c.Move:
    is_homogeneous = all(p.is_homogeneous() for product in system.constraints for p, _ in product)
    dimension = len(system.variables) - len(system.equations) - is_homogeneous
    early = _prepared(Orderer(1, 60_000).refute, gram.small_squares, Orderer(2, 4_000).refute)
    late = _prepared(Orderer(4, 150_000).refute, gram.large_squares)
    cells = [Decomposer().refute]  # They are quick in a plane, and may take long beyond it.
    if is_algebraic:
        return _first(system, early + cells + late if dimension < 3 else early + late + cells)
    # With any numbers for its functions it is most often false, which cells show soonest.
    require(system.is_absurd or dimension < 7, "no proof was found")
    if dimension > 3:
        return _first(system, early[:2] + cells)
    found = _first(system, cells + early[:2])
    with contextlib.suppress(Unknown):
        return _first(system, early[:2])
    return found


def _prepared(*methods: Refuter) -> list[Refuter]:
    return [
        functools.partial(without_equations, then=functools.partial(on_an_orthant, then=method))
        for method in methods
    ]


def _first(system: System, plans: list[Refuter]) -> c.Move:
    for plan in plans:
        try:
            return plan(system)
        except Satisfiable:
            raise
        except Unknown:
            continue
    raise Unknown("no proof was found")
