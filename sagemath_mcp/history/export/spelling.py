"""Spell a step so that plain Sage's preparser reads it as ours did."""

import itertools
import re

from ...syntax import ipython, lexer, paste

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


def with_last_value(code: str, template: str) -> str:
    """Put the last statement, which is known to have given a value, into a template such as `_ = {}`."""
    masked = lexer.mask(code).rstrip()
    *_, line = (line for line in lexer.logical_lines(code) if line.masked.strip())
    last = line.masked.rpartition(";")[2].strip()
    start, end = len(masked) - len(last), len(masked)
    is_bare_tuple = template.endswith(")") and "," in lexer.flatten(last)
    value = f"({code[start:end]})" if is_bare_tuple else code[start:end]
    return code[:start] + template.format(value) + code[end:]


def indented(code: str) -> str:
    """A line within a string must stay as it is."""
    lines = [line.text and f"    {line.text}" for line in lexer.logical_lines(code)]
    return "\n".join(lines if lexer.mask(code).strip() else [*lines, "    pass"])


def _line_for_plain_sage(line: lexer.LogicalLine) -> str:
    """It knows `time` only in a file, and makes `case 3:` fail, or match anything."""
    text, statement = line.text, line.masked.lstrip()
    margin = len(text) - len(statement)
    if timer := ipython.TIMER.match(statement):
        return text[:margin] + text[margin + timer.end() :]
    is_case = margin and re.match(r"case\b[^=:]*(:|\bif\b.*:)", lexer.flatten(statement))
    pattern = line.masked[: lexer.end_of_pattern(line.masked)] if is_case else ""
    numbers = re.finditer(r"(?<![\w.])\d[\d_.]*(?![\w.])", pattern)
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
