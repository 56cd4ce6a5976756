"""Stands in for `sage` in tests of the protocol and of process faults.

It runs the real request loop and confinement around plain Python, so it knows no mathematics.
"""

import ast
import os
import sys
import time
import traceback

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
del sys.path[1]

from sagemath_mcp.protocol import messages as m  # noqa: E402
from sagemath_mcp.system import landlock  # noqa: E402
from sagemath_mcp.worker import loop  # noqa: E402
from sagemath_mcp.worker.evaluation.recording import Recording  # noqa: E402
from sagemath_mcp.worker.evaluation.typed import texts_of  # noqa: E402
from sagemath_mcp.worker.sweeps.items import Items  # noqa: E402

sys.path.pop(0)
sys.dont_write_bytecode = True  # As in a worker. Only now, since compiling would slow every start.

STAGES = []
# Like Sage, it remembers what it found missing.
PACKAGES = [
    m.Name(
        name, "present" if os.path.exists(f"{os.environ['FAKE_PACKAGES_IN']}/{name}") else "missing"
    )
    for name in os.environ.get("FAKE_PACKAGES", "").split()
]


class ArgumentError(ValueError):
    pass


def as_for_a_client(function, described):
    """Of the types, it knows only that an int is no float."""

    def checked(value):
        if '"float"' in described and type(value) is int:
            raise ArgumentError("it is no float")
        return function(value)

    return checked


class FakeRuntime:
    version, library, installed_in, caches = "fake", os.path.dirname(__file__), (), ()

    def __init__(self):
        self.namespace = {"__name__": "__main__", "os": os, "sys": sys, "messages": m}
        self.namespace["tool"] = lambda function=None, timeout=None: function or (lambda f: f)
        self.namespace["__as_for_a_client__"] = as_for_a_client
        self.builtin_names = {*self.namespace, "__builtins__", "picture"}
        self.value = None
        self.recording = Recording(self.namespace)
        self.items = Items(self.namespace)

    def warm_up(self, stage, serve):
        if gate := os.environ.pop("FAKE_WARM_UP_GATE", ""):
            with open(gate) as file:
                file.read()
        if stage == os.environ.get("FAKE_CRASHING_STAGE"):
            os._exit(1)
        if command := os.environ.get("FAKE_WARM_UP_STARTS"):
            os.posix_spawnp("sh", ["sh", "-c", command], os.environ)
        STAGES.append(stage)

    def become_worker(self, request):
        if "FAKE_WORKERS_FAIL" in os.environ:
            raise OverflowError("no worker")
        self.folder, self.max_chars, self.has_begun = (
            request.folder,
            request.max_chars + 1,
            bool(request.source),
        )
        os.environ["TMPDIR"] = os.path.join(self.folder, "tmp")
        if not request.source or os.getcwd().startswith(request.source):
            os.chdir(os.path.join(self.folder, "work"))

    def rehearse(self):
        return iter(())

    def drop_child_programs(self):
        pass

    def evaluate(self, request, send):
        def picture(data, number=0):
            with open(os.path.join(self.folder, f"picture-{number}.png"), "wb") as file:
                file.write(data)
            send(m.Picture(number))

        self.namespace["picture"] = picture
        if request.cwd and not self.has_begun:
            os.chdir(request.cwd)
        self.has_begun = True
        self.recording.begin(in_session=request.in_session)
        began = time.perf_counter()
        done = self._run(request)
        done.evaluation_seconds = time.perf_counter() - began
        done.effects = self.recording.end()
        return done

    def _run(self, request):
        try:
            body, self.value = ast.parse(request.code, request.filename).body, None
            for node, text in zip(body, texts_of(request.code, body), strict=True):
                if isinstance(node, ast.Expr):
                    code = compile(ast.Expression(node.value), request.filename, "eval")
                else:
                    code = compile(ast.Module([node], []), request.filename, "exec")
                with self.recording.of(node, code, text) as running:
                    self.value = running.value = eval(code, self.namespace)
            if self.value is None:
                return m.Done()
            self.recording.gave_value()
            text = repr(self.value)
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == request.filename]
            line = lines[-1] if lines else getattr(error, "lineno", None)
            lacks = getattr(error, "lacks", "")
            return m.Done(error=type(error).__name__, message=str(error), line=line, lacks=lacks)
        return m.Done(
            result=text[: self.max_chars],
            result_chars=len(text),
            class_name=f"{type(self.value).__module__}.{type(self.value).__qualname__}",
            has_latex=True,
        )

    def finish(self, request):
        make = getattr(self.value, "_latex_", lambda: f"\\mathrm{{{self.value!r}}}")
        return m.Finished(latex=make()[: self.max_chars])

    def answer(self, question):
        names = [name for name in self.namespace if name not in self.builtin_names]
        if isinstance(question, m.ListVariables):
            listed = [m.Name(name, type(self.namespace[name]).__name__) for name in names]
            return m.Answer(names=listed, count=len(names))
        if isinstance(question, m.ListPackages):
            return m.Answer(names=PACKAGES)
        if isinstance(question, m.Complete):
            known = [n for n in [*names, "factor", "factorial"] if n.startswith(question.text)]
            return m.Answer(names=[m.Name(name, "(n)") for name in known])
        topic = "preparse" if isinstance(question, m.Preparse) else "documentation"
        return m.Answer(text=f"{topic} of {question.text}", count=1)


def fork_unless_blocked(fork=os.fork):
    if os.path.exists(os.environ.get("FAKE_NO_FORKS_WHILE", "")):
        raise BlockingIOError(11, "no more processes")
    return fork()


if __name__ == "__main__":
    os.fork = fork_unless_blocked
    if "FAKE_LANDLOCK_ABI" in os.environ:
        landlock.abi = lambda: int(os.environ["FAKE_LANDLOCK_ABI"])
    loop.serve(FakeRuntime)
