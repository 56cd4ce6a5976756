"""The functions and methods that the reader works out itself, and doesn't ask Sage."""

from __future__ import annotations

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from sage.all import QQ, SR, ZZ, ComplexField, I, Integer, RealField

from ..arguments import parts_of_limit
from ..estimate.operations import estimate
from ..kernel import terms
from ..kernel.calculus import is_smooth
from ..kernel.facts import Facts
from ..kernel.functions import FUNCTIONS, build, record_of
from ..kernel.polynomials import Fractions, atoms_of
from ..kernel.records import ARITHMETIC
from ..kernel.special import SPECIAL
from ..kernel.statements import (
    COMPLEX,
    Relation,
    relations_in,
    sides_in,
    with_sides,
)
from ..kernel.terms import Term, Unknown
from ..search import attempts
from . import formulas, gate, grids, logic
from .arithmetic import operate, whole
from .formulas import ANTIDERIVATIVE, applied, name_of
from .notes import brief, doubt, notes, refuse
from .values import (
    FLOATS,
    RATIONALS,
    Grid,
    Proposition,
    Substitutions,
    Symbolic,
    from_term,
    is_number,
    is_over_rationals,
    plain,
    term_of,
)

PASS = object()  # A word returns this to leave the call to Sage.
NAMES_OF_FUNCTIONS = {name.partition("/")[0] for name in FUNCTIONS}
_OF_COUNTS = ("factorial", "binomial")
# These change a formula's form, and never its value.
SAME_VALUE = frozenset(
    """expand factor simplify simplify_full full_simplify simplify_trig trig_simplify simplify_rational
    rational_simplify simplify_factorial factorial_simplify expand_trig trig_expand trig_reduce
    reduce_trig collect combine normalize horner partial_fraction unhold symbolic_expression""".split()
)


def decimal(digits: object, *more: object, **keywords: object) -> Any:
    if more or keywords or not isinstance(digits, str):
        return PASS
    fraction = Fraction(digits.replace("_", ""))
    value = QQ((fraction.numerator, fraction.denominator))
    notes.decimals[value] = digits.replace("_", "")
    return plain(value)


def complex_decimal(real: object, imaginary: object = None) -> Any:
    return real + I * decimal(imaginary) if isinstance(imaginary, str) and real == 0 else PASS


def function_of(name: str, *args: Any, **keywords: Any) -> Any:
    """Apply one of the kernel's functions."""
    keywords.pop("hold", None)
    if name == "log" and "base" in keywords:
        args = (*args, keywords.pop("base"))
    if name == "hypergeometric" and len(args) == 3 and not keywords:
        return applied(lambda *xs: Term(name, xs, len(args[0])), *args[0], *args[1], args[2])
    if (
        len(args) == 1
        and isinstance(args[0], Grid)
        and name in ("conjugate", "real_part", "imag_part")
    ):
        return grids.mapped(args[0], functools.partial(function_of, name))
    is_elementary = not any(key.partition("/")[0] == name for key in SPECIAL)
    are_numbers = all(is_number(x) or (is_elementary and is_over_rationals(x)) for x in args)
    record = record_of(
        Term(name, (terms.ZERO,) * min(len(args), 2 if name in ("gcd", "lcm") else 9))
    )
    if keywords or not (args and are_numbers and record):
        return PASS
    if not any(isinstance(x, Symbolic) for x in args):
        if record.kind == ARITHMETIC or (
            name in _OF_COUNTS and all(x in ZZ and x >= 0 for x in args)
        ):
            return PASS
    if name in _OF_COUNTS:
        notes.counted += map(term_of, args)
    value = applied(functools.partial(build, name), *args)
    return gate.compare("==", value, 1) if name == "is_prime" else value


