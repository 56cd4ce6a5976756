"""Between Sage's symbolic expressions and terms."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

from sage.all import QQ, SR, prod
from sage.rings.infinity import AnInfinity, infinity, minus_infinity
from sage.symbolic.expression import symbol_table
from sage.symbolic.function import SymbolicFunction
from sage.symbolic.operators import FDerivativeOperator, add_vararg, mul_vararg

from .kernel import terms
from .kernel.functions import build
from .kernel.statements import COMPLEX, INTEGER, KINDS, REAL, Formula, Relation, sides_in
from .kernel.terms import BINDERS, HALF, I, Term, Unknown

SYMBOLS = {
    operator.eq: "==",
    operator.ne: "!=",
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
}
# What each word of `assume` says: a kind, and perhaps more.
_PROPERTIES: dict[str, tuple[str, Callable[[Term], Relation] | None]] = {
    **{kind: (kind, None) for kind in KINDS},
    "constant": (COMPLEX, None),
    "positive": (REAL, lambda x: Relation(x, ">")),
    "even": (INTEGER, lambda x: Relation(build("frac", terms.multiply(x, HALF)), "==")),
    "odd": (INTEGER, lambda x: Relation(build("frac", terms.multiply(x, HALF)), "==", HALF)),
    "noninteger": (COMPLEX, lambda x: Relation(build("is_integer", x), "==")),
    "irrational": (REAL, lambda x: Relation(build("is_rational", x), "==")),
    "imaginary": (COMPLEX, lambda x: Relation(build("real_part", x), "==")),
}


def read(value: Any) -> Term:
    """Turn a Sage expression or number into a term. A float stays one, which the kernel won't take."""
    expression = SR(value)
    head = expression.operator()
    if hasattr(expression, "is_terminating_series") and "Series" in type(expression).__name__:
        raise Unknown("it holds a truncated series")
    if head is None:
        if expression.is_symbol():
            return terms.variable(expression)
        return _read_constant(expression.pyobject())
    if expression.is_relational():
        raise Unknown("a relation is not a number")
    operands = expression.operands()
    if isinstance(head, (FDerivativeOperator, SymbolicFunction)):
        is_plain = isinstance(head, SymbolicFunction)
        label = (
            (head.name(), ()) if is_plain else (head.function().name(), tuple(head.parameter_set()))
        )
        return Term("function", tuple(map(read, operands)), label)
    name = {add_vararg: "add", mul_vararg: "mul", operator.pow: "pow"}.get(head)
    name = name or (head.name() if hasattr(head, "name") else str(head))
    if name == "hypergeometric":
        upper, lower = (each.operands() for each in operands[:2])
        return Term(name, tuple(map(read, [*upper, *lower, operands[2]])), len(upper))
    args = tuple(map(read, operands))
    if name in BINDERS and (name == "limit" or len(args) != 4 or args[1].op != "variable"):
        raise Unknown(f"it holds an unevaluated {name}")
    return build(name, *args)


def _read_constant(value: Any) -> Term:
    if isinstance(value, AnInfinity):
        return terms.infinity(1 if value is infinity else -1 if value is minus_infinity else 0)
    if type(value).__module__ == "sage.symbolic.constants":
        return build(value.name())
    kind = type(value).__name__
    if kind in ("int", "Integer", "Rational"):
        return terms.number(value)
    if kind in ("float", "float64", "RealNumber", "RealLiteral") or "RealDouble" in kind:
        if value - value != 0:
            raise Unknown("it holds a float that is not finite")
        return Term("float", (), QQ(value.as_integer_ratio()))
    if kind in ("complex", "ComplexNumber", "ComplexDoubleElement", "NumberFieldElement_gaussian"):
        parts = (value.real, value.imag) if kind == "complex" else (value.real(), value.imag())
        imaginary = [terms.multiply(I, _read_constant(parts[1]))] if parts[1] else []
        return terms.add(_read_constant(parts[0]), *imaginary)
    if kind in ("AlgebraicNumber", "AlgebraicReal"):
        return Term("algebraic", (), value)
    raise Unknown(f"it holds a {kind}, which can't be evaluated here")


def read_relation(expression: Any) -> Relation:
    return Relation(read(expression.lhs()), SYMBOLS[expression.operator()], read(expression.rhs()))


def to_sage(term: Term) -> Any:
    """Sage rewrites what it builds, so this is only for asking its opinion."""
    if term.op == "variable":
        return SR.symbol(term.data)
    if term.op == "infinity":
        return SR(term.data * infinity)
    if not term.args:
        return SR(term.op if term.data is None else term.data)
    args = list(map(to_sage, term.args))
    if term.op in ("add", "mul", "pow", "derivative", "rgamma"):
        simple = {"add": sum, "mul": prod, "pow": lambda xs: xs[0] ** xs[1]}
        others = {"derivative": lambda xs: xs[0], "rgamma": lambda xs: 1 / xs[0].gamma()}
        return {**simple, **others}[term.op](args)
    function = symbol_table["functions"].get(term.op) or getattr(type(args[0]), term.op, None)
    if function is None:
        raise Unknown(f"Sage has no {term.op}")
    return function(*args)


class Assumed:
    """The kinds that variables were declared to have, and the hypotheses on them."""

    def __init__(self, assumptions: Iterable[Any] = ()) -> None:
        self.kinds: dict[str, str] = {}
        self.hypotheses: list[Formula] = []
        self.unread: dict[str, str] = {}  # By the names that they are about.
        for item in assumptions:
            if hasattr(item, "_assumption"):
                self.declare(str(item._var), item._assumption)
                continue
            try:
                self.hypotheses.append(read_relation(item))
            except Unknown:
                self.unread.update(dict.fromkeys(map(str, item.variables()), str(item)))

    def declare(self, name: str, word: str) -> None:
        if word not in _PROPERTIES:
            self.unread[name] = f"{name} is {word}"
            return
        kind, more = _PROPERTIES[word]
        if word not in ("constant", "noninteger"):
            self.kinds[name] = min(kind, self.kinds.get(name, kind), key=KINDS.index)
        self.hypotheses += [more(terms.variable(name))] if more else []

    def about(self, names: set[str]) -> tuple[set[str], list[Formula]]:
        """Return the names with those that hypotheses tie to them, and those hypotheses."""
        pairs = [(each, terms.variables(*sides_in(each))) for each in self.hypotheses]
        while more := {x for _, used in pairs if used & names for x in used} - names:
            names = names | more
        for name in sorted(names & set(self.unread)):
            raise Unknown(f"the assumption that {self.unread[name]} can't be used here")
        return names, [each for each, used in pairs if used & names or not used]
