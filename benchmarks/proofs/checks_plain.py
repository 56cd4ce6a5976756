"""Collect the documented examples of the checked operations. This runs in a Sage of its own."""

import importlib
import inspect
import re
import warnings

from sage.doctest.parsing import SageDocTestParser
from sage.symbolic.expression import Expression

MODULES = (
    "sage.symbolic.integration.integral sage.symbolic.relation sage.calculus.calculus "
    "sage.calculus.functional sage.calculus.desolvers sage.calculus.integration sage.calculus.tests "
    "sage.calculus.wester sage.misc.functional"
)
USE = re.compile(
    r"\b(integra(te|l)|lim(it)?|sum|solve|\w*simplify\w*|series|taylor|residue|desolve\w*|factor"
    r"|numerical_(integral|approx)|n|bool)\("
)


def examples():
    """Return the examples of each docstring that uses such an operation."""
    warnings.simplefilter("ignore")
    things = [getattr(Expression, name) for name in vars(Expression)]
    for module in map(importlib.import_module, MODULES.split()):
        own = [x for x in vars(module).values() if inspect.getmodule(x) is module]
        things += [module, *own]
    found = []
    for text in dict.fromkeys(getattr(thing, "__doc__", None) for thing in things):
        parsed = SageDocTestParser(("sage",), long=False).parse(text if type(text) is str else "")
        sources = [item.sage_source for item in parsed if not isinstance(item, str)]
        if any(map(USE.search, sources)):
            found.append(sources)
    return found
