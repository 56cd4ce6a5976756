"""Compare two of Sage's values: numbers, expressions, polynomials, matrices or anything exact."""

from __future__ import annotations

import itertools
import time
from decimal import Decimal
from typing import Any

from sage.all import AA, QQ, SR, ZZ, QQbar, latex, parent, sage_input
from sage.modules.free_module import FreeModule_generic
from sage.rings.infinity import AnInfinity
from sage.rings.qqbar import AlgebraicReal
from sage.structure.element import Element, Matrix, Vector, coercion_model
from sage.structure.factorization import Factorization
from sage.structure.sage_object import SageObject
from sage.symbolic.assumptions import assumptions
from sage.symbolic.expression import Expression

from ..clock import within
from ..exact.algebra import Algebra
from ..numeric import terms
from ..numeric.balls import sharp, show
from ..numeric.domain import SYMBOLS, Domain, Relation
from ..numeric.operations import Calculator
from ..numeric.terms import Term, Unknown
from . import relations
from .conventions import are_comparable, differ_in_modulus, exact
from .forms import FINITE_SETS, is_symbolic
from .membership import Searches
from .outcomes import Outcome, sentence, settled, undecided, weakest
from .scope import Scope

_OPERATORS = {symbol: operator for operator, symbol in SYMBOLS.items()}
_LATEX = {"==": "=", "!=": r"\neq", "<=": r"\leq", ">=": r"\geq", "<": "<", ">": ">"}
_MAX_SHOWN = 300
_OF_REALS_ONLY = (*"floor ceil sgn max min heaviside unit_step arctan2".split(), *terms.BINDERS)


