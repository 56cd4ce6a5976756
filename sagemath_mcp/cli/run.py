"""`run`: one call, or a notebook."""

import argparse
import dataclasses
import functools
import json
import os
import sys
from pathlib import Path

from ..syntax.notebooks import is_notebook
from ..system import links
from ..values import cells
from ..values.requests import RunNotebook, RunScript
from ..values.results import Check, Error, Failure, Image, Result, encodable
from ..values.settings import Settings, load_or_explain
from ..values.text import printable
from . import kept
from .hints import IN_A_SHELL
from .usage import UsageError, as_typed, exit_status, read_script, run_until_signal


def main(arguments: argparse.Namespace) -> int:
    request = _notebook(arguments) if is_notebook(arguments.file or "") else _script(arguments)
    if arguments.install_sage:
        from .setup import ensure_sage

        ensure_sage(Settings())
    if arguments.images:
        try:
            os.makedirs(arguments.images, exist_ok=True)
        except OSError as error:
            raise UsageError(f"--images {arguments.images}: {error.strerror}") from None
    if arguments.session == "":
        raise UsageError("--session needs a name.")
    if request.keep:
        return run_until_signal(_run_kept(request, arguments), kept.SIGNALS)
    return run_until_signal(_run(request, arguments))


def _script(arguments: argparse.Namespace) -> RunScript:
    return RunScript(
        _read_code(arguments),
        timeout_seconds=arguments.timeout,
        include_latex=arguments.latex,
        session=arguments.session or "",
        cwd=os.path.abspath(arguments.cwd) if arguments.cwd else "",
        keep=arguments.keep or bool(arguments.session),
        path=_script_path(arguments.file),
        argv=tuple(arguments.script_arguments),
    )


def _notebook(arguments: argparse.Namespace) -> RunNotebook:
    if arguments.script_arguments:
        raise UsageError("A notebook takes no arguments.")
    if arguments.keep and not arguments.session:
        raise UsageError("A notebook runs in a session, so to keep it give --session NAME.")
    return RunNotebook(
        arguments.session or encodable(Path(arguments.file).name)[:64],
        _script_path(arguments.file),
        timeout_seconds=arguments.timeout,
        cwd=os.path.abspath(arguments.cwd) if arguments.cwd else "",
        keep=bool(arguments.session),
    )


def _read_code(arguments: argparse.Namespace) -> str:
    if arguments.file is None and arguments.code != "-":
        return as_typed(arguments.code)
    if arguments.file in (None, "-"):
        return read_script("stdin", sys.stdin.buffer.read)
    return read_script(arguments.file, Path(arguments.file).read_bytes)


def _script_path(file: str | None) -> str:
    return "" if file is None or file == "-" else encodable(os.path.abspath(file))


async def _run(request: RunScript | RunNotebook, arguments: argparse.Namespace) -> int:
    from ..executor import Executor  # A kept call is quicker without it.

    async with Executor(history=True, client="run", warm=False) as executor:
        result = await kept.to_its_end(executor, await executor.ask(request))
        return _report(result, arguments, executor.settings)


async def _run_kept(request: RunScript | RunNotebook, arguments: argparse.Namespace) -> int:
    settings, problem = load_or_explain()
    if problem:
        result = Result(error=Failure("unavailable", problem, type="ConfigurationError").error)
    else:
        result = await kept.run(request, settings)
    return _report(result, arguments, settings)


def _report(result: Result, arguments: argparse.Namespace, settings: Settings) -> int:
    if arguments.images:
        result = _copy_images(result, Path(arguments.images).absolute())
    elif result.images and not Path(result.images[0].path).is_relative_to(settings.home):
        note = "The pictures are removed at exit, as no history is kept. Use --images DIR."
        result = dataclasses.replace(result, notes=(*result.notes, note))
    if arguments.json:
        print(json.dumps(result.to_dict(), indent=2), flush=True)
    else:
        _print(result, is_kept=bool(arguments.session))
    return exit_status(result)


def _copy_images(result: Result, folder: Path) -> Result:
    notes = list(result.notes)

    @functools.cache
    def copied(image: Image) -> Image:
        try:
            copy = folder / Path(image.path).name
            data = links.read_file(image.path)
            with open(folder.resolve() / copy.name, "wb", opener=links.opener) as file:
                file.write(data)
            return Image(mime_type=image.mime_type, path=str(copy))
        except OSError as error:
            notes.append(f"A picture could not be copied to {folder}: {error}")
            return image

    own = tuple(map(copied, result.images))
    with_copies = result.cells and tuple(
        dataclasses.replace(cell, images=cell.images and tuple(map(copied, cell.images)))
        for cell in result.cells
    )
    return dataclasses.replace(result, images=own, cells=with_copies, notes=tuple(notes))


def _stream(name: str, start: str, tail: str | None) -> list[str]:
    return [start, f"[... {name} was cut here. It ended with:]", tail] if tail else [start]


def _describe_error(error: Error) -> list[str]:
    summary = f"{error.type}: {error.message}"
    if error.kind == "code":
        lines = [error.traceback or summary]
    else:  # The code was stopped from outside, so its traceback doesn't end with the cause.
        place = error.traceback or (f"The code was at line {error.line}." if error.line else "")
        lines = [place] if place.rstrip().endswith(summary) else [place, summary]
    lines += [f"  {name} = {text}" for name, text in (error.variables or {}).items()]
    return lines + ([f"Hint: {error.hint_in(IN_A_SHELL)}"] if error.hint else [])


def _describe_checks(checks: tuple[Check, ...]) -> list[str]:
    """A disagreement comes last, where a reader's eye is."""
    labels = {
        "agrees": "Checked",
        "doubtful": "Doubtful",
        "disagrees": "!!! CHECK FAILED, DO NOT TRUST THIS ANSWER",
    }
    return [
        f"{labels.get(check.verdict, 'Not checked')}: {check.operation} on line {check.line}: "
        + check.evidence
        + (f"\nCorrection: {check.correction}" if check.correction else "")
        for check in sorted(checks, key=lambda check: check.verdict == "disagrees")
    ]


def _print(result: Result, *, is_kept: bool) -> None:
    remarks = _stream("stderr", result.stderr, result.stderr_tail)
    remarks += _describe_error(result.error) if result.error else []
    remarks += [f"No LaTeX: {result.latex_error}"] if result.latex_error else []
    remarks += ["Note: The LaTeX was cut."] if result.latex_truncated else []
    is_unkept = result.cells is not None and not is_kept
    if result.session and result.session.state == "new" and not is_unkept:
        remarks.append(f"Note: Session {result.session.name!r} is new.")
    remarks += [f"Note: {note}" for note in result.notes_in(IN_A_SHELL)]
    remarks += [f"Picture: {image.path}" for image in result.images if not result.cells]
    remarks += _describe_checks(result.checks or ())
    output = _stream("stdout", result.stdout, result.stdout_tail)
    if result.cells:
        output += [cells.described(cell, IN_A_SHELL) for cell in result.cells]
        output.append(f"{cells.summary(result.cells)}.")
    for stream, texts in (
        (sys.stdout, [*output, result.shown_latex, result.result, result.latex]),
        (sys.stderr, remarks),
    ):
        for text in filter(None, texts):
            shown = printable(text) if stream.isatty() else text
            print(shown.removesuffix("\n"), file=stream, flush=True)
