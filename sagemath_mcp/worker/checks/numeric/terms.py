"""Expressions as plain trees.

Sage simplifies an expression whenever it builds one, using the assumptions of that moment, and its
own conversion to intervals isn't rigorous. So each expression is read once, and never rebuilt.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from sage.all import QQ, RR, SR, ZZ
from sage.rings.infinity import AnInfinity, infinity, minus_infinity
from sage.symbolic.function import SymbolicFunction
from sage.symbolic.operators import FDerivativeOperator, add_vararg, mul_vararg

# Their arguments are a body, its variable, and then bounds, or a point and a side.
BINDERS = ("integrate", "sum", "product", "limit")
_MAX_EXACT_BITS = 200_000


class Unknown(Exception):
    """The value can't be told. The message says why, in words for the caller."""


class Term(NamedTuple):
    op: str
    args: tuple[Term, ...] = ()
    # A number's or float's rational, a variable's name, an infinity's sign, an algebraic number,
    # or an unspecified function's name and the positions that it is differentiated by.
    data: Any = None


def number(value: Any) -> Term:
    return Term("number", (), QQ(value))


def variable(name: object) -> Term:
    return Term("variable", (), str(name))


def call(op: str, *args: Term) -> Term:
    return Term(op, args)


ZERO, ONE, MINUS_ONE, HALF = number(0), number(1), number(-1), number(QQ((1, 2)))
I, PI = Term("I"), Term("pi")  # noqa: E741


def add(*terms: Term) -> Term:
    parts = [part for term in terms for part in (term.args if term.op == "add" else [term])]
    total = sum(part.data for part in parts if part.op == "number")
    rest = [part for part in parts if part.op != "number"] + ([number(total)] if total else [])
    return Term("add", tuple(rest)) if len(rest) > 1 else rest[0] if rest else ZERO


def multiply(*terms: Term) -> Term:
    """A factor of 0 stays beside the others, which may be undefined."""
    factor, rest = QQ.one(), []
    for part in (part for term in terms for part in (term.args if term.op == "mul" else [term])):
        if part.op == "number":
            factor *= part.data
        else:
            rest.append(part)
    rest += [number(factor)] if factor != 1 else []
    return Term("mul", tuple(rest)) if len(rest) > 1 else rest[0] if rest else ONE


def power(base: Term, exponent: Term) -> Term:
    if exponent == ONE:
        return base
    if base.op == "number" and is_integer(exponent) and (base.data or exponent.data > 0):
        if (base.data.height().nbits() - 1) * abs(exponent.data) < _MAX_EXACT_BITS:
            return number(base.data ** ZZ(exponent.data))
    return Term("pow", (base, exponent))


def negate(term: Term) -> Term:
    return multiply(MINUS_ONE, term)


def subtract(left: Term, right: Term) -> Term:
    return add(left, negate(right))


def invert(term: Term) -> Term:
    return power(term, MINUS_ONE)


def is_integer(term: Term) -> bool:
    return term.op == "number" and bool(term.data.denominator() == 1)


_ON_RATIONALS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "floor": operator.methodcaller("floor"),
    "ceil": operator.methodcaller("ceil"),
    "sgn": operator.methodcaller("sign"),
    "max": lambda *qs: max(qs),
    "min": lambda *qs: min(qs),
}
_BY_OTHERS: dict[str, Callable[..., Term]] = {
    "sec": lambda z: invert(call("cos", z)),
    "csc": lambda z: invert(call("sin", z)),
    "cot": lambda z: multiply(call("cos", z), invert(call("sin", z))),
    "sech": lambda z: invert(call("cosh", z)),
    "csch": lambda z: invert(call("sinh", z)),
    "coth": lambda z: invert(call("tanh", z)),
    "arcsec": lambda z: call("arccos", invert(z)),
    "arccsc": lambda z: call("arcsin", invert(z)),
    "arccot": lambda z: call("arctan", invert(z)),
    "arcsech": lambda z: call("arccosh", invert(z)),
    "arccsch": lambda z: call("arcsinh", invert(z)),
    "arccoth": lambda z: call("arctanh", invert(z)),
    "factorial": lambda z: call("gamma", add(z, ONE)),
    "beta": lambda a, b: multiply(
        call("gamma", a), call("gamma", b), invert(call("gamma", add(a, b)))
    ),
    "dilog": lambda z: call("polylog", number(2), z),
    "exp_integral_e1": lambda z: call("exp_integral_e", ONE, z),
    "frac": lambda z: subtract(z, build("floor", z)),
    "real_nth_root": lambda z, n: multiply(build("sgn", z), power(build("abs", z), invert(n))),
}
_CONSTANTS = {
    "pi": PI,
    "euler_gamma": Term("euler_gamma"),
    "catalan": Term("catalan"),
    "log2": call("log", number(2)),
    "golden_ratio": multiply(HALF, add(ONE, power(number(5), HALF))),
}