def derivative(subject: Any, *by: Any) -> Any:
    if isinstance(subject, Grid):
        return grids.mapped(subject, lambda entry: derivative(entry, *by))
    if not isinstance(subject, (Symbolic, *RATIONALS)):
        return PASS
    steps: list[str | None] = []
    for item in by[0] if len(by) == 1 and isinstance(by[0], list) else by:
        if isinstance(item, RATIONALS):
            steps += [steps.pop() if steps else None] * int(item)
        else:
            steps.append(name_of(item))
    names = [name or _only_variable(subject) for name in (steps if by else [None])]
    return applied(lambda term: functools.reduce(formulas.differentiated, names, term), subject)


def _only_variable(subject: Any) -> str:
    names = getattr(subject, "parameters", ()) or terms.variables(term_of(subject)) or {"x"}
    if len(names) > 1:
        refuse(f"{brief(subject)} has several variables: say which is meant")
    return next(iter(names))


def integral(subject: Any, v: Any = None, a: Any = None, b: Any = None, **keywords: Any) -> Any:
    if not (
        isinstance(subject, (Symbolic, *RATIONALS))
        or (is_over_rationals(subject) and a is not None)
    ):
        return PASS
    if isinstance(v, (list, tuple)):
        v, a, b = (*v, None, None)[:3] if len(v) != 2 else (None, *v)
    elif a is not None and b is None:
        v, a, b = None, v, a
    if v is None:
        v = Symbolic(terms.variable(_only_variable(subject)))
    if a is not None:
        return formulas.operation("integrate", subject, v, a, b)
    return Symbolic(terms.call(ANTIDERIVATIVE, term_of(subject), terms.variable(name_of(v))))


def limit(*arguments: Any, **keywords: Any) -> Any:
    if len(arguments) == 2 and isinstance(arguments[1], Proposition):
        arguments = (arguments[0], *map(from_side, _sides(arguments[1])))
    name, point, side = parts_of_limit(list(arguments), keywords)
    body, x = term_of(arguments[0]), terms.variable(name)
    if notes.assumed.kinds.get(name) == COMPLEX and not _is_meromorphic(body, name, term_of(point)):
        refuse(f"{name} is declared complex, and only limits along the real line are decided")
    is_kept = any(name in terms.variables(*sides_in(each)) for each in notes.assumed.hypotheses)
    way = terms.number(side) if side or not is_kept else terms.ALLOWED_SIDES
    notes.remarks[f"with the limit along real {name}"] = None
    return formulas.operation("limit", arguments[0], Symbolic(x), point, from_term(way))


def _is_meromorphic(body: Term, name: str, point: Term) -> bool:
    everywhere = Facts(dict.fromkeys(terms.variables(body), COMPLEX))
    return point.op != "infinity" and all(is_smooth(x, name, everywhere) for x in atoms_of(body))


def _sides(given: Proposition) -> tuple[Term, Term]:
    if not isinstance(given.formula, Relation) or given.is_global:
        refuse(f"{brief(given)} has no two sides")
    return given.formula.left, given.formula.right


def from_side(term: Term) -> Any:
    return term.data * SR("oo").pyobject() if term.op == "infinity" else from_term(term)


def _accumulate(op: str, step: str, unit: int) -> Callable[..., Any]:
    def word(subject: Any, *rest: Any, **keywords: Any) -> Any:
        if len(rest) == 3:
            return formulas.operation(op, subject, *rest)
        if not hasattr(subject, "__iter__"):
            return PASS
        start = [*rest[:1], *(keywords[key] for key in ("start", "z") if key in keywords)]
        items = iter([*start, *subject] if start else subject)
        first = next(items, Integer(unit))
        first = (
            operate(step, Integer(unit), first) if isinstance(first, (bool, Proposition)) else first
        )
        return functools.reduce(functools.partial(operate, step), items, first)

    return word


