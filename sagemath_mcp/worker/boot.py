"""The template's entry point, run by `sage -c`.

It loads the package by path and under another name, so that a caller who has sagemath_mcp installed in
Sage gets that one. The worker imports only the parts that need nothing but the standard library.
"""

import importlib
import importlib.util
import os
import sys

PACKAGE = "sagemath_mcp_worker"


def main() -> None:
    folder = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    spec = importlib.util.spec_from_file_location(
        PACKAGE, os.path.join(folder, "__init__.py"), submodule_search_locations=[folder]
    )
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    runtime = importlib.import_module(PACKAGE + ".worker.runtime")
    importlib.import_module(PACKAGE + ".worker.loop").serve(runtime.SageRuntime)


if __name__ == "__main__":
    main()
