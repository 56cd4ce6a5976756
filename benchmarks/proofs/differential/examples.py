"""Run one input's examples and print what each gives. Both sides run this very text."""

import ast
import sys
import warnings

from sage.repl.preparse import preparse
from sage.repl.rich_output import get_display_manager
from sage.repl.rich_output.backend_base import BackendSimple

END_OF_EXAMPLE = "\x1e"


def run(sources, namespace):
    def show_value(value):
        if value is not None:
            namespace["_"] = value
            print(repr(value))

    def show_warning(message, category, *place):
        print(f"{category.__name__}: {message}")

    get_display_manager().switch_backend(BackendSimple())  # It draws no picture.
    sys.displayhook, warnings.showwarning = show_value, show_warning
    for source in sources:
        try:
            statements = ast.Interactive(ast.parse(preparse(source)).body)
            exec(compile(statements, "<example>", "single"), namespace)
        except BaseException as error:
            print(f"{type(error).__name__}: {error}")
        print(end=END_OF_EXAMPLE, flush=True)
