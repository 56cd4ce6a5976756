"""Characteristic and minimal polynomials, eigenvalues and eigenvectors."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from sage.all import AA, QQ, SR, ZZ, PolynomialRing, QQbar
from sage.structure.element import Matrix, get_coercion_model

from ...estimate.rough import size
from ...kernel.terms import Unknown
from ...printing import show
from ...records import Answer
from .. import verdicts
from ..verdicts import Repair, Verdict
from . import elimination as school
from . import polynomials, views
from .decimals import is_decimal
from .elimination import flat, reduced, transposed
from .matrices import has_no_more_rank, mass
from .views import Decimals, Rows, View, first_verdict, modulus

_MAX_SIZE = 20
_MAX_SLOW_SIZE = 12


def _is_minimal(answer: Answer) -> bool:
    return answer.operation.startswith("min")


def _views(answer: Answer) -> Iterator[View]:
    given, ring = answer.arguments[0], answer.arguments[0].base_ring()
    is_quick = (ring in (ZZ, QQ) or views.is_plainly_finite(ring)) and not _is_minimal(answer)
    views.require_at_most(_MAX_SIZE if is_quick else _MAX_SLOW_SIZE, given.nrows())
    return views.views_of(ring, given.list(), answer, finds_zeros=_is_minimal(answer))


def _polynomial(rows: Rows, view: View, answer: Answer) -> list[Any]:
    if not _is_minimal(answer):
        return school.characteristic(rows, view.ring)
    form = reduced(_powers(rows, view), view)
    return school.null_vectors(form, len(rows) + 1, view)[0][: form.rank + 1]


def _powers(rows: Rows, view: View) -> Rows:
    """Return a matrix with the entries of one power in each column."""
    powers = [school.identity(len(rows), view)]
    for _ in rows:
        powers.append(school.product(powers[-1], rows, view.ring.zero()))
    return transposed(list(map(flat, powers)))


def _has_no_higher_degree(given: Any, view: View) -> bool:
    """Of the minimal polynomial. Powers that seem dependent in balls must be proved so."""
    if not isinstance(view, views.Symbolic):
        return not isinstance(view, views.Balls)
    form = reduced(_powers(view.rows(given), view), view)
    return has_no_more_rank(_powers([list(map(SR, row)) for row in given], View(SR)), form, view)


def check_polynomial(answer: Answer) -> Verdict:
    exceptions: list[str] = []  # Of points at which the degree seemed to be another.

    def test(view: View) -> Verdict:
        rows = view.rows(answer.arguments[0])
        found, told = _polynomial(rows, view, answer), list(map(view.told, answer.value.list()))
        if len(found) != len(told):
            words = f"its degree is {len(found) - 1}, not {len(told) - 1}"
            if isinstance(view, views.Symbolic):
                exceptions.append(f"{view.words}, {words}")
            is_certain = len(found) > len(told) or _has_no_higher_degree(answer.arguments[0], view)
            return view.objects(words, is_certain=is_certain)
        # With floats, each coefficient is measured against the matrix's size to its own power.
        unit = 0 if view.is_exact else max(math.hypot(*map(modulus, row)) for row in rows)
        for k, pair in enumerate(zip(found, told)):
            floor = unit and unit ** (len(found) - 1 - k) / 10**6
            if view.difference(pair[:1], pair[1:], floor) is not None:
                texts = view.show(pair[0]), view.show(pair[1])
                return view.objects(f"the coefficient of degree {k} is {texts[0]}, not {texts[1]}")
        if exceptions:
            return verdicts.doubtful(f"it holds for some values only: {exceptions[0]}")
        return view.agrees()

    return first_verdict(_views(answer), test)


def repair_polynomial(answer: Answer) -> Iterator[Repair]:
    view = views.last_view(_views(answer))
    found = _polynomial(view.rows(answer.arguments[0]), view, answer)
    if view.is_sure and view.ring is QQ:
        yield Repair(str(PolynomialRing(QQ, answer.value.variable_name())(found)))


def _triples(answer: Answer) -> list[tuple[Any, Sequence[Any] | None, int]]:
    """Return each eigenvalue that was given, with its vectors if any were asked for, and its count."""
    more = [*answer.arguments[1:], *answer.keywords.values()]
    if any(isinstance(x, Matrix) for x in more) or answer.keywords.get("homogeneous"):
        raise Unknown("it is a generalised problem")
    if answer.keywords.get("tol") or any(map(is_decimal, more)):
        raise Unknown("it was told to merge eigenvalues that are close")
    if answer.operation == "eigenvalues":
        pairs = (x if isinstance(x, list) else (x, 1) for x in answer.value)
        return [(x, None, count) for x, count in pairs]
    if "eigenmatrix" not in answer.operation:
        return list(map(tuple, answer.value))
    diagonal, vectors = answer.value
    vectors = vectors.rows() if "left" in answer.operation else vectors.columns()
    return [(x, [vector], 1) for x, vector in zip(diagonal.diagonal(), vectors)]


def _numerical_views(answer: Answer, values: Sequence[Any]) -> Iterator[View]:
    """Those that hold the eigenvalues too."""
    given, ring = answer.arguments[0], answer.arguments[0].base_ring()
    first = next(_views(answer))
    if ring in (ZZ, QQ, AA, QQbar):
        return views.symbolic_views([], answer)
    if isinstance(first, (Decimals, views.Symbolic)):
        return _views(answer)
    if not (views.is_plainly_finite(ring) or views.is_number_field(ring)):
        raise Unknown("there is no check for its ring")
    try:
        common = get_coercion_model().common_parent(given[0, 0], *values)
    except TypeError:
        raise Unknown("its eigenvalues lie in different fields") from None
    if common is QQbar:
        raise Unknown("there is no check for its ring")
    return iter([View(common)])


def check_eigenvalues(answer: Answer) -> Verdict:
    given, triples = answer.arguments[0], _triples(answer)
    given = given.transpose() if "left" in answer.operation else given
    values = [x for x, _, count in triples for _ in range(count)]
    is_partial = any(map(verdicts.is_off, [answer.keywords.get("extend"), *answer.arguments[1:]]))

    def test(view: View) -> Verdict:
        rows = view.rows(given)
        if len(values) < len(rows) and is_partial:
            raise Unknown("it was asked for those in its own ring only")
        if amiss := _against_characteristic(rows, values, view):
            return view.objects(amiss)
        for value, vectors, _ in triples:
            if vectors is not None and (
                found := _check_vectors(rows, value, vectors, view, answer)
            ):
                return found
        has_vectors = answer.operation != "eigenvalues"
        return view.agrees(
            "by multiplying back" if has_vectors else "by the characteristic polynomial"
        )

    return first_verdict(_numerical_views(answer, values), test)


def _is_exact(x: Any) -> bool:
    return bool(x.is_exact() if x.parent() is SR else x.parent().is_exact())


def _against_characteristic(rows: Rows, values: Sequence[Any], view: View) -> str:
    if len(values) != len(rows):
        return f"it has {len(rows)} eigenvalues, counted with multiplicity, not {len(values)}"
    found = school.characteristic(rows, view.ring)
    if isinstance(view, Decimals):
        roots = polynomials.isolated(PolynomialRing(view.ring, "x")(found))
        scale = max(map(modulus, flat(rows)))
        amiss, view.worst_error = polynomials.matched(
            roots, values, is_rough=True, scale=scale, noun="eigenvalue"
        )
        view.is_close = bool(amiss) and view.worst_error < verdicts.FAR_OFF
        if not amiss and view.is_spelled and (amiss := _drowned(roots, values)):
            view.is_close = True
        return amiss
    if isinstance(view, views.Balls) and not all(map(_is_exact, values)):
        view.tolerance = verdicts.LOST
    told = [view.ring.one()]
    for value in map(view.told, values):
        told = [a - value * b for a, b in zip([view.ring.zero(), *told], [*told, view.ring.zero()])]
    if view.difference(found, told) is None:
        return ""
    return "they are not the roots of the characteristic polynomial"


def _drowned(roots: Sequence[polynomials.Root], values: Sequence[Any]) -> str:
    """An error that is small beside the matrix may still be as large as a small eigenvalue."""
    told = [polynomials.as_ball(x)[0] for x in values]
    for ball in (root.ball for root in roots if not root.ball.contains_zero()):
        nearest = min(told, key=lambda x: size(x - ball))
        if size(nearest - ball) > verdicts.FAR_OFF * size(ball):
            texts = show(ball, 9), show(nearest, 9)
            return f"one eigenvalue is {texts[0]}, not {texts[1]}: the larger entries drown it"
    return ""


def _check_vectors(
    rows: Rows, value: Any, vectors: Sequence[Any], view: View, answer: Answer
) -> Verdict | None:
    factor, zero = view.told(value), view.ring.zero()
    name, is_matrix = view.show(factor), "eigenmatrix" in answer.operation
    if not vectors:
        return view.objects(f"the eigenvalue {name} has an eigenvector, but none is given")
    for vector in ([view.told(x) for x in each] for each in vectors):
        # An eigenmatrix has columns of zeros where the matrix has too few eigenvectors.
        if all(map(view.is_zero, vector)) and not is_matrix:
            return view.objects(f"an eigenvector for {name} is 0", is_certain=view.is_exact)
        image = [school.dot(row, vector, zero) for row in rows]
        wanted = [factor * x for x in vector]
        if view.difference(wanted, image, mass(rows, vector, view)) is not None:
            return view.objects(f"a vector that is given for {name} is no eigenvector")
    if isinstance(view, Decimals):
        return None
    shifted = [
        [x - factor if j == k else x for k, x in enumerate(row)] for j, row in enumerate(rows)
    ]
    count = len(rows) - reduced(shifted, view, upward=False).rank
    if is_matrix:
        same = (each for x, each, _ in _triples(answer) if view.is_zero(view.told(x) - factor))
        vectors = [vector for each in same for vector in each or ()]
    given = reduced([[view.told(x) for x in each] for each in vectors], view, upward=False).rank
    if given == count:
        return None
    words = f"the eigenvalue {name} has {count} independent eigenvectors, not {given}"
    return view.objects(words, is_certain=view.is_exact or (not given and view.is_sure))


def repair_eigenvalues(answer: Answer) -> Iterator[Repair]:
    given = answer.arguments[0]
    if answer.operation == "eigenvalues":
        view = next(_views(answer))
        view = view if isinstance(view, Decimals) else View(QQ)
        if view.is_sure and not (given.base_ring() is SR and given.variables()):
            with_fractions = given.base_ring() is not SR or isinstance(view, Decimals)
            if with_fractions or all(x.is_numeric() for x in given.list()):
                found = school.characteristic(view.rows(given), view.ring)
                roots = polynomials.isolated(PolynomialRing(view.ring, "x")(found))
                texts = (polynomials.exact_text(x) for x in roots for _ in range(x.multiplicity))
                yield Repair(f"[{', '.join(texts)}]")
    if given.base_ring() is SR:
        rows = ", ".join(f"[{', '.join(map(str, row))}]" for row in given.rows())
        yield Repair(f"matrix(QQbar, [{rows}]).{answer.operation}()")
