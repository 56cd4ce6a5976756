"""Steps as code: a script that plain Sage runs to the same values, one call, or a tool's file.

Sage preparses a file all at once, and builds its numbers before its first line runs. A script has a
step as plain code where its recorded effects show that this can't matter. Otherwise it is quoted, and
`_step` runs it as the prompt did.
"""

import os
import re
from collections.abc import Sequence

from ...syntax import lexer, paste
from ...values.effects import SYNTAX, Effects, Statement
from ...values.results import Journal, Prose, Step, TextCell
from ...values.text import one_line
from . import prelude, spelling

_ENTER = """\
import os, sys
if os.path.isdir({0!a}):
    os.chdir({0!a})
sys.path.insert(0r, os.getcwd())
"""
_PROMPTS = "_step = _prompt("
_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
_RUNNING_FRAME = re.compile(r'(?m)^  File ".*", line \d+, in ')
_ONLY_A_LOAD = re.compile(r"""load\((['"])[^'"\n]*\1\)\s*;?""")
_NUMBERED_OUTPUT = re.compile(r"Out|_\d+")
# What uses these could tell a file from the prompt: by earlier values, or by the file's own names.
_USED_AT_THE_PROMPT = re.compile(
    r"_{1,3}|Out|_\d+|load|attach|load_session|exec|eval|sage_eval|timeit|cython|fortran|get_ipython"
    r"|globals|locals|vars|dir|builtins|__main__|reset|restore|show_identifiers|save_session"
)
_BOUND_AT_THE_PROMPT = re.compile(rf"{SYNTAX}|annotations|_sage_const\w*")


def effects_of(step: Step) -> Effects:
    """Where none were recorded, it may have used any word in it, and changed how code is read."""
    return step.effects or Effects(
        bound=(SYNTAX,), used=tuple(re.findall(r"\w+", plain_code(step.code)))
    )


def plain_code(typed: str) -> str:
    """Return what plain Sage would run: nothing for code that only looks, as `E?` does."""
    code = paste.as_script(typed.lstrip("\n")).strip()
    return code if lexer.mask(code).strip() else ""


def one_call(steps: Sequence[Step]) -> str:
    """Return code that does in one call what the steps did one by one."""
    parts = [
        Statement(step.code, used=effects_of(step).used, has_value=step.result.result is not None)
        for step in steps
    ]
    return "\n".join(filter(None, in_one_call(parts)))


def in_one_call(parts: Sequence[Statement]) -> list[str]:
    """Return each part's code. A file never sets `_`, nor does a call after `for _ in`."""
    codes, needs_value = [], False
    for part in reversed(parts):
        code = plain_code(part.text)
        if code and part.has_value and needs_value:
            code = spelling.with_last_value(code, "_ = {}")
        if part.has_failed:
            code = f"try:\n{spelling.indented(code)}\nexcept Exception:\n    pass  # As in the session."
        needs_value = "_" in part.used or (needs_value and not part.has_value)
        codes.append(code)
    return codes[::-1]


def script(journal: Journal, path: str) -> str:
    """`path` is where it will be, which it must never load."""
    first, *later = journal.steps
    earlier = "" if uses_numbered_outputs(later) else _loaded_first(first)
    own = later if earlier else journal.steps
    is_plain = not any(map(_needs_the_prompt, own)) and _PROMPTS not in earlier
    numbered = enumerate(own, 2 if earlier else 1)
    codes = [_step(number, step, path, is_plain=is_plain) for number, step in numbered]
    steps = "\n\n".join(codes)
    parts = [
        f"#\n# The session {journal.session!a}. Run it with `sage FILE`, or with load().\n",
        prelude.AS_AT_THE_PROMPT,
        prelude.NO_EARLIER_VALUES if "_step(" in steps else "",
        setting_up(journal) + "\n",
        earlier and f"# It began by loading this earlier work.\n\n{earlier}",
    ]
    if "_show(" in steps or "_step(" in steps:
        parts.append(prelude.SHOW)
    if "_fails_with(" in steps:
        parts.append(prelude.FAILS_WITH)
    if "_step(" in steps:
        loads = any({"load", "attach", "get_ipython"} & {*effects_of(each).used} for each in own)
        own_path = os.path.realpath(path) if loads else ""
        arguments = f"globals(), {own_path!a}, is_numbered={uses_numbered_outputs(own)}"
        parts.append(f"{prelude.PROMPT}\n{_PROMPTS}{arguments})\n")
    told = "\n\n".join(map(_with_prose, codes, own))
    parts.append(told and f"# Its steps.\n\n{told}\n")
    return "\n".join(part for part in parts if part.strip())


