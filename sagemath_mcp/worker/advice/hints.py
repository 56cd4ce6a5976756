"""Hints for the usual mistakes. Each is given only on evidence: no hint beats a wrong one."""

from __future__ import annotations

import enum
import errno
import functools
import inspect
import keyword
import os
import re
import shutil
import sys
import unicodedata
from traceback import walk_tb
from typing import Any, NamedTuple

from ...protocol.messages import Unknown
from ...syntax import lexer
from ...system import confine, guard
from ...values.remedies import Advice, Remedy
from .. import packages
from ..help import inspection
from . import signatures, spelling, vocabulary


class Mistake(NamedTuple):
    error: BaseException
    message: str
    line: str  # The innermost line that the caller wrote.
    raised_there: bool  # The exception comes from that line, not from a library below it.
    names: dict[str, Any]
    in_session: bool
    has_cwd: bool
    typed_code: str  # Of this call, and of the session's earlier ones.


def advice_for(mistake: Mistake) -> Advice:
    for kinds, find in _FINDERS:
        if isinstance(mistake.error, kinds) and (hint := find(mistake)):
            return Advice(hint) if isinstance(hint, str) else hint
    return Advice()


def unknown_in(mistake: Mistake) -> Unknown | None:
    """The name that the help index may know, unless a hint has already said what it is."""
    line = lexer.mask(mistake.line)
    if isinstance(mistake.error, AttributeError):
        found = re.search(r"has no attribute '(\w+)'", mistake.message)
        owner = getattr(mistake.error, "obj", None)
        module = owner.__name__ if inspect.ismodule(owner) else type(owner).__module__
        if not (found and module.startswith("sage.") and re.search(rf"\.{found[1]}\(", line)):
            return None
        name, known, foreign = found[1], dir(owner), vocabulary.FOREIGN_METHODS
        unknown = Unknown(name, [each for each in known if not each.startswith("_")])
    else:
        found = re.match(r"name '(\w+)' is not defined|cannot import name '(\w+)'", mistake.message)
        if not found or not mistake.raised_there:
            return None
        name, known, foreign = found[1] or found[2], list(mistake.names), vocabulary.FOREIGN_NAMES
        is_used = found[2] or re.search(rf"(?<![\w.]){name}\s*[(.]", line)
        is_own = re.search(rf"(?m)^(?:{name}\s*=[^=]|def {name}\b)", mistake.typed_code)
        if not is_used or is_own or name in vocabulary.IMPORTS:
            return None
        unknown = Unknown(name, [])
    is_explained = name in foreign or spelling.plain(name) in map(spelling.plain, known)
    return None if is_explained or re.fullmatch(vocabulary.VARIABLE, name) else unknown


def _unknown_name(mistake: Mistake) -> Advice | str | None:
    found = re.match(r"name '(\w+)' is not defined", mistake.message)
    if not found or not mistake.raised_there:
        return None
    name = found[1]
    use = re.search(rf"(?<![\w.]){name}\s*(?:(\.\w)|(\()\s*(\w*)|(\[))?", lexer.mask(mistake.line))
    has_attribute, is_called, argument, is_indexed = use.groups() if use else (None,) * 4
    remedy = None if mistake.in_session else Remedy.USE_A_SESSION
    if re.search(rf"(?m)^{name}\s*=[^=]", lexer.mask(mistake.typed_code)):
        return f"`{name}` is assigned in code that has not run yet, or that failed."
    if has_attribute and name in vocabulary.IMPORTS:
        return f"Import it first: `{vocabulary.IMPORTS[name]}`."
    if name in vocabulary.FOREIGN_NAMES:
        return f"In Sage, write `{vocabulary.FOREIGN_NAMES[name]}`."
    if re.fullmatch(vocabulary.VARIABLE, name):
        if is_called:
            fact = f"Define `{name}(x) = ...`, or declare `{name} = function('{name}')`."
            return Advice(fact, remedy)
        if not has_attribute and not is_indexed:
            fact = f"Only x is predefined. Declare a symbolic variable with `var('{name}')`."
            return Advice(fact, remedy)
    if is_called and argument in mistake.names and hasattr(mistake.names[argument], name):
        return f"`{name}` is a method: write `{argument}.{name}()`."
    if is_called and name in _common_methods():
        return f"`{name}` is a method, not a function: write `value.{name}()`."
    if len(name) > 2 and (close := spelling.closest(name, mistake.names)):
        return Advice(f"Did you mean {spelling.listed(close)}?", remedy)
    return Advice("", remedy) if remedy else None


