"""Collect the documented examples of the checked operations. This runs in a Sage of its own."""

import contextlib
import importlib
import re
import warnings

from sage.doctest.parsing import SageDocTestParser

CALCULUS = (
    "symbolic.expression symbolic.integration.integral symbolic.relation calculus.calculus "
    "calculus.functional calculus.desolvers calculus.integration calculus.tests calculus.wester "
    "misc.functional functions.piecewise functions.hyperbolic functions.trig functions.min_max "
    "numerical.optimize numerical.mip"
)
MATRICES = (
    "0 2 _cyclo_dense _double_dense _real_double_dense _complex_double_dense _gf2e_dense "
    "_integer_dense _integer_sparse _mod2_dense _modn_dense_float _modn_sparse _mpolynomial_dense "
    "_rational_dense _rational_sparse _sparse _symbolic_dense _symbolic_sparse"
)
POLYNOMIALS = (
    "polynomial_element multi_polynomial_element multi_polynomial_libsingular "
    "polynomial_integer_dense_flint polynomial_integer_dense_ntl polynomial_modn_dense_ntl "
    "polynomial_rational_flint polynomial_zmod_flint polynomial_zz_pex"
)
MODULES = [
    *(f"sage.{name}" for name in CALCULUS.split()),
    *(f"sage.matrix.matrix{name}" for name in MATRICES.split()),
    *(f"sage.rings.polynomial.{name}" for name in POLYNOMIALS.split()),
]
USE = re.compile(
    r"\b(integra(te|l)|lim(it)?|sum|solve\w*|\w*simplify\w*|series|taylor|residue|desolve\w*|factor"
    r"|numerical_(integral|approx)|n|bool|rank|\w*nullity|\w*kernel(_matrix)?|echelon_form|rref|inverse"
    r"|det(erminant)?|(min|char)\w*poly\w*|\w*eigen(values|vectors|matrix)\w*|resultant|\w*roots"
    r"|find_(root|local_\w+)|minimize\w*|diff\w*|derivative|\w*laplace|prod(uct)?|max|min|a\w*cosh"
    r"|is_(zero|real|integer|positive|negative))\(| in (ZZ|QQ)\b"
)


def examples():
    """Return the examples of each docstring that uses such an operation."""
    warnings.simplefilter("ignore")
    things = []
    for name in MODULES:
        with contextlib.suppress(ImportError):  # Not every build has each.
            things += documented_in(importlib.import_module(name), name)
    found = []
    for text in dict.fromkeys(getattr(thing, "__doc__", None) for thing in things):
        try:
            parsed = SageDocTestParser(("sage",), long=False).parse(
                text if type(text) is str else ""
            )
        except ValueError:  # It is malformed.
            continue
        sources = [item.sage_source for item in parsed if hasattr(item, "sage_source")]
        if any(map(USE.search, sources)):
            found.append(sources)
    return found


def documented_in(owner, module):
    yield owner
    for value in vars(owner).values():
        if isinstance(value, type) and value.__module__ == module:
            yield from documented_in(value, module)
        elif isinstance(owner, type) or getattr(value, "__module__", None) == module:
            yield value
