"""The half of replay.py that runs in a plain Sage, and shares no code with the worker."""

import ast
import json
import os
import random
import re
import select
import signal
import sys
import tempfile

import sage.all_cmdline
from orphans import adopt_orphans, kill_orphans
from sage.doctest.parsing import SageDocTestParser, SageOutputChecker
from sage.misc.randstate import set_random_seed
from sage.repl.rich_output import get_display_manager
from sage.repl.rich_output.backend_base import BackendSimple
from sage.repl.user_globals import initialize_globals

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


def run_docstring(examples, report):
    """In a fork: write, for each example, whether plain Sage reproduces it."""
    os.setsid()
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_PER_DOCSTRING)
    os.chdir(tempfile.mkdtemp())
    namespace = vars(sys.modules["__main__"])
    namespace.clear()
    namespace["__name__"] = "__main__"
    initialize_globals(sage.all_cmdline, namespace)
    set_random_seed(0)
    with tempfile.TemporaryFile(buffering=0) as output:
        os.dup2(output.fileno(), 1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        verdicts = [bool(agrees(e, run_example(e, namespace, output))) for e in examples]
    os.write(report, json.dumps(verdicts).encode())


def reproduce(examples):
    results, report = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            run_docstring(examples, report)
        finally:
            os._exit(0)
    os.close(report)
    is_ready = select.select([results], [], [], 4 * SECONDS_PER_DOCSTRING)[0]
    data = os.read(results, 1 << 16) if is_ready else b""
    os.killpg(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    kill_orphans()
    os.close(results)
    return json.loads(data) if data else None


def sample(count, seed):
    import sage.interfaces.maxima_lib
    import sage.repl.display.pretty_print

    adopt_orphans()
    sage.all_cmdline.libgap(1)
    get_display_manager().switch_backend(BackendSimple())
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
