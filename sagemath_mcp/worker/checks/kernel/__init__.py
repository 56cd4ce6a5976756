"""All that a proof or a refutation relies on, but for the named rules beside it. Read in this order:

terms, signs, statements             what is said, and what it means
records, functions                   all that is known of a function; its other imports have each record
balls, intervals                     enclosures of a value
polynomials, combinations, facts     what follows at once from some relations
ratios, exponentials, recurrences,   identities
    algebra, relations
calculus                             derivatives
certificates                         what a search may propose
abstraction, systems                 facts as polynomials, and the moves on those
induction, divisibility,             how each part of a certificate is checked
    operations, rearrangements, steps
verify                               the one place that makes a Theorem

Whatever can't be shown raises `Unknown`. Sage's symbolic ring is not used here: only its integers,
fractions, polynomials and algebraic numbers, Arb and MPFI.
"""
