"""Rank, kernels, echelon forms, solutions and inverses, by eliminating anew or multiplying back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from sage.all import SR, ZZ, matrix
from sage.structure.element import Matrix, get_coercion_model

from ...expressions import read
from ...kernel.terms import Unknown
from ...records import Answer
from .. import verdicts
from ..verdicts import FAR_OFF, Repair, Verdict
from . import elimination as school
from . import views
from .elimination import Reduced, flat, reduced, transposed
from .views import Rows, Symbolic, View, first_verdict, last_view, modulus


def _oriented(answer: Answer) -> Any:
    """Return the matrix that acts on columns. Sage's plain `kernel` and `nullity` are of rows."""
    given, name = answer.arguments[0], answer.operation
    return given.transpose() if "left" in name or name in ("kernel", "nullity") else given


def _views_for_zeros(given: Any, answer: Answer) -> Iterator[View]:
    return views.views_of(given.base_ring(), given.list(), answer, finds_zeros=True)


def _against_rank(
    given: Any, told: int, answer: Answer, rest: Callable[[View, Reduced], Verdict]
) -> Verdict:
    """Go on to the rest of a check only if the rank that the answer implies is right."""
    is_form = answer.operation in ("rref", "echelon_form")

    def test(view: View) -> Verdict:
        form = reduced(view.rows(given), view, upward=is_form)
        if form.rank == told:
            found = rest(view, form)
            return _if_general(given, view, form, found) if found.verdict == "agrees" else found
        is_certain = form.rank > told or has_no_more_rank(given, form, view)
        words = f"the rank is {form.rank}, not {told}"
        if "kernel" in answer.operation or "nullity" in answer.operation:
            width = given.ncols()
            words = f"the kernel has dimension {width - form.rank}, not {width - told}"
        return view.objects(words, is_certain=is_certain)

    return first_verdict(_views_for_zeros(given, answer), test)


def has_no_more_rank(given: Any, form: Reduced, view: View) -> bool:
    return view.shows_zero(
        lambda: school.bordering_minors([list(map(read, row)) for row in given], form)
    )


def _for_repair(given: Any, answer: Answer) -> tuple[View, Reduced]:
    """What is 0 at one point, or to many digits, may not be 0: no correction rests on that."""
    view = last_view(_views_for_zeros(given, answer))
    form = reduced(view.rows(given), view)
    if isinstance(view, Symbolic) and not has_no_more_rank(given, form, view):
        raise Unknown("its rank is not certain")
    return view, form


def _if_general(given: Any, view: View, form: Reduced, found: Verdict) -> Verdict:
    """Sage divides by what may be 0 for some values of the variables."""
    if not (isinstance(view, Symbolic) and view.point and form.rank):
        return found
    other = next(x for x in view.region.points(tries=12) if x != view.point)
    rows = Symbolic(view.region, other, has_floats=False).rows(given)
    minor = [[rows[j][k] for k in form.columns] for j in form.origins]
    if (school.determinant(minor, view) ** 2).overlaps(form.minor**2):
        return found
    words = f"it holds for general values of {', '.join(sorted(view.point))}, but may not for all"
    return Verdict("unchecked", words, is_general=True)


def check_rank(answer: Answer) -> Verdict:
    given = _oriented(answer)
    told = answer.value if answer.operation == "rank" else given.ncols() - answer.value
    return _against_rank(given, told, answer, lambda view, _: view.agrees())


def repair_rank(answer: Answer) -> Iterator[Repair]:
    given = _oriented(answer)
    view, form = _for_repair(given, answer)
    rank = form.rank
    # One entry that is a rounding away from a singular matrix's may be meant so.
    if view.is_sure or (isinstance(view, views.Rounded) and view.count_unspelled() > 1):
        yield Repair(str(rank if answer.operation == "rank" else given.ncols() - rank))


def check_kernel(answer: Answer) -> Verdict:
    given = _oriented(answer)
    basis = answer.value if isinstance(answer.value, Matrix) else answer.value.basis_matrix()

    def multiply_back(view: View, _: Reduced) -> Verdict:
        rows, vectors, zero = view.rows(given), view.told_rows(basis), view.ring.zero()
        for index, vector in enumerate(vectors):
            image = [school.dot(row, vector, zero) for row in rows]
            if view.difference([zero] * len(image), image, mass(rows, vector, view)) is not None:
                return view.objects(f"the matrix doesn't send basis vector {index} to 0")
        if reduced(vectors, view, upward=False).rank < len(vectors):
            return view.objects("the basis is not independent", is_certain=view.is_exact)
        return view.agrees("by multiplying back and counting")

    return _against_rank(given, given.ncols() - basis.nrows(), answer, multiply_back)


