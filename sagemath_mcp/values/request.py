"""What every request knows about itself. requests.py declares the kinds."""

import dataclasses
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast, get_args

from msgspec import Struct, structs

from . import arguments
from .arguments import Is
from .results import Error, Outcome, invalid
from .settings import Settings, variable_of

T = TypeVar("T", bound=Outcome, covariant=True)

MAX_SHOWN_CHARS = 2000


@dataclasses.dataclass(frozen=True)
class Tool:
    """What clients are told. Some cut a description at 2 KB."""

    name: str
    title: str
    description: str
    output: dict[str, str]  # Its chief fields, by JSON type. There may be more.
    is_read_only: bool = False
    is_destructive: bool = True  # Clients then ask before every call. A read-only tool never is.
    # The requests that name this tool. If there is only one, its action is "".
    actions: dict[str, type["Request[Outcome]"]] = dataclasses.field(default_factory=dict)


class Target(NamedTuple):
    """What decides whether a request is served here or by a keeper."""

    session: str = ""
    job: str = ""
    keep: bool = False
    new_session: str = ""  # A name that must be free everywhere.


# Declaring a request enters it here.
KINDS: dict[str, type["Request[Outcome]"]] = {}
TOOLS: dict[str, Tool] = {}


class Request(Struct, Generic[T], frozen=True, kw_only=True):
    outcome: ClassVar[type[Outcome]] = Outcome  # The class given for T.
    tool: ClassVar[Tool | None] = None
    action: ClassVar[str] = ""
    is_queued: ClassVar[bool] = False  # It becomes a job, and waits for its turn.
    runs_code: ClassVar[bool] = False
    inspects_sage: ClassVar[bool] = False  # It is no job, yet Sage must stay while it lasts.

    # Then even a query gets its row in the history.
    is_tool_call: Annotated[bool, Is.INTERNAL] = False

    def __init_subclass__(cls) -> None:
        KINDS[cls.__name__] = cls
        for base in vars(cls).get("__orig_bases__", ()):
            (cls.outcome,) = get_args(base)
        if tool := vars(cls).get("tool"):
            TOOLS[tool.name] = tool
            tool.actions[cls.action] = cls

    @property
    def target(self) -> Target:
        fields = {
            mark.value: getattr(self, name)
            for name, argument in arguments.of(type(self)).items()
            for mark in argument.marks
            if mark.value in Target._fields
        }
        return Target(**fields)

    @property
    def is_job(self) -> bool:
        """Say whether it runs in the background from the start."""
        return False

    @property
    def tool_name(self) -> str:
        return self.tool.name if self.tool else type(self).__name__

    def as_sent(self) -> str:
        """Show it in brief, even if it is not valid."""
        given: dict[str, Any] = {"action": self.action} if self.action else {}
        for name, argument in arguments.of(type(self)).items():
            if getattr(self, name) != "" or argument.is_required:
                given[name] = getattr(self, name)
        return arguments.spelled_out(given)

    def description(self, settings: Settings) -> dict[str, Any]:
        """Return what onlookers and the history see of a valid one, as fields of CallQueued."""
        return {"code": self.as_sent(), "session": self.target.session}

    def failed(self, error: Error) -> T:
        return cast(T, self.outcome(error=error))

    def checked(self, settings: Settings) -> Self:
        """Return it with its arguments as they will be used, or raise the Failure that refuses it."""
        if self.is_job and not settings.max_background_seconds:
            raise invalid(f"Background jobs are off: {variable_of('max_background_seconds')} is 0.")
        values = {
            name: arguments.checked(name, getattr(self, name), each, settings, is_job=self.is_job)
            for name, each in arguments.of(type(self)).items()
        }
        return structs.replace(self, **values)

    def with_timeout(self, *all_settings: Settings) -> Self:
        """If it may have a timeout and has none, give it the shortest of their defaults."""
        seconds = min(
            each.max_background_seconds if self.is_job else each.default_timeout
            for each in all_settings
        )
        defaults = {
            name: seconds
            for name, argument in arguments.of(type(self)).items()
            if Is.TIMEOUT in argument.marks and getattr(self, name) is None
        }
        return structs.replace(self, **defaults)
