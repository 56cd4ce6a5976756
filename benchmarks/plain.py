"""Call a function of proofs/ in a new, plain Sage, which has none of the worker's code."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

BOOT = "import os; exec(os.environ.pop('PLAIN_PROGRAM'), {})"
PROGRAM = """
import importlib, json, pathlib, sys
sys.path.insert(0, {folder!r})
path = pathlib.Path({path!r})
function = getattr(importlib.import_module({module!r}), {function!r})
path.write_text(json.dumps(function(**json.loads(path.read_text()))))
"""


def in_plain_sage(sage, name, **arguments):
    """`name` is module.function, within proofs/. Its arguments and its value travel as JSON."""
    module, _, function = f"benchmarks.proofs.{name}".rpartition(".")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "request.json")
        path.write_text(json.dumps(arguments))
        root = str(Path(__file__).resolve().parents[1])
        program = PROGRAM.format(folder=root, path=str(path), module=module, function=function)
        environment = {
            **os.environ,
            "PATH": f"{Path(sage).parent}:{os.environ['PATH']}",
            "PLAIN_PROGRAM": program,
            "TMPDIR": folder,
            "OMP_NUM_THREADS": "1",
            "PYTHONUNBUFFERED": "1",
            "SAGE_BROWSER": "true",
            "CYSIGNALS_CRASH_NDEBUG": "1",
        }
        subprocess.run(
            [sage, "-c", BOOT], env=environment, cwd=folder, stdin=subprocess.DEVNULL, check=True
        )
        return json.loads(path.read_text())