def mass(rows: Rows, vector: list[Any], view: View) -> Any:
    """Return how large the terms of their product are, where rounding makes that matter."""
    if view.is_exact or not (rows and vector):
        return 0
    return max(map(modulus, flat(rows))) * max(map(modulus, vector))


def repair_kernel(answer: Answer) -> Iterator[Repair]:
    given = _oriented(answer)
    view, form = _for_repair(given, answer)
    vectors = school.null_vectors(form, given.ncols(), view)
    if view.is_sure and given.base_ring() is not ZZ:
        text = _matrix_text(vectors, given.ncols(), view)
        yield Repair(text if isinstance(answer.value, Matrix) else f"{text}.row_space()")


def _matrix_text(rows: Rows, width: int, view: View) -> str:
    if not rows:
        return f"matrix({view.ring_text() or 'QQ, '}0, {width})"
    lines = (f"[{', '.join(map(view.text, row))}]" for row in rows)
    return f"matrix({view.ring_text()}[{', '.join(lines)}])"


def check_echelon_form(answer: Answer) -> Verdict:
    given, ring = answer.arguments[0], answer.arguments[0].base_ring()
    told = answer.value[0] if isinstance(answer.value, list) else answer.value
    is_reduced = answer.operation == "rref" or ring.is_field()
    if not is_reduced and ring is not ZZ:
        raise Unknown("there is no check for its ring")
    is_reduced = is_reduced and not verdicts.is_off(answer.keywords.get("reduced"))
    # An expression may be 0 without being written so.
    first = next(_views_for_zeros(given, answer)) if ring is SR else View(ring)
    rows = first.told_rows(told) if ring is SR else told.rows()
    rank = sum(not all(map(first.is_zero, row)) for row in rows)

    def compare(view: View, form: Reduced) -> Verdict:
        rows = view.told_rows(told)[:rank]
        if not is_reduced:
            rows = reduced(rows, view).rows + [[view.ring.zero()] * given.ncols()] * rank
        for index, (wanted, found) in enumerate(zip(form.rows, rows)):
            if (k := view.difference(wanted, found)) is not None:
                entry = f"{view.show(wanted[k])}, not {view.show(found[k])}"
                words = (
                    f"entry [{index}, {k}] is {entry}"
                    if is_reduced
                    else "its rows span another space"
                )
                is_certain = not isinstance(view, views.Balls) or _has_pivots(rows, form)
                return view.objects(words, is_certain=is_certain)
        over = " over QQ" if ring is ZZ else ""
        return view.agrees("" if is_reduced else f"its rows span the same space{over}")

    return _against_rank(given, rank, answer, compare)


def _has_pivots(rows: Rows, form: Reduced) -> bool:
    """Where the pivots differ, the fault may be that of a ball which was taken for 0."""
    return all((row[column] - 1).contains_zero() for row, column in zip(rows, form.columns))


def repair_echelon_form(answer: Answer) -> Iterator[Repair]:
    given = answer.arguments[0]
    view, form = _for_repair(given, answer)
    rows = form.rows + [[view.ring.zero()] * given.ncols()] * (given.nrows() - form.rank)
    if view.is_sure and (answer.operation == "rref" or given.base_ring().is_field()):
        yield Repair(_matrix_text(rows, given.ncols(), view))


def _system(answer: Answer) -> tuple[Any, Any, Any, Iterator[View]]:
    """Return A, X and B of A*X == B, and views for them."""
    given, told = _oriented(answer), answer.value
    if answer.operation == "inverse":
        right = given.parent().identity_matrix()
    else:
        right = verdicts.named(answer, "self", "B")["B"]
        right, told = (_as_columns(x, answer) for x in (right, told))
    ring = get_coercion_model().common_parent(given.base_ring(), right.base_ring())
    given, right = given.change_ring(ring), right.change_ring(ring)
    entries = given.list() + (right.list() if answer.operation != "inverse" else [])
    return given, told, right, views.views_of(ring, entries, answer)


