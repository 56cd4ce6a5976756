"""Terms, formulas and balls as Sage text or as LaTeX."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from sage.all import QQ, RealIntervalField

from .kernel import terms
from .kernel.balls import field_of, is_finite
from .kernel.records import Ball
from .kernel.statements import All, Formula, Relation
from .kernel.terms import BINDERS, HALF, Term

_SUM, _PRODUCT, _POWER, _ATOM = range(4)  # How tightly a text holds together.
_Piece = tuple[str, int]
_RINGS = {"is_integer": "ZZ", "is_rational": "QQ", "is_algebraic": "QQbar"}
_PREDICATES = (*_RINGS, "is_prime", "is_square", "is_squarefree", "is_prime_power")
_HUGE = field_of(64).base()(2) ** (2**28)


class _Text:
    times, logic = "*", (" or ", " and ")
    symbols: Mapping[str, str] = {}
    denied, modulo = "not ", " % "

    def formula(self, formula: Formula, is_inside: bool = False) -> str:
        if isinstance(formula, Relation) and is_a_predicate(formula):
            text = self.predicate(formula.left)
            return text if formula.symbol == "==" else self.denied + text
        if isinstance(formula, Relation):
            symbol = self.symbols.get(formula.symbol, formula.symbol)
            return f"{self.term(formula.left)} {symbol} {self.term(formula.right)}"
        is_all = isinstance(formula, All)
        text = self.logic[is_all].join(self.formula(part, True) for part in formula.parts)
        return self.group(text) if is_inside and len(formula.parts) > 1 else text or str(is_all)

    def predicate(self, term: Term) -> str:
        ring = _RINGS.get(term.op)
        return f"{self.term(term.args[0])} in {ring}" if ring else self.term(term)

    def term(self, term: Term, needed: int = _SUM) -> str:
        text, holds = self._piece(term)
        return text if holds >= needed else self.group(text)

    def _piece(self, term: Term) -> _Piece:
        op, args = term.op, term.args
        if op == "derivative":
            return self._piece(args[0])
        if op == "add":
            return " + ".join(map(self.term, args)).replace("+ -", "- "), _SUM
        if op in ("mul", "number", "float") or _exponent_below(term):
            return self._quotient(args if op == "mul" else (term,))
        if op == "pow":
            return (self.root(args[0]), _ATOM) if args[1] == HALF else (self.power(*args), _POWER)
        if op == "infinity":
            return "-" * (term.data < 0) + self.name("oo"), _SUM if term.data < 0 else _ATOM
        if op in BINDERS:
            return self.binder(term)
        if op == "algebraic":
            return _algebraic(term.data), _SUM
        if not args:
            return self.name(term.data if op == "variable" else op), _ATOM
        if op == "mod":
            return self.modulo.join(self.term(arg, _POWER) for arg in args), _SUM
        if op == "rgamma":
            return self.fraction("1", self.term(terms.call("gamma", *args))), _PRODUCT
        if (
            op == "gamma"
            and len(args) == 1
            and args[0].op == "add"
            and args[0].args[-1] == terms.ONE
        ):
            return self.call("factorial", [self.term(terms.add(*args[0].args[:-1]))]), _ATOM
        texts = list(map(self.term, args))
        if op == "hypergeometric":
            lists = texts[: term.data], texts[term.data : -1]
            texts = [*(f"[{', '.join(each)}]" for each in lists), texts[-1]]
        if op == "function":
            label, positions = term.data
            op = f"D[{', '.join(map(str, positions))}]({label})" if positions else label
        return self.call("real_nth_root" if op == "even_root" else op, texts), _ATOM

    def _quotient(self, factors: tuple[Term, ...]) -> _Piece:
        constant = next((x.data for x in factors if x.op in ("number", "float")), QQ.one())
        rest = [x for x in factors if x.op not in ("number", "float")]
        upper = [self.term(x, _POWER) for x in rest if not _exponent_below(x)]
        below = [terms.power(x.args[0], n) for x in rest if (n := _exponent_below(x))]
        if abs(constant.numerator()) != 1 or not upper:
            upper.insert(0, _digits(abs(constant.numerator())))
        if constant.denominator() != 1:
            below.insert(0, terms.number(constant.denominator()))
        text = self.times.join(upper)
        if below:
            text = self.fraction(text, self.divisor(below))
        if constant < 0:
            return "-" + text, _SUM
        return text, _PRODUCT if below or len(upper) > 1 else _POWER if rest else _ATOM

    def divisor(self, factors: list[Term]) -> str:
        text = self.times.join(self.term(x, _POWER) for x in factors)
        return self.group(text) if len(factors) > 1 else text

    def group(self, text: str) -> str:
        return f"({text})"

    def name(self, name: str) -> str:
        return name

    def fraction(self, top: str, bottom: str) -> str:
        return f"{top}/{bottom}"

    def root(self, term: Term) -> str:
        return f"sqrt({self.term(term)})"

    def power(self, base: Term, exponent: Term) -> str:
        return f"{self.term(base, _ATOM)}^{self.term(exponent, _ATOM)}"

    def call(self, name: str, texts: list[str]) -> str:
        return "e" if (name, texts) == ("exp", ["1"]) else f"{name}({', '.join(texts)})"

    def binder(self, term: Term) -> _Piece:
        body, own, first, second = map(self.term, term.args)
        if term.op != "limit":
            return f"{term.op}({body}, {own}, {first}, {second})", _ATOM
        side = {"1": ", dir='+'", "-1": ", dir='-'"}.get(second, "")
        return f"limit({body}, {own}={first}{side})", _ATOM


class _Latex(_Text):
    times, logic = r" \cdot ", (r" \lor ", r" \land ")
    symbols = {"==": "=", "!=": r"\neq", "<=": r"\leq", ">=": r"\geq"}  # noqa: RUF012
    denied, modulo = r"\lnot ", r" \bmod "
    _NAMES = {"oo": r"\infty", "I": "i", "euler_gamma": r"\gamma", "catalan": "K"}  # noqa: RUF012
    _BUILT_IN = "exp log sin cos tan sinh cosh tanh arcsin arccos arctan max min gcd arg zeta psi"
    _FENCES = {"abs": ("|", "|"), "floor": (r"\lfloor", r"\rfloor"), "ceil": (r"\lceil", r"\rceil")}  # noqa: RUF012

    def predicate(self, term: Term) -> str:
        return self.term(term)

    def divisor(self, factors: list[Term]) -> str:
        return self.term(Term("mul", tuple(factors)) if factors[1:] else factors[0])

    def group(self, text: str) -> str:
        return rf"\left({text}\right)"

    def name(self, name: str) -> str:
        from sage.misc.latex import latex_variable_name

        return self._NAMES.get(name) or str(latex_variable_name(name))

    def fraction(self, top: str, bottom: str) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def root(self, term: Term) -> str:
        return rf"\sqrt{{{self.term(term)}}}"

    def power(self, base: Term, exponent: Term) -> str:
        return f"{self.term(base, _ATOM)}^{{{self.term(exponent)}}}"

    def call(self, name: str, texts: list[str]) -> str:
        if name in self._FENCES:
            return r"\left{} {} \right{}".format(
                self._FENCES[name][0], *texts, self._FENCES[name][1]
            )
        if name == "factorial":
            return f"{texts[0] if texts[0].isalnum() else self.group(texts[0])}!"
        if name == "binomial":
            return r"\binom{{{}}}{{{}}}".format(*texts)
        if (name, texts) == ("exp", ["1"]):
            return "e"
        if name in self._BUILT_IN.split() or name == "gamma":
            label = r"\Gamma" if name == "gamma" else "\\" + name
        else:
            label = rf"\operatorname{{{escaped(name)}}}"
        return label + self.group(", ".join(texts))

    def binder(self, term: Term) -> _Piece:
        own, first, second = map(self.term, term.args[1:])
        body = self.term(term.args[0], _PRODUCT)
        if term.op == "limit":
            side = {"1": "^+", "-1": "^-"}.get(second, "")
            return rf"\lim_{{{own} \to {{{first}}}{side}}} {body}", _SUM
        if term.op == "integrate":
            return rf"\int_{{{first}}}^{{{second}}} {body} \, d{own}", _SUM
        return rf"\{term.op[:4]}_{{{own} = {first}}}^{{{second}}} {body}", _SUM


_TEXT, _LATEX = _Text(), _Latex()
_ESCAPES = {"^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "\\": r"\textbackslash{}"}


def is_a_predicate(relation: Relation) -> bool:
    return relation.left.op in _PREDICATES and relation.right == terms.ONE and not relation.is_order


def text_of(given: Term | Formula) -> str:
    return _TEXT.term(given) if isinstance(given, Term) else _TEXT.formula(given)


def latex_of(formula: Formula) -> str:
    return _LATEX.formula(formula)


def escaped(text: str) -> str:
    return re.sub(r"[#$%&_{}^~\\]", lambda found: _ESCAPES.get(found[0], "\\" + found[0]), text)


def describe(point: Mapping[str, Term]) -> str:
    """Return words to put before a statement about the point."""
    place = ", ".join(f"{name} = {text_of(value)}" for name, value in sorted(point.items()))
    return f"at {place}, " if point else ""


def _exponent_below(term: Term) -> Term | None:
    if term.op == "pow" and term.args[1].op == "number" and term.args[1].data < 0:
        return terms.negate(term.args[1])
    return None


def _digits(whole: Any) -> str:
    head = str(whole).rstrip("0")
    zeros = whole.ndigits() - len(head)
    return str(whole) if zeros < 9 or head != "1" else f"10^{zeros}"


def _algebraic(value: Any) -> str:
    if value.degree() <= 2:
        return str(value.radical_expression())
    ring, scale = f"QQ['x']({value.minpoly().list()})", 10**30

    def near(part: Any) -> str:
        low, high = part.interval(RealIntervalField(200)).endpoints()
        return f"RealIntervalField(200)({(low * scale).floor() - 1}/10^30, {(high * scale).ceil() + 1}/10^30)"

    if value.imag().is_zero():
        return f"AA.polynomial_root({ring}, {near(value.real())})"
    place = f"ComplexIntervalField(200)({near(value.real())}, {near(value.imag())})"
    return f"QQbar.polynomial_root({ring}, {place})"


def show(ball: Ball, digits: int = 6) -> str:
    """Write a ball with no more digits than it has."""
    if not is_finite(ball):
        return "undefined"
    real, imaginary = ball.real(), ball.imag()
    if imaginary.contains_zero() or abs(imaginary) < abs(real) / 10 ** (digits + 3):
        return _show_real(real, digits)
    text = _show_real(imaginary, digits) + "*I"
    text = {"1*I": "I", "-1*I": "-I"}.get(text, text)
    if real.contains_zero() or abs(real) < abs(imaginary) / 10 ** (digits + 3):
        return text
    return f"{_show_real(real, digits)} + {text}".replace("+ -", "- ")


def _show_real(x: Any, digits: int) -> str:
    if x.contains_zero():
        return "0"
    if not 1 / _HUGE < abs(x) < _HUGE:
        return ("-" if x < 0 else "") + ("a vast number" if abs(x) > 1 else "almost 0")
    digits = max(2, min(digits, int(x.accuracy() * 0.301)))
    mantissa, _, exponent = x.mid().str(digits=digits).partition("e")
    if "." in mantissa:
        mantissa = mantissa.rstrip("0").rstrip(".")
    return str(mantissa + (f"e{exponent}" if exponent else ""))


def show_apart(one: Ball, other: Ball) -> tuple[str, str]:
    """Write two balls with enough digits to tell them apart, if that takes no more than 40."""
    for digits in (6, 12, 20, 40):
        texts = show(one, digits), show(other, digits)
        if texts[0] != texts[1]:
            break
    return texts


def sentence(words: object) -> str:
    """A leading name of the caller's, such as f, keeps its case."""
    text = str(words)
    is_word = re.match(r"(a|[a-z]{2,}) ", text)
    return (text[0].upper() + text[1:] if is_word else text).removesuffix(".") + "."
