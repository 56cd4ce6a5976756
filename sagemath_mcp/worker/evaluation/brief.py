"""A short text for a plain value. It runs no slow `repr`, and none that a user wrote."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

_MAX_CHARS = 200
_MAX_PARTS = 60  # Numbers, terms and entries, at any depth.
_MAX_BITS = 600
_MAX_DEPTH = 8

_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", dict: "{}"}
_FIXED_SIZE = (type(None), bool, float, complex)
# Sage's classes go by name, so that none is imported. Algebraic numbers are left out: printing
# one may refine it for minutes.
_FIXED_SIZE_CLASSES = frozenset(
    "RealDoubleElement ComplexDoubleElement IntegerMod_int IntegerMod_int64 "
    "FiniteField_givaroElement PlusInfinity MinusInfinity UnsignedInfinity "
    "IntegerRing_class RationalField".split()
)
_FLOATING_CLASSES = frozenset(
    "RealNumber ComplexNumber RealIntervalFieldElement ComplexIntervalFieldElement RealBall "
    "ComplexBall".split()
)
_NUMPY_NUMBERS = ("int64", "int32", "float64", "float32", "complex128", "bool", "bool_")


class _NotPlain(Exception):
    pass


def brief(value: object) -> str | None:
    """Return one line of at most 200 characters, or None if that isn't safe to make."""
    try:
        text = _Writer().text(value, 0)
    except Exception:  # Besides _NotPlain: an object that is half built has no text either.
        return None
    return text if len(text) <= _MAX_CHARS else text[: _MAX_CHARS - 3] + "..."


def printed(value: object) -> str | None:
    """Fall back on `repr`, which only a process that may be killed can afford."""
    try:
        return brief(value) or " ".join(repr(value)[:_MAX_CHARS].split())
    except Exception:  # It then shows only its type.
        return None


class _Writer:
    def __init__(self) -> None:
        self._parts_left = _MAX_PARTS

    def text(self, value: Any, depth: int) -> str:
        kind = type(value)
        if depth > _MAX_DEPTH:
            raise _NotPlain
        if kind is str or kind is bytes:
            self._parts_left -= 1
            return repr(value[:_MAX_CHARS])
        if any(kind is container for container in _BRACKETS):
            return self._container(value, depth)
        self._check(value, depth)
        if "Matrix" in _classes(value):
            return repr([list(row) for row in value.rows(copy=False)])
        return " ".join((str(value) if kind.__module__ == "numpy" else repr(value)).split())

    def _container(self, value: Any, depth: int) -> str:
        kind, texts, size = type(value), [], 0
        if not value:
            return repr(value)
        for item in value.items() if kind is dict else value:
            if size > _MAX_CHARS // 2 or self._parts_left < _MAX_PARTS // 2:
                texts.append(f"... ({len(value)} items)")
                break
            parts = item if kind is dict else (item,)
            texts.append(": ".join(self.text(part, depth + 1) for part in parts))
            size += len(texts[-1]) + 2
        opening, closing = _BRACKETS[kind][0], _BRACKETS[kind][1]
        if kind is tuple and len(value) == 1:
            closing = ",)"
        return opening + ", ".join(texts) + closing

    def _check(self, value: Any, depth: int) -> None:
        self._parts_left -= 1
        if self._parts_left < 0 or depth > _MAX_DEPTH:
            raise _NotPlain
        for part in _parts(value):
            self._check(part, depth + 1)


def _classes(value: object) -> set[str]:
    """Return the names of the value's classes, if Sage defines them all."""
    kinds = type(value).__mro__[:-1]
    if all(str(kind.__module__).startswith("sage.") for kind in kinds):
        return {kind.__name__ for kind in kinds}
    return set()


def _parts(value: Any) -> Iterable[Any]:
    """Return what the value's `repr` prints in turn. Raises _NotPlain if that is unknown or large."""
    kind, classes = type(value), _classes(value)
    if any(kind is plain for plain in _FIXED_SIZE) or classes & _FIXED_SIZE_CLASSES:
        return ()
    if kind.__module__ == "numpy" and kind.__name__ in _NUMPY_NUMBERS:
        return ()
    if kind is int and value.bit_length() <= _MAX_BITS:
        return ()
    if kind is range:
        return value.start, value.stop, value.step
    if "Integer" in classes and value.nbits() <= _MAX_BITS:
        return ()
    if classes & _FLOATING_CLASSES and value.parent().precision() <= _MAX_BITS:
        return ()
    if "Rational" in classes:
        return (value.height(),)
    if "IntegerMod_gmp" in classes:
        return (value.lift(),)
    if "Expression" in classes:
        return _parts_of_expression(value)
    if "Matrix" in classes and max(value.nrows(), 1) * max(value.ncols(), 1) <= _MAX_PARTS:
        return list(value.list())
    if "FreeModuleElement" in classes and value.degree() <= _MAX_PARTS:
        return list(value)
    if "Polynomial" in classes and value.degree() <= 10_000:
        return list(value.coefficients())
    if "MPolynomial_libsingular" in classes and value.number_of_terms() <= _MAX_PARTS:
        return list(value.coefficients())
    if "NumberFieldElement" in classes and value.parent().absolute_degree() <= _MAX_PARTS:
        return list(value.list())
    if classes & {"EllipticCurvePoint_field", "Partition", "Permutation"}:
        return islice(value, _MAX_PARTS + 1)
    if "Factorization" in classes:
        return chain([value.unit()], chain.from_iterable(value))
    raise _NotPlain


def _parts_of_expression(value: Any) -> Iterable[Any]:
    if value.is_numeric():
        return (value.pyobject(),)
    operator = value.operator()
    # A function made by function(...) may print itself with the user's own code.
    if hasattr(operator, "_print_") and not type(operator).__module__.startswith("sage.functions"):
        raise _NotPlain
    if value.number_of_operands() > _MAX_PARTS:
        raise _NotPlain
    return list(value.operands())
