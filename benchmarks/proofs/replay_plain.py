"""The half of replay.py that runs in a plain Sage, and shares no code with the worker."""

import ast
import itertools
import json
import os
import random
import re
import select
import signal
import sys
import tempfile

import sage.all_cmdline
from sage.doctest.parsing import SageDocTestParser, SageOutputChecker
from sage.misc.randstate import set_random_seed
from sage.repl.preparse import preparse_file
from sage.repl.rich_output import get_display_manager
from sage.repl.rich_output.backend_base import BackendSimple
from sage.repl.user_globals import initialize_globals, set_globals

from benchmarks.proofs.orphans import adopt_orphans, kill_orphans

# These document the doctest runner, IPython and Sage's packaging, not what one types at a prompt.
SKIPPED_FOLDERS = ("doctest", "repl", "features", "tests", "ext_data", "cli")
SECONDS_PER_DOCSTRING = 5
ELLIPSIS = 8  # doctest.ELLIPSIS


def docstrings():
    for root in dict.fromkeys(sage.__path__):
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = sorted(set(subfolders) - set(SKIPPED_FOLDERS))
            for name in sorted(names):
                if name.endswith((".py", ".pyx")):
                    yield from docstrings_in(os.path.join(folder, name), root)


def docstrings_in(path, root):
    with open(path, encoding="utf-8") as file:
        text = file.read()
    for found in re.finditer(r'(?s)r?""".*?"""', text):
        if "sage: " in found[0]:
            yield os.path.relpath(path, root), text, found


def examples_of(docstring):
    parsed = SageDocTestParser(("sage",), long=False).parse(docstring)
    return [item for item in parsed if not isinstance(item, str)]


def agrees(example, answer):
    checker = SageOutputChecker()
    if answer["exception"] is None:
        return example.exc_msg is None and checker.check_output(
            example.want, answer["output"], ELLIPSIS
        )
    if example.exc_msg is None:
        return False
    expected = re.sub(r"^(\w+\.)+(?=\w+(:|$))", "", example.exc_msg)  # Results give no module.
    return checker.check_output(expected, answer["exception"] + "\n", ELLIPSIS)


def run_example(example, namespace, output):
    exception = None
    output.seek(0)
    output.truncate()
    try:
        exec(compile(ast.Interactive(ast.parse(example.source).body), "<doc>", "single"), namespace)
    except BaseException as error:
        message = error.msg if isinstance(error, SyntaxError) else str(error)
        exception = type(error).__name__ + (f": {message}" if message else "")
    sys.stdout.flush()
    output.seek(0)
    return {"output": output.read().decode(errors="replace"), "exception": exception}


def fresh_namespace():
    os.setsid()
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_PER_DOCSTRING)
    os.chdir(tempfile.mkdtemp())
    namespace = vars(sys.modules["__main__"])
    namespace.clear()
    namespace["__name__"] = "__main__"
    initialize_globals(sage.all_cmdline, namespace)
    return namespace


def run_script(script, report):
    """In a fork: run it as `sage FILE` would, with its output going to the report."""
    namespace = fresh_namespace()
    set_globals(None)
    signal.setitimer(signal.ITIMER_VIRTUAL, 3 * SECONDS_PER_DOCSTRING)
    os.dup2(report, 1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    sys.stdout.reconfigure(write_through=True)
    try:
        exec(compile(preparse_file(script), "<script>", "exec"), namespace)
    except BaseException as error:
        print(f"The script stopped: {error!r}")


def run_docstring(examples, report):
    """In a fork: write, for each example, whether plain Sage reproduces it."""
    namespace = fresh_namespace()
    set_random_seed(0)
    with tempfile.TemporaryFile(buffering=0) as output:
        os.dup2(output.fileno(), 1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        verdicts = [bool(agrees(e, run_example(e, namespace, output))) for e in examples]
    os.write(report, json.dumps(verdicts).encode())


def in_a_fork(function, argument, seconds):
    """Return what it wrote to its report."""
    ended, ending = os.pipe()
    with tempfile.TemporaryFile() as report:
        pid = os.fork()
        if pid == 0:
            try:
                function(argument, report.fileno())
                os.write(ending, b".")
            finally:
                os._exit(0)
        os.close(ending)
        select.select([ended], [], [], seconds)
        os.killpg(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        kill_orphans()
        os.close(ended)
        report.seek(0)
        return report.read().decode(errors="replace")


def reproduce(examples):
    return json.loads(in_a_fork(run_docstring, examples, 4 * SECONDS_PER_DOCSTRING) or "null")


def run_scripts(docstrings):
    """Replace each answer by the script's. A step between the examples marks where each ends."""
    import sympy  # noqa: F401 (each script seeds it)

    load_libraries()
    for item in docstrings:
        outputs = in_a_fork(run_script, item["script"], 12 * SECONDS_PER_DOCSTRING).split("\x01")
        for answer, output in zip(
            item["answers"], itertools.chain(outputs, itertools.repeat("")), strict=False
        ):
            name = (answer["exception"] or "").partition(":")[0]
            before, found, message = ("\n" + output).rpartition(f"\n{name}: ")
            if name and found:
                exception = f"{name}: {message[:-1]}".removesuffix(": ")
                answer.update(output=before[1:], exception=exception)
            elif output or "SyntaxError" not in name:  # That never ran, and is a comment.
                answer.update(output=output, exception=None)
    return docstrings


def load_libraries():
    import sage.interfaces.maxima_lib
    import sage.repl.display.pretty_print

    adopt_orphans()
    sage.all_cmdline.libgap(1)
    get_display_manager().switch_backend(BackendSimple())


def sample(count, seed):
    load_libraries()
    sys.displayhook = get_display_manager().displayhook
    candidates = list(docstrings())
    random.Random(seed).shuffle(candidates)
    chosen = []
    for path, text, found in candidates:
        try:
            docstring = ast.literal_eval(found[0])
            examples = examples_of(docstring)
        except (SyntaxError, ValueError):
            continue
        verdicts = reproduce(examples) if examples else None
        if verdicts and any(verdicts):
            line = text.count("\n", 0, found.start()) + 1
            sources = [example.sage_source for example in examples]
            chosen.append(
                {
                    "place": f"{path}:{line}",
                    "docstring": docstring,
                    "sources": sources,
                    "reproduces": verdicts,
                }
            )
        if len(chosen) == count:
            break
    return chosen


def judge(docstrings):
    for item in docstrings:
        examples = examples_of(item["docstring"])
        item["agrees"] = [
            bool(agrees(e, a)) for e, a in zip(examples, item["answers"], strict=True)
        ]
        item["documented"] = [str(example.want) for example in examples]
    return docstrings
