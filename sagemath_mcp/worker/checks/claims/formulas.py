"""Build terms and relations from the values of a claim, rewriting nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from sage.all import QQ, ZZ
from sage.structure.element import Matrix, Vector

from ..kernel import signs, terms
from ..kernel.calculus import derivative, derivative_term
from ..kernel.facts import Facts, margins
from ..kernel.functions import build, record_of, substitute
from ..kernel.records import HOLOMORPHIC
from ..kernel.statements import COMPLEX, Formula, Relation, Some
from ..kernel.terms import ZERO, Term, Unknown
from . import logic
from .logic import Truth
from .notes import brief, doubt, notes, refuse
from .values import (
    RATIONALS,
    Grid,
    Proposition,
    Symbolic,
    exact_value,
    from_term,
    is_number,
    term_of,
)

ROUNDED = "a decimal that is right to the digits shown, but not exactly"
ANTIDERIVATIVE = "antiderivative"  # Its arguments are a body and a variable. It is read away.


def applied(make: Callable[..., Term], *values: Any) -> Any:
    """Functions of the same parameters give a function of those."""
    parameters = {x.parameters for x in values if isinstance(x, Symbolic) and x.parameters}
    if len(parameters) > 1:
        refuse("functions of different variables are combined: apply them first, as in f(x) + g(x)")
    args = list(map(term_of, values))
    if any(arg.op == "infinity" for arg in args):
        refuse("infinity is not a number to compute with: write a limit")
    term = guarded(make, *args)
    if term.op in ("floor", "ceil", "sgn") and isinstance(value := exact_value(term), RATIONALS):
        term = terms.number(value)
    return from_term(term, *parameters)


def guarded(make: Callable[..., Term], *args: Any) -> Term:
    try:
        return make(*args)
    except Unknown as reason:
        refuse(str(reason))


def name_of(value: Any) -> str:
    if (term := term_of(value)).op != "variable":
        raise TypeError(f"{brief(value)} is not a variable")
    return str(term.data)


def substituted(term: Term, pairs: list[tuple[Term, Term]]) -> Term:
    if terms.contains(term, ANTIDERIVATIVE):
        refuse("an antiderivative is known only up to a constant: write a definite integral")
    if any(new.op == "infinity" for _, new in pairs):
        refuse("infinity can't be substituted: write a limit")
    if any(old.op != "variable" for old, _ in pairs):
        refuse("subs() of anything but a variable goes by how a formula is written")
    return guarded(substitute, term, {old.data: new for old, new in pairs})


def differentiated(term: Term, name: str) -> Term:
    integrand, rest = _apart(term, name)
    records = (record_of(x) for x in terms.parts_of(rest) if name in terms.variables(x))
    if any(
        record and record.kind != HOLOMORPHIC and not _is_derivative(record) for record in records
    ):
        _use_as_real(name, "a derivative of a function that is not holomorphic")
    return terms.add(integrand, guarded(derivative_term, rest, name))


def _is_derivative(record: object) -> bool:
    return record is record_of(Term("derivative", (ZERO, ZERO)))


def _use_as_real(name: str, what: str) -> None:
    if notes.assumed.kinds.get(name) == COMPLEX:
        refuse(f"{what} needs a real variable, and {name} is declared complex")
    notes.real.add(name)


def _apart(term: Term, name: str) -> tuple[Term, Term]:
    """Return f and G, for a term that is G plus an antiderivative of f."""
    integrands, rest = [], []
    for summand in term.args if term.op == "add" else [term]:
        if not terms.contains(summand, ANTIDERIVATIVE):
            rest.append(summand)
            continue
        factors = summand.args if summand.op == "mul" else (summand,)
        moving = [
            x for x in factors if name in terms.variables(x) or terms.contains(x, ANTIDERIVATIVE)
        ]
        constant = [x for x in factors if x is not moving[0]]
        if len(moving) == 1 and moving[0].op == "add":
            inner = _apart(moving[0], name)
        elif len(moving) == 1 and moving[0].op == ANTIDERIVATIVE and moving[0].args[1].data == name:
            inner = moving[0].args[0], ZERO
        else:
            refuse(
                "an antiderivative is known only up to a constant, and this use depends on which"
            )
        integrands.append(terms.multiply(*constant, inner[0]))
        rest += [terms.multiply(*constant, inner[1])] if inner[1] != ZERO else []
    return terms.add(*integrands), terms.add(*rest)


def relation(left: Any, symbol: str, right: Any) -> Truth:
    one, other = term_of(left), term_of(right)
    if all(isinstance(x, Symbolic) and x.parameters for x in (left, right)):
        one, other = _with_the_same_parameters(left, right)
    if terms.contains(one, ANTIDERIVATIVE) or terms.contains(other, ANTIDERIVATIVE):
        if symbol != "==":
            refuse("an antiderivative is known only up to a constant, so it has no order")
        return _of_antiderivative(one, other)
    result = Proposition(Relation(one, symbol, other))
    if symbol == "==" and is_rounded(left, right) and logic.decided(result) is not True:
        return _rounded_or(result, left, right)
    if one.op == other.op == "number":
        return int((one.data - other.data).sign()) in Relation(one, symbol, other).signs
    return result


def _with_the_same_parameters(left: Symbolic, right: Symbolic) -> tuple[Term, Term]:
    """Functions are compared by position, whatever their parameters are called."""
    if len(left.parameters) != len(right.parameters):
        refuse("the functions take different numbers of arguments")
    if left.parameters == right.parameters:
        return left.term, right.term
    taken = terms.variables(left.term, right.term)
    new = [terms.fresh(name, taken) for name in left.parameters]
    if set(notes.assumed.about(set(left.parameters + right.parameters))[1]) or set(
        left.parameters + right.parameters
    ) & set(notes.assumed.kinds):
        refuse("the functions' variables differ, and have assumptions: apply both to one variable")
    one, other = (substitute(x.term, dict(zip(x.parameters, new))) for x in (left, right))
    return one, other


def is_rounded(left: Any, right: Any) -> bool:
    """Whoever writes pi == 3.14159 means the digits shown. A fraction can be written exactly."""
    for decimal, value in ((left, right), (right, left)):
        if (
            type(decimal) in RATIONALS
            and len(Decimal(notes.decimals.get(decimal, 0)).as_tuple().digits) > 2
        ):
            if is_number(value) and not isinstance(value, RATIONALS) and decimal not in ZZ:
                return not terms.variables(term_of(value))
    return False


def _rounded_or(exact: Proposition, left: Any, right: Any) -> Truth:
    decimal, value = (left, right) if isinstance(left, RATIONALS) else (right, left)
    digits = notes.decimals[decimal]
    unit = QQ(decimal).sign() * QQ(10) ** int(Decimal(digits).as_tuple().exponent)
    low, high = (terms.number(x) for x in sorted((decimal - unit / 2, decimal + unit)))
    parts = (Relation(low, "<=", term_of(value)), Relation(term_of(value), "<", high))
    within = logic.joined(map(Proposition, parts), True)
    if logic.decided(within) is False:
        return exact
    notes.remarks[f"with the decimal {digits} as a value rounded or cut to the digits shown"] = None
    doubt(ROUNDED)
    return within


def _of_antiderivative(left: Term, right: Term) -> Truth:
    """It holds on each interval where the integrand is real and defined."""
    gap = terms.subtract(right, left)
    name = next(x for x in terms.parts_of(gap) if x.op == ANTIDERIVATIVE).args[1].data
    (own, own_rest), (other, other_rest) = (_apart(side, name) for side in (left, right))
    if own == ZERO:
        (own, own_rest), (other, other_rest) = (other, other_rest), (own, own_rest)
    integrand, form = terms.subtract(own, other), terms.subtract(other_rest, own_rest)
    _use_as_real(name, "an antiderivative")
    outside = [
        Relation(x, "<=")
        for x in _margins_in(integrand, name)
        if not terms.contains(integrand, "I")
    ]

    def where_real(wanted: Relation) -> Formula:
        return Some((*outside, wanted)) if outside else wanted

    # The form must neither jump nor have a corner where the integrand is defined.
    slope = guarded(derivative_term, form, name)
    defined = terms.multiply(ZERO, integrand)
    poles = Facts({}, [Relation(form, "==", form)]).constraints
    for each in dict.fromkeys([*poles, *derivative(form, name).corners]):
        if name in terms.variables(each) and poles.get(each, signs.NONZERO) == signs.NONZERO:
            notes.demands.append(where_real(Relation(terms.add(each, defined), "!=")))
    for each in _margins_in(form, name, also_imaginary=True):
        notes.demands.append(
            where_real(Relation(terms.add(build("imag_part", each), defined), "=="))
        )
    notes.remarks["for an antiderivative, up to a constant on each interval"] = None
    return Proposition(where_real(Relation(slope, "==", integrand)), is_global=True)


def _margins_in(term: Term, name: str, also_imaginary: bool = False) -> list[Term]:
    """Return what is positive where none of its roots and logarithms is on a cut."""
    found = []
    for part in terms.parts_of(term):
        record = record_of(part)
        if part.op == "even_root" or (part.op == "pow" and not terms.is_integer(part.args[1])):
            found.append(part.args[0])
        elif record and record.cut:
            is_imaginary = also_imaginary and record.cut.is_imaginary
            found += [part.args[-1]] if is_imaginary else margins(record, part.args[-1])
    return [each for each in dict.fromkeys(found) if name in terms.variables(each)]


def entries_to_compare(left: Any, right: Any) -> Iterator[tuple[Any, Any]]:
    one, other = (x if isinstance(x, Grid) else as_grid(x) for x in (left, right))
    if one is None or other is None:
        grid, scalar = (one, right) if other is None else (other, left)
        assert grid is not None
        is_square = grid.width == len(grid)
        if not is_number(scalar) or not (
            is_square or (isinstance(scalar, RATIONALS) and scalar == 0)
        ):
            refuse(f"{brief(grid)} is compared with a value of another kind: convert one side")
        step = (grid.width or 0) + 1
        return ((x, scalar if k % step == 0 else 0) for k, x in enumerate(grid.entries))
    if (one.width is None) != (other.width is None):
        refuse("a matrix is compared with a vector: convert one side")
    is_alike = (one.width, len(one)) == (other.width, len(other))
    return zip(one.entries, other.entries) if is_alike else iter([(0, 1)])


def as_grid(value: Any) -> Grid | None:
    if not isinstance(value, (Matrix, Vector)):
        return None
    return Grid(value.list(), value.ncols() if isinstance(value, Matrix) else None)


def operation(op: str, body: Any, variable: Any, first: Any, second: Any) -> Any:
    """An integral, a sum, a product or a limit is held, since Sage's answer may be what is in question."""
    own = terms.variable(name_of(variable))
    term = Term(op, (term_of(body), own, term_of(first), term_of(second)))
    if terms.contains(term, ANTIDERIVATIVE):
        refuse("an antiderivative is known only up to a constant: write a definite integral")
    return from_term(term)