def build(op: str, *args: Term) -> Term:
    """Make a term, doing at once whatever is arithmetic of rationals."""
    if op == "add":
        return add(*args)
    if op == "mul":
        return multiply(*args)
    if op == "pow":
        return power(*args)
    if op in _ON_RATIONALS and all(arg.op == "number" for arg in args):
        return number(_ON_RATIONALS[op](*(arg.data for arg in args)))
    if op in _BY_OTHERS:
        return _BY_OTHERS[op](*args)
    return Term(op, args)


def read(value: Any) -> Term:
    """Turn a Sage expression or number into a term."""
    expression = SR(value)
    head = expression.operator()
    if hasattr(expression, "is_terminating_series") and "Series" in type(expression).__name__:
        raise Unknown("it holds a truncated series")
    if head is None:
        if expression.is_symbol():
            return variable(expression)
        return _read_constant(expression.pyobject())
    if expression.is_relational():
        raise Unknown("a relation is not a number")
    args = tuple(read(operand) for operand in expression.operands())
    if isinstance(head, FDerivativeOperator):
        return Term("function", args, (head.function().name(), tuple(head.parameter_set())))
    names = {add_vararg: "add", mul_vararg: "mul", operator.pow: "pow", tuple: "tuple"}
    name = names.get(head) or head.name()
    if isinstance(head, SymbolicFunction):
        if not hasattr(head, "is_held_operation"):
            return Term("function", args, (name, ()))
    if name in BINDERS and (len(args) < 2 or args[1].op != "variable"):
        raise Unknown(f"this {name} has no variable")
    return build(name, *args)


def _read_constant(value: Any) -> Term:
    if isinstance(value, AnInfinity):
        return Term(
            "infinity", (), 1 if value is infinity else -1 if value is minus_infinity else 0
        )
    if type(value).__module__ == "sage.symbolic.constants":
        return _CONSTANTS.get(value.name()) or Term(value.name())
    kind = type(value).__name__
    if kind in ("int", "Integer", "Rational"):
        return number(value)
    if kind in ("float", "float64", "RealNumber", "RealLiteral") or "RealDouble" in kind:
        if value - value != 0:
            raise Unknown("it holds a float that is not finite")
        exact = QQ(value.as_integer_ratio())
        return Term("float", (), exact)
    if kind in ("complex", "ComplexNumber", "ComplexDoubleElement"):
        parts = (value.real, value.imag) if kind == "complex" else (value.real(), value.imag())
        return add(_read_constant(parts[0]), multiply(I, _read_constant(parts[1])))
    if kind == "NumberFieldElement_gaussian":
        return add(
            number(value.real()), multiply(I, number(value.imag())) if value.imag() else ZERO
        )
    if kind in ("AlgebraicNumber", "AlgebraicReal"):
        return Term("algebraic", (), value)
    raise Unknown(f"it holds a {kind}, which can't be evaluated here")


def parts_of(term: Term) -> Iterator[Term]:
    yield term
    for arg in term.args:
        yield from parts_of(arg)


def contains(term: Term, *ops: str) -> bool:
    return term.op in ops or any(contains(arg, *ops) for arg in term.args)


def variables(*terms: Term) -> set[str]:
    """Return the names of the free variables."""
    names: set[str] = set()
    for term in terms:
        if term.op == "variable":
            names.add(term.data)
        elif term.op in BINDERS and len(term.args) > 2:
            names |= variables(term.args[0]) - {term.args[1].data} | variables(*term.args[2:])
        elif term.args:
            names |= variables(*term.args)
    return names


def substitute(term: Term, values: Mapping[str, Term]) -> Term:
    if term.op == "variable":
        return values.get(term.data, term)
    if not term.args or not values:
        return term
    if term.op in BINDERS:
        body, bound, *rest = term.args
        inner = {name: value for name, value in values.items() if name != bound.data}
        if not rest or bound.data in variables(*(inner[n] for n in variables(body) & set(inner))):
            raise Unknown(f"it holds an unevaluated {term.op}")
        rest = [substitute(arg, values) for arg in rest]
        return Term(term.op, (substitute(body, inner), bound, *rest))
    return with_args(term, tuple(substitute(arg, values) for arg in term.args))


def with_args(term: Term, args: tuple[Term, ...]) -> Term:
    return term._replace(args=args) if term.data else build(term.op, *args)


def without_floats(term: Term) -> Term:
    """Take each float for the simplest fraction that it may be a rounding of."""
    if term.op == "float":
        return number(
            RR(term.data).nearby_rational(max_error=abs(RR(term.data)) * 2**-50) if term.data else 0
        )
    return with_args(term, tuple(map(without_floats, term.args))) if term.args else term


def counting_variables(*terms: Term) -> set[str]:
    """Return the variables in the bounds of sums and products, which can only be integers."""
    ranges = (part for term in terms for part in parts_of(term) if part.op in ("sum", "product"))
    return variables(*(end for part in ranges for end in part.args[2:])) & variables(*terms)
