"""Refuse what Python or Sage would take in one sense, where its writer likely means another."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from sage.all import I, Integer
from sage.rings.polynomial.multi_polynomial import MPolynomial
from sage.rings.polynomial.polynomial_element import Polynomial
from sage.structure.element import Matrix, Vector

from ..kernel import terms
from ..kernel.polynomials import Fractions, atoms_of
from .notes import brief, notes, refuse
from .values import RATIONALS, Grid, Symbolic

_CONGRUENCE = "% gives a remainder, from 0 on: write a congruence as (a - b) % m == 0"
_DIVIDES = "| joins the bits of two integers: write b % a == 0 for `a divides b`"
_BITS_FIRST = "& and | bind more tightly than a relation does: write `and` or `or`"


def in_syntax(node: ast.AST) -> None:
    if isinstance(node, (ast.List, ast.Tuple, ast.Set, ast.BinOp)):
        if any(map(_is_an_ellipsis, ast.iter_child_nodes(node))):
            refuse("`...` is not read: write [1..10], or sum(k^2, k, 1, n)")
    if isinstance(node, ast.BinOp):
        points = [isinstance(x, ast.Tuple) and len(x.elts) > 1 for x in (node.left, node.right)]
        if all(points) or (any(points) and isinstance(node.op, ast.Mult)):
            refuse("Python joins and repeats tuples: write vector([1, 2])")
    if isinstance(node, ast.Compare):
        _require_no_lists_as_vectors(node.left, node.comparators[0])
        if any(_is_by(x, ast.BitAnd, ast.BitOr) for x in node.comparators[:-1]):
            refuse(_BITS_FIRST)
        if isinstance(node.ops[0], (ast.Eq, ast.NotEq)):
            _require_remainders(node.left, node.comparators[0])
    if isinstance(node, ast.BoolOp) and any(isinstance(x, ast.Compare) for x in node.values):
        if any(map(_is_a_number, node.values)):
            refuse(
                "a number stands where a relation should: write each one out, as in x == 1 or x == 2"
            )


def _require_no_lists_as_vectors(left: ast.expr, right: ast.expr) -> None:
    """As in 2*[1, 2] == [2, 4], which their lengths alone would make false."""
    for one, other in ((left, right), (right, left)):
        if _is_by(one, ast.Add, ast.Mult) and isinstance(other, ast.List):
            lists = [x for x in ast.iter_child_nodes(one) if isinstance(x, ast.List)]
            if lists and all(len(x.elts) == len(other.elts) > 1 for x in lists):
                refuse("Python joins and repeats lists: write vector([1, 2])")


def _require_remainders(left: ast.expr, right: ast.expr) -> None:
    """As in a % p == -1, and in a == 1 % p."""
    for one, other in ((left, right), (right, left)):
        if _is_by(one, ast.Mod) and isinstance(other, ast.UnaryOp) and _is_a_number(other):
            refuse(_CONGRUENCE)
    if isinstance(right, ast.BinOp) and _is_by(right, ast.Mod) and _is_a_number(right.left):
        if not (_is_by(left, ast.Mod) or _is_a_number(left)):
            refuse(_CONGRUENCE)


def factors_claimed(node: ast.Compare) -> list[tuple[ast.BinOp, str, bool]]:
    """In factor(...) == a*b^2, return the places of a and b, each with whether all are integers."""
    sides = node.left, node.comparators[0]
    for one, other in (sides, sides[::-1]) if isinstance(node.ops[0], ast.Eq) else ():
        callee = getattr(one, "func", None)
        if getattr(callee, "id", getattr(callee, "attr", "")) == "factor":
            places = list(_factors_in(other))
            are_whole = all(_is_a_number(getattr(*place)) for place in places)
            return [(*place, are_whole) for place in places]
    return []


def _factors_in(node: ast.expr) -> Iterator[tuple[ast.BinOp, str]]:
    if isinstance(node, ast.UnaryOp):
        yield from _factors_in(node.operand)
    elif isinstance(node, ast.BinOp) and _is_by(node, ast.Mult, ast.Div, ast.Pow):
        for side in ("left",) if _is_by(node, ast.Pow) else ("left", "right"):
            yield from list(_factors_in(getattr(node, side))) or [(node, side)]


def _is_by(node: ast.AST, *operators: type) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, operators)


def _is_an_ellipsis(node: ast.AST) -> bool:
    """The preparser spells most of them out."""
    return getattr(node, "id", "") == "Ellipsis" or getattr(node, "value", None) is Ellipsis


def _is_a_number(node: ast.expr) -> bool:
    """As the preparser leaves it."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return _is_a_number(node.operand)
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("Integer", "RealNumber")