@functools.cache
def _common_methods() -> frozenset[str]:
    from sage.all import QQ, SR, ZZ, Graph, matrix

    samples = (ZZ(1), SR(1), QQ["x"].gen(), matrix(QQ, 1), Graph)
    return frozenset(name for sample in samples for name in dir(sample))


def _unknown_attribute(mistake: Mistake) -> str | None:
    from sage.all import RR, ZZ

    found = re.search(r"has no attribute '(\w+)'", mistake.message)
    if not found or not re.search(rf"\.\s*{found[1]}\b", mistake.line):
        return None
    name = found[1]
    if mistake.message.startswith("'int' object") and hasattr(ZZ(1), name):
        return (
            "That is a Python int, as range() and len() give. For Sage's integers, use srange(...), "
            "[a..b] or ZZ(value)."
        )
    if mistake.message.startswith("'float' object") and hasattr(RR(1), name):
        return "That is a Python float. Convert it with RR(value), or keep it exact with ZZ(a)/b."
    owner = getattr(mistake.error, "obj", None)
    if owner is None:
        return None
    attributes = dir(owner)
    if vocabulary.FOREIGN_METHODS.get(name) in attributes:
        return f"In Sage, that method is `{vocabulary.FOREIGN_METHODS[name]}`."
    close = spelling.closest(name, attributes)
    return f"Did you mean {spelling.listed(close)}?" if close else None


def _unknown_member(mistake: Mistake) -> Advice | str | None:
    """The members of a table have names that are much alike, and each is another thing."""
    for table, name in re.findall(r"(?<![\w.])(\w+)\.(\w+)", lexer.mask(mistake.line)):
        owner = inspection.unwrapped(mistake.names.get(table))
        if isinstance(owner, enum.EnumMeta) and not hasattr(owner, name):
            members: list[str] = list(owner.__members__)
            if same := [each for each in members if each.lower() == name.lower()]:
                return f"Did you mean {spelling.listed(same)}?"
            fact = f"`{name}` is not among the {len(members):,} entries of `{table}`."
            return (table == "KnotInfo" and _small_table_of_knots(fact)) or fact
    return None


def _unknown_invariant(mistake: Mistake) -> Advice | None:
    files = [frame.f_code.co_filename for frame, _ in walk_tb(mistake.error.__traceback__)]
    if any(file.endswith("sage/knots/knotinfo.py") for file in files):
        return _small_table_of_knots("The sample of KnotInfo that Sage has lacks most invariants.")
    return None


def _small_table_of_knots(fact: str) -> Advice | None:
    from sage.knots.knotinfo import KnotInfo

    if hasattr(KnotInfo, "K10_1"):
        return None
    if packages.has_module("database_knotinfo"):
        return Advice(f"{fact} The whole table came after this session had begun: use a new one.")
    return _lacking("database_knotinfo", f"{fact} The whole table")


def _lacking(package: str, subject: str = "This") -> Advice:
    """The Executor puts the command for this kind of Sage in the name's place."""
    fact = f"{subject} needs the optional package {package}, which this Sage lacks."
    return Advice(fact, Remedy.ADD_A_PACKAGE, package)


def _missing_package(mistake: Mistake) -> Advice | None:
    if mistake.message.startswith("Cremona database does not contain entry"):
        from sage.features.databases import DatabaseCremona

        if not DatabaseCremona().is_present():
            return _lacking("database_cremona_ellcurve", "A conductor from 10,000 to 499,999")
    # Sage's interfaces raise an error of their own in its place.
    hidden = None if mistake.raised_there else mistake.error.__context__
    is_cause = type(hidden).__name__ == "FeatureNotPresentError"
    package = packages.lacked_by(hidden if is_cause else mistake.error, mistake.message)
    return _lacking(package) if package else None


def _wrong_arguments(mistake: Mistake) -> str | None:
    return signatures.hint(mistake.error, mistake.message, mistake.line, mistake.names)