def substitution(subject: Any, *given: Any, **named: Any) -> Any:
    pairs = [(terms.variable(name), term_of(value)) for name, value in named.items()]
    for item in [
        x for each in given for x in (each if isinstance(each, (list, tuple)) else [each])
    ]:
        if isinstance(item, Proposition) and all(
            x.symbol == "==" for x in relations_in(item.formula)
        ):
            pairs.append(_sides(item))
        elif isinstance(item, (dict, Substitutions)):
            listed = item.items() if isinstance(item, dict) else item.pairs
            pairs += [
                (terms.variable(k) if isinstance(k, str) else term_of(k), term_of(v))
                for k, v in listed
            ]
        else:
            refuse(f"{brief(item)} can't be substituted")
    if isinstance(subject, Grid):
        return grids.mapped(subject, lambda entry: substitution(entry, *given, **named))
    if isinstance(subject, Proposition):
        if subject.is_global:
            refuse("a claim about an antiderivative is not about single points")
        return Proposition(
            with_sides(subject.formula, lambda side: formulas.substituted(side, pairs))
        )
    kept = getattr(subject, "parameters", ())
    kept = () if any(old.data in kept for old, _ in pairs) else kept
    return from_term(formulas.substituted(term_of(subject), pairs), kept)


def evaluation(subject: Any, *values: Any, **named: Any) -> Any:
    """Call a formula or a polynomial."""
    names = (
        subject.parent().variable_names()
        if is_over_rationals(subject)
        else getattr(subject, "parameters", ())
    )
    if len(values) > len(names):
        raise TypeError(
            f"{brief(subject)} is no function of {len(values)} arguments: name them, as in f(x=1)"
        )
    was_used_as = set(notes.polynomials_as)
    result = substitution(subject, **dict(zip(names, values)), **named)
    notes.polynomials_as = was_used_as
    return result


def as_function(subject: Any, *parameters: Any) -> Any:
    if not is_number(subject):
        refuse(f"{brief(subject)} can't be made a function here: use def")
    return Symbolic(term_of(subject), tuple(map(name_of, parameters)))


def rounded(subject: Any, ndigits: Any = 0) -> Any:
    if not is_number(subject):
        return PASS
    scale = QQ(10) ** ZZ(ndigits or 0)
    shifted = operate("add", operate("mul", subject, scale), QQ((1, 2)))
    nearest = whole(function_of("floor", shifted))
    if isinstance(nearest, Symbolic) or logic.as_bool(gate.equal(nearest, shifted)):
        refuse("conventions differ on rounding a half: write floor(x + 1/2)")
    return plain(nearest / scale)


def truncated(subject: Any = 0, *more: Any) -> Any:
    if more or not isinstance(subject, Symbolic):
        return PASS
    return whole(
        function_of("ceil" if logic.as_bool(gate.compare("<", subject, 0)) else "floor", subject)
    )


def approximation(subject: Any, prec: Any = None, digits: Any = None, **_: Any) -> Any:
    if isinstance(subject, Grid):
        return grids.mapped(subject, lambda entry: approximation(entry, prec, digits))
    if not isinstance(subject, Symbolic):
        return PASS
    bits = int(prec or ((digits + 1) * 3.33 if digits else 53))
    term = (
        attempts.in_closed_form(subject.term, {})
        if not terms.variables(subject.term)
        else subject.term
    )
    try:
        found = estimate(term, 2 * bits + 64)
    except Unknown as reason:
        refuse(str(reason))
    if not found.is_finite or found.doubts.is_by_convention:
        refuse(f"{brief(subject)} has no one numerical value")
    doubt(FLOATS)
    near = found.near
    return (
        RealField(bits)(near.real().mid())
        if near.imag().contains_zero()
        else ComplexField(bits)(near.mid())
    )


def taylor(subject: Any, v: Any = None, centre: Any = None, degree: Any = None) -> Any:
    """By our own derivatives, so the function must be analytic at the point."""
    if (
        not isinstance(subject, Symbolic)
        or not isinstance(degree, RATIONALS)
        or isinstance(v, tuple)
    ):
        return PASS
    term, name, total = subject.term, name_of(v), []
    step = term_of(operate("sub", v, centre))
    for order in range(int(degree) + 1):
        value = formulas.substituted(term, [(terms.variable(name), term_of(centre))])
        power = terms.power(step, terms.number(order)) if order else terms.ONE
        total.append(terms.multiply(value, power, terms.number(1 / ZZ(order).factorial())))
        if sum(1 for _ in terms.parts_of(term)) > 20_000:
            refuse("the derivatives that taylor() needs are too large")
        term = formulas.differentiated(term, name)
    return from_term(terms.add(*total))


