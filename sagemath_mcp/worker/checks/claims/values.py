"""What stands in for Sage's expressions, relations and symbolic matrices while a claim is read.

They are opaque: they have no arithmetic, order, truth or hash of their own. So code that was not
rewritten, Sage's above all, can't get an answer out of one.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple, NoReturn

from sage.all import AA, QQ, SR, ZZ, Integer, QQbar, Rational, parent
from sage.rings.infinity import AnInfinity
from sage.structure.element import Element, Matrix, Vector
from sage.structure.sage_object import SageObject
from sage.symbolic.expression import Expression

from .. import expressions
from ..estimate.rough import exactly
from ..kernel import terms
from ..kernel.algebra import Algebra
from ..kernel.balls import is_finite
from ..kernel.facts import Facts
from ..kernel.records import exact_integer
from ..kernel.statements import Formula, Relation, sides_in
from ..kernel.terms import Term, Unknown
from ..printing import text_of
from ..search import attempts
from ..search.regions import as_term
from .notes import brief, doubt, notes, refuse

RATIONALS = (int, Integer, Rational)
PASS = object()  # A word of the reader's returns this to leave a call to Sage.
FLOATS = "floating-point or truncated arithmetic"


class Opaque:
    def _refuse(self, *_: Any) -> NoReturn:
        refuse(
            f"{brief(self)} is handed to code that would go by how it is written, not by its value"
        )

    __bool__ = __hash__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __float__ = __complex__ = __add__ = __radd__ = __mul__ = __rmul__ = _symbolic_ = _refuse


class Symbolic(Opaque):
    """With `parameters` it is a function of those, as after f(x) = ..."""

    def __init__(self, term: Term, parameters: tuple[str, ...] = ()) -> None:
        self.term, self.parameters = term, parameters

    def _rational_(self, *_: Any) -> Any:
        """For Sage's conversions, as when it is put in a matrix."""
        return (
            QQ(value) if isinstance(value := exact_value(self.term), RATIONALS) else self._refuse()
        )

    def _integer_(self, *_: Any) -> Any:
        return ZZ(self._rational_())

    def __getitem__(self, _: Any) -> NoReturn:
        self._refuse()

    def __repr__(self) -> str:
        return text_of(self.term)


class Conditions(NamedTuple):
    """What goes with a claim that is about intervals, and not about single points."""

    name: str = ""  # Of the variable, which is real.
    to_refute: tuple[Formula, ...] = ()  # Hypotheses that a counterexample must meet,
    to_prove: tuple[Formula, ...] = ()  # those that a proof may use,
    demands: tuple[Formula, ...] = ()  # what else a proof must show,
    at_most: tuple[Formula, ...] = ()  # and those of the widest reading.


class Proposition(Opaque):
    """`denied` has what stands under a `not` at its top, and `asserted` has the rest of it."""

    def __init__(self, formula: Formula, conditions: Conditions | None = None) -> None:
        self.formula, self.conditions = formula, conditions
        self.asserted: list[Formula] = [formula]
        self.denied: list[Formula] = []

    @property
    def is_closed(self) -> bool:
        return not terms.variables(*sides_in(self.formula))

    def __repr__(self) -> str:
        return text_of(self.formula)


