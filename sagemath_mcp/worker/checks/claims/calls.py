"""Every call passes here. A callee is known by what it is, and never by the name that it goes by."""

from __future__ import annotations

import builtins
import copy
import functools
import inspect
import math
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, FunctionType
from typing import Any

import sage.all
from sage.all import SR, Integer, Rational
from sage.misc.lazy_import import LazyImport
from sage.structure.element import Element
from sage.structure.parent import Parent
from sage.symbolic.expression import Expression
from sage.symbolic.function import BuiltinFunction, SymbolicFunction

from ..kernel.terms import Term
from . import choices, declarations, defaults, grids, library, misreadings, programs, vocabulary
from .arithmetic import for_division
from .decimals import require_as_in_sage
from .formulas import applied
from .notes import notes, refuse
from .values import (
    PASS,
    RATIONALS,
    Grid,
    Members,
    Method,
    Opaque,
    Proposition,
    Substitutions,
    Symbolic,
    Unspecified,
    holds_opaque,
    is_number,
    is_over_rationals,
    plain,
)
from .vocabulary import METHODS, NAMES_OF_FUNCTIONS, SAME_VALUE, WORDS

# They only hold, count or pass on their arguments.
_CARRIERS = frozenset(
    """len list tuple enumerate zip reversed iter next print isinstance type parent id callable append
    extend insert pop copy deepcopy items keys values chain islice combinations permutations pairwise
    combinations_with_replacement""".split()
)
_PROPERTIES = {"T": "transpose", "H": "conjugate_transpose", "I": "inverse"}
_OF_ITS_RING = (
    "is_unit",
    "is_irreducible",
    "divides",
    "quo_rem",
    "ideal",
    "Ideal",
    "parent",
    "base_ring",
    "inverse_of_unit",
)
_NO_ORDERS = (
    "O(...) is not read. Say it by a limit, as in limit((sin(x) - x)/x^3, x=0) == -1/6; by "
    "taylor(sin(x), x, 0, 2) == x; or by an inequality with its constant, and its range in `given`"
)
_AS_METHODS = ("det", "transpose", "minpoly", "charpoly")  # These only call the method.


@functools.cache
def known_callees() -> dict[int, tuple[str, Any]]:
    """Return those that the reader has words for, with their names, by their ids."""
    names = [*NAMES_OF_FUNCTIONS, *WORDS, *SAME_VALUE, *programs.WORDS, *declarations.WORDS]
    found = {}
    for name in sorted([*names, *grids.CONSTRUCTORS, *_AS_METHODS]):
        for home in (sage.all, builtins, *([math] if name in ("floor", "ceil") else [])):
            if (callee := _bare(vars(home).get(name))) is not None:
                found[id(callee)] = name, callee
    return found


def _bare(callee: Any) -> Any:
    callee = callee._get_object() if type(callee) is LazyImport else callee
    return inspect.unwrap(callee) if type(callee) is FunctionType else callee


def function_in(value: Any) -> FunctionType | None:
    """Return the Python function that it is, or that it caches, or that it is a method of."""
    inner = {"CachedFunction": "f", "_lru_cache_wrapper": "__wrapped__", "method": "__func__"}
    value = getattr(value, inner[type(value).__name__]) if type(value).__name__ in inner else value
    return value if type(value) is FunctionType else None


