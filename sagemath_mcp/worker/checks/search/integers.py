"""Proofs about integers: by their residues, and by writing one as a multiple of another."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from sage.all import QQ, ZZ, lcm
from sage.libs.singular.function import singular_function

from ..kernel import certificates as c
from ..kernel import terms
from ..kernel.algebra import Algebra
from ..kernel.divisibility import question_of
from ..kernel.facts import Facts
from ..kernel.functions import build
from ..kernel.induction import moved
from ..kernel.operations import residue_classes
from ..kernel.polynomials import Fractions, atoms_of
from ..kernel.statements import INTEGER, Relation, with_sides
from ..kernel.steps import by_residues, restated
from ..kernel.terms import Term, Unknown, number, require
from .prover import Proving

_MODULI = (2, 3, 4, 5, 7, 8, 9, 11, 13, 16)  # At which an equation often has no solution.
_MAX_ATOMS = 32


def _integers_in(facts: Facts, term: Term) -> list[str]:
    return [name for name in sorted(terms.variables(term)) if facts.kinds[name] == INTEGER]


def by_periods(prover: Proving, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
    names = terms.variables(fact.difference)
    if not names or len(_integers_in(facts, fact.difference)) < len(names):
        return
    is_a_multiple = (fact.left.op, fact.symbol, fact.right) == ("mod", "!=", terms.ZERO)
    modulus = (
        abs(ZZ(fact.left.args[1].data))
        if is_a_multiple and terms.is_integer(fact.left.args[1])
        else ZZ(1)
    )
    if len(parts := modulus.factor(limit=10**5)) > 1:
        lemmas = [Relation(build("mod", fact.left.args[0], number(p**k)), "==") for p, k in parts]
        proofs = [prover.prove(facts, lemma, depth) for lemma in lemmas]
        step: c.Step = c.Clash(fact)
        for lemma, proof in reversed(list(zip(lemmas, proofs))):
            step = c.Lemma(lemma, proof, step)
        if prover.holds(facts, step):
            yield step
    equations = [x for x in facts.relations if x.symbol == "==" and x.left != x.right]
    written = (
        x.args[1].data
        for x in terms.parts_of(fact.difference)
        if x.op == "mod" and terms.is_integer(x.args[1])
    )
    own = abs(ZZ(lcm([1, *written])))
    multiples = (own, 2 * own, 4 * own) if own % 2 == 0 else (own,)
    for each in dict.fromkeys((*multiples, *_MODULI) if equations else (1,)):
        if prover.holds(facts, c.Periodic(int(each))):
            yield c.Periodic(int(each))


def by_multiples(prover: Proving, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
    if fact.symbol != "!=" or not terms.contains(
        fact.difference, "gcd", "lcm", "mod", "is_integer"
    ):
        return
    with contextlib.suppress(Unknown):
        yield _multiples(facts, fact)
    plain = with_sides(fact, lambda side: _without_signs(side, facts))
    if plain != fact:
        yield c.Restate(fact, plain, _multiples(restated(facts, fact, plain), plain))


def _without_signs(term: Term, facts: Facts) -> Term:
    if term.op in ("add", "mul"):
        return build(term.op, *(_without_signs(arg, facts) for arg in term.args))
    has_signs = any(x.op == "pow" and x.args[0] == terms.MINUS_ONE for x in atoms_of(term))
    return Algebra(facts).reduced(term) if has_signs else term


def _multiples(facts: Facts, fact: Relation) -> c.Step:
    atoms, zeros, pairs = question_of(facts, fact)
    require(len(atoms) <= _MAX_ATOMS, "it has too many integers")
    return c.Multiples(fact, tuple(_cofactors(multiple, [x, *zeros]) for x, multiple in pairs))


def _cofactors(multiple: Any, generators: list[Any]) -> tuple[Any, ...]:
    ring = multiple.parent()
    ideal = ring.ideal(generators)
    require(not ideal.reduce(multiple), "it is no multiple")
    # Before Sage 10, a polynomial's own `lift` is only for fields.
    found = singular_function("lift")(ideal, ring.ideal(multiple)).list()
    row = tuple(map(ring, found))
    require(sum(x * y for x, y in zip(row, generators)) == multiple, "the cofactors were not found")
    return row


def by_parity(prover: Proving, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
    """Write an integer by its residues, where it is halved, say, and then rounded."""
    for name in _integers_in(facts, fact.difference):
        count = lcm([1, *(_modulus(x, name) for x in terms.parts_of(fact.difference))])
        if 1 < count <= 6 and name not in prover.residues and len(prover.residues) < 3:
            new = terms.fresh(
                "m", {*facts.kinds, *prover.residues, *_bound_names(fact.difference)}
            ).data
            prover.residues.add(new)
            values = residue_classes(terms.variable(new), count)
            steps = (
                prover.against(each, moved(fact, name, value), depth)
                for each, value in zip(by_residues(facts, name, new, count), values)
            )
            yield c.Residues(name, new, tuple(steps))
            return


def _bound_names(term: Term) -> set[str]:
    return {x.data for x in terms.parts_of(term) if x.op == "variable"}


def _modulus(part: Term, name: str) -> Any:
    if name not in terms.variables(part):
        return 1
    if part.op == "pow" and part.args[0] == terms.MINUS_ONE:
        inner = terms.multiply(terms.HALF, part.args[1])
    elif part.op in ("mod", "quotient"):
        inner = terms.divide(*part.args)
    elif part.op in ("floor", "ceil"):
        inner = part.args[0]
    else:
        return 1
    top, bottom = Fractions([terms.variable(name), *atoms_of(inner)]).sides(inner)
    moving = top.derivative(top.parent().gen(0))
    return (moving / QQ(bottom)).denominator() if bottom.is_constant() else 1
