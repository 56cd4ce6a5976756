"""All that an Executor can be asked. Each argument is declared here, once, for every front end."""

import os
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from msgspec import Meta, Struct, structs

from . import declared, results, sandbox
from .remedies import Advice, Remedy
from .results import Outcome, encodable, invalid
from .settings import Settings, variable_of

T = TypeVar("T", bound=Outcome, covariant=True)
_R = TypeVar("_R", bound="Request[Outcome]")

_SessionName = Annotated[str, Meta(max_length=64)]
_Session = Annotated[_SessionName, Meta(description="The session, for all actions but list.")]
_JobId = Annotated[str, Meta(max_length=100, description="The job's id, for wait and cancel.")]


def _about(description: str) -> Meta:
    return Meta(description=description)


class Request(Struct, Generic[T], frozen=True):
    outcome: ClassVar[type[Outcome]] = Outcome  # The class of T.


class ToolCall(Request[Outcome], frozen=True):
    """A tool's name and arguments as a client sent them. tools.py turns it into one of the others."""

    name: str
    arguments: dict[str, Any]


class Execute(Request[results.Result], frozen=True):
    outcome = results.Result
    code: Annotated[str, _about("Sage code, of one line or many.")]
    timeout_seconds: float | None = None  # `validate` fills in the default.
    include_latex: Annotated[bool, _about("Also return the value's LaTeX.")] = True
    session: Annotated[
        _SessionName, _about("Any name. Calls with the same one share variables.")
    ] = ""
    cwd: Annotated[str, _about("Absolute path of a folder to load, import and save files in.")] = ""
    background: Annotated[bool, _about("Answer at once with job.id.")] = False
    on_timeout: Annotated[
        Literal["kill", "background"], _about("background: go on as a job, and answer with job.id.")
    ] = "kill"
    keep: Annotated[bool, _about("Let a new session or job outlive this server.")] = False


class RunScript(Execute, frozen=True):
    """The code is the text of the file at `path`, and runs as Sage would run that file."""

    path: str = ""
    argv: tuple[str, ...] = ()


class Move(Execute, frozen=True):
    """A session's call that takes it to another `cwd`. As a step, it can be undone and exported."""


class RunFunction(Execute, frozen=True):
    """The code is the text of a tool's file. Its value is that of calling the tool."""

    path: str = ""
    function: str = ""
    arguments: str = "{}"  # As JSON. Without any text, the file is only loaded.
    given: str = ""  # The arguments as the client sent them, for people.

    def spelled_out(self) -> str:
        return f"{self.function}({self.given})" if self.arguments else f"load({self.path!r})"


class Detach(Request[results.Result], frozen=True):
    """Let a running call go on as a background job."""

    outcome = results.Result
    id: _JobId


class Check(Request[results.Verdict], frozen=True):
    outcome = results.Verdict
    claim: Annotated[str, _about("As in sum(k, k, 1, n) == n*(n+1)/2. Names need no var.")]
    setup: Annotated[str, _about("Sage code to run first.")] = ""
    session: Annotated[_SessionName, _about("Read its state.")] = ""
    timeout_seconds: float | None = None
    given: Annotated[str, _about("Hypotheses: 0 < x < 1, n in ZZ, a*b == 1")] = ""


class Map(Request[results.Result], frozen=True):
    """A sweep. It is always a job, whose reply comes at its end or after `wait_seconds`."""

    outcome = results.Result
    function: Annotated[str, _about("A lambda, def or name.")]
    inputs: Annotated[str, _about("Any Sage iterable.")]
    setup: str = ""
    session: _SessionName = ""
    cwd: str = ""
    output: Annotated[str, _about("Absolute .csv or .jsonl path.")] = ""
    item_timeout_seconds: Annotated[float, Meta(gt=0, le=10**7)] = 60
    retry: Annotated[bool, _about("Redo its failed rows.")] = False
    keep: bool = False
    wait_seconds: Annotated[float, Meta(ge=0, le=120)] = 20

    def spelled_out(self) -> str:
        return f"{self.setup}\nmap({self.function.strip()}, {self.inputs.strip()})".lstrip()


class StreamedMap(Map, frozen=True):
    """Its sender, and nobody else, also gets every new row, in CallRows events."""


class ClusterBatch(StreamedMap, frozen=True):
    """Part of a sweep, as a Dask worker runs it. `pickles` take the place of `inputs`."""

    pickles: tuple[str, ...] = ()
    seed: int = 0  # For `setup`.
    definitions: dict[str, str] = {}  # As in the sender's Prepared.
    variables: dict[str, str] = {}
    is_early: bool = False  # Its checks have the time of a short sweep.
    memory_mb: int = 0  # This worker's share of its machine.


