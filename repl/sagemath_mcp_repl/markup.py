"""Make the reStructuredText of Sage's docstrings read as plain text."""

import re

_PICTURE = re.compile(r"(?m)^( *)\.\. (?:PLOT|plot|image|ONLY|only|index)::.*\n(?:\1 +.*\n|\s*\n)*")
_TEST_TAG = re.compile(r"(?m)\n *sage: # needs .*| +# needs .*")
_DIRECTIVE = re.compile(r"^( *)\.\. ([\w-]+):: *")
_CITED = {
    "wikipedia": "Wikipedia: ",
    "issue": "issue ",
    "trac": "issue ",
    "oeis": "OEIS ",
    "arxiv": "arXiv ",
    "doi": "doi:",
}
_INLINE = re.compile(
    r"(?s)``(.+?)``|(?::(?:\w+:)?(\w+):)?`([^`]+)`_{0,2}|(\[\w+\])_|\*\*(\w[^*\n]*\w)\*\*"
)
_SYMBOLS = {
    **{"le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "ne": "≠", "neq": "≠", "in": "∈", "to": "→"},
    **{"times": "×", "cdot": "·", "infty": "∞", "mapsto": "↦", "rightarrow": "→", "pm": "±"},
    **{"ldots": "...", "cdots": "...", "dots": "...", "left": "", "right": ""},
    **{name: name for name in ("ZZ", "QQ", "RR", "CC", "NN", "GF")},
}


def plain(documentation: str) -> str:
    paragraphs = _PICTURE.sub("", _TEST_TAG.sub("", documentation) + "\n").split("\n\n")
    return "\n\n".join(filter(str.strip, map(_paragraph, paragraphs))).rstrip()


def _paragraph(text: str) -> str:
    """An example runs from its prompt to the paragraph's end, and stays as it is."""
    prose, *example = re.split(r"(?m)^(?= *(?:sage:|>>>) )", text, maxsplit=1)
    prose = _DIRECTIVE.sub(_heading, prose)
    prose = re.sub(r"(?m)(\S?) *::$", lambda found: found[1] and found[1].rstrip(":") + ":", prose)
    return _INLINE.sub(_inline, prose) + "".join(example)


def _heading(found: re.Match[str]) -> str:
    indent, name = found[1], found[2].lower()
    if name in ("math", "code-block", "rubric"):
        return indent
    return f"{indent}{'See also' if name == 'seealso' else name.capitalize()}: "


def _inline(found: re.Match[str]) -> str:
    code, role, text, citation, strong = found.groups()
    if text is None:
        return str(code or citation or strong)
    if role in (None, "math") and not found[0].endswith("_"):
        return re.sub(r"\\([a-zA-Z]+)", lambda name: _SYMBOLS.get(name[1], name[0]), text)
    title = re.sub(r"(?s)(?<=\S)\s*<.*>$", "", text)
    return _CITED.get(role, "") + (title.rpartition(".")[2] if title[0] == "~" else title)