def _needless_import(mistake: Mistake) -> str | None:
    found = re.match(r"cannot import name '(\w+)' from 'sage", mistake.message)
    if found and mistake.raised_there and found[1] in mistake.names:
        return f"`{found[1]}` is already defined: leave out the import."
    return None


def _pasted_symbols(line: str) -> str | None:
    """Documents and web pages use signs that only look like Python's."""
    advice = []
    for sign in dict.fromkeys(line):
        if sign in vocabulary.PASTED_SIGNS:
            plain = vocabulary.PASTED_SIGNS[sign]
        elif "SUPERSCRIPT" in unicodedata.name(sign, ""):
            plain = "`^` and the exponent"
        elif sign.isspace() and not sign.isascii():
            plain = "a plain space"
        elif unicodedata.category(sign) == "Cf":
            plain = "nothing"
        elif "FULLWIDTH" in unicodedata.name(sign, "") and not sign.isalnum():
            plain = f"`{unicodedata.normalize('NFKC', sign)}`"
        else:
            continue
        shown = f"`{sign}`" if sign.isprintable() else "character"
        name = f"U+{ord(sign):04X}, {unicodedata.name(sign, 'unnamed').lower()}"
        advice.append(f"For the pasted {shown} ({name}), write {plain}.")
    return " ".join(advice[:5]) or None


def _latex(mistake: Mistake) -> str | None:
    line = lexer.mask(mistake.line)
    commands = re.findall(r"\\([a-zA-Z]{2,})", line)
    if not commands and not re.search(r"^\$.*\$$|^\\[(\[]|[\^_]\{", line):
        return None
    known = [
        f"`{vocabulary.LATEX[name]}` for \\{name}"
        for name in dict.fromkeys(commands)
        if name in vocabulary.LATEX
    ]
    examples = ", ".join(known[:4]) or "`x^(n + 1)` for $x^{n+1}$"
    return f"This is LaTeX, and Sage code is wanted: write {examples}."


def _syntax(mistake: Mistake) -> str | None:
    line = lexer.mask(mistake.line)
    if hint := _pasted_symbols(line) or _latex(mistake):
        return hint
    number = r"(?<![\w.])(\d+\.?\d*)(?![eE][-+]?\d|[rRjJL]+\b|(?<=\b0)[xob][\da-fA-F]|[\d_])"
    # After a space, only a single letter is likely a factor, and not some other language's keyword.
    factor = r"(?: (?=\w\b))?([^\W\d]\w*)"
    product = re.search(number + factor, line) or re.search(r"(\))" + factor, line)
    is_about_blocks = (
        isinstance(mistake.error, IndentationError) or "expected ':'" in mistake.message
    )
    if product and not keyword.iskeyword(product[2]) and not is_about_blocks:
        return f"Multiplication needs a star: write `{product[1]}*{product[2]}`."
    if re.search(r"^[^\[(]*\w\s*\.\.\s*\w", line):
        return "A range needs brackets: `[1..3]`."
    if arrow := re.search(r"[(,{]\s*(\w+)\s*->\s*([^,)}]+)", line):
        return (
            f"Sage has no arrow: write `{arrow[1]}={arrow[2]}`, or `lambda {arrow[1]}: {arrow[2]}`."
        )
    if re.search(r"[\w)]!(?!=)", line):
        return "Write factorial(n) for n!."
    if re.search(r"\bsolve\([^,=]*[^=<>!]=[^=]", line):
        return "An equation is written with `==`."
    return None


def _call_of_expression(mistake: Mistake) -> str:
    call = r"(\([^()]*\)|(?<![\w.])[^\W\d]\w*)\s*\(((?:[^()=]|\([^()]*\))+)\)"
    for found in re.finditer(f"(?={call})", lexer.mask(mistake.line)):
        called, arguments = found[1], found[2].split(",")
        values = [mistake.names.get(name) for name in re.findall(r"[^\W\d]\w*", called)]
        expressions = [value for value in values if type(value).__name__ == "Expression"]
        variables = sorted({str(v) for value in expressions for v in value.variables()})  # type: ignore[union-attr]
        if len(variables) == len(arguments) and not any(" |--> " in str(e) for e in expressions):
            named = ", ".join(f"{v}={a.strip()}" for v, a in zip(variables, arguments))
            return (
                f"To substitute, name the variable: `{called}({named})`. To multiply, write a star: "
                f"`{called}*({found[2]})`."
            )
    return "To substitute, name the variable, as in `f(x=3)`. To multiply, write a star."