class Help(Request[results.Help], frozen=True):
    outcome = results.Help
    query: Annotated[str, Meta(max_length=500, description="A dotted name, or some words.")]
    session: Annotated[_SessionName, _about("Also see this session's variables.")] = ""
    page: Annotated[int, Meta(ge=1, le=10_000, description="Of a long text.")] = 1


class Complete(Request[results.Help], frozen=True):
    """The names that continue a dotted name, as `matches`."""

    outcome = results.Help
    text: str
    session: _SessionName = ""


class ShowVariables(Request[results.Help], frozen=True):
    """A session's variables as `matches`, each printed as its `summary`, which may be slow."""

    outcome = results.Help
    session: _SessionName


class Preparse(Request[results.Help], frozen=True):
    """The Python that Sage makes of the code, as `documentation`."""

    outcome = results.Help
    code: str


class Info(Request[results.Info], frozen=True):
    outcome = results.Info


class ListSessions(Request[results.SessionList], frozen=True):
    outcome = results.SessionList


class ReadJournal(Request[results.Steps], frozen=True):
    outcome = results.Steps
    name: _Session


class CloseSession(Request[results.SessionList], frozen=True):
    outcome = results.SessionList
    name: _Session


class Undo(Request[results.SessionList], frozen=True):
    outcome = results.SessionList
    name: _Session
    steps: Annotated[int, Meta(ge=1, le=100, description="For undo: how many calls.")] = 1


class ForkSession(Request[results.SessionList], frozen=True):
    outcome = results.SessionList
    name: _Session
    to: Annotated[_SessionName, _about("For fork: the new session's name.")]


class ExportSession(Request[results.SessionList], frozen=True):
    outcome = results.SessionList
    name: _Session
    path: Annotated[str, _about("For export: the absolute path of an .ipynb, .sage or .md file.")]


class WaitJob(Request[results.Result], frozen=True):
    outcome = results.Result
    id: _JobId
    wait_seconds: Annotated[float, Meta(ge=0, le=120, description="How long to wait.")] = 20


class CancelJob(Request[results.Result], frozen=True):
    outcome = results.Result
    id: _JobId


class ListJobs(Request[results.JobList], frozen=True):
    outcome = results.JobList


def validate(request: _R, settings: Settings) -> _R:
    """Return the request with its defaults and its real folder, or raise the Failure that refuses it."""
    is_job = getattr(request, "background", False) is True or isinstance(request, Map)
    if is_job and not settings.max_background_seconds:
        raise invalid(f"Background jobs are off: {variable_of('max_background_seconds')} is 0.")
    checked = {}
    for field in structs.fields(request):
        value = getattr(request, field.name)
        if field.name == "timeout_seconds":
            checked[field.name] = _timeout(value, is_job, settings)
        else:
            checked[field.name] = _argument(field.name, value, field.type, settings)
    return structs.replace(request, **checked)


def _argument(name: str, value: object, hint: object, settings: Settings) -> object:
    try:
        value = declared.read(name, value, hint)
    except ValueError as error:
        raise invalid(str(error)) from None
    if not isinstance(value, str):
        return value
    if name in ("code", "query", "claim", "to", "function", "inputs") and not value.strip():
        raise invalid(f"{name} is empty.")
    is_code = name in ("code", "claim", "given", "setup", "arguments", "function", "inputs")
    if is_code and len(value) > settings.max_code_chars:
        raise invalid(
            f"{name} has {len(value):,} characters; at most {settings.max_code_chars:,} are allowed "
            f"({variable_of('max_code_chars')})."
        )
    if "\0" in value or encodable(value) != value:
        raise invalid(f"{name} holds a NUL or a lone surrogate, which is not text.")
    return _folder(value, settings) if name == "cwd" and value else value


def _timeout(value: object, is_job: bool, settings: Settings) -> object:
    key = "max_background_seconds" if is_job else "max_timeout_seconds"
    longest: float = getattr(settings, key)
    if value is None:
        return longest if is_job else settings.default_timeout
    try:
        return declared.read("timeout_seconds", value, Annotated[float, Meta(gt=0, le=longest)])
    except ValueError as error:
        hint = [Advice("", Remedy.ASK_FOR_A_JOB, f"{settings.max_background_seconds:g}")]
        raise invalid(
            f"{str(error).rstrip('.')} ({variable_of(key)}).",
            hint if settings.max_background_seconds > longest else None,
        ) from None


def _folder(cwd: str, settings: Settings) -> str:
    if not os.path.isabs(cwd) or not os.path.isdir(cwd):
        raise invalid(f"cwd is {cwd[:500]!r}, but must be the absolute path of an existing folder.")
    real = os.path.realpath(cwd)
    sandbox.check(settings, "cwd", cwd, real, to_write=False)
    return real