def _as_columns(given: Any, answer: Answer) -> Any:
    if not isinstance(given, Matrix):
        return matrix(given.base_ring(), len(given), 1, list(given))
    return given.transpose() if "left" in answer.operation else given


def check_solution(answer: Answer) -> Verdict:
    """Of `solve_right`, `solve_left` and `inverse`."""
    given, told, right, candidates = _system(answer)

    def test(view: View) -> Verdict:
        rows, wanted = view.rows(given), view.rows(right)
        try:
            found = view.told_rows(told)
        except ZeroDivisionError:
            form = reduced(rows, view)
            if not isinstance(view, Symbolic) or form.rank == min(given.dimensions()):
                raise
            words = f"the answer divides by 0, as the rank is {form.rank}"
            return view.objects(words, is_certain=has_no_more_rank(given, form, view))
        if not (flat(rows) and flat(wanted)):
            raise Unknown("it is empty")
        image = school.product(rows, found, view.ring.zero())
        index = view.difference(flat(wanted), flat(image))
        if isinstance(view, views.Decimals):
            return _against_exact(rows, found, wanted, index, view, answer)
        if index is None:
            return view.agrees("by multiplying back")
        if verdicts.is_off(verdicts.named(answer, "self", "B", "check")["check"]):
            raise Unknown("it was told not to check that there is a solution")
        entry = f"{view.show(flat(image)[index])} where {view.show(flat(wanted)[index])} should be"
        return view.objects(f"multiplying back gives {entry}")

    return first_verdict(candidates, test)


def _solved(rows: Rows, right: Rows, view: View) -> tuple[Rows | None, int]:
    """Return a solution if there is one, and the matrix's rank."""
    width = len(rows[0])
    form = reduced([row + more for row, more in zip(rows, right)], view)
    rank = sum(column < width for column in form.columns)
    if rank < form.rank:
        return None, rank
    solution = [[view.ring.zero()] * len(right[0]) for _ in range(width)]
    for row, column in zip(form.rows, form.columns):
        solution[column] = row[width:]
    return solution, rank


def _against_exact(
    rows: Rows, found: Rows, right: Rows, misfit: int | None, view: views.Decimals, answer: Answer
) -> Verdict:
    """With floats a small residue is not enough, and a large one may be that of least squares."""
    if misfit is None and view.worst_error == 0:
        return view.agrees("by multiplying back")
    exact, rank = _solved(rows, right, view)
    if exact is not None and rank == len(rows[0]):
        view.worst_error, view.is_close = 0, False
        k = view.difference(flat(exact), flat(found))
        if k is None and view.is_spelled:
            k, view.is_close = _drowned(flat(exact), flat(found)), True
        if k is None:
            return view.agrees()
        entry = f"{view.show(flat(exact)[k])}, not {view.show(flat(found)[k])}"
        return view.objects(f"entry {k} is {entry}")
    if misfit is None:
        return view.agrees("by multiplying back")
    if answer.operation == "inverse":
        return view.objects("the matrix is singular, so it has no inverse")
    if exact is not None:
        return view.objects("it is no solution, though the system has some")
    adjoint = [[x.conjugate() for x in column] for column in transposed(rows)]
    zero, view.worst_error = view.ring.zero(), 0
    wanted = flat(school.product(adjoint, right, zero))
    image = flat(school.product(adjoint, school.product(rows, found, zero), zero))
    if view.difference(wanted, image, mass(rows, flat(right), view)) is None:
        return view.agrees("as a least-squares fit only: the system has no solution")
    view.is_sure = True
    return view.objects("the system has no solution, and this is no least-squares fit")


def _drowned(exact: list[Any], found: list[Any]) -> int | None:
    """Return the index of an entry that is far off, though by little beside the largest."""
    pairs = enumerate(zip(exact, found))
    return next((k for k, (a, b) in pairs if a and modulus(a - b) > FAR_OFF * modulus(a)), None)


def repair_solution(answer: Answer) -> Iterator[Repair]:
    given, _, right, candidates = _system(answer)
    view = last_view(candidates)
    exact = _solved(view.rows(given), view.rows(right), view)[0]
    if exact is not None and not isinstance(answer.value, Matrix):
        yield Repair(f"vector({view.ring_text()}[{', '.join(map(view.text, flat(exact)))}])")
    elif exact is not None:
        exact = transposed(exact) if "left" in answer.operation else exact
        yield Repair(_matrix_text(exact, len(exact[0]), view))
