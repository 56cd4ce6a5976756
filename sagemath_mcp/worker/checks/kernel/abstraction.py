"""Some facts as a system of polynomials, with a variable for each real atom that they are built from."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sage.all import QQ

from . import signs, terms
from .algebra import Algebra
from .facts import Facts
from .functions import build, record_of
from .pointwise import mirrored
from .polynomials import Fractions, atoms_of, factors_of
from .signs import NAUGHT, NONNEGATIVE, Signs
from .statements import Relation
from .systems import EITHER_SIGN, System
from .terms import BINDERS, ONE, Term, Unknown, add, call, multiply, number, square, subtract

Constraint = tuple[Term, Signs]
_SPARE = terms.variable("the unit")
_BY_DEFINITION = (
    "tan",
    "tanh",
    "sinh",
    "cosh",
    "max",
    "min",
    "mod",
    "quotient",
    "real_part",
    "imag_part",
)
_MAX_MULTIPLE = 6
# Of a real number, these have a smaller modulus than this.
_OPEN_RANGES = {"arctan": multiply(terms.HALF, terms.PI), "erf": ONE}


def system_of(facts: Facts, aim: Relation) -> tuple[System, list[Term]]:
    """Return it with what its variables stand for. The last stands for nothing."""
    waiting = [pair for pair in facts.constraints.items() if not pair[1] >= signs.REAL]
    # An earlier form of a fact would only add variables.
    atoms = set(atoms_of(*(term for term, _ in waiting))) - set(atoms_of(aim.difference))
    outdated = {x for x in atoms if terms.contains(x, *BINDERS) or facts.unfolded(x) != x}
    waiting = [pair for pair in waiting if outdated.isdisjoint(atoms_of(pair[0]))]
    kept, seen = [], set()
    while waiting:
        term, allowed = waiting.pop()
        term = _plain(term, facts)
        if all(_is_a_real_number(atom, facts) for atom in atoms_of(term)):
            kept.append((term, allowed))
            for atom in atoms_of(term):
                waiting += [] if atom in seen else _laws(atom, facts)
                seen.add(atom)
    kept, seen = _linked(kept, set(atoms_of(_plain(aim.difference, facts))))
    # A root comes after whatever stands under it.
    in_order = sorted(seen, key=lambda x: (sum(1 for _ in terms.parts_of(x)), repr(x)))
    fractions, constraints = Fractions([*in_order, _SPARE]), []
    for term, allowed in kept:
        poles: list[Any] = []
        top, bottom = fractions.sides(term, poles)
        constraints.append(((*factors_of(top), *factors_of(bottom)), allowed))
        constraints += [(factors_of(pole), EITHER_SIGN) for pole in poles]
    return System(fractions.ring, constraints), fractions.atoms


def _linked(given: list[Constraint], atoms: set[Term]) -> tuple[list[Constraint], set[Term]]:
    """Return the constraints that are tied to the atoms, directly or not, and all their atoms."""
    while True:
        kept = [pair for pair in given if not atoms.isdisjoint(atoms_of(pair[0]))]
        found = set(atoms_of(*(term for term, _ in kept)))
        if found <= atoms:
            return kept, found
        atoms = atoms | found


def _is_a_real_number(atom: Term, facts: Facts) -> bool:
    may_be_infinite = terms.contains(atom, *BINDERS) and not facts.is_defined(atom)
    return not may_be_infinite and facts.is_real(atom)


def _plain(term: Term, facts: Facts) -> Term:
    """Return an equal term whose atoms have more in common."""
    op, args = term.op, term.args
    if op in ("add", "mul"):
        return build(op, *(_plain(arg, facts) for arg in args))
    if op == "pow" and args[1].op == "number" and args[1].data:
        if terms.is_integer(args[1]):
            return terms.power(_plain(args[0], facts), args[1])
        root = terms.power(args[0], number(1 / args[1].data.denominator()))
        return terms.power(root, number(args[1].data.numerator()))
    if op in _BY_DEFINITION and (record := record_of(term)):
        piece = record.definition(facts, *args)
        return term if piece is None else _plain(_without_i(piece, facts), facts)
    last = args[0].args[-1] if op in ("exp", "sin", "cos") and args[0].op == "mul" else ONE
    if terms.is_integer(last) and last != ONE and 0 < abs(last.data) <= _MAX_MULTIPLE:
        return _of_multiple(op, multiply(*args[0].args[:-1]), int(last.data))
    return term


def _without_i(term: Term, facts: Facts) -> Term:
    atoms = list(atoms_of(term))
    if terms.I not in atoms or any(atom.args for atom in atoms):
        return term
    reduced = Algebra(facts).reduced(term)
    return reduced if facts.is_defined(reduced) else term


def _of_multiple(op: str, x: Term, times: int) -> Term:
    if op == "exp":
        return terms.power(call(op, x), number(times))
    cosine, sine = call("cos", x), multiply(number(1 if times > 0 else -1), call("sin", x))
    real, imaginary = cosine, sine
    for _ in range(abs(times) - 1):
        real, imaginary = (
            subtract(multiply(real, cosine), multiply(imaginary, sine)),
            add(multiply(real, sine), multiply(imaginary, cosine)),
        )
    return real if op == "cos" else imaginary


def _laws(atom: Term, facts: Facts) -> Iterator[Constraint]:
    """Each is defined wherever the atom is."""
    op, args = atom.op, atom.args
    yield atom, facts.signs(atom)
    if op == "variable":
        return
    if op == "pow" and args[1].op == "number" and args[1].data.numerator() == 1:
        yield subtract(terms.power(atom, number(1 / args[1].data)), args[0]), NAUGHT
        yield atom, NONNEGATIVE  # A principal root that is real.
    elif op == "abs":
        norm = multiply(args[0], mirrored(facts, args[0]))
        yield subtract(square(atom), _without_i(norm, facts)), NAUGHT
    else:
        if op in ("sin", "cos"):
            yield subtract(add(*(square(call(x, *args)) for x in ("sin", "cos"))), ONE), NAUGHT
        if op in _OPEN_RANGES and facts.is_real(args[0]):
            yield from (
                (add(_OPEN_RANGES[op], x), signs.POSITIVE) for x in (atom, terms.negate(atom))
            )
        if (record := record_of(atom)) and record.remainder and facts.is_real(args[0]):
            yield record.remainder(atom, *args), NONNEGATIVE
            yield subtract(ONE, record.remainder(atom, *args)), signs.POSITIVE
        yield from _bounds(atom, facts)


def _bounds(atom: Term, facts: Facts) -> Iterator[Constraint]:
    try:
        values = facts.range_of(atom)
    except Unknown:
        return
    for end, way in zip(values.endpoints() if values is not None else (), (1, -1)):
        scale = 10**12 if not terms.variables(atom) else 100 if abs(end) < 4 else 1
        if abs(end) < 10**9 and not (atom.op in ("sin", "cos") and end == -way):
            edge = QQ(((way * end.exact_rational() * scale).floor(), scale))
            yield subtract(multiply(number(way), atom), number(edge)), NONNEGATIVE
