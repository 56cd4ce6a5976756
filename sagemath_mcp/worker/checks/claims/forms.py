"""Tell the calls that go by a symbolic value from those that go by its written form.

Sage takes a variable for an indeterminate, so `gcd(n, n + 2)` is 1 and `matrix([[x]])` has rank 1,
whatever n and x are. A set keeps two spellings of one number apart. A claim is about values, so only
the calls that are known to commute with substitution may carry a proof.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import sage.all
from sage.all import QQ, SR, Integer
from sage.sets.set import Set_object_enumerated
from sage.structure.element import Element
from sage.structure.parent import Parent
from sage.structure.sage_object import SageObject
from sage.symbolic.expression import Expression
from sage.symbolic.function import Function

from .rewrites import is_elementary

FINITE_SETS = (set, frozenset, Set_object_enumerated)

# Those that rest on Maxima, on floats or on `bool` raise a doubt of their own.
_BY_VALUE = frozenset(
    """
    all any bool len list tuple range enumerate zip reversed map set frozenset Set append
    Integer RealNumber int var function symbolic_expression lhs rhs left right
    sum prod product add mul pow max min sorted norm round is_zero is_symmetric
    expand collect combine normalize horner subs substitute function substitute_function
    diff derivative differentiate gradient hessian jacobian wronskian curl div normalized
    integrate integral limit lim taylor series truncate residue laplace inverse_laplace solve desolve
    n N numerical_approx polynomial minpoly continued_fraction
    matrix Matrix vector diagonal_matrix block_matrix block_diagonal_matrix column_matrix vandermonde
    det determinant permanent pfaffian trace charpoly characteristic_polynomial adjugate inverse
    transpose conjugate_transpose T H commutator tensor_product augment stack apply_map
    dot_product inner_product cross_product outer_product row column rows columns diagonal
    nrows ncols dimensions rising_factorial falling_factorial multinomial bernoulli_polynomial
    """.split()
)


def is_symbolic(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(is_symbolic, value))
    return isinstance(value, Expression) or (isinstance(value, Element) and value.base_ring() is SR)


def keeps_the_value(name: str) -> bool:
    rewritings = "factor partial_fraction trig_reduce reduce_trig trig_expand expand_trig"
    return name in rewritings.split() or "simplify" in name.split("_")


def goes_by_form(name: str, callee: Any, operands: list[Any], value: Any) -> bool:
    if may_hold_twins(operands):
        return True
    has_drawn_some = is_symbolic(value) and any(isinstance(x, Iterator) for x in operands)
    if not (has_drawn_some or any(map(_has_a_form, operands))):
        return False
    if isinstance(value, Parent) and value.base_ring() not in (SR, None):
        return False  # As in NumberField(x^2 + 1, 'a'), where x is meant as an indeterminate.
    if name == "coefficient" and isinstance(formula := operands[0], Expression):
        is_polynomial = all(map(formula.is_polynomial, formula.variables()))
        return not (is_polynomial and formula.expand().is_trivially_equal(formula))
    functions = (x for x in operands if callable(x) and not isinstance(x, (SageObject, ModuleType)))
    passed = [(getattr(x, "__name__", ""), x) for x in functions]
    return not all(_goes_by_value(*each, set()) for each in [(name, callee), *passed])


def has_variables(values: Iterable[Any]) -> bool:
    return any(
        value.variables() if isinstance(value, Expression) else has_variables(value)
        for value in filter(is_symbolic, values)
    )


def are_plain(values: Iterable[Any]) -> bool:
    """Say whether equal ones have equal hashes: not if they are symbolic, or of several rings."""
    rings = {id(ring): ring for ring in _rings_in(values)}
    return len(rings) < 2 and id(SR) not in rings


def may_hold_twins(values: Iterable[Any]) -> bool:
    """Say whether the sets among these may count one value as two."""
    sets = [x for x in values if isinstance(x, FINITE_SETS)]
    return sum(map(len, sets)) > 1 and not are_plain(sets)


def _rings_in(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, (list, tuple, *FINITE_SETS)):
            yield from _rings_in(value)
        elif isinstance(value, (int, Integer)):
            yield QQ
        elif isinstance(value, Element):
            yield SR if is_symbolic(value) else value.parent()


def _has_a_form(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(_has_a_form, value))
    if isinstance(value, Parent):
        return value is not SR and value.base_ring() is SR
    return is_symbolic(value) and not (isinstance(value, Expression) and value.is_numeric())


def _goes_by_value(name: str, callee: Any, seen: set[Any]) -> bool:
    if isinstance(callee, FunctionType) and callee.__module__ in ("__main__", None):
        return callee in seen or _is_formula(callee, seen | {callee})
    if isinstance(callee, (Element, Parent, Function)):  # A substitution, or a conversion.
        return True
    if name in _BY_VALUE or keeps_the_value(name) or is_elementary(name, 1):
        return True
    homes = (getattr(each, "__module__", "") for each in (callee, getattr(sage.all, name, None)))
    return any(str(home).startswith("sage.functions.") for home in homes)


def _is_formula(own: FunctionType, seen: set[Any]) -> bool:
    """The calls in the caller's own function can't be watched, so its names are read."""
    cells = (cell.cell_contents for cell in own.__closure__ or ())
    known = {**own.__globals__, **dict(zip(own.__code__.co_freevars, cells))}
    return all(
        name.startswith("_")  # The preparser's, and ours.
        or (name in known and not callable(known[name]))
        or _goes_by_value(name, known.get(name), seen)
        for name in (*_names_in(own.__code__), *own.__code__.co_freevars)
    )


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
