"""`integrate(f, x) == F` says that F has the derivative f on each interval where f is a real function."""

from __future__ import annotations

from ..kernel import signs, terms
from ..kernel.calculus import derivative, derivative_term
from ..kernel.facts import Facts, margins
from ..kernel.functions import build, record_of, with_args
from ..kernel.statements import COMPLEX, REAL, Formula, Relation, Some, relations_in
from ..kernel.terms import ZERO, Term, Unknown
from .notes import notes, refuse
from .values import Conditions, Proposition

ANTIDERIVATIVE = "antiderivative"  # Its arguments are a body and a variable. It is read away.
# In real calculus these have no value beyond their cuts.
_OF_PART_OF_THE_LINE = ("log", "arcsin", "arccos", "arccosh", "arctanh", "even_root")


def require_real(name: str, what: str) -> None:
    if notes.assumed.kinds.get(name) == COMPLEX:
        refuse(f"{what} needs a real variable, and {name} is declared complex")


def on_the_reals(term: Term, name: str) -> Term:
    """Drop the conjugates that a derivative of a modulus has, where a real variable needs none."""
    args = tuple(on_the_reals(arg, name) for arg in term.args)
    if term.op in ("conjugate", "real_part") and terms.variables(term) == {name}:
        if Facts({name: REAL}).is_real(args[0]):
            return args[0]
    return with_args(term, args) if args and term.op not in terms.BINDERS else term


def apart(term: Term, name: str) -> tuple[Term, Term]:
    """Return f and G, for a term that is G plus an antiderivative of f."""
    integrands, rest = [], []
    for summand in term.args if term.op == "add" else [term]:
        if not terms.contains(summand, ANTIDERIVATIVE):
            rest.append(summand)
            continue
        factors = summand.args if summand.op == "mul" else (summand,)
        moving = [
            x for x in factors if name in terms.variables(x) or terms.contains(x, ANTIDERIVATIVE)
        ]
        constant = [x for x in factors if x is not moving[0]]
        if len(moving) == 1 and moving[0].op == "add":
            inner = apart(moving[0], name)
        elif len(moving) == 1 and moving[0].op == ANTIDERIVATIVE and moving[0].args[1].data == name:
            inner = moving[0].args[0], ZERO
        else:
            refuse(
                "an antiderivative is known only up to a constant, and this use depends on which"
            )
        if any(not terms.variables(x) and not Facts({}).is_nonzero(x) for x in constant):
            refuse("an antiderivative that may be multiplied by 0 has no constant left")
        integrands.append(terms.multiply(*constant, inner[0]))
        rest += [terms.multiply(*constant, inner[1])] if inner[1] != ZERO else []
    return terms.add(*integrands), terms.add(*rest)


def equation(left: Term, right: Term) -> Proposition:
    name = (
        next(x for side in (left, right) for x in terms.parts_of(side) if x.op == ANTIDERIVATIVE)
        .args[1]
        .data
    )
    (own, own_rest), (other, other_rest) = sorted(
        (apart(x, name) for x in (left, right)), key=lambda x: x[0] == ZERO
    )
    integrand, form = terms.subtract(own, other), terms.subtract(other_rest, own_rest)
    require_real(name, "an antiderivative")
    _require_intervals(name)
    if terms.contains(form, "sum", "product"):
        refuse("an antiderivative is not compared with a sum() of terms: write them out")
    try:
        goal = Relation(on_the_reals(derivative_term(form, name), name), "==", integrand)
        real = [] if terms.contains(integrand, "I") else _margins_in(integrand, name)
        conditions = Conditions(
            name,
            tuple(Relation(margin, ">") for margin, _ in real),
            tuple(_inside(margin, name) for margin, is_an_end in real if is_an_end),
            _without_jumps(form, name, integrand),
            (Relation(build("imag_part", integrand), "=="),) if real else (),
        )
    except Unknown as reason:
        refuse(str(reason))
    notes.remarks["for an antiderivative, up to a constant on each interval"] = None
    return Proposition(goal, conditions)


def _require_intervals(name: str) -> None:
    """At isolated points any function has the slope of many others."""
    _, given = notes.assumed.about({name})
    is_pinned = any(
        x.symbol == "==" and name in terms.variables(x.left, x.right) for x in relations_in(*given)
    )
    if is_pinned or notes.assumed.kinds.get(name, REAL) != REAL:
        refuse(f"an antiderivative is on intervals, and {name} is assumed not to fill one")


def _inside(margin: Term, name: str) -> Formula:
    """Where a margin only touches 0, an interval goes on through the point."""
    slope = derivative(margin, name).formula
    if slope.op == "number" and slope.data:
        return Relation(margin, ">")
    return Some(
        (
            Relation(margin, ">"),
            Relation(terms.add(build("abs", margin), build("abs", slope)), "=="),
        )
    )


def _without_jumps(form: Term, name: str, integrand: Term) -> tuple[Formula, ...]:
    """Wherever the integrand is defined, the form has no pole and no corner, and crosses no cut."""
    defined = terms.multiply(ZERO, integrand)
    known = Facts({}, [Relation(form, "==", form)]).constraints
    poles = [term for term, allowed in known.items() if allowed == signs.NONZERO]
    breaks = dict.fromkeys([*poles, *derivative(form, name).corners])
    turning = (
        part.args[-1] for part in terms.parts_of(form) if (record := record_of(part)) and record.cut
    )
    bases = (margin for margin, _ in _margins_in(form, name))
    return (
        *(Relation(terms.add(x, defined), "!=") for x in breaks if name in terms.variables(x)),
        *(
            Relation(terms.add(build("imag_part", x), defined), "==")
            for x in dict.fromkeys([*turning, *bases])
            if name in terms.variables(x)
        ),
    )


def _margins_in(term: Term, name: str) -> list[tuple[Term, bool]]:
    """Return what is positive off the cuts of its functions, and whether a real function ends there."""
    found = []
    for part in terms.parts_of(term):
        if part.op == "even_root" or (part.op == "pow" and not terms.is_integer(part.args[1])):
            found.append((part.args[0], part.args[1].op == "number"))
        elif record := record_of(part):
            found += [(x, part.op in _OF_PART_OF_THE_LINE) for x in margins(record, part.args[-1])]
    return [pair for pair in dict.fromkeys(found) if name in terms.variables(pair[0])]
