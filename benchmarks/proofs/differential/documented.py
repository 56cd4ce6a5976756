"""Choose documented examples by use. This runs in a Sage of its own, as it loads nearly all of it."""

import re
import warnings

import sage.all_cmdline
from sage.doctest.parsing import SageDocTestParser
from sage.misc.lazy_import import LazyImport
from sage.misc.sage_eval import sage_eval

MAX_EXAMPLES = 12
OWNERS = {
    "expression": "SR.var('x')",
    "integer": "7",
    "rational": "7/2",
    "polynomial over QQ": "polygen(QQ)",
    "polynomial over ZZ": "polygen(ZZ)",
    "polynomial over GF(7)": "polygen(GF(7))",
    "multivariate polynomial": "QQ['a, b'].0",
    "ideal": "ideal(QQ['a, b'].0)",
    "matrix over ZZ": "matrix(ZZ, 2)",
    "matrix over QQ": "matrix(QQ, 2)",
    "symbolic matrix": "matrix(SR, 2)",
    "number field": "NumberField(polygen(QQ)^3 - 2, 'a')",
    "algebraic number": "NumberField(polygen(QQ)^3 - 2, 'a').0",
    "ideal of a number field": "NumberField(polygen(QQ)^3 - 2, 'a').ideal(2)",
    "elliptic curve over QQ": "EllipticCurve([1, 2])",
    "elliptic curve over GF(11)": "EllipticCurve(GF(11), [1, 2])",
    "plane curve": "Curve(QQ['a, b'].0^2 - QQ['a, b'].1^3)",
    "permutation group": "PermutationGroup([(1, 2)])",
    "matrix group": "GL(2, 3)",
    "graph": "Graph()",
    "digraph": "DiGraph()",
}


def things():
    names = dict(vars(sage.all_cmdline))
    for name in sorted(names):
        yield name, sage.all_cmdline, name
    for label, code in OWNERS.items():
        owner = sage_eval(code, names)
        for name in dir(owner):
            yield f"{label}.{name}", owner, name


def sources_in(docstring):
    section = re.search(r"(?s)EXAMPLES?:(.*?)(?:\n\s*TESTS?:|$)", docstring)
    parsed = SageDocTestParser(("sage",), long=False).parse(section[1]) if section else []
    return [item.sage_source for item in parsed if not isinstance(item, str)][:MAX_EXAMPLES]


def choose():
    """Return {name: its examples}. A docstring that several things share comes once."""
    warnings.simplefilter("ignore")
    seen, inputs = set(), {}
    for label, owner, name in things():
        if name.startswith("_"):
            continue
        try:
            thing = getattr(owner, name)
            docstring = (thing._get_object() if type(thing) is LazyImport else thing).__doc__
            if isinstance(docstring, str) and docstring not in seen:
                seen.add(docstring)
                if sources := sources_in(docstring):
                    inputs[label] = sources
        except Exception:
            continue  # This build lacks the thing, or its docstring is malformed.
    return inputs
