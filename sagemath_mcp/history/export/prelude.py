"""The functions that an exported script defines for itself, since it runs in plain Sage.

These texts are Sage code. They take Python's own functions from `builtins`, as a session may have
used any of those names for something else.
"""

AS_AT_THE_PROMPT = """\
from sage.calculus.predefined import x  # Not every Sage gives a script this,
if __name__ == "sage.all":  # or a module of its own.
    import sys, sage
    sys.modules["__main__"] = sage.all
    sys.modules["sage.all"] = sage.all = type(sys)("sage.all")
    vars(sage.all).update(globals())
    __name__ = "__main__"
__import__("sage.repl.user_globals").repl.user_globals.set_globals(globals())  # As html.eval needs.
"""

NO_EARLIER_VALUES = """\
_ = __ = ___ = None; del _, __, ___  # Whoever loads this may have some, and the session had none.
"""

# It gives the text that `Display.text_of` does in worker/output.
SHOW = """\
def _show(value):
    "Print a value as the prompt does."
    from builtins import hasattr, isinstance, print, str
    from IPython.core.display import SVG, TextDisplayObject
    from sage.repl.rich_output.display_manager import get_display_manager, restricted_output
    from sage.structure.sage_object import SageObject
    manager = get_display_manager()
    if isinstance(value, (SVG, TextDisplayObject)) and isinstance(value.data, str):
        print(value.data)
    elif value is not None:
        plots = manager.preferences.supplemental_plot
        with restricted_output(manager, [manager.types.OutputPlainText]):
            plain = manager._rich_output_formatter(value, {})[0r]
            if isinstance(value, SageObject) and hasattr(value, "_rich_repr_"):
                manager.preferences.supplemental_plot = plots
                manager._call_rich_repr(value, {})  # Laying out a graph takes random numbers.
        print(plain.text.get_str())
"""

FAILS_WITH = """\
@__import__("contextlib").contextmanager
def _fails_with(name):
    "A step that failed half-way still had effects."
    from builtins import BaseException, print
    try:
        yield
    except BaseException as error:
        if error.__class__.__name__ != name:
            raise
        print(f"{name}: {error}")
    else:
        print(f"Warning: this step raised {name} in the session, so later values may differ.")
"""

# It does what `Evaluator.run` and `Outputs` do in worker/evaluation.
PROMPT = """\
def _prompt(names, own_path, is_numbered):
    "Return a function that runs a step as the prompt did. Sage reads a file's code differently."
    from builtins import OSError, SystemExit, any, chr, compile, eval, hasattr, int, isinstance
    from builtins import open, zip
    import __future__, ast, builtins, os, re, sys, tempfile
    import sage.repl.load as loader
    from sage.repl.preparse import preparse
    show, latest, values, flags = _show, [], {}, 0r
    if is_numbered:
        (names if hasattr(builtins, "Out") else builtins.__dict__)["Out"] = values

    def unescaped(text):  # `39; stands for the character with the code 39.
        return re.sub("`([0-9]+);", lambda found: chr(int(found[1r])), text[1r:])

    def is_this_file(name):
        return not isinstance(name, int) and os.path.realpath(os.path.expanduser(name)) == own_path

    def remember(value):
        latest[:] = [value, *latest[:2r]]
        names.update(zip(("_", "__", "___"), latest))

    def compiled(statement, number, is_shown):
        nonlocal flags
        if isinstance(statement, ast.Expr):
            tree, mode = ast.Expression(statement.value), "eval"
        elif is_shown:
            tree, mode = ast.Interactive([statement]), "single"
        else:
            tree, mode = ast.Module([statement], []), "exec"
        code = compile(tree, f"<step {number}>", mode, flags, True)
        flags |= code.co_flags & __future__.annotations.compiler_flag
        return code

    def step(number, code, quiet=False, loaded={}, is_before_this_file=False):
        def note(value, is_shown=False):  # Within a step, _ may be the code's own variable.
            is_ours = "_" not in names or any(names["_"] is item for item in latest[:1r])
            if value is not None and (is_ours or is_shown and names["_"] is inherited):
                remember(value)

        def load(name, *arguments, **keywords):  # This file may have replaced the one it loaded.
            if os.fspath(name) in loaded:
                with tempfile.TemporaryDirectory() as folder:
                    with open(folder + "/loaded.sage", "w", encoding="utf-8") as file:
                        file.write(unescaped(loaded[os.fspath(name)]))
                    sages_load(file.name, *arguments, **keywords)
            elif is_this_file(name):
                raise OSError(f"did not find file {name!r} to load or attach")
            else:
                sages_load(name, *arguments, **keywords)

        def stat(name, *arguments, **keywords):
            return real_stat("" if is_this_file(name) else name, *arguments, **keywords)

        body = ast.parse(preparse(unescaped(code))).body
        shown = [] if quiet else body[-1r:]  # The statements of the last line.
        for statement in body[-2r::-1r]:
            if shown and statement.end_lineno == shown[-1r].lineno:
                shown.append(statement)
        codes = [compiled(statement, number, statement in shown) for statement in body]
        inherited, sages_load, hook, real_stat = names.get("_"), loader.load, sys.displayhook, os.stat
        is_code = loader.is_loadable_filename  # A notebook is none, for plain Sage.
        loader.is_loadable_filename = lambda name: os.fspath(name) in loaded or is_code(name)
        os.stat = stat if is_before_this_file else real_stat
        loader.load, sys.displayhook = load, lambda value: note(value) or show(value)
        try:
            for statement, each in zip(body, codes):
                value = eval(each, names)
                if value is not None and statement in shown[:1r]:
                    remember(value)
                    if is_numbered:
                        values[number] = names[f"_{number}"] = value
                else:
                    note(value, statement in shown)
                if statement in shown:
                    show(value)
        except SystemExit as end:
            if end.code is not None and end.code != 0r:
                raise
        finally:
            loader.load, sys.displayhook, os.stat = sages_load, hook, real_stat
            loader.is_loadable_filename = is_code

    return step
"""
