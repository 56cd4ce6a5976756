"""`run`: one call."""

import argparse
import dataclasses
import json
import os
import sys
from pathlib import Path

from ..system import links
from ..values.requests import RunScript
from ..values.results import Check, Error, Failure, Image, Result, encodable
from ..values.settings import Settings, load_or_explain
from ..values.text import printable
from . import kept
from .hints import IN_A_SHELL
from .usage import UsageError, as_typed, exit_status, read_script, run_until_signal


def main(arguments: argparse.Namespace) -> int:
    code = _read_code(arguments)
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
    request = RunScript(
        code,
        timeout_seconds=arguments.timeout,
        include_latex=arguments.latex,
        session=arguments.session or "",
        cwd=os.path.abspath(arguments.cwd) if arguments.cwd else "",
        keep=arguments.keep or bool(arguments.session),
        path=_script_path(arguments.file),
        argv=tuple(arguments.script_arguments),
    )
    if request.keep:
        return run_until_signal(_run_kept(request, arguments), kept.SIGNALS)
    return run_until_signal(_run(request, arguments))


def _read_code(arguments: argparse.Namespace) -> str:
    if arguments.file is None and arguments.code != "-":
        return as_typed(arguments.code)
    if arguments.file in (None, "-"):
        return read_script("stdin", sys.stdin.buffer.read)
    return read_script(arguments.file, Path(arguments.file).read_bytes)


def _script_path(file: str | None) -> str:
    return "" if file is None or file == "-" else encodable(os.path.abspath(file))


async def _run(request: RunScript, arguments: argparse.Namespace) -> int:
    from ..executor import Executor  # A kept call is quicker without it.

    async with Executor(history=True, client="run", warm=False) as executor:
        return _report(await executor.ask(request), arguments, executor.settings)


async def _run_kept(request: RunScript, arguments: argparse.Namespace) -> int:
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
        _print(result)
    return exit_status(result)


def _copy_images(result: Result, folder: Path) -> Result:
    copies, notes = [], list(result.notes)
    for image in result.images:
        try:
            copy = folder / Path(image.path).name
            data = links.read_file(image.path)
            with open(folder.resolve() / copy.name, "wb", opener=links.opener) as file:
                file.write(data)
            copies.append(Image(mime_type=image.mime_type, path=str(copy)))
        except OSError as error:
            copies.append(image)
            notes.append(f"A picture could not be copied to {folder}: {error}")
    return dataclasses.replace(result, images=tuple(copies), notes=tuple(notes))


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


def _print(result: Result) -> None:
    remarks = _stream("stderr", result.stderr, result.stderr_tail)
    remarks += _describe_error(result.error) if result.error else []
    remarks += [f"No LaTeX: {result.latex_error}"] if result.latex_error else []
    remarks += ["Note: The LaTeX was cut."] if result.latex_truncated else []
    if result.session and result.session.state == "new":
        remarks.append(f"Note: Session {result.session.name!r} is new.")
    remarks += [f"Note: {note}" for note in result.notes_in(IN_A_SHELL)]
    remarks += [f"Picture: {image.path}" for image in result.images]
    remarks += _describe_checks(result.checks or ())
    output = _stream("stdout", result.stdout, result.stdout_tail)
    for stream, texts in (
        (sys.stdout, [*output, result.shown_latex, result.result, result.latex]),
        (sys.stderr, remarks),
    ):
        for text in filter(None, texts):
            shown = printable(text) if stream.isatty() else text
            print(shown.removesuffix("\n"), file=stream, flush=True)
