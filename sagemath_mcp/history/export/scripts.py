"""A journal as a script that plain Sage runs to the same values.

Sage preparses a file all at once, and builds its numbers before its first line runs. A step is
written as plain code where that can't matter. Otherwise it is quoted, and `_step` runs it as the
prompt did.
"""

import os
import re
import sys

from ...syntax import lexer, paste
from ...values.text import one_line
from ..journal import Journal, Step
from . import prelude, spelling

_ENTER = """\
import os, sys
if os.path.isdir({0!a}):
    os.chdir({0!a})
sys.path.insert(0r, os.getcwd())
"""
_STEPS = "# Its steps.\n"
_PROMPTS = "_step = _prompt("
_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
_RUNNING_FRAME = re.compile(r'(?m)^  File ".*", line \d+, in ')
_EARLIER_OUTPUT = re.compile(r"(?<![\w.])(?:Out\b|_\d+\b)")
_LOADS = re.compile(r"\b(?:load|attach)\b")
_IMPORT = re.compile(r"(?m)(?:^|[;:])\s*(?:from\s+([\w.]+)|import\s+([^;\n]+))")
_LIBRARIES = {
    *sys.stdlib_module_names,
    *"sage numpy scipy sympy mpmath matplotlib networkx pandas".split(),
}
_ONLY_A_LOAD = re.compile(r"""load\((['"])[^'"\n]*\1\)\s*;?""")
# With any of these, even in a string, some step may change how others are read, or may end itself.
_NEEDS_THE_PROMPT = re.compile(
    r"\b(?:Integer|RealNumber|ComplexNumber)\b(?!\()|\b(?:def|class)\s+(?:Integer|\w+Number)\b"
    r"|import\s*\*|\b(?:implicit_multiplication|load|attach|load_session|exec|execfile|cython|fortran"
    r"|globals|locals|vars|__main__\.|builtins|reset|restore|show_identifiers|save_session|exit|quit"
    r"|SystemExit|unittest|argparse|optparse|runpy|__future__|Out|_\d+|_sage_const\w*)\b"
    r"|(?<![\w.])(?<!for )_{1,3}(?!\w)"
)


def script(journal: Journal, path: str = "") -> str:
    """`path` is where it will be, which it must never load."""
    is_numbered = uses_numbered_outputs(journal)
    earlier = "" if is_numbered else _loaded_first(journal.steps[0])
    numbered = list(enumerate(journal.steps, 1))[bool(earlier) :]
    texts = [*_steps_in(earlier), *(paste.as_script(step.code) for _, step in numbered)]
    is_plain = not any(map(_needs_the_prompt, texts)) and _PROMPTS not in earlier
    steps = "\n\n".join(_step(number, step, is_plain, path) for number, step in numbered)
    own_path = ascii(os.path.realpath(path) if path and any(map(_LOADS.search, texts)) else "")
    prompt = f"{prelude.PROMPT}\n{_PROMPTS}globals(), {own_path}, {is_numbered})\n"
    parts = [
        f"#\n# The session {journal.session!a}. Run it with `sage FILE`, or with load().\n",
        prelude.AS_AT_THE_PROMPT,
        prelude.NO_EARLIER_VALUES * ("_step(" in steps),
        setting_up(journal) + "\n",
        earlier and f"# It began by loading this earlier work.\n\n{earlier}",
        prelude.SHOW * ("_show(" in steps or "_step(" in steps),
        prelude.FAILS_WITH * ("_fails_with(" in steps),
        prompt * ("_step(" in steps),
        steps and f"{_STEPS}\n{steps}\n",
    ]
    return "\n".join(part for part in parts if part.strip())


def uses_numbered_outputs(journal: Journal) -> bool:
    return any(_EARLIER_OUTPUT.search(paste.as_script(step.code)) for step in journal.steps)


def setting_up(journal: Journal) -> str:
    """Code that gives a new Sage the session's folder and its first random state."""
    return ((_ENTER.format(journal.cwd) if journal.cwd else "") + journal.seeding).strip()


def script_notes(journal: Journal) -> list[str]:
    is_numbered = uses_numbered_outputs(journal)
    return [
        f"Step {number} has `In[...]`, which a script lacks: values that rest on it may differ."
        for number, step in enumerate(journal.steps, 1)
        if re.search(r"(?<![\w.])In\[", lexer.mask(paste.as_script(step.code)))
        or (is_numbered and paste.entry_numbers(step.code))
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
    return bool(path and is_asked) and not any(map(mention.search, step.loaded or ()))


def _needs_the_prompt(code: str) -> bool:
    """A module of the user's own may do any of those things too."""
    listed = ("".join(found).split(",") for found in _IMPORT.findall(lexer.mask(code)))
    modules = {re.split(r"\W", name.strip())[0] for names in listed for name in names}
    return bool(_NEEDS_THE_PROMPT.search(code) or modules - _LIBRARIES)


def _loaded_first(step: Step) -> str:
    """Return the text of an export, if the step did nothing but load it."""
    is_bare = _ONLY_A_LOAD.fullmatch(paste.as_script(step.code).strip())
    return "".join(step.loaded.values()) if is_bare and step.loaded and step.result.ok else ""


def _steps_in(export: str) -> list[str]:
    """Leave out its own functions, and those of the exports that it holds in turn."""
    return [part.partition("\n#\n# The session ")[0] for part in export.split(_STEPS)[1:]]


def _step(number: int, step: Step, is_plain: bool, path: str) -> str:
    result, error = step.result, step.result.error
    if error and error.type in _SYNTAX_ERRORS and not _RUNNING_FRAME.search(error.traceback or ""):
        lines = [
            f"This never ran. {error.type}: {one_line(error.message)}",
            *step.code.splitlines(),
        ]
        return "\n".join(f"# {line}".rstrip() for line in lines)
    code = spelling.for_plain_sage(step.code)
    is_trimmed = not result.elapsed_seconds  # Then it is unknown what it showed.
    echoes = (result.stdout or is_trimmed) and spelling.may_echo(code)
    if not is_plain or echoes or not spelling.survives_in_a_file(code):
        code = _quoted_step(number, code, step.loaded or {}, _asks_for(step, path, "load|attach"))
    elif result.result is not None or is_trimmed or error:  # Printing can be what failed.
        code = spelling.with_last_value_shown(code)
    if not error:
        return code
    # A line within a string must not be indented.
    body = ["    " * bool(line.text) + line.text for line in lexer.logical_lines(code)]
    filler = [] if lexer.mask(code).strip() else ["    pass"]
    return "\n".join([f"with _fails_with({error.type!a}):", *body, *filler])


def _quoted_step(number: int, code: str, loaded: dict[str, str], is_before_file: bool) -> str:
    for found in reversed(list(re.finditer(r"(?<![\w.])(?<!def )attach\(", lexer.mask(code)))):
        code = f"{code[: found.start()]}load({code[found.end() :]}"  # `attach` needs IPython.
    texts = ", ".join(f"{name!a}: {spelling.quoted(text)}" for name, text in loaded.items())
    options = ", quiet=True" * spelling.is_quiet(code) + f", loaded={{{texts}}}" * bool(loaded)
    options += ", is_before_this_file=True" * is_before_file
    return f"_step({number}, {spelling.quoted(code)}{options})"