def _function_for_symbol(mistake: Mistake) -> str | None:
    """`n`, `N`, `gamma` and others are Sage's functions, so leaving them undeclared is no NameError."""
    from sage import all_cmdline

    if not re.search(
        r"function|Function_|method|interfaces\.|LazyImport|symbolic", mistake.message
    ):
        return None
    operand = r"[-+*/^]\s*({0})\b(?!\s*[(.\[])|(?<![\w.])({0})\s*(?:[-+*/^]|[=<>]=)"
    variable = r"\b(?:sum|product|limit|diff|integra\w+|solve|taylor)\(.*,\s*({0})\s*[,)]"
    for pattern in (operand, variable):
        for found in re.finditer(pattern.format(vocabulary.TAKEN_NAMES), lexer.mask(mistake.line)):
            name = found[found.lastindex or 0]
            value = mistake.names.get(name)
            if (
                callable(value)
                and type(value).__name__ != "Expression"
                and name in vars(all_cmdline)
            ):
                return (
                    f"`{name}` is Sage's own. To use it as a variable, declare it: `var('{name}')`."
                )
    return None


def _wrong_type(mistake: Mistake) -> str | None:
    message = mistake.message
    if "object is not callable" in message or "Substitution using function-call" in message:
        from sage import all_cmdline

        for name in re.findall(r"(?<![\w.])([^\W\d]\w*)\s*\(", lexer.mask(mistake.line)):
            original, value = vars(all_cmdline).get(name), mistake.names.get(name)
            was_function = callable(original) and type(original) is not type(value)
            if was_function and (type(value).__name__ in message or "Substitution" in message):
                remedy = "Write value.n(), or" if name in ("n", "N") else "Rename the variable, or"
                return f"`{name}` was rebound, and is no longer Sage's function. {remedy} restore('{name}')."
        if "Substitution" in message:
            return _call_of_expression(mistake)
        if re.search(r"((?<![\w.])\d+|\))\s*\([^)]", mistake.line):
            return "Multiplication needs a star, as in `2*(x + 1)`."
        return None
    sage_number = re.search(r"\b(Integer|Rational|RealLiteral|RealNumber|Expression)\b", message)
    if "unsupported format string" in message and not re.search(
        r":[^{}]*(\.\d|[eEfFgG%,]\})", mistake.line
    ):
        return "To align a Sage value, format its text, as in {value!s:>8}."
    if sage_number and re.search(
        r"JSON|keys must be|format|Decimal|as an integer|a float", message
    ):
        is_real = sage_number[1].startswith("Real") and "as an integer" in message
        if is_real and "sleep" not in mistake.line:
            return "Python wants an integer there: use int(value), or srange for other steps."
        wanted = "int" if sage_number[1] == "Integer" else "float"
        return f"Python wants its own number there, not Sage's: use {wanted}(value)."
    if re.search(r"method' and '\w*method'", message) and "Fraction(" in mistake.line:
        return "Python's Fraction can't take Sage's integers: use int(value), or Sage's own a/b."
    if "supported seed types" in message:
        return "Python wants its own number there, not Sage's: use int(value)."
    if re.search(r"rational.* to an integer|no conversion of this rational", message):
        return "That value is a fraction. For integer division, use `//`."
    return None


def _assumption(mistake: Mistake) -> str | None:
    """Maxima breaks a long question into lines, and writes it in its own syntax."""
    answers = "|".join(vocabulary.MAXIMAS_QUESTIONS)
    message = " ".join(mistake.message.split())
    asked = re.search(rf"\bIs (.+?) (?:({answers})[\w ,]*|equal to (.+?))\?", message)
    if not asked or "Maxima" not in message:
        return None
    conditions = vocabulary.MAXIMAS_QUESTIONS.get(asked[2], [f" > {asked[3]}", f" < {asked[3]}"])
    subject = re.sub(r"_SAGE_VAR_|%", "", asked[1].replace("%i", "I"))
    form = "`maxima.assume('{}')`" if "maxima.assume" in message else "`assume({})`"
    choices = " or ".join(form.format(subject + condition) for condition in conditions)
    return f"Maxima needs to know more. First state what holds, such as {choices}."


