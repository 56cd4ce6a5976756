"""The template's entry point, run by `sage -c`.

It loads this folder as a package of its own, so that Sage's Python never imports the rest of
sagemath_mcp, whose dependencies it doesn't have.
"""

import importlib
import importlib.util
import os
import sys

PACKAGE = "sagemath_mcp_worker"


def main() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    spec = importlib.util.spec_from_file_location(
        PACKAGE, os.path.join(folder, "__init__.py"), submodule_search_locations=[folder]
    )
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    runtime = importlib.import_module(PACKAGE + ".runtime")
    importlib.import_module(PACKAGE + ".loop").serve(runtime.SageRuntime)


if __name__ == "__main__":
    main()
