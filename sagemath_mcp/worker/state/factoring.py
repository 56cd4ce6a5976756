"""Mend a fault of Sage's: symbolic factoring works modulo whichever prime was used last.

Singular's factory library has one global characteristic. Singular sets it before each use, and so do
the symbolic gcd and resultant, but the symbolic ring's `factorpoly` takes it as it finds it.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

from sage.symbolic import expression

from ..patching import wrap_method

# Every way from Python into `factorpoly`, by the call graph of the compiled module.
_FACTORING_METHODS = "factor gamma_normalize gosper_sum gosper_term resultant WZ_certificate"


def keep_symbolic_factoring_rational() -> None:
    # Through the module, so that this is the very copy of the library that it is linked to.
    set_characteristic = ctypes.PyDLL(expression.__file__)["_Z17setCharacteristici"]
    set_characteristic.restype = None

    def in_characteristic_zero(method: Callable[..., Any]) -> Callable[..., Any]:
        def wrapped(*arguments: Any, **keywords: Any) -> Any:
            set_characteristic(0)
            return method(*arguments, **keywords)

        return wrapped

    for name in _FACTORING_METHODS.split():
        wrap_method(expression.Expression, name, in_characteristic_zero)
