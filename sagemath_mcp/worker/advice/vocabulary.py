"""What other systems call the things that Sage has."""

VARIABLE = (
    r"[^\W\d_]_?\d*|alpha|delta|epsilon|eps|theta|kappa|lam|lamda|mu|nu|xi|rho|tau|phi|chi|omega"
)

TAKEN_NAMES = "n|N|r|O|beta|gamma|psi|sigma|zeta|eta"

# How each question begins, and the assumptions that answer it.
MAXIMAS_QUESTIONS = {
    "positive or zero": [" > 0"],
    "positive": [" > 0", " < 0"],
    "negative": [" < 0"],
    "zero or nonzero": [" != 0"],
    "an integer": [", 'integer'", ", 'noninteger'"],
    "an even": [", 'even'", ", 'odd'"],
    "an odd": [", 'odd'", ", 'even'"],
}

PASTED_SIGNS = {
    sign: f"`{plain}`"
    for signs, plain in {
        "−–—‐‑‒⁃": "-",
        "×·⋅∗∙": "*",
        "÷∕⁄": "/",
        "≤⩽": "<=",
        "≥⩾": ">=",
        "≠": "!=",
        "‘’′": "'",
        "“”„": '"',
        "√": "sqrt(...)",
        "∞": "oo",
        "∫": "integrate(f, x)",
        "∑": "sum(f, k, a, b)",
        "∈": "in",
        "…": "..",
        "°": "*pi/180",
        "½": "1/2",
    }.items()
    for sign in signs
}

LATEX = {
    "int": "integrate(f, x, a, b)",
    "sum": "sum(f, k, a, b)",
    "prod": "product(f, k, a, b)",
    "lim": "limit(f, x=a)",
    "frac": "a/b",
    "sqrt": "sqrt(x)",
    "binom": "binomial(n, k)",
    "infty": "oo",
    "cdot": "*",
    "times": "*",
    "pi": "pi",
    "begin": "matrix([[a, b], [c, d]])",
    **{name: f"{name}(x)" for name in ("sin", "cos", "tan", "log", "ln", "exp")},
}

IMPORTS = {
    "np": "import numpy as np",
    "plt": "import matplotlib.pyplot as plt",
    "nx": "import networkx as nx",
    **{
        name: f"import {name}"
        for name in "numpy scipy sympy mpmath itertools functools collections json csv re".split()
    },
}

_SYMPY_NAMES = {
    "symbols": "var('a b')",
    "Symbol": "var('a')",
    "Eq": "left == right",
    "Poly": "PolynomialRing",
    "factorint": "factor",
    "isprime": "is_prime",
    "nextprime": "next_prime",
    "prevprime": "previous_prime",
    "primerange": "prime_range",
    "primefactors": "prime_divisors",
    "primepi": "prime_pi",
    "totient": "euler_phi",
    "mobius": "moebius",
    "mod_inverse": "inverse_mod",
    "dsolve": "desolve",
    "nsolve": "find_root",
    "summation": "sum",
    "trigsimp": "expression.simplify_trig()",
    "apart": "expression.partial_fraction()",
    "eye": "identity_matrix",
    "zeros": "zero_matrix",
    "npartitions": "number_of_partitions",
}
_MATHEMATICA_NAMES = {
    "Pi": "pi",
    "Integrate": "integrate(f, x)",
    "NIntegrate": "numerical_integral",
    "Solve": "solve(equation, x)",
    "NSolve": "find_root",
    "FindRoot": "find_root",
    "DSolve": "desolve",
    "Simplify": "simplify",
    "FullSimplify": "expression.simplify_full()",
    "Series": "taylor",
    "Factor": "factor",
    "FactorInteger": "factor",
    "PrimeQ": "is_prime",
    "Prime": "nth_prime",
    "PowerMod": "power_mod",
    "MoebiusMu": "moebius",
    "PartitionsP": "number_of_partitions",
    "Eigenvalues": "matrix.eigenvalues()",
    "Inverse": "matrix.inverse()",
    "Det": "det",
    "Plot": "plot",
    "Expand": "expand",
    "Limit": "limit",
    "Sum": "sum",
    **{
        name: f"{name.lower()}(x)"
        for name in ["Sin", "Cos", "Tan", "Exp", "Log", "Sqrt", "Abs", "ArcTan"]
    },
}
FOREIGN_NAMES = {**_SYMPY_NAMES, **_MATHEMATICA_NAMES}

FOREIGN_METHODS = {
    "eigenvals": "eigenvalues",
    "eigenvects": "eigenvectors_right",
    "eigenvectors": "eigenvectors_right",
    "inv": "inverse",
    "nullspace": "right_kernel",
    "columnspace": "column_space",
    "shape": "dimensions",
    "dot": "dot_product",
    "cross": "cross_product",
    "evalf": "n",
    "coeff": "coefficient",
    "coeffs": "coefficients",
    "all_coeffs": "list",
    "free_symbols": "variables",
    "removeO": "truncate",
    "doit": "unhold",
    "smith_normal_form": "smith_form",
    "jordan_normal_form": "jordan_form",
    "hermite_normal_form": "hermite_form",
    "number_of_nodes": "order",
    "number_of_edges": "size",
}
