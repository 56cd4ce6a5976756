"""Spell a step so that plain Sage's preparser reads it as ours did."""

import itertools
import keyword
import re

from ...syntax import lexer, paste

_STATEMENT_WORDS = {*keyword.kwlist} - {"not", "lambda", "True", "False", "None"}
_COMPOUND = re.compile(r"\s|(?:if|elif|else|for|while|with|try|except|finally|def|class|async)\b")
_BRACKETED = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")
# In a file, Sage acts on such a line even within a string.
_ACTED_ON = re.compile(r"(?m)^(\s*)([laf])(?=oad |ttach |rom\s+__future__)")


def for_plain_sage(typed: str) -> str:
    code = _split_f_strings(_label_fields(paste.as_script(typed).strip("\n")))
    return "\n".join(map(_line_for_plain_sage, lexer.logical_lines(code)))


def survives_in_a_file(code: str) -> bool:
    """Sage also splits a file at every character that Unicode calls a line's end."""
    return not _ACTED_ON.search(code) and re.sub("[\t\n]", "", code).isprintable()


def quoted(text: str) -> str:
    """Return a string that `unescaped` of the prelude reads.

    An export may quote one that quotes another, and backslashes would double each time.
    """

    def escaped(character: str) -> str:
        return f"`{ord(character)};"

    text = re.sub(r"`(?=[0-9]+;)|'(?='')", lambda found: escaped(found[0]), text)
    text = "".join(each if each.isprintable() or each in "\t\n" else escaped(each) for each in text)
    text = _ACTED_ON.sub(lambda found: found[1] + escaped(found[2]), text)
    return f"r'''\n{text}\n'''"


def is_quiet(code: str) -> bool:
    return lexer.mask(code).rstrip().endswith(";")


def may_echo(code: str) -> bool:
    """Say whether the prompt may print other values than the last, as in `a; b` or in a last loop."""
    outlines = [_outline(line.masked) for line in lexer.logical_lines(code) if line.masked.strip()]
    begins = re.compile(r"(?!\s|(?:elif|else|except|finally)\b)")
    last = outlines[max((i for i, line in enumerate(outlines) if begins.match(line)), default=0) :]
    parts = [part.strip() for line in last for part in re.split("[;:]", line)]
    if last and not _COMPOUND.match(last[0]):
        parts.pop()
    return any(_is_expression(part) and not part.startswith("print~") for part in parts)


def with_last_value_shown(code: str) -> str:
    filled = [line for line in lexer.logical_lines(code) if line.masked.strip()]
    if not filled:
        return code
    line = filled[-1]
    outline = _outline(line.masked).rstrip()
    last = outline.rpartition(";")[2].lstrip()
    if _COMPOUND.match(outline) or not _is_expression(last):
        return code
    offset = len(code) - len(code.split("\n", line.number - 1)[-1])
    start, end = offset + len(outline) - len(last), offset + len(outline)
    value = f"({code[start:end]})" if "," in last else code[start:end]
    return f"{code[:start]}_show({value}){code[end:]}"


def _is_expression(outline: str) -> bool:
    is_assignment = re.search(r"(?<![=!<>])=(?!=)|<<=|>>=|:", outline.partition("lambda ")[0])
    is_assignment = is_assignment or re.search(r"\w\s*\.<", outline)  # As in R.<t>=QQ[].
    return (
        bool(outline) and not is_assignment and re.split(r"\W", outline)[0] not in _STATEMENT_WORDS
    )


def _outline(masked: str) -> str:
    """Blank out all that is in brackets."""
    count = 1
    while count:
        masked, count = _BRACKETED.subn(lambda found: "~" * len(found[0]), masked)
    return masked


def _line_for_plain_sage(line: lexer.LogicalLine) -> str:
    """It knows `time` only in a file, and makes `case 3:` fail, or match anything."""
    if timer := re.match(r"\s*(time\s+)(?!(?:and|or|in|is|not|if)\b)\w", line.masked):
        return line.text[: timer.start(1)] + line.text[timer.end(1) :]
    case = re.match(r"\s+case\b[^=:]*?(?=:|\bif\b.*:)", _outline(line.masked))
    text = line.text
    numbers = re.finditer(
        r"(?<![\w.])\d[\d_.]*(?![\w.])", line.masked[: case.end()] if case else ""
    )
    for number in reversed(list(numbers)):
        text = f"{text[: number.end()]}r{text[number.end() :]}"
    return text


def _label_fields(code: str) -> str:
    """In f"{2^3=}", Sage would label the value with what it made of the expression."""
    fields = [field for literal in lexer.literals(code) for field in literal.fields]
    for start, end in reversed(fields):
        if shown := re.fullmatch(r"(?s)(.*[^=!<>])=\s*", code[start:end]):
            label = shown[0].replace("{", "{{").replace("}", "}}")
            conversion = "!r" if code[end] == "}" else ""
            code = f"{code[: start - 1]}{label}{{{shown[1]}{conversion}{code[end:]}"
    return code


def _split_f_strings(code: str) -> str:
    """Sage skips the fields after one with a format: f"{k:2d} {2^k}" would be an exclusive or."""
    pieces, position = [], 0
    for literal in lexer.literals(code):
        opening = code[literal.start : code.find(literal.quote, literal.start)] + literal.quote
        depth, has_format = 0, False
        for (_, end), (following, _) in itertools.pairwise(literal.fields):
            depth += 1
            has_format |= code[end] != "}"
            for brace in re.finditer("}", code[end:following]):
                depth -= 1
                if not depth:
                    if has_format:
                        pieces += [code[position : end + brace.end()], f"{literal.quote} {opening}"]
                        position, has_format = end + brace.end(), False
                    break
    return "".join(pieces) + code[position:]
