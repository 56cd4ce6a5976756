"""Propose closed forms for integrals, sums, products and limits.

Sage's own wrong integrals come from an antiderivative that jumps, or has the wrong sign on part of
the range. So the range is cut until the integrand and the antiderivative are analytic in each piece.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from sage.all import QQ

from ..kernel import certificates as c
from ..kernel import signs, terms
from ..kernel.balls import Evaluator
from ..kernel.calculus import conditions, is_smooth
from ..kernel.facts import Facts
from ..kernel.functions import record_of, substitute, with_args
from ..kernel.operations import is_short, ranging, with_closed_form
from ..kernel.relations import between
from ..kernel.statements import COMPLEX, Formula, Relation, relations_in, sides_in
from ..kernel.steps import Checker
from ..kernel.terms import BINDERS, Term, Unknown
from . import oracles, sequences, telescoping

Prover = Callable[[Facts, Relation], c.Step]
_MAX_PIECES = 24
_MAX_FORMS = 200


def operations_in(term: Term) -> Iterator[Term]:
    """Yield those that stand in no other's body."""
    for arg in term.args[2:] if term.op in BINDERS else term.args:
        yield from operations_in(arg)
    if term.op in BINDERS:
        yield term


def replacements(
    formula: Formula, facts: Facts, prove: Prover
) -> Iterator[tuple[c.ClosedForm, Term, Formula]]:
    """Yield each closed form that is verified, its value, and the formula as it then stands."""
    tried: set[Term] = set()
    while len(tried) < _MAX_FORMS:
        waiting = (x for side in sides_in(formula) for x in operations_in(side) if x not in tried)
        if (term := next(waiting, None)) is None:
            return
        tried.add(term)
        with contextlib.suppress(Unknown):
            for form in _candidates(term, formula, facts, prove):
                try:
                    value = Checker().closed_form(facts, form)
                except Unknown:
                    continue
                formula = with_closed_form(formula, term, value)
                yield form, value, formula
                break


def _candidates(
    term: Term, formula: Formula, facts: Facts, prove: Prover
) -> Iterator[c.ClosedForm]:
    body, own, _, stop = term.args
    yield c.Direct(term)
    if is_short(term) or terms.contains(body, "function"):
        return
    is_counted = term.op != "integrate" and own.data != "m" and "m" not in facts.kinds
    new = terms.fresh("m" if is_counted else own.data, set(facts.kinds))
    body, name = substitute(body, {own.data: new}), new.data
    if terms.contains(body, *BINDERS):
        yield from sequences.as_an_integral(term, facts)
        for inner, _, _ in replacements(Relation(body, "=="), ranging(facts, term, name), prove):
            yield c.Inside(term, name, inner)
    elif term.op == "limit":
        yield from sequences.along_paths(term, name, facts)
    else:
        is_about_size = any(_is_against_infinity(term, x) for x in relations_in(formula))
        may_diverge = term.op == "integrate" or (term.op == "sum" and stop.op == "infinity")
        if may_diverge and (is_about_size or _diverges(term, name, facts)):
            yield c.Compared(term, name)
        if term.op == "integrate":
            yield from _integrals(term, body, name, facts, prove)
        else:
            yield from _totals(term, body, name, formula, facts)


def _is_against_infinity(term: Term, relation: Relation) -> bool:
    sides = {relation.left, relation.right}
    is_about_size = relation.has_infinite_side or relation.symbol == "is not real"
    return is_about_size and bool({term, terms.call("abs", term)} & sides)


def _diverges(term: Term, name: str, facts: Facts) -> bool:
    try:
        return Checker().closed_form(facts, c.Compared(term, name)).op == "infinity"
    except Unknown:
        return False


def _totals(
    term: Term, body: Term, name: str, formula: Formula, facts: Facts
) -> Iterator[c.ClosedForm]:
    start, stop = term.args[2:]
    for each in relations_in(formula) if stop.op == "variable" else ():
        for side, other in ((each.left, each.right), (each.right, each.left)):
            if side == term and not terms.contains(other, "infinity", *BINDERS):
                yield c.Induction(term, name, substitute(other, {stop.data: terms.variable(name)}))
    if term.op == "sum" and stop.op == "infinity":
        yield from sequences.regrouped(term, body, name, facts)
    # Maxima can be slow over these, and their sums have recurrences.
    if not (terms.variables(stop) & terms.variables(body) and terms.contains(body, "binomial")):
        with contextlib.suppress(Unknown):
            yield c.Induction(term, name, oracles.running_total(term.op, body, name, start))
    if term.op == "sum" and stop.op == "infinity":
        yield telescoping.as_hypergeometric(term, body, name)


