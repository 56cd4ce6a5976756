"""Textbook terms for which Sage's documentation has another word."""

import re

_SAGES_WORDS = {
    "kernel": "null ?spaces?",
    "echelon form": "row reduc(e|tion)|gauss(ian| jordan) elimination",
    "adjugate": "classical adjoint",
    "conjugate transpose": "hermitian (adjoint|conjugate|transpose)",
    "diagonalization": "diagonali[sz]e",
    "eigenvalues": "characteristic (values|roots)",
    "dot product": "scalar product",
    "cross product": "vector product",
    "gcd": "hcf|(highest|greatest) common factor",
    "lcm": "(lowest|smallest) common multiple",
    "euler phi": "totient",
    "factor": "factori[sz]e",
    "binomial": "n choose [kr]|ncr",
    "squarefree": "square free",
    "inverse mod": "modular inverse",
    "power mod": "modular exponentiation",
    "integral": "antiderivatives?",
    "derivative": "differentiate",
    "taylor": "maclaurin",
    "roots": "zeroes",
    "abs": "magnitude",
    "vertex": "node",
    "vertices": "nodes",
    "degree": "valency",
    "acyclic": "cycle free",
    "abelian group": "commutative group",
    "solvable": "soluble",
    "center": "centre",
    "mean": "average",
    "cardinality": "number of elements",
    "plot": "draw|sketch",
}


def in_sages_words(words: list[str]) -> list[str]:
    text = " ".join(words)
    for word, others in _SAGES_WORDS.items():
        text = re.sub(rf"\b(?:{others})\b", word, text)
    return text.split()
