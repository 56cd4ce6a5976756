"""`var`, `function`, `assume` and `forget`. Sage is told nothing, so it can rewrite nothing by them."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from sage.all import CC, RR, ZZ

from ..expressions import Assumed
from ..kernel import terms
from ..kernel.statements import COMPLEX, INTEGER, RATIONAL, REAL, Relation, opposite, sides_in
from . import gate
from .notes import CONTRADICTORY, brief, notes, refuse
from .values import RATIONALS, Proposition, Symbolic, Unspecified

_KINDS_OF_RINGS = {id(ZZ): INTEGER, id(RR): REAL, id(CC): COMPLEX}
# What `n in ZZ` and its kin are read as.
_KINDS_OF_TESTS = {("is_integer", 1): INTEGER, ("is_rational", 1): RATIONAL, ("imag_part", 0): REAL}


def declare(names: Any, *more: Any, domain: Any = None, **keywords: Any) -> Any:
    """As `SR.var`, which binds no name."""
    if isinstance(names, Symbolic):
        return names
    for keyword in set(keywords) - {"latex_name"}:
        raise TypeError(f"var() takes no keyword {keyword!r}: write domain='real', or use assume()")
    is_numbered = bool(more) and isinstance(more[0], RATIONALS)
    if is_numbered:
        listed = [f"{names}{index}" for index in range(int(more[0]))]
    else:
        listed = re.findall(
            r"[^\s,]+", " ".join([*([names] if type(names) is str else names), *more])
        )
    for name in listed:
        if not name.isidentifier():
            raise ValueError(f'The name "{name}" is not a valid Python identifier.')
        if domain is not None:
            word = _KINDS_OF_RINGS.get(id(domain), str(domain))
            if notes.assumed.kinds.get(name, word) != word or notes.assumed.about({name})[1]:
                if word != "positive":
                    refuse(
                        f"{name} is declared again, and what was assumed of it may be meant to go"
                    )
            notes.assumed.declare(name, word)
    notes.undeclared -= set(listed)
    made = tuple(Symbolic(terms.variable(name)) for name in listed)
    return made[0] if len(made) == 1 and not is_numbered else made


def _var(namespace: dict[str, Any], *names: Any, **keywords: Any) -> Any:
    made = declare(*names, **keywords)
    namespace.update({x.term.data: x for x in (made if isinstance(made, tuple) else [made])})
    return made


def _function(namespace: dict[str, Any], name: str, **keywords: Any) -> Any:
    if set(keywords) - {"nargs", "latex_name"} or not name.isidentifier():
        refuse("function() is read only for one unspecified function")
    namespace[name] = Unspecified(name)
    return namespace[name]


def _assume(namespace: dict[str, Any], *given: Any) -> None:
    word = given[-1:] if given and isinstance(given[-1], str) else ()
    for item in given[:-1] if word else given:
        if isinstance(item, (list, tuple)):
            _assume(namespace, *item, *word)
        elif word and isinstance(item, Symbolic) and item.term.op == "variable":
            notes.assumed.declare(item.term.data, *word)
        elif word:
            refuse(f"the assumption that {brief(item)} is {word[0]} can't be used here")
        elif isinstance(item, Proposition) and not item.conditions:
            _take_hypothesis(item)
        elif item is not True:
            refuse("an assumption is false, or is no relation")


def take_given(hypotheses: list[Any]) -> None:
    for each in map(gate.relation, hypotheses):
        if each is False:
            refuse(CONTRADICTORY)
        if isinstance(each, Proposition):
            if each.conditions:
                refuse("a hypothesis can't be about an antiderivative")
            notes.given |= terms.variables(*sides_in(each.formula))
            _take_hypothesis(each)


def _take_hypothesis(given: Proposition) -> None:
    for each in [*given.asserted, *map(opposite, given.denied)]:
        if not isinstance(each, Relation):
            notes.assumed.hypotheses.append(each)
            continue
        x = each.left.args[0] if len(each.left.args) == 1 else each.left
        is_a_test = each.symbol == "==" and each.right.op == "number" and x.op == "variable"
        if is_a_test and (kind := _KINDS_OF_TESTS.get((each.left.op, each.right.data))):
            notes.assumed.declare(x.data, kind)
        elif each.left.op == "variable" and each == Relation(x, "==", x):  # As from z in CC.
            notes.assumed.declare(x.data, COMPLEX)
        elif (
            each.left.op == "real_part"
            and x.op == "variable"
            and notes.assumed.kinds.get(x.data) == INTEGER
        ):
            notes.assumed.hypotheses.append(Relation(x, each.symbol, each.right))  # From n in NN.
        else:
            notes.assumed.hypotheses.append(each)


def _forget(_: dict[str, Any], *given: Any) -> None:
    if not given:
        notes.assumed = Assumed()
    for item in given:
        if not (isinstance(item, Proposition) and item.formula in notes.assumed.hypotheses):
            refuse("forget() of one assumption is read only for a relation as it was assumed")
        notes.assumed.hypotheses = [x for x in notes.assumed.hypotheses if x != item.formula]


# Each gets the namespace first.
WORDS: dict[str, Callable[..., Any]] = {
    "var": _var,
    "function": _function,
    "assume": _assume,
    "forget": _forget,
}
