"""The differences that are meant, or only of form. docs/warm-up.md lists them for users."""

import re

# A cause; and patterns for the input's name, and for a line that differs.
CAUSES = (
    (
        "a worker has no display, and only the variables that it is given",
        "settings of (environment|matplotlib)",
        r"^(backend|BROWSER|CYSIGNALS_CRASH_LOGS|MPLBACKEND|PAGER|TERM|SAGE_EXECUTABLE|SAGEMATH_MCP_\w+"
        r"|PYTHON(DONTWRITEBYTECODE|IOENCODING|UTF8)) = ",
    ),
    (
        "Maxima's lists of what it has loaded and used are longer",
        "settings of Maxima",
        r'^"\$(MYOPTIONS|PROPS|RULES|VALUES|PIECE|BESTLENGTH|TRYLENGTH|SAGE\d+|_TMP_) = ',
    ),
    (
        "a library that is loaded ahead has added the filter for its own warnings",
        "settings of warnings",
        "SymPyDeprecationWarning",
    ),
    (
        "a module that is loaded ahead is an attribute of its package without an import",
        ".*",
        r"^AttributeError: module 'sage[\w.]*' has no attribute",
    ),
    (
        "an import makes Python repeat a warning, and a module that is loaded ahead doesn't",
        "mean|moving_average|std|variance",
        r"^DeprecationWarning: sage.stats|^See https",
    ),
    ("the preparser can't be turned off", "preparser", ""),
    ("Python's own names of a module are no variables", "save_session", r"^Saving __\w+__$"),
)


def cause(name, line):
    for text, names, lines in CAUSES:
        if re.fullmatch(names, name) and re.search(lines, line[1:]):
            return text
    return None