class Comparison:
    def __init__(self, left: Any, symbol: str, right: Any, scope: Scope, deadline: float) -> None:
        sides = [exact(left), exact(right)]
        if sum(isinstance(side, Factorization) for side in sides) == 1:
            sides = [x.value() if isinstance(x, Factorization) else x for x in sides]
        self._left, self._right = sides
        self._symbol, self._scope, self._deadline = symbol, scope, deadline
        self.notes: list[str] = []  # How it was read.
        self.has_variables = self._is_antiderivative = False
        self.typed: tuple[Term, Term] | None = None  # The sides, without Sage's rewriting.
        self.is_as_built = True  # Whether that rewriting is known to have kept the meaning.

    @property
    def text(self) -> str:
        """Empty if what was typed says more, as when the sides are just results."""
        if not (
            self.is_as_built
            and any(isinstance(side, Expression) for side in (self._left, self._right))
        ):
            return ""
        text = f"{self._left} {self._symbol} {self._right}"
        return text if len(text) < 2000 and str(self._left) != str(self._right) else ""

    @property
    def latex(self) -> str:
        return f"{latex(self._left)} {_LATEX[self._symbol]} {latex(self._right)}"

    def decide(self, decimals: list[str | None]) -> Outcome:
        """`decimals` has the digits of each side that is a bare decimal."""
        outcome = self._compare(self._left, self._right)
        if outcome.verdict == "refuted" and self._symbol == "==" and decimals.count(None) == 1:
            sides = (self._right, self._left) if decimals[0] else (self._left, self._right)
            if not self.has_variables:
                return self._as_rounded(*sides, decimals[0] or decimals[1] or "") or outcome
        return outcome

    def _as_rounded(self, value: Any, decimal: Any, digits: str) -> Outcome | None:
        """Whoever writes pi == 3.14159 means the digits shown."""
        unit = QQ(10) ** int(Decimal(digits).as_tuple().exponent)
        is_inexact = isinstance(value, (Expression, AlgebraicReal)) or self._scope.doubt
        if not is_inexact or len(Decimal(digits).as_tuple().digits) < 3 or decimal in ZZ:
            return None
        term = self.typed[value is self._right] if self.typed else terms.read(value)
        if term.op == "number":
            return None  # A fraction can be written exactly.
        left = self._deadline - time.monotonic()
        ball = within(left, sharp, term, {}, Calculator(128), 4 * len(digits) + 20, 50_000)
        beyond = (ball.real() - decimal) * decimal.sign() / unit
        if not ball.imag().contains_zero() or beyond < -QQ((1, 2)) or beyond >= 1:
            return None
        self.notes.append(
            f"with the decimal {digits} as a value rounded or cut to the digits shown"
        )
        if not (beyond >= -QQ((1, 2)) and beyond < 1):
            return undecided(f"The value is about {show(ball, len(digits) + 4)}.")
        evidence = (
            f"Right to the digits shown, but not exactly: it is {show(ball, len(digits) + 4)}."
        )
        return Outcome("supported", "ball arithmetic", evidence)

    def _compare(self, left: Any, right: Any) -> Outcome:
        is_order = self._symbol not in ("==", "!=")
        if self.typed or is_symbolic([left, right]):
            if any(isinstance(x, (list, tuple, Matrix, Vector)) for x in (left, right)):
                return self._by_entries(left, right)
            return self._symbolic(left, right)
        if isinstance(left, FINITE_SETS) and isinstance(right, FINITE_SETS):
            seconds = self._deadline - time.monotonic()
            found: Outcome = within(
                seconds, self._scope.watch, lambda: self._by_members(left, right)
            )
            return found
        if is_order and not (_has_an_order(left) and _has_an_order(right)):
            if are_ordered_by_value(left, right):
                return self._symbolic(left, right)  # Sage's own order of these is just for sorting.
            if not self._scope.doubt:
                return undecided(
                    f"Sage's order on the likes of {_brief(left)} may be only for sorting."
                )
        if differ_in_modulus(left, right):
            return undecided("The sides are residues of different moduli: convert one.")
        truth = within(
            self._deadline - time.monotonic(),
            self._scope.watch,
            lambda: bool(_OPERATORS[self._symbol](left, right)),
        )
        are_unequal = not is_order and truth == (self._symbol == "!=")
        if are_unequal and not are_comparable(left, right):
            kinds = " with ".join(_brief(parent(x)) for x in (left, right))
            return undecided(f"Sage can't compare {kinds}: convert one side.")
        evidence = f"The left side is {_brief(left)} and the right is {_brief(right)}."
        if not is_order and not are_unequal:
            evidence = f"Both sides are {_brief(left)}."
        outcome = settled(truth, "exact computation", evidence)
        return outcome._replace(counterexample=_point_apart(left, right)) if not truth else outcome

    def _by_members(self, left: Any, right: Any) -> Outcome:
        """An order means inclusion. Sage's own order of sets is just for sorting."""
        contains = Searches(self._scope).contains
        extra, lacking = (
            list(itertools.islice((x for x in one if not contains(other, x)), 1))
            for one, other in ((left, right), (right, left))
        )
        if extra and lacking:
            truth = self._symbol == "!="
        else:
            truth = _OPERATORS[self._symbol](len(extra), len(lacking))
        parts = [
            f"{_brief(member)} is only on the {side}."
            for side, members in (("left", extra), ("right", lacking))
            for member in members
        ]
        return settled(truth, "exact computation", " ".join(parts) or "The members are the same.")

    def _by_entries(self, left: Any, right: Any) -> Outcome:
        if self._symbol != "==":
            return undecided("Symbolic matrices, vectors and lists can be compared with == only.")
        if not all(isinstance(x, (list, tuple)) for x in (left, right)):
            shapes = [x.dimensions() for x in (left, right) if isinstance(x, Matrix)]
            if len(set(shapes)) > 1:
                return settled(
                    False, "exact computation", f"The shapes are {shapes[0]} and {shapes[1]}."
                )
            if not are_comparable(left, right):
                return undecided("Sage can't compare the two sides: convert one of them.")
            left, right = (x.list() for x in coercion_model.canonical_coercion(left, right))
        if len(left) != len(right):
            return settled(False, "exact computation", "The lengths differ.")
        outcomes = [settled(True, "exact computation", "")]
        for index, pair in enumerate(zip(left, right)):
            outcome = self._compare(*pair)
            outcomes.insert(0, outcome._replace(evidence=f"Entry {index}: {outcome.evidence}"))
            if outcome.verdict == "refuted":
                break
        outcome = weakest(outcomes)
        if outcome.verdict != "proved":
            return outcome
        return outcome._replace(evidence=f"All {len(left)} entries are equal.")

    def _symbolic(self, left: Any, right: Any) -> Outcome:
        left, right = SR(left), SR(right)
        self.has_variables = True  # Until it is known.
        if left.is_relational() or right.is_relational():
            return undecided("A side is itself a relation.")
        try:
            relation = self._relation(left, right)
            names = terms.variables(relation.left, relation.right)
            self.has_variables = bool(names)
            if terms.contains(relation.excess, "float"):
                self._scope.doubt = "floating-point arithmetic"
            domain = self._domain(relation, names)
        except Unknown as reason:
            return undecided(sentence(reason))
        return relations.decide(relation, domain, self._deadline)

    def _relation(self, left: Any, right: Any) -> Relation:
        for side, other in ((left, right), (right, left)):
            if str(side.operator()) == "integrate" and len(side.operands()) == 2:
                if self._symbol == "==":
                    body, v = side.operands()
                    self.notes.append("up to a constant")
                    self._is_antiderivative = True
                    held = self.typed and self.typed[side is right]
                    integrand = (
                        held.args[0] if held and held.op == "integrate" else terms.read(body)
                    )
                    if not self.is_as_built:
                        self._scope.doubt = "Sage's own rewriting of the sides"
                    return Relation(integrand, "==", terms.read(other.diff(v)))
        sides = self.typed or (terms.read(left), terms.read(right))
        return Relation(sides[0], self._symbol, sides[1])

    def _domain(self, relation: Relation, names: set[str]) -> Domain:
        domain = Domain(assumptions(), names)
        excess = relation.excess
        for name in terms.counting_variables(excess):
            domain.kinds[name].add("integer")
        for part in terms.parts_of(excess):
            used = terms.variables(*part.args[2:]) if part.op in ("sum", "product") else set()
            if used and used <= names and not terms.contains(terms.add(*part.args[2:]), "infinity"):
                domain.require(Relation(part.args[3], ">=", part.args[2]))
                self.notes.append("where no range of summation is empty")
        is_real = relation.is_order or self._is_antiderivative
        is_real |= terms.contains(excess, *_OF_REALS_ONLY)
        groups: dict[str, list[str]] = {}
        for name in sorted(names):
            if is_real and "imaginary" not in domain.kinds[name]:
                domain.kinds[name].add("real")
            kind = (
                "integer"
                if domain.is_integer(name)
                else "real"
                if domain.is_real(name)
                else "complex"
            )
            groups.setdefault(kind, []).append(name)
        if names:
            quantifier = " and ".join(
                f"{kind} {', '.join(group)}" for kind, group in groups.items()
            )
            given = [
                text for text in domain.texts if not text.endswith((" is real", " is integer"))
            ]
            limits = f" with {', '.join(given)}" if given else ""
            state = "real" if relation.is_order else "defined"
            self.notes.insert(0, f"for all {quantifier}{limits} at which both sides are {state}")
        return domain