class Calls:
    def __init__(self, namespace: dict[str, Any], is_read: Callable[[FunctionType], bool]) -> None:
        self._namespace, self._is_read = namespace, is_read
        # Some of Sage's functions bind names in their caller's globals.
        self._as_the_caller = eval("lambda f, args, keywords: f(*args, **keywords)", namespace)

    def attribute(self, owner: Any, name: str) -> Any:
        whole = plain(owner)
        _require_one_ring(name, owner)
        # Sage's aliases have the name of the method that they stand for, so it is seen only here.
        choices.require_a_side(name, whole)
        if isinstance(whole, Substitutions):
            refuse("a dictionary whose keys are formulas can only be given to subs()")
        if isinstance(whole, Grid) and name in _PROPERTIES:
            return self.call(Method(whole, _PROPERTIES[name]))
        if isinstance(whole, (Grid, Proposition, Symbolic, Members)):
            return Method(whole, name)
        if isinstance(whole, RATIONALS) and (
            name in METHODS or name in WORDS or name in SAME_VALUE
        ):
            if not hasattr(whole, name) or name in ("subs", "substitute", "round"):
                return Method(whole, name)  # A formula may have come to a number.
        if name in library.OF_DIVISION and is_over_rationals(whole):
            (whole,) = for_division(name, [whole], has_remainder=False)
        value = getattr(whole if hasattr(whole, name) else owner, name)
        return plain(value) if isinstance(value, Expression) else value

    def call(self, callee: Any, /, *args: Any, **keywords: Any) -> Any:
        callee = callee._get_object() if type(callee) is LazyImport else callee
        if any(callee is word for word in programs.CONNECTIVES.values()):
            return callee(*args, **keywords)
        if self._is_own(callee):
            # A cache would take 2 and Mod(2, 5) for one argument.
            is_plain = all(type(x) in (Integer, int, str) for x in (*args, *keywords.values()))
            is_cached = type(callee).__name__ in ("CachedFunction", "_lru_cache_wrapper")
            callee = function_in(callee) if is_cached and not is_plain else callee
            return callee(*args, **keywords)
        known, owner = known_callees().get(id(_bare(callee))), library.owner_of(callee)
        name = known[0] if known else library.name_of(callee)
        if name == "O" and library.is_sages(callee) and holds_opaque(args):
            refuse(_NO_ORDERS)
        if name in _CARRIERS and not isinstance(callee, Method):
            if isinstance(owner, (list, dict)) or (owner is None and library.is_trusted(callee)):
                return _carried(name, callee, args, keywords)
        _require_one_ring(name, *args)
        given, args = args, tuple(map(plain, args))
        keywords = {key: plain(value) for key, value in keywords.items()}
        if owner is None and args:
            choices.require_a_side(name, args[0])
        if name == "roots" and defaults.ring_in(args, keywords) is None:
            defaults.require_a_ring_for_roots(owner, self._namespace)
        if isinstance(callee, Method):
            return _unshared(self._of_opaque(callee.owner, name, args, keywords), callee.owner)
        if known or isinstance(callee, BuiltinFunction):
            value = self._by_name(name if known else callee.name(), callee, args, keywords)
        else:
            value = self._by_kind(callee, name, owner, args, keywords)
        if value is not PASS:
            return _unshared(value, *args) if library.is_sages(callee) else value
        args = args if library.is_sages(callee) else given
        return library.call(callee, name, args, keywords, self._run)

    def _run(self, callee: Any, args: Any, keywords: dict[str, Any]) -> Any:
        """Whatever calls a function that is handed to it must call it through here."""

        def gated(value: Any) -> Any:
            is_function = isinstance(
                value, (FunctionType, BuiltinFunctionType, BuiltinFunction, Method)
            )
            is_function = is_function or type(value).__name__.startswith(
                ("cython_function", "method")
            )
            return functools.partial(self.call, value) if is_function else value

        keywords = {key: gated(value) for key, value in keywords.items()}
        return self._as_the_caller(callee, list(map(gated, args)), keywords)

    def _is_own(self, callee: Any) -> bool:
        if (function := function_in(callee)) and function.__globals__ is self._namespace:
            if not self._is_read(function):
                name = function.__name__
                refuse(
                    f"{name}() is the session's, and could not be read again: define it in setup"
                )
            return True
        is_gated = type(callee) is functools.partial and callee.func == self.call
        return is_gated or (isinstance(callee, type) and callee.__module__ == "__main__")

    def _by_name(self, name: str, callee: Any, args: Any, keywords: dict[str, Any]) -> Any:
        """For one of Sage's or Python's own functions, or a method of a symbolic value."""
        if name in programs.WORDS:
            return programs.WORDS[name](self.call, *args, **keywords)
        if name in declarations.WORDS:
            return declarations.WORDS[name](self._namespace, *args, **keywords)
        if name == "symbolic_expression" and args and type(args[0]) in (list, tuple):
            return Grid(list(map(plain, args[0])), None)
        if name in SAME_VALUE and args and isinstance(args[0], (Opaque, *RATIONALS)):
            is_another = isinstance(args[0], Grid) and name == "normalize"
            return (
                PASS
                if is_another or (name == "factor" and isinstance(args[0], RATIONALS))
                else args[0]
            )
        if name in WORDS:
            return _fitting(WORDS[name], args, keywords)(*args, **keywords)
        if name in NAMES_OF_FUNCTIONS:
            return vocabulary.function_of(name, *args, **keywords)
        if name in _AS_METHODS and callee and args and isinstance(args[0], (Grid, Symbolic)):
            return self._of_opaque(args[0], name, args[1:], keywords)
        if name in grids.CONSTRUCTORS:
            misreadings.take_entries(args)
        if name in grids.CONSTRUCTORS and not any(
            isinstance(x, Parent) and x is not SR for x in args
        ):
            args = _tabulated(args)
            if holds_opaque(args) or any(x is SR for x in args):
                return grids.through_polynomials(lambda *xs: callee(*xs, **keywords), *args)
            return library.call(callee, name, args, keywords, self._run)
        return PASS

    def _by_kind(
        self, callee: Any, name: str, owner: Any, args: Any, keywords: dict[str, Any]
    ) -> Any:
        if isinstance(callee, (Unspecified, SymbolicFunction)):
            label = name if isinstance(callee, Unspecified) else callee.name()
            return applied(lambda *xs: Term("function", xs, (label, ())), *args)
        if isinstance(callee, (Symbolic, Grid, Proposition, Expression)):
            return vocabulary.evaluation(plain(callee), *args, **keywords)
        if is_over_rationals(callee) and holds_opaque([args, list(keywords.values())]):
            return vocabulary.evaluation(callee, *args, **keywords)
        if owner is SR and name in ("var", "symbol"):
            return declarations.declare(*args, **keywords)
        if callee is SR and len(args) == 1 and (is_number(args[0]) or is_over_rationals(args[0])):
            return applied(lambda term: term, args[0])
        if isinstance(owner, list) and name == "sort":
            owner[:] = programs.in_order(self.call, owner, **keywords)
            return None
        if callee is functools.reduce:
            return self._run(callee, args, keywords)
        if type(callee) is functools.partial:
            return self.call(callee.func, *callee.args, *args, **{**callee.keywords, **keywords})
        if type(callee) is BuiltinFunctionType and callee.__module__ == "_operator":
            return programs.by_operator(name, args)
        return PASS

    def _of_opaque(self, owner: Any, name: str, args: Any, keywords: dict[str, Any]) -> Any:
        name = {"real": "real_part", "imag": "imag_part"}.get(name, name)
        if name in METHODS:
            value = self._run(
                _fitting(METHODS[name], (owner, *args), keywords), (owner, *args), keywords
            )
        elif name in WORDS or name in SAME_VALUE or name in NAMES_OF_FUNCTIONS or name == "assume":
            value = self._by_name(name, None, (owner, *args), keywords)
        else:
            value = PASS
        if value is not PASS:
            return value
        if isinstance(owner, Grid) and name in grids.POLYNOMIAL_METHODS:
            return grids.through_polynomials(
                lambda grid, *more: getattr(grid, name)(*more, **keywords), owner, *args
            )
        if isinstance(owner, Members) and name == "cardinality":
            return Integer(len(owner))
        exact = library.lowered(owner, name, algebraic=name in library.OF_ALGEBRAIC_NUMBERS)
        choices.require_a_side(name, exact)
        before = copy.copy(exact)
        value = library.call(getattr(exact, name), name, args, keywords, self._run)
        if isinstance(owner, Grid) and before != exact:
            refuse(
                f"{name}() changes a symbolic matrix in place: use a ring, or a method that makes a new one"
            )
        return value