class Grid(Opaque):
    """A matrix, or with no `width` a vector, of numbers and symbolic values."""

    def __init__(
        self, entries: list[Any], width: int | None, parameters: tuple[str, ...] = ()
    ) -> None:
        self.entries, self.width, self.parameters = list(entries), width, parameters
        self._is_a_row = False

    def __copy__(self) -> Grid:
        return Grid(self.entries, self.width, self.parameters)

    def __setitem__(self, index: Any, value: Any) -> None:
        if self._is_a_row:
            refuse("a row of a matrix can't be changed: write A[i, j] = ...")
        places = Grid(list(range(len(self.entries))), self.width)
        self.entries[place if type(place := places[index]) is int else self._refuse()] = plain(
            value
        )

    @property
    def rows(self) -> list[list[Any]]:
        width = self.width or max(len(self.entries), 1)
        return [self.entries[k : k + width] for k in range(0, len(self.entries), width)]

    def __iter__(self) -> Iterator[Any]:
        if self.width is None:
            return iter(self.entries)
        rows = [Grid(row, None) for row in self.rows]
        for row in rows:
            row._is_a_row = True
        return iter(rows)

    def __len__(self) -> int:
        return len(self.entries if self.width is None else self.rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple) and all(isinstance(k, RATIONALS) for k in index):
            return self.rows[index[0]][index[1]]
        return list(self)[index] if isinstance(index, RATIONALS) else self._refuse()

    def __repr__(self) -> str:
        return f"vector({self.entries})" if self.width is None else f"matrix({self.rows})"


class Members(Opaque):
    """A finite set whose members can't be told apart by their hashes."""

    def __init__(self, distinct: list[Any]) -> None:
        self.distinct = distinct

    def __iter__(self) -> Iterator[Any]:
        return iter(self.distinct)

    def __len__(self) -> int:
        return len(self.distinct)

    def __repr__(self) -> str:
        return "{" + repr(self.distinct)[1:-1] + "}"


class Substitutions(Opaque):
    """A dictionary with symbolic keys, which only `subs` takes."""

    def __init__(self, pairs: list[tuple[Any, Any]]) -> None:
        self.pairs = pairs

    __getitem__ = __setitem__ = __iter__ = __len__ = Opaque._refuse

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{key}: {value}" for key, value in self.pairs) + "}"


class Unspecified(Opaque):
    """What `function('f')` makes."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


class Method(Opaque):
    """Of a symbolic value, or of a number that a formula has come to."""

    def __init__(self, owner: Any, name: str) -> None:
        self.owner, self.name = owner, name

    __call__ = Opaque._refuse

    def __repr__(self) -> str:
        return f"{self.name}() of {self.owner}"


def holds_opaque(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(holds_opaque, value))
    return isinstance(value, (Opaque, Expression))


def plain(value: Any) -> Any:
    """An integer is one, whether it came from range() or from 6/2. Take note of a float."""
    kind = type(value)
    if kind is Integer or kind is bool or kind is str:
        return value
    if kind is int:
        return Integer(value)
    if kind is Rational or kind is Fraction:
        return QQ(value).numerator() if QQ(value).denominator() == 1 else QQ(value)
    if isinstance(value, Expression):
        if value.operator() is not None:
            refuse(f"{brief(value)} was worked out by Sage's symbolic code, which is not verified")
        return adopted(value)
    if isinstance(value, Opaque):
        _require_no_try()
    elif is_inexact(value):
        doubt(FLOATS)
    return value


def _require_no_try() -> None:
    if notes.trying:
        refuse("a formula raises other exceptions here than in Sage, so it can't stand in a `try`")


def is_inexact(value: Any) -> bool:
    if isinstance(value, Element):
        rings = [value.parent(), value.base_ring()]
    elif isinstance(value, SageObject):
        try:
            rings = [value.base_ring()]
        except Exception:  # It has none.
            return False
    else:
        home = type(value).__module__
        return isinstance(value, (float, complex)) or home.startswith(
            ("numpy", "mpmath", "decimal")
        )
    with contextlib.suppress(NotImplementedError):
        return any(
            ring is not SR and hasattr(ring, "is_exact") and not ring.is_exact() for ring in rings
        )
    return False


def adopted(value: Any) -> Any:
    """Take one of Sage's symbolic values as it stands."""
    if isinstance(value, (Matrix, Vector)):
        return Grid(
            [adopted(SR(x)) for x in value.list()],
            value.ncols() if isinstance(value, Matrix) else None,
        )
    try:
        if value.is_relational():
            relation = expressions.read_relation(value)
            return Proposition(
                Relation(_exact(relation.left), relation.symbol, _exact(relation.right))
            )
        term = _exact(expressions.read(value))
    except Unknown as reason:
        refuse(str(reason))
    if term.op == "infinity":
        return value.pyobject()
    return from_term(term, tuple(map(str, value.arguments())) if value.parent() is not SR else ())