def confirms_bool(expression: Any, value: bool) -> bool:
    """Say whether Sage's `bool` of a relation, used on the way to a claim's sides, is right."""
    try:
        relation = Relation.read(expression)
        names = terms.variables(relation.left, relation.right)
        domain = Domain(assumptions(), names)
        if not names and (truth := relation.truth()) is not None:
            return truth == value
        if names and relation.is_order:
            return False
        if value == relation.holds_for(0):
            return Algebra(domain).is_zero(relation.excess)
        equation = relation._replace(symbol="==")
        return any(equation.at(point).truth() is False for point in domain.points(tries=4))
    except Unknown:
        return False


def are_ordered_by_value(left: Any, right: Any) -> bool:
    """Say whether an inequality of these is read as one of formulas, as for polynomials."""
    sides = (exact(left), exact(right))
    are_formulas = all(_is_over_rationals(x) or parent(x) is QQbar for x in sides)
    return are_formulas and not all(map(_has_an_order, sides))


def _has_an_order(value: Any) -> bool:
    """Sage orders sets, groups and the like only so that they can be sorted."""
    if isinstance(value, (list, tuple)):
        return all(map(_has_an_order, value))
    if isinstance(value, Element):
        return _is_real_number(value)
    return not isinstance(value, SageObject) or isinstance(value, FreeModule_generic)


def _is_real_number(value: Any) -> bool:
    ring = parent(value)
    if ring in (ZZ, QQ, AA) or isinstance(value, AnInfinity):
        return True
    return hasattr(ring, "coerce_embedding") and bool(AA.has_coerce_map_from(ring))


def _is_over_rationals(value: Any) -> bool:
    """Say whether it is a rational, a polynomial with such coefficients, or a ratio of two."""
    kind = type(parent(value)).__name__
    is_polynomial = ("Polynomial" in kind and "Quotient" not in kind) or kind.startswith(
        "FractionField"
    )
    return parent(value) in (ZZ, QQ) or (is_polynomial and value.base_ring() in (ZZ, QQ))


def _point_apart(left: Any, right: Any) -> dict[str, str] | None:
    """Return integers at which two polynomials, or matrices of them, differ."""
    if not all(isinstance(x, Element) for x in (left, right)):
        return None
    try:
        gap = left - right
        entry = next(filter(None, gap.list())) if isinstance(gap, (Matrix, Vector)) else gap
        names = entry.parent().variable_names()
        if not _is_over_rationals(entry) and "PolynomialRing" not in type(entry.parent()).__name__:
            return None
        for start, step in itertools.product(range(1, 30), range(4)):
            values = [ZZ(start + step * index * index) for index in range(len(names))]
            if entry.denominator()(*values) if entry.parent().is_field() else True:
                if entry(*values):
                    return dict(zip(names, map(str, values)))
    except (TypeError, ValueError, AttributeError, StopIteration):
        pass  # They are not polynomials, and the evidence has both values.
    return None


def pasteable(value: Any) -> str:
    if hasattr(value, "graph6_string"):
        return f"Graph({value.graph6_string()!r})"
    if isinstance(value, Matrix) and value.base_ring() in (ZZ, QQ):
        return f"matrix({[list(row) for row in value]})"
    if isinstance(value, (Matrix, Vector)) and hasattr(value, "_sage_input_"):
        if "\n" not in (text := str(sage_input(value, allow_locals=True))):
            return text
    return repr(value)


def _brief(value: Any) -> str:
    text = " ".join(str(value).split())
    return text if len(text) <= _MAX_SHOWN else f"{text[:60]}...{text[-60:]}"
