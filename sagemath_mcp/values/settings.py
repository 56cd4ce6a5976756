"""Settings: an argument, then the environment, then config.toml, then the default."""

import contextlib
import dataclasses
import os
import re
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from . import declared

PREFIX = "SAGEMATH_MCP_"
CONFIG_VERSION = 1
# So that small sessions, with their checkpoints, take half the memory at most.
_SESSION_BYTES = 128 << 20

_Folders = Annotated[tuple[str, ...], Meta(title="folders")]
_Paths = Annotated[tuple[str, ...], Meta(title="folders or files")]


class ConfigurationError(ValueError):
    """A setting can't be used, or Sage can't be found."""


def usable_memory_bytes(root: Path = Path("/")) -> int:
    """The machine's, or less: Slurm and systemd put limits on our own cgroup or on one above it."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    try:
        memberships = (root / "proc/self/cgroup").read_text(errors="surrogateescape")
    except OSError:  # Not Linux.
        memberships = ""
    for pattern, mount, name in (
        (r"(?m)^0::/(.*)", "sys/fs/cgroup", "memory.max"),
        (r"[:,]memory(?:,[^:]*)?:/(.*)", "sys/fs/cgroup/memory", "memory.limit_in_bytes"),
    ):
        own = Path(*re.findall(pattern, memberships)[:1])
        for group in (own, *own.parents):
            with contextlib.suppress(OSError, ValueError):  # There is no limit here.
                sizes.append(int((root / mount / group / name).read_text()))
    return min(sizes)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def home_folder() -> Path:
    """This depends on HOME alone, because clients start servers with little else."""
    return Path(os.environ.get(PREFIX + "HOME") or "~/.sagemath-mcp").expanduser().absolute()


def variable_of(key: str) -> str:
    return "SAGE_EXECUTABLE" if key == "sage_executable" else PREFIX + key.upper()


@dataclasses.dataclass(frozen=True, init=False)
class Settings:
    """`Settings(workers=4)` takes the rest from the environment and config.toml.

    A value that can't be used raises a ValueError that names it, its source and its range.
    """

    home: Path
    sage_executable: str = ""
    workers: Annotated[int, Meta(ge=1, le=256)] = 2
    max_timeout_seconds: Annotated[float, Meta(ge=0.1, le=86_400)] = 120
    max_background_seconds: Annotated[float, Meta(ge=0, le=31_536_000)] = 3600
    max_code_chars: Annotated[int, Meta(ge=1, le=10**7)] = 65_536
    max_stream_bytes: Annotated[int, Meta(ge=1, le=10**8)] = 80_000
    max_result_chars: Annotated[int, Meta(ge=1, le=10**8)] = 20_000
    max_worker_json_bytes: Annotated[int, Meta(ge=10_000, le=10**9)] = 1_000_000
    max_memory_mb: Annotated[int, Meta(ge=0, le=10**8)] = usable_memory_bytes() // 3 // 2**20
    max_processes: Annotated[int, Meta(ge=0, le=100_000)] = 256
    max_disk_mb: Annotated[int, Meta(ge=0, le=10**8)] = 2048
    max_queue: Annotated[int, Meta(ge=0, le=100_000)] = 256
    max_sessions: Annotated[int, Meta(ge=0, le=256)] = min(
        max(usable_memory_bytes() // _SESSION_BYTES, 8), 64
    )
    sandbox: Literal["off", "guarded", "strict"] = "guarded"
    sandbox_read: _Paths = ()
    sandbox_write: _Paths = ()
    history: bool = True
    reply: Literal["full", "compact"] = "full"
    max_queue_seconds: Annotated[float, Meta(ge=0, le=86_400)] = 0  # No limit.
    pass_environment: tuple[str, ...] = ()
    checks: bool = True
    undo_steps: Annotated[int, Meta(ge=0, le=100)] = 5
    idle_minutes: Annotated[float, Meta(ge=0, le=525_600)] = 30
    map_workers: Annotated[int, Meta(ge=1, le=4096)] = _usable_cores()
    cluster: str = ""
    tool_folders: _Folders = ()  # Without any, `tools` in the home folder.

    def __init__(self, *, home: str | os.PathLike[str] | None = None, **given: object) -> None:
        vars(self)["home"] = home_folder() if home is None else Path(home).absolute()
        config = self.home / "config.toml"
        stored = read_config(config)
        _refuse_unknown(stored, f"in {config}")
        _refuse_unknown(given, "given to Settings")
        for key in KEYS:
            if key in given:
                vars(self)[key] = _read(key, key, given[key])
            elif text := os.environ.get(variable_of(key)):
                vars(self)[key] = _read(key, variable_of(key), text, is_text=True)
            elif key in stored:
                vars(self)[key] = _read(key, f"{key} in {config}", stored[key])

    @property
    def default_timeout(self) -> float:
        return min(30, self.max_timeout_seconds)


_HINTS = {field.name: field.type for field in dataclasses.fields(Settings)[1:]}
KEYS = tuple(_HINTS)
LIMIT_KEYS = tuple(key for key in KEYS if key == "workers" or key.startswith("max_"))
CONFINEMENT_KEYS = ("sandbox", "sandbox_read", "sandbox_write")


def _read(key: str, source: str, value: Any, *, is_text: bool = False) -> object:
    hint: Any = _HINTS[key]
    has_paths = hint is _Folders or hint is _Paths
    if isinstance(getattr(Settings, key), tuple) and isinstance(value, str):
        value = [part for part in re.split(":" if has_paths else "[:, ]", value) if part]
    try:
        value = declared.read(
            source, _without_paths(value), hint, may_be_text=is_text or hint is bool
        )
    except ValueError as error:
        more = " 0 or 1 will do too." if hint is bool else ""
        raise ConfigurationError(f"{error}{more}") from None
    if has_paths:
        return tuple(_existing(source, path, may_be_file=hint is _Paths) for path in value)
    if key == "sage_executable":
        return os.path.expanduser(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _without_paths(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(map(_without_paths, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _existing(source: str, typed: str, *, may_be_file: bool) -> str:
    path = os.path.expanduser(typed)
    if not (os.path.isabs(path) and (os.path.exists if may_be_file else os.path.isdir)(path)):
        kinds = "folders or files" if may_be_file else "folders"
        raise ConfigurationError(
            f"{source} must list absolute paths of existing {kinds}, which {typed!r} is not."
        )
    return os.path.realpath(path)


def load_or_explain() -> tuple[Settings, str | None]:
    """Return the settings, or else the defaults (without history) and what is wrong."""
    try:
        return Settings(), None
    except ConfigurationError as error:
        return unchecked({"history": False}, home_folder()), str(error)


def unchecked(values: dict[str, Any], home: Path) -> Settings:
    """Return settings that were checked where they are in force. This environment has no say."""
    settings = object.__new__(Settings)
    vars(settings)["home"] = home
    for key in values.keys() & KEYS:
        vars(settings)[key] = tuple(values[key]) if isinstance(values[key], list) else values[key]
    return settings


def values_of(settings: Settings) -> dict[str, Any]:
    return {key: getattr(settings, key) for key in KEYS}


def read_config(path: Path) -> dict[str, object]:
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise ConfigurationError(f"{path} can't be read: {error}") from None
    version = stored.pop("version", CONFIG_VERSION)
    if type(version) is not int or version != CONFIG_VERSION:
        raise ConfigurationError(f"{path} has version {version!r}; this release reads version 1.")
    return stored


def _refuse_unknown(values: dict[str, object], where: str) -> None:
    for key in values:
        if key not in KEYS:
            advice = declared.suggestion(key, KEYS) or f"The keys are: {', '.join(KEYS)}."
            raise ConfigurationError(f"Unknown setting {key!r} {where}. {advice}")
