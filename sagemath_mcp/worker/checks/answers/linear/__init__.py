"""Matrices and polynomials, by arithmetic that shares no algorithm with Sage's. Read in this order:

decimals      which fraction a float stands for
views         the numbers in which a ring's elements are tested: a prime, a point, balls, fractions
elimination   row reduction, determinants and characteristic polynomials in those numbers
matrices      rank, kernels, echelon forms, solutions and inverses
determinants  those, and resultants
polynomials   roots
spectra       characteristic and minimal polynomials, eigenvalues and eigenvectors
"""