def in_a_whole_claim(symbol: str, left: Any, right: Any) -> None:
    """Inside a program these are Python's idioms, as is `p not in (2, 5)`."""
    if not isinstance(right, (list, tuple)):
        return
    if symbol in ("<", "<=", ">", ">="):
        refuse("Python orders lists as a dictionary orders words: write all(...) of their entries")
    if type(left) is list and left is notes.from_the_lowest and left != right:
        if all(isinstance(x, RATIONALS) for x in right):
            without_zeros = [x for x in right if x]
            if left in (right[::-1], without_zeros, without_zeros[::-1]):
                refuse(
                    "Sage lists digits and coefficients from the lowest power up, and coefficients() "
                    "leaves out zeros: write digits()[::-1] or list()[::-1] for the highest first"
                )
    are_numbers = all(isinstance(x, RATIONALS) for x in (left, *right))
    if symbol.endswith("in") and len(right) == 2 and are_numbers and right[0] < left < right[1]:
        refuse(interval_or_values(right))


def interval_or_values(members: Any) -> str:
    return f"{brief(members)} may be an interval or two values: write a chain with <, or a set in braces"


def in_bits(*operands: Any) -> None:
    """Of &, | and ~, where a truth stands beside a number or alone."""
    truths = [type(x) is bool for x in operands]
    if truths == [True]:
        refuse("~True is -2: write `not`")
    if any(truths) and not all(truths):
        refuse(_BITS_FIRST)
    if any(isinstance(x, Symbolic) and terms.variables(x.term) for x in operands[1:]):
        refuse(f"{_DIVIDES}, and `and` or `or` between relations")


def as_a_truth(value: Any) -> None:
    if value is notes.bitwise_or and value is not None:
        refuse(_DIVIDES)


def in_a_power(base: Any, exponent: Any) -> None:
    if isinstance(base, Symbolic) and base.parameters and type(exponent) is Integer:
        if exponent == -1:
            refuse("f^-1 may be the inverse or 1/f: write 1/f, or say f(g(x)) == x of an inverse g")


def beside_a_matrix(one: Any, other: Any) -> None:
    """Of a sum, a difference or an equation."""
    for matrix, scalar in ((one, other), (other, one)):
        is_a_matrix = isinstance(matrix, Matrix) or (isinstance(matrix, Grid) and matrix.width)
        if is_a_matrix and _has_the_unit(scalar):
            refuse("I is the imaginary unit: write identity_matrix(n), or multiply that by I")


def in_a_product(one: Any, other: Any) -> None:
    """A bare I beside a matrix or a vector is taken as imaginary only among complex entries."""

    def require_complex_entries() -> None:
        if not notes.has_complex_entries:
            refuse("I is the imaginary unit: write identity_matrix(n), or sqrt(-1) for that unit")

    for array, scalar in ((one, other), (other, one)):
        if scalar is I and isinstance(array, (Matrix, Vector, Grid)):
            if not (isinstance(array, Matrix) and array.is_square() and array.is_one()):
                notes.reviews.append(require_complex_entries)


def take_entries(entries: Any) -> None:
    notes.has_complex_entries |= _has_the_unit(entries)


def _has_the_unit(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(_has_the_unit, value))
    if isinstance(value, Symbolic):
        return terms.contains(value.term, "I")
    return type(value).__name__ == "NumberFieldElement_gaussian" and bool(value.imag())


def as_a_factor(value: Any, is_of_a_number: bool) -> Any:
    """Of a product that is said to be what factor() gives, though only their values are compared."""
    whole = value
    if isinstance(value, Symbolic) and not is_of_a_number:
        whole = Fractions(atoms_of(value.term)).sides(value.term)[0]
    if isinstance(whole, (Polynomial, MPolynomial)):
        splits = whole.degree() > 1 and sum(k for x, k in whole.factor() if x.degree()) > 1
    else:
        splits = is_of_a_number and type(whole) is Integer and abs(whole) > 1
        splits = splits and not abs(whole).is_prime()
    if splits:
        refuse(
            f"{brief(value)} has factors of its own: factor it too, or leave out factor() to compare "
            "only the values"
        )
    return value
