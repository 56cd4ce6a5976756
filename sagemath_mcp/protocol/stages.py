"""The stages of the warm-up, as `WarmUp` names them."""

# Every template goes through these, in order. Maxima comes alone: it is the longest wait of a call.
INTEGRALS, EVERYTHING_ELSE = STANDARD = ("integrals", "everything else")

# A stage each, once a call has imported it. The differential run covers them all.
HEAVY_MODULES = (
    "sympy",
    "scipy.stats",
    "scipy.integrate",
    "scipy.interpolate",
    "scipy.signal",
    "networkx",
    "matplotlib.pyplot",
    "sage.manifolds.differentiable.examples.euclidean",
    "sage.manifolds.manifold",
)
