"""The operations that are watched, and where Sage keeps them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sage.functions.hyperbolic import Function_arccosh
from sage.rings.integer_ring import ZZ
from sage.rings.rational_field import RationalField
from sage.symbolic.expression import Expression

from ...patching import when_imported
from ..records import MATRIX, PIECEWISE, POLYNOMIAL, PROGRAM


class Watch(NamedTuple):
    operation: str
    family: str = ""
    # Quick operations are done by the million, by Sage too, so their hooks come off in a tight loop.
    is_quick: bool = False


# Sage looks these up at each use, in methods too.
FUNCTIONS = {
    "integrate": ("sage.symbolic.integration.integral", "integral"),
    "limit": ("sage.calculus.calculus", "limit"),
    "sum": ("sage.calculus.calculus", "symbolic_sum"),
    "product": ("sage.calculus.calculus", "symbolic_product"),
    "solve": ("sage.symbolic.relation", "solve"),
    "solve_ineq": ("sage.symbolic.relation", "solve_ineq"),
    "numerical_integral": ("sage.calculus.integration", "numerical_integral"),
    **{name: ("sage.calculus.calculus", name) for name in ("laplace", "inverse_laplace")},
    **{
        name: ("sage.calculus.desolvers", name)
        for name in (
            "desolve desolve_laplace desolve_rk4 desolve_system_rk4 desolve_odeint desolve_system"
        ).split()
    },
    **{
        name: ("sage.numerical.optimize", name)
        for name in (
            "find_root find_local_maximum find_local_minimum minimize minimize_constrained"
        ).split()
    },
}
OTHER_NAMES = {
    "integrate": ("integral",),
    "limit": ("lim",),
    "arccosh": ("acosh",),
    "product": ("prod",),
    "numerical_integral": ("integral_numerical",),
    "n": ("N", "numerical_approx"),
    "bool": ("all", "any"),
    "diff": ("derivative", "differentiate"),
}
# Functions such as integrate(f, x), which only call the method.
FORWARDERS = {
    "sage.misc.functional": (
        "integral symbolic_sum symbolic_prod numerical_approx rank det kernel minimal_polynomial "
        "characteristic_polynomial"
    ).split(),
    "sage.calculus.functional": ("integral", "limit", "simplify", "taylor", "derivative"),
    "sage.arith.misc": ("factor",),
    "sage.symbolic.function_factory": ("new_f",),
}

_OF_EXPRESSIONS = {
    **{name: Watch(name) for name in vars(Expression) if "simplify" in name.split("_")},
    **{
        name: Watch(name)
        for name in (
            "series taylor residue factor roots resultant find_root find_local_maximum "
            "find_local_minimum"
        ).split()
    },
    **{name: Watch("diff", is_quick=True) for name in ("diff", *OTHER_NAMES["diff"])},
    **{
        name: Watch(name, is_quick=True)
        for name in ("is_zero", "is_real", "is_integer", "is_positive", "is_negative")
    },
    "numerical_approx": Watch("n"),
    "__bool__": Watch("bool"),
}
_OF_MATRICES = {
    **{
        name: Watch(name, MATRIX, is_quick=True)
        for name in (
            "rank nullity left_nullity right_nullity kernel left_kernel right_kernel rref inverse "
            "left_kernel_matrix right_kernel_matrix echelon_form solve_left solve_right det "
            "determinant minpoly minimal_polynomial charpoly characteristic_polynomial eigenvalues "
            "eigenvectors_left eigenvectors_right left_eigenvectors right_eigenvectors "
            "eigenmatrix_left eigenmatrix_right left_eigenmatrix right_eigenmatrix"
        ).split()
    },
    "__invert__": Watch("inverse", MATRIX, is_quick=True),
}
_OF_POLYNOMIALS = {
    name: Watch(name, POLYNOMIAL, is_quick=True)
    for name in ("roots", "real_roots", "complex_roots", "resultant")
}
# Each of these modules has a class that defines some of the methods anew.
_MATRIX_MODULES = (
    "0 2 _cyclo_dense _double_dense _gf2e_dense _integer_dense _integer_sparse _mod2_dense "
    "_modn_dense_double _modn_dense_float _modn_sparse _mpolynomial_dense _rational_dense "
    "_rational_sparse _sparse _symbolic_dense _symbolic_sparse"
).split()
_POLYNOMIAL_MODULES = (
    "multi_polynomial_element multi_polynomial_libsingular polynomial_element "
    "polynomial_integer_dense_flint polynomial_integer_dense_ntl polynomial_modn_dense_ntl "
    "polynomial_rational_flint polynomial_zmod_flint polynomial_zz_pex"
).split()


def for_each_method(hook: Callable[[type, str, Watch], None]) -> None:
    """Call `hook` now, or when Sage loads the method's class."""

    def in_module(name: str, prefixes: tuple[str, ...], watches: dict[str, Watch]) -> None:
        def patch(module: Any) -> None:
            for owner in _classes_of(module, prefixes):
                for method in watches.keys() & vars(owner).keys():
                    hook(owner, method, watches[method])

        when_imported(name, patch)

    for name, watch in _OF_EXPRESSIONS.items():
        hook(Expression, name, watch)
    hook(type(ZZ), "__contains__", Watch("in ZZ", is_quick=True))
    hook(RationalField, "__contains__", Watch("in QQ", is_quick=True))
    hook(Function_arccosh, "__call__", Watch("arccosh", is_quick=True))
    for name in _MATRIX_MODULES:
        in_module(f"sage.matrix.matrix{name}", ("Matrix",), _OF_MATRICES)
    for name in _POLYNOMIAL_MODULES:
        in_module(f"sage.rings.polynomial.{name}", ("Polynomial", "MPolynomial"), _OF_POLYNOMIALS)
    in_module("sage.numerical.mip", ("MixedInteger",), {"solve": Watch("solve", PROGRAM)})
    when_imported(
        "sage.functions.piecewise",
        lambda module: hook(
            module.PiecewiseFunction.EvaluationMethods, "laplace", Watch("laplace", PIECEWISE)
        ),
    )


def _classes_of(module: Any, prefixes: tuple[str, ...]) -> Iterator[type]:
    for name, value in list(vars(module).items()):
        if name.startswith(prefixes) and issubclass(type(value), type):
            if (value.__module__, value.__name__) == (module.__name__, name):
                yield value
