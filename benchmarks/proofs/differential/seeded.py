"""Inputs with large coefficients, since small ones hide a modulus or a precision that was left set."""

import random

# Each capital in braces becomes a number of 6 to 12 digits, and each small letter one of 3 or 4.
FORMS = {
    "symbolic factoring": "factor(expand((x - {A})*(x + {B})*({a}*x^2 + {C})))",
    "factor lists": "y = var('y'); expand((x + {A}*y)*(x - {B}*y)^2).factor_list()",
    "symbolic gcd": "expand((x + {A})*(x + {B})).gcd(expand((x + {A})*(x - {C})))",
    "normal forms": "((x^2 - {A}^2)/(x + {A}) + {B}/x).normalize()",
    "Gosper": "k = var('k'); ((k^2 + {A})*2^k).gosper_sum(k, 1, 3)",
    "symbolic matrices": "A = matrix(SR, [[x, {A}^2], [1, x]]); A.fcp('t'); A.det(); A.inverse()",
    "gamma": "(gamma(x + {a} + 2)/gamma(x + {a})).gamma_normalize()",
    "series": "(exp({A}*x)/(1 - {B}*x)).series(x, 4); taylor(sin({C}*x), x, 0, 5)",
    "integrals": "integrate(({A}*x + 1)/(x^2 - {a}^2), x); integrate(x*exp(-{B}*x), x, 0, oo)",
    "limits and sums": "k = var('k'); limit(sin({A}*x)/x, x=0); sum({B}*k^2, k, 1, x)",
    "equations": "y = var('y'); solve([{A}*x + y == {B}], x, y); solve(x^2 == {C}, x)",
    "differential equations": "y = function('y')(x); desolve(diff(y, x, 2) + {a}^2*y == {A}, y)",
    "floats": "find_root(x^3 - {A}, 0, 10^5); sqrt({B}).n(); zeta({a}/100).n(90); pari({C}).log()",
    "integers": "factor({A}*{B} + 1); Mod({C}, next_prime({A})).sqrt(); two_squares({a}^2 + {b}^2)",
    "integer polynomials": "t = polygen(ZZ); f = (t - {A})*(t^3 + {B}); f.factor(); f.roots(CC)",
    "modular polynomials": "t = polygen(GF(next_prime({A}^2))); (t^6 + {B}*t + {C}).factor()",
    "finite fields": "K.<g> = GF(next_prime({a})^3); K.modulus(); g^{A}; (g + {b}).log(g)",
    "binary fields": "K.<g> = GF(2^40); t = polygen(K); (t^3 + g^{A}*t + g^{B}).factor()",
    "multivariate factoring": "R.<u, v> = QQ[]; ((u + {A}*v)*(u^2 - {B}*v)).factor()",
    "ideals": "R.<u, v> = QQ[]; J = ideal(u^2 - {A}*v, u*v - {B}); J.groebner_basis(); J.radical()",
    "modular ideals": "R.<u, v> = GF(next_prime({a}))[]; ideal(u^2 - {A}, v^3 - {B}*u).variety()",
    "matrices": "A = matrix(2, [{A}, {B}, {C}, {a}]); A.smith_form(); A.LLL(); A.eigenvalues()",
    "modular matrices": "A = matrix(GF(next_prime({a})), 2, [{A}, {B}, {C}, 1]); A^{b}; A.fcp()",
    "number fields": "K.<w> = NumberField(x^3 - {a}*x - 1); K.factor({b}); K.class_group(); K.units()",
    "p-adic numbers": "Qp(next_prime({a}), 5)({A}/{B}); Qp(17)({C}).log(0)",
    "curves": "E = EllipticCurve([{a}, {b}]); E.conductor(); E.ap(next_prime({A})); E.torsion_order()",
    "finite curves": "E = EllipticCurve(GF(next_prime({A})), [{a}, {b}]); E.gens(); E.random_point()",
    "groups": "G = SymmetricGroup(11); H = G.subgroup([G.unrank({A} % 11^7), (1, 2)]); H.order()",
    "Sylow subgroups": "G = PSL(2, next_prime({a} % 30)); G.sylow_subgroup(2); G.random_element()",
    "graphs": "G = graphs.RandomGNP(12, 0.4, seed={A}); G.automorphism_group(); G.charpoly()",
    "polytopes": "P = Polyhedron([[0, 0], [{A}, 1], [2, {B}]]); P.volume(); P.Hrepresentation()",
    "random numbers": "set_random_seed({A}); random_prime({B}); pari({C}).random(); libgap.Random(1, {C})",
}


def generate(rounds):
    inputs = {}
    for kind, form in FORMS.items():
        for number in range(rounds):
            draw = random.Random(f"{kind} {number}").randrange
            large = {letter: draw(10**5, 10 ** draw(6, 13)) for letter in "ABC"}
            small = {letter: draw(100, 10_000) for letter in "ab"}
            inputs[f"seeded {kind} {number}"] = form.format(**large, **small).split("; ")
    return inputs