def _exact(term: Term) -> Term:
    if terms.contains(term, "float"):
        doubt(FLOATS)
    return exactly(term)


def from_term(term: Term, parameters: tuple[str, ...] = ()) -> Any:
    if term.op == "number" and not parameters:
        return plain(term.data)
    if any(part.op == "infinity" for part in _outside_of_ends(term)):
        refuse("infinity is not a number to compute with: write a limit")
    _require_no_try()
    return Symbolic(term, parameters)


def _outside_of_ends(term: Term) -> Iterator[Term]:
    return iter(term.args[:2] if term.op in terms.BINDERS else (term, *term.args))


def is_number(value: Any) -> bool:
    """Say whether it is a complex number, or an infinity, that a term can stand for."""
    if isinstance(value, (*RATIONALS, Symbolic, AnInfinity, float, complex)):
        return True
    if not isinstance(value, Element) or isinstance(value, (Matrix, Vector)):
        return False
    return type(value).__name__.startswith(_FLOAT_CLASSES) or bool(
        QQbar.has_coerce_map_from(parent(value))
    )


_FLOAT_CLASSES = ("RealNumber", "RealLiteral", "RealDouble", "ComplexNumber", "ComplexDouble")


def is_over_rationals(value: Any) -> bool:
    """Say whether it is a polynomial with rational coefficients, or a ratio of two."""
    kind = type(parent(value)).__name__
    is_polynomial = "PolynomialRing" in kind and "Laurent" not in kind
    if not (is_polynomial or kind.startswith("FractionField")):
        return False
    return value.base_ring() is ZZ or value.base_ring() is QQ


def term_of(value: Any) -> Term:
    """A polynomial's variables become variables of the claim."""
    value = plain(value)
    if isinstance(value, Symbolic):
        return value.term
    if isinstance(value, RATIONALS):
        return terms.number(int(value) if type(value) is bool else value)
    if is_over_rationals(value):
        if names := SR(value).variables():
            notes.indeterminates.update(map(str, names))
            notes.polynomials_as.add("functions")
        return expressions.read(SR(value))
    if not is_number(value):
        refuse(f"{brief(value)} is not a number, and can't stand in a formula")
    if (
        isinstance(value, Element)
        and value.parent().is_exact()
        and not isinstance(value, AnInfinity)
    ):
        if type(value).__name__ != "NumberFieldElement_gaussian":
            return as_term(QQbar(value))
    try:
        term = _exact(expressions.read(value))
    except Unknown as reason:
        refuse(str(reason))
    if term == terms.infinity(0):
        refuse("an infinity with no sign can't be compared: write oo or -oo")
    return term


def exact_value(term: Term) -> Any:
    """Return the rational or algebraic number that the kernel shows it to be, or None."""
    if terms.variables(term):
        return None
    if terms.contains(term, *terms.BINDERS):
        term = attempts.in_closed_form(term, notes.trusts)
    has_steps = terms.contains(term, "floor", "ceil", "sgn")
    for bits in (128, 1024, 16384, 131072) if has_steps else (128,):
        if (whole := exact_integer(Facts.ball(term, bits))) is not None:
            return whole
        if (ball := Facts.ball(term, bits)).is_exact() and ball.is_real() and is_finite(ball):
            return plain(ball.real().mid().exact_rational())
        if bits == 1024 and (value := _by_algebra(term)) is not None:
            return value
    return _by_algebra(term)


def _by_algebra(term: Term) -> Any:
    try:
        value = (
            Algebra(Facts({})).algebraic_value(term) if is_finite(Facts.ball(term, 1024)) else None
        )
    except Unknown:
        return None
    if value is None:
        return None
    return (
        plain(QQ(value)) if value.degree() == 1 else AA(value) if value.imag().is_zero() else value
    )