def _require_one_ring(name: str, *values: Any) -> None:
    """A quotient that comes out whole is an integer. Other whole fractions may be meant as QQ's."""
    if name in _OF_ITS_RING and any(type(x) is Rational and x.denominator() == 1 for x in values):
        refuse(
            f"{name}() depends on whether a whole number is taken in ZZ or in QQ: convert it with ZZ()"
        )


def _unshared(value: Any, *sources: Any) -> Any:
    """Sage makes a new matrix or list, which can be changed without changing the old one."""
    for source in sources:
        if isinstance(source, Grid) and (value is source or value is source.entries):
            return copy.copy(value)
    return value


def _fitting(word: Callable[..., Any], args: Any, keywords: dict[str, Any]) -> Any:
    """Sage's function may take more than the word for it does."""
    try:
        _signature(word).bind(*args, **keywords)
    except TypeError:
        return lambda *_, **__: PASS
    return word


_signature = functools.cache(inspect.signature)


def _carried(name: str, callee: Any, args: Any, keywords: dict[str, Any]) -> Any:
    if name in ("isinstance", "type", "parent", "callable") and args:
        require_as_in_sage(args[0])
    value = callee(*args, **keywords)
    is_listed = name in ("list", "tuple") and args
    if is_listed and not isinstance(args[0], (Iterator, range, str, Element, Grid)):
        if not isinstance(args[0], (list, tuple)) or id(args[0]) in notes.listings:
            choices.take_listing(value, notes.listings.get(id(args[0]), (None, "tuple"))[1])
    return value


def _tabulated(args: Any) -> tuple[Any, ...]:
    """Work out the entries that a function or a generator gives, to see whether any is symbolic."""
    sizes = [x for x in args if isinstance(x, RATIONALS)]
    if sizes and type(args[-1]) is FunctionType:
        return (*args[:-1], [[args[-1](i, j) for j in range(sizes[-1])] for i in range(sizes[0])])
    if len(sizes) == 2 and type(table := args[-1]) is dict and holds_opaque(list(table.values())):
        return (
            *args[:-1],
            [[table.get((i, j), 0) for j in range(sizes[1])] for i in range(sizes[0])],
        )
    return tuple(list(x) if isinstance(x, Iterator) else x for x in args)