def _integrals(
    term: Term, body: Term, name: str, facts: Facts, prove: Prover
) -> Iterator[c.ClosedForm]:
    start, stop = term.args[2:]
    if "infinity" not in (start.op, stop.op):
        middle = substitute(body, {name: terms.multiply(terms.HALF, terms.add(start, stop))})
        yield c.Mirrored(term, name, terms.multiply(terms.TWO, middle))
    if "infinity" not in (start.op, stop.op) and is_smooth(body, name, facts.anew(name, COMPLEX)):
        yield c.Antiderivative(term, name, oracles.antiderivative(body, name))
    pieces = []
    for first, last in _stretches(body, name, start, stop):
        inside = _stretch(body, name, first, last, facts, prove)[1]
        form = oracles.antiderivative(inside.unfolded(body), name)
        for ends in _stretches(form, name, first, last):
            pieces.append(_piece(body, form, name, ends, facts, prove))
    yield c.Antiderivative(term, name, tuple(pieces))


def _piece(
    body: Term, form: Term, name: str, ends: tuple[Term, Term], facts: Facts, prove: Prover
) -> c.Piece:
    stretch, inside = _stretch(terms.call("both", body, form), name, *ends, facts, prove)
    form = _with_real_logarithms(inside.unfolded(form), name, inside)
    pieces = [c.Piece(stretch, form)]
    if not facts.kinds and "infinity" not in (ends[0].op, ends[1].op):
        sample = terms.add(
            *(terms.multiply(terms.number(QQ((k, 7))), x) for k, x in zip((3, 4), ends))
        )
        pieces += [c.Piece(stretch, signed, sample) for signed in (form, terms.negate(form))]
    alone = Term("integrate", (body, terms.variable(name), *ends))
    for piece in pieces:
        with contextlib.suppress(Unknown):
            Checker().closed_form(facts, c.Antiderivative(alone, name, (piece,)))
            return piece
    raise Unknown("the antiderivative was not verified")


def _stretch(
    term: Term, name: str, start: Term, stop: Term, facts: Facts, prove: Prover
) -> tuple[c.Stretch, Facts]:
    """Prove the sign of whatever the term is not smooth at the zeros of."""
    inside, lemmas = between(facts, name, start, stop)[0], []
    for critical in _critical(term, name):
        critical = inside.unfolded(critical)
        is_shown = inside.shows(critical, signs.POSITIVE) or inside.shows(critical, signs.NEGATIVE)
        for symbol in (">", "<") if not is_shown and inside.is_defined(critical) else ():
            with contextlib.suppress(Unknown):
                lemma = Relation(critical, symbol)
                lemmas.append((lemma, prove(inside, lemma)))
                inside = inside.given(lemma)
                break
        else:
            if not (is_shown or inside.is_nonzero(critical)):
                raise Unknown("it may not be smooth")
    return c.Stretch(start, stop, tuple(lemmas)), inside


def _critical(term: Term, name: str) -> list[Term]:
    found = []
    for part in terms.parts_of(term):
        if name in terms.variables(part):
            if (needed := conditions(part)) is not None:
                found += [each for each, allowed in needed if 0 not in allowed]
            elif record := record_of(part):
                found += record.corners(*part.args)
    return [each for each in dict.fromkeys(found) if name in terms.variables(each)]


def _stretches(term: Term, name: str, start: Term, stop: Term) -> list[tuple[Term, Term]]:
    """Guess where it isn't analytic. Cutting the range anywhere is harmless."""
    critical = [each for each in _critical(term, name) if terms.variables(each) == {name}]
    if terms.variables(start, stop) or not critical:
        return [(start, stop)]
    evaluator, cuts = Evaluator(128), {}
    ends = [
        20 * end.data if end.op == "infinity" else float(evaluator.value(end, {}).real().mid())
        for end in (start, stop)
    ]
    low, high = sorted(ends)
    for unit in (terms.ONE, terms.PI):
        step = evaluator.value(unit, {}) / 12
        width = float(step.real().mid())
        for k in range(round(low / width), min(round(high / width), round(low / width) + 500) + 1):
            if low + 1e-9 < k * width < high - 1e-9:
                if any(_may_vanish(evaluator, each, {name: k * step}) for each in critical):
                    cuts[k * width] = (
                        terms.multiply(terms.number(QQ((k, 12))), unit) if k else terms.ZERO
                    )
    if len(cuts) > _MAX_PIECES:
        raise Unknown("it has too many pieces")
    marks = [start, *(cuts[x] for x in sorted(cuts, reverse=ends[0] > ends[1])), stop]
    return list(zip(marks, marks[1:]))


def _may_vanish(evaluator: Evaluator, term: Term, at: dict[str, object]) -> bool:
    try:
        return bool(evaluator.value(term, at).contains_zero())
    except Unknown:
        return False


def _with_real_logarithms(term: Term, name: str, inside: Facts) -> Term:
    """The logarithm of a negative number differs by a constant from that of its modulus."""
    if name not in terms.variables(term) or not term.args:
        return term
    args = tuple(_with_real_logarithms(arg, name, inside) for arg in term.args)
    if term.op == "log" and inside.shows(args[0], signs.NEGATIVE):
        args = (terms.negate(args[0]),)
    return with_args(term, args)
