"""The differences that are meant, or only of form. docs/warm-up.md lists them for users."""

import re

# A cause; and patterns for the input's name, and for a line that differs.
CAUSES = ()


def cause(name, source, line):
    for text, names, lines in CAUSES:
        if re.fullmatch(names, name) and re.search(lines, line[1:]):
            return text
    return None