def _polynomial_in(subject: Symbolic, x: Term) -> Any:
    fractions = Fractions([x, *atoms_of(subject.term)])
    top, bottom = fractions.sides(subject.term)
    if not bottom.is_constant() or any(
        x.data in terms.variables(atom) for atom in fractions.atoms[1:]
    ):
        refuse(f"{brief(subject)} is not a polynomial in {x.data}")
    return fractions, top / QQ(bottom)


def coefficient(subject: Symbolic, of: Any, order: Any = 1) -> Any:
    x = term_of(of)
    if x.op == "pow" and terms.is_integer(x.args[1]) and order == 1:
        x, order = x.args[0], x.args[1].data
    name_of(from_term(x))
    fractions, polynomial = _polynomial_in(subject, x)
    return from_term(fractions.term_of(polynomial.coefficient({fractions.ring.gen(0): int(order)})))


def _test(symbol: str, value: int) -> Callable[[Any], Any]:
    return lambda subject: gate.compare(symbol, subject, value)


def _norm(subject: Any, *more: Any) -> Any:
    if more or not isinstance(subject, Grid) or subject.width is not None:
        return PASS
    squares = (operate("pow", function_of("abs", x), Integer(2)) for x in subject.entries)
    return function_of("sqrt", WORDS["sum"](squares))


def _of_matrix(word: Callable[[Grid], Any]) -> Callable[..., Any]:
    return lambda subject: word(subject) if isinstance(subject, Grid) and subject.width else PASS


def _determinant(grid: Grid) -> Any:
    return grids.through_polynomials(lambda a: a.det(), grid)


def _transposed(grid: Grid) -> Any:
    return grids.through_polynomials(lambda a: a.transpose(), grid)


# By the name of Sage's function or method. A method's owner is the first argument.
WORDS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("diff", "derivative", "differentiate"), derivative),
    **dict.fromkeys(("integrate", "integral"), integral),
    **dict.fromkeys(("limit", "lim"), limit),
    **dict.fromkeys(("sum", "add"), _accumulate("sum", "add", 0)),
    **dict.fromkeys(("product", "prod", "mul"), _accumulate("product", "mul", 1)),
    **dict.fromkeys(("n", "N", "numerical_approx"), approximation),
    **{
        "round": rounded,
        "taylor": taylor,
        "RealNumber": decimal,
        "ComplexNumber": complex_decimal,
        "int": truncated,
        "norm": _norm,
    },
}
# These are only methods, of a symbolic value, a relation or a symbolic matrix.
METHODS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("subs", "substitute"), substitution),
    **dict.fromkeys(("lhs", "left", "left_hand_side"), lambda x: from_side(_sides(x)[0])),
    **dict.fromkeys(("rhs", "right", "right_hand_side"), lambda x: from_side(_sides(x)[1])),
    "function": as_function,
    "coefficient": coefficient,
    "is_zero": _test("==", 0),
    "is_one": _test("==", 1),
    "is_positive": _test(">", 0),
    "is_negative": _test("<", 0),
    "is_real": lambda x: gate.contains(RealField(53), x),
    "is_integer": lambda x: gate.contains(ZZ, x),
    "apply_map": lambda grid, change: grids.mapped(grid, change),
    "inverse": _of_matrix(grids.inverse),
    "conjugate_transpose": _of_matrix(lambda a: function_of("conjugate", _transposed(a))),
    "is_invertible": _of_matrix(lambda a: gate.compare("!=", _determinant(a), 0)),
    "is_singular": _of_matrix(lambda a: gate.compare("==", _determinant(a), 0)),
    "is_symmetric": _of_matrix(lambda a: gate.equal(a, _transposed(a))),
}