def _with_prose(code: str, step: Step) -> str:
    def comment(text: TextCell) -> str:
        lines = text.source.replace("\0", "").splitlines()
        return "\n".join(f"# {line}".rstrip() for line in lines)

    prose = step.prose or Prose()
    parts = [*map(comment, prose.before), code, *map(comment, prose.after)]
    return "\n\n".join(filter(None, parts))


def uses_numbered_outputs(steps: Sequence[Step]) -> bool:
    return any(_NUMBERED_OUTPUT.fullmatch(name) for step in steps for name in effects_of(step).used)


def setting_up(journal: Journal) -> str:
    """Code that gives a new Sage the session's folder and its first random state."""
    return ((_ENTER.format(journal.cwd) if journal.cwd else "") + journal.seeding).strip()


def script_notes(journal: Journal) -> list[str]:
    is_numbered = uses_numbered_outputs(journal.steps)
    return [
        f"Step {number} has `In[...]`, which a script lacks: values that rest on it may differ."
        for number, step in enumerate(journal.steps, 1)
        if "In" in effects_of(step).used or (is_numbered and paste.entry_numbers(step.code))
    ]


def steps_that_need(journal: Journal, path: str) -> list[int]:
    """Those that may have run the file at `path` in a way that kept no copy of its text."""
    return [
        number
        for number, step in enumerate(journal.steps, 1)
        if _asks_for(
            step, path, r"exec|open" if step.loaded is not None else r"exec|open|load|attach"
        )
    ]


def _asks_for(step: Step, path: str, verbs: str) -> bool:
    names = {os.path.basename(path), os.path.basename(os.path.realpath(path))}
    mention = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, names))})(?![\w.])")
    code = paste.as_script(step.code)
    is_asked = mention.search(code) and re.search(rf"\b(?:{verbs})\b", lexer.mask(code))
    return bool(is_asked) and not any(map(mention.search, step.loaded or ()))


def _needs_the_prompt(step: Step) -> bool:
    effects = effects_of(step)
    return (
        effects.has_exited
        or any(map(_USED_AT_THE_PROMPT.fullmatch, effects.used))
        or any(map(_BOUND_AT_THE_PROMPT.fullmatch, effects.bound))
    )


def _loaded_first(step: Step) -> str:
    """Return the text of an export, if the step did nothing but load it."""
    is_bare = _ONLY_A_LOAD.fullmatch(plain_code(step.code)) and not step.prose
    return "".join(step.loaded.values()) if is_bare and step.loaded and step.result.ok else ""


def _step(number: int, step: Step, path: str, *, is_plain: bool) -> str:
    error, effects = step.result.error, effects_of(step)
    if error and error.type in _SYNTAX_ERRORS and not _RUNNING_FRAME.search(error.traceback or ""):
        heading = f"This never ran. {error.type}: {one_line(error.message)}"
        return "\n".join(f"# {line}".rstrip() for line in [heading, *step.code.splitlines()])
    code = spelling.for_plain_sage(step.code)
    if not is_plain or effects.has_echoes or not spelling.survives_in_a_file(code):
        code = _quoted_step(number, code, step, path)
    elif effects.has_value:
        code = spelling.with_last_value(code, "_show({})")
    return f"with _fails_with({error.type!a}):\n{spelling.indented(code)}" if error else code


def _quoted_step(number: int, code: str, step: Step, path: str) -> str:
    for found in reversed(list(re.finditer(r"(?<![\w.])(?<!def )attach\(", lexer.mask(code)))):
        code = f"{code[: found.start()]}load({code[found.end() :]}"  # `attach` needs IPython.
    arguments = [str(number), spelling.quoted(code)]
    if spelling.is_quiet(code):
        arguments.append("quiet=True")
    if step.loaded:
        texts = (f"{name!a}: {spelling.quoted(text)}" for name, text in step.loaded.items())
        arguments.append(f"loaded={{{', '.join(texts)}}}")
    if _asks_for(step, path, "load|attach"):
        arguments.append("is_before_this_file=True")
    return f"_step({', '.join(arguments)})"