def _missing_module(mistake: Mistake) -> Advice | str | None:
    name = (getattr(mistake.error, "name", None) or "").split(".")[0]
    if not name or name in sys.modules:
        return None
    if os.path.exists(name + ".sage"):
        return f"A .sage file can't be imported: use `load('{name}.sage')`."
    if mistake.has_cwd and mistake.raised_there:
        return f"`{name}` is neither in {os.getcwd()} nor installed in this Sage."
    if not mistake.raised_there:
        return f"This needs the optional package `{name}`, which this Sage lacks."
    fact = f"`{name}` is not installed in this Sage. A .sage file needs `load('{name}.sage')`."
    return Advice(fact, Remedy.IMPORT_FROM_A_FOLDER)


def _cannot_compile(mistake: Mistake) -> str | None:
    if "cython" in mistake.line or ".pyx" in mistake.line or ".spyx" in mistake.line:
        if re.search("setuptools|distutils", mistake.message):
            return (
                "cython(...) needs the package setuptools: install it into this Sage's environment."
            )
        if not (shutil.which("cc") or shutil.which("gcc")):
            return "cython(...) needs a C compiler, and Sage finds none."
        if re.search(
            r"pkg-?config|not found|No such file|cannot find -l|No module", mistake.message
        ):
            return (
                "cython(...) needs the headers and pkg-config files of Sage's libraries, which this "
                "build lacks. The Sage from conda-forge has them."
            )
    return None


def _missing_file(mistake: Mistake) -> Advice | None:
    named = re.search(r"did not find file '(.*)'", mistake.message)
    is_missing = getattr(mistake.error, "errno", None) == errno.ENOENT
    path = named[1] if named else getattr(mistake.error, "filename", None) if is_missing else None
    if not isinstance(path, (str, os.PathLike)) or re.search(r"subprocess|Popen", mistake.line):
        return None
    if os.path.isabs(path) and not str(path).startswith(os.getcwd()):
        return None
    remedy = None if mistake.has_cwd else Remedy.WORK_IN_A_FOLDER
    return Advice(f"Relative paths start in {os.getcwd()}.", remedy)


def _denied(mistake: Mistake) -> str | None:
    if not confine.is_active() or not re.search(
        r"Permission denied|not permitted|name resolution", mistake.message
    ):
        return None
    return (
        "SAGEMATH_MCP_SANDBOX=strict allows no network and no other process, and files only in the "
        "working folder and in those that SAGEMATH_MCP_SANDBOX_READ and SAGEMATH_MCP_SANDBOX_WRITE list."
    )


def _guarded(mistake: Mistake) -> str | None:
    denials = r"Permission denied|unable to open|readonly database|cross-device|PermissionError"
    if not guard.current or not re.search(denials, mistake.message, re.IGNORECASE):
        return None
    # SQLite and sockets don't say which path it was.
    text = mistake.message if getattr(mistake.error, "filename", None) else None
    return guard.current.explain(text or f"{mistake.message}\n{mistake.line}", os.getcwd())


def _no_input(mistake: Mistake) -> str | None:
    return (
        "Standard input is empty: put the value in the code." if "input(" in mistake.line else None
    )


_FINDERS = (
    (Exception, _denied),
    (Exception, _guarded),
    (NameError, _unknown_name),
    (AttributeError, _unknown_member),
    (AttributeError, _unknown_invariant),
    (AttributeError, _unknown_attribute),
    (ImportError, _needless_import),
    (SyntaxError, _syntax),
    ((ValueError, TypeError, RuntimeError), _assumption),
    ((TypeError, ValueError, KeyError, RuntimeError), _wrong_arguments),
    ((TypeError, ValueError), _wrong_type),
    ((TypeError, AttributeError), _function_for_symbol),
    (Exception, _latex),
    (Exception, _cannot_compile),
    (Exception, _missing_package),
    (ModuleNotFoundError, _missing_module),
    (OSError, _missing_file),
    (EOFError, _no_input),
)
