"""Calls that are left to Sage or to Python. They get exact values only, and are listed in `trusts`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from types import GeneratorType, ModuleType
from typing import Any

from sage.all import SR, ZZ, Integer, QQbar, Sets, matrix, vector
from sage.structure.element import Element, Matrix, Vector
from sage.structure.parent import Parent
from sage.symbolic.expression import Expression

from ..expressions import to_sage
from ..kernel.polynomials import atoms_of
from . import answers, choices, defaults, hashes, logic, membership, vocabulary
from .arithmetic import for_division
from .decimals import require_as_in_sage
from .notes import brief, doubt, notes, refuse
from .values import (
    RATIONALS,
    Grid,
    Method,
    Opaque,
    Proposition,
    Symbolic,
    Unspecified,
    adopted,
    exact_value,
    holds_opaque,
    is_over_rationals,
    plain,
)

_EXACT_MODULES = frozenset(
    """sage cypari2 builtins itertools functools _functools collections _collections fractions
    copy string""".split()
)
_UNREAD = frozenset("eval exec sage_eval compile assuming reset restore".split())
_HEURISTIC = (
    "random",
    "pseudoprime",
    "probab",
    "analytic_rank",
    "conjectur",
    "algdep",
    "_heuristic",
)
_SEARCHES = frozenset("count index remove Counter fromkeys groupby".split())
_WITH_REMAINDER = frozenset("divides quo_rem divmod mod is_unit".split())
OF_DIVISION = _WITH_REMAINDER | frozenset(
    """gcd lcm xgcd is_prime is_prime_power is_irreducible is_squarefree factor divisors prime_divisors
    prime_factors is_even is_odd""".split()
)
OF_ALGEBRAIC_NUMBERS = frozenset(
    "minpoly continued_fraction Polyhedron span Integer Rational".split()
)
# In these a variable is meant as an indeterminate.
_OF_POLYNOMIALS = ("NumberField", "FiniteField", "EllipticCurve", "extension")
_TOO_PLAIN_TO_LIST = ("ellipsis_range", "ellipsis_iter", "srange", "matrix", "Matrix", "vector")
_UNVERIFIED = "is worked out by Sage's symbolic code, which is not verified"


def name_of(callee: Any) -> str:
    if isinstance(callee, (Method, Unspecified)):
        return callee.name
    name = (
        None if isinstance(callee, (Opaque, Element, Parent)) else getattr(callee, "__name__", None)
    )
    return name if isinstance(name, str) else type(callee).__name__


def owner_of(callee: Any) -> Any:
    if isinstance(callee, (Opaque, Element, Parent, type)):
        return None
    is_wrapped = type(callee).__name__.startswith(("CachedMethodCaller", "RequireField"))
    owner = getattr(callee, "_instance" if is_wrapped else "__self__", None)
    return None if isinstance(owner, (ModuleType, type)) or owner is callee else owner


def _home_of(callee: Any) -> str:
    subject = callee if (owner := owner_of(callee)) is None else type(owner)
    return str(getattr(subject, "__module__", None) or type(subject).__module__).partition(".")[0]


def is_sages(callee: Any) -> bool:
    return _home_of(callee) in ("sage", "cypari2")


def is_trusted(callee: Any) -> bool:
    if _home_of(callee) == "math":  # The rest of it goes through floats.
        return callee.__name__ in ("gcd", "lcm", "isqrt", "comb", "perm", "factorial", "prod")
    return _home_of(callee) in _EXACT_MODULES


def call(
    callee: Any, name: str, args: Any, keywords: dict[str, Any], run: Callable[..., Any]
) -> Any:
    if name in _UNREAD:
        refuse(f"{name}() runs code, or changes names, unseen: write the mathematics itself")
    owner, is_conversion = owner_of(callee), isinstance(callee, Parent)
    if is_conversion and hasattr(callee, "hasse_diagram") and callee in Sets().Facade():
        refuse("this poset's elements keep the order of their labels: write P.le(a, b)")
    if name in ("str", "repr", "format") and args:
        require_as_in_sage(args[0])
    if (is_conversion and callee is not SR and not callee.is_exact()) or callee is float:
        args = [vocabulary.approximation(x, 200) if isinstance(x, Symbolic) else x for x in args]
    takes_polynomials = is_conversion or any(word in name for word in _OF_POLYNOMIALS)
    takes_roots = (
        takes_polynomials or name in OF_ALGEBRAIC_NUMBERS or isinstance(owner, (Matrix, Vector))
    )
    takes_roots = takes_roots or any(isinstance(x, Parent) for x in args)
    args = [lowered(x, name, takes_roots, takes_polynomials) for x in args]
    keywords = {key: lowered(x, name, True, takes_polynomials) for key, x in keywords.items()}
    _take_note(callee, name, owner, keywords)
    _require_plain(name, owner, args)
    if name in OF_DIVISION and not isinstance(owner, Parent):
        is_listed = bool(args) and type(args[0]) is list
        operands = [*([] if owner is None else [owner]), *(args[0] if is_listed else args)]
        operands = for_division(f"{name}()", operands, has_remainder=name in _WITH_REMAINDER)
        args = args if is_listed else operands[owner is not None :]
    if name in choices.OF_THE_RING and not (name == "is_diagonalizable" and (args or keywords)):
        if isinstance(owner, Matrix):
            callee = getattr(choices.over_the_ring_meant(owner, name), name)
        args = args if any(x is ZZ for x in args) else choices.over_the_ring_meant(args, name)
    value = run(callee, args, keywords)
    operands = [*([] if owner is None else [owner]), *args]
    if operands:
        defaults.require_options(name, operands[0], operands[1:], keywords)
    defaults.take_polynomial(value, [callee, *operands])
    answers.require_as_meant(name, operands, keywords, value)
    if name in choices.OF_THE_RING or name in OF_DIVISION or name == "rank":
        entries = (x.base_ring().one() if isinstance(x, Matrix) else x for x in operands)
        if any(map(is_over_rationals, entries)):
            notes.polynomials_as.add("polynomials")
    choices.take_result(value, name, owner)
    choices.follow_ring(value, callee, owner, *args, *keywords.values())
    return _result(value, name, any(isinstance(x, str) for x in args))


def _take_note(callee: Any, name: str, owner: Any, keywords: dict[str, Any]) -> None:
    if not is_trusted(callee):
        doubt(f"{name}(), a program that was not read")
    elif is_sages(callee) and not isinstance(callee, (Parent, Element)):
        if name[0] != "_" and name not in _TOO_PLAIN_TO_LIST:
            notes.trusts[f"Sage's {name}"] = None
    if any(word in name.lower() for word in _HEURISTIC) or keywords.get("proof") is False:
        doubt(f"{name}(), which is not a proof")
    plain(owner)


def _require_plain(name: str, owner: Any, args: list[Any]) -> None:
    """These compare the members of a collection, unseen by the gate."""
    if isinstance(owner, (dict, *membership.FINITE_SETS)) and args:
        is_of_one = name in ("add", "discard", "remove", "get", "setdefault")
        args[:] = [list(x) if isinstance(x, Iterator) else x for x in args]
        groups = [args[:1]] if is_of_one else [x for x in args if hasattr(x, "__iter__")]
        hashes.require_plain(f"{name}()", owner, *groups)
    elif name in _SEARCHES and args and isinstance(owner, (list, tuple)):
        hashes.require_plain(f"{name}()", owner, args[:1])
    elif name in _SEARCHES and args and owner is None and hasattr(args[0], "__iter__"):
        args[0] = args[0] if isinstance(args[0], dict) else list(args[0])
        hashes.require_plain(f"{name}()", args[0])


def lowered(value: Any, name: str, algebraic: bool = False, polynomial: bool = False) -> Any:
    """Return one of Sage's exact values in place of each symbolic one."""
    if type(value) in (list, tuple):
        if all(type(x) is Integer for x in value):
            return value
        members = [lowered(x, name, algebraic, polynomial) for x in value]
        return value if all(a is b for a, b in zip(members, value)) else type(value)(members)
    if type(value) in (GeneratorType, map):
        return (lowered(x, name, algebraic, polynomial) for x in value)
    seen = plain(value)
    if not isinstance(seen, Opaque) or isinstance(seen, Method):
        return value
    if isinstance(seen, Proposition) and seen.is_closed:
        return logic.as_bool(seen)
    if isinstance(seen, Grid):
        entries = [lowered(x, name, True) for x in seen.entries]
        if not all(isinstance(x, RATIONALS) for x in entries):
            entries = list(map(QQbar, entries))
        return vector(entries) if seen.width is None else matrix(len(seen), entries)
    if isinstance(seen, Symbolic):
        number = exact_value(seen.term)
        if number is not None and (algebraic or isinstance(number, RATIONALS)):
            return number
        if polynomial and all(atom.op == "variable" for atom in atoms_of(seen.term)):
            return to_sage(seen.term)
    refuse(
        f"{name}() goes by how {brief(seen)} is written, or is not verified: use a polynomial ring or a "
        "number field, all(...) over a range, or state the property itself"
    )


def _result(value: Any, name: str, is_parsed: bool) -> Any:
    """A symbolic constant that one of Sage's exact methods gives, such as a norm, is taken as it is."""
    if type(value) in (list, tuple) and holds_opaque(value):
        return type(value)(_result(x, name, is_parsed) for x in value)
    if isinstance(value, Expression):
        if is_parsed or value.variables():
            refuse(f"{name}() {_UNVERIFIED}")
        return adopted(value)
    if isinstance(value, (Matrix, Vector)) and value.base_ring() is SR:
        if not all(x.is_numeric() for x in value.list()) and name != "normalized":
            refuse(f"{name}() {_UNVERIFIED}")
        return adopted(value)
    return value
