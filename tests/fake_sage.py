"""Stands in for `sage` in tests of the protocol and of process faults.

It runs the real request loop and confinement around plain Python, so it knows no mathematics.
"""

import ast
import os
import sys
import traceback

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
del sys.path[1]

from sagemath_mcp.system import confine  # noqa: E402
from sagemath_mcp.worker import loop  # noqa: E402

sys.path.pop(0)


class FakeRuntime:
    def __init__(self):
        self.namespace = {"__name__": "__main__", "os": os, "sys": sys}
        self.builtin_names = {*self.namespace, "__builtins__", "picture"}
        self.value = None

    def about(self):
        return {"version": "fake", "library": os.path.dirname(__file__)}

    def warm_up(self):
        if gate := os.environ.get("FAKE_WARM_UP_GATE"):
            with open(gate) as file:
                file.read()

    def become_worker(self, request):
        self.folder = request["folder"]
        os.environ["TMPDIR"] = os.path.join(self.folder, "tmp")
        os.chdir(os.path.join(self.folder, "work"))
        if request["confine"]:
            confine.apply(self.folder, request["confine"], request["fds"].pop(0))

    def rehearse(self):
        return iter(())

    def drop_child_programs(self):
        pass

    def execute(self, request, send):
        def picture(data, number=0):
            with open(os.path.join(self.folder, f"picture-{number}.png"), "wb") as file:
                file.write(data)
            send({"type": "picture", "number": number})

        self.namespace["picture"] = picture
        if request["cwd"]:
            os.chdir(request["cwd"])
        try:
            tree = ast.parse(request["code"], "<input>")
            last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
            exec(compile(tree, "<input>", "exec"), self.namespace)
            self.value = last and eval(
                compile(ast.Expression(last.value), "<input>", "eval"), self.namespace
            )
            if self.value is None:
                return {}
            text = repr(self.value)
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == "<input>"]
            line = lines[-1] if lines else getattr(error, "lineno", None)
            return {"error": type(error).__name__, "message": str(error), "line": line}
        return {
            "result": text[: request["max_chars"] + 1],
            "result_chars": len(text),
            "class_name": f"{type(self.value).__module__}.{type(self.value).__qualname__}",
            "has_latex": True,
        }

    def finish(self, request):
        make = getattr(self.value, "_latex_", lambda: f"\\mathrm{{{self.value!r}}}")
        return {"latex": make()[: request["max_chars"] + 1]}

    def inspect(self, request):
        text = request["text"]
        names = [name for name in self.namespace if name not in self.builtin_names]
        if request["topic"] == "variables":
            listed = [{"name": n, "type": type(self.namespace[n]).__name__} for n in names]
            return {"variables": listed, "count": len(names)}
        if request["topic"] == "completions":
            known = [name for name in [*names, "factor", "factorial"] if name.startswith(text)]
            return {"matches": [{"name": name, "signature": "(n)"} for name in known]}
        return {"text": f"{request['topic']} of {text}"}


def fork_unless_blocked(fork=os.fork):
    if os.path.exists(os.environ.get("FAKE_NO_FORKS_WHILE", "")):
        raise BlockingIOError(11, "no more processes")
    return fork()


if __name__ == "__main__":
    os.fork = fork_unless_blocked
    loop.serve(FakeRuntime)
