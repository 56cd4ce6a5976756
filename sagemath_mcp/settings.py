"""Settings: an argument, then the environment, then config.toml, then the default.

Importing pydantic-settings takes 0.3 s, which is most of the REPL's time to its first prompt.
"""

import contextlib
import dataclasses
import difflib
import math
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

PREFIX = "SAGEMATH_MCP_"
CONFIG_VERSION = 1

# A reader takes a value, and whether it is text from the environment. Its error says what it allows.
_Reader = Callable[[Any, bool], object]


class ConfigurationError(ValueError):
    """A setting can't be used, or Sage can't be found."""


def _number(kind: type[int] | type[float], low: float, high: float) -> _Reader:
    def read(value: Any, is_text: bool) -> object:
        if is_text:
            with contextlib.suppress(ValueError):
                value = kind(value)
        if type(value) not in (int, kind) or not low <= value <= high:
            noun = "a whole number" if kind is int else "a number"
            raise ValueError(f"{noun} from {low:,} to {high:,}")
        return math.floor(value) if value == math.floor(value) else value

    return read


def _switch(value: Any, is_text: bool) -> bool:
    word = str(value).lower() if is_text or type(value) in (bool, int) else None
    if word not in ("0", "1", "false", "true"):
        raise ValueError("0 or 1 (or false or true)")
    return word in ("1", "true")


def _sandbox(value: Any, is_text: bool) -> object:
    if value not in ("off", "strict"):
        raise ValueError("off or strict")
    return value


def _path(value: Any, is_text: bool) -> str:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise ValueError("a path")
    return os.path.expanduser(value)


def _folders(value: Any, is_text: bool) -> tuple[str, ...]:
    listed = [part for part in value.split(":") if part] if isinstance(value, str) else value
    if not isinstance(listed, list | tuple):
        raise ValueError("a list of folders")
    folders = [_path(folder, is_text) for folder in listed]
    for folder in folders:
        if not (os.path.isabs(folder) and os.path.isdir(folder)):
            raise ValueError(f"absolute paths of existing folders, which {folder!r} is not")
    return tuple(map(os.path.realpath, folders))


def _setting(default: object, read: _Reader) -> Any:
    return dataclasses.field(default=default, metadata={"read": read})


def _third_of_memory_mb() -> int:
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            sizes.append(int(Path("/sys/fs/cgroup", limit).read_text()))
    return min(sizes) // 3 // 2**20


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
    sage_executable: str = _setting("", _path)
    workers: int = _setting(2, _number(int, 1, 256))
    max_timeout_seconds: float = _setting(120, _number(float, 0.1, 86_400))
    max_background_seconds: float = _setting(3600, _number(float, 0, 31_536_000))
    max_code_chars: int = _setting(65_536, _number(int, 1, 10_000_000))
    max_stream_bytes: int = _setting(80_000, _number(int, 1, 100_000_000))
    max_result_chars: int = _setting(20_000, _number(int, 1, 100_000_000))
    max_worker_json_bytes: int = _setting(1_000_000, _number(int, 10_000, 1_000_000_000))
    max_memory_mb: int = _setting(_third_of_memory_mb(), _number(int, 0, 100_000_000))
    max_processes: int = _setting(256, _number(int, 0, 100_000))
    max_disk_mb: int = _setting(2048, _number(int, 0, 100_000_000))
    max_queue: int = _setting(256, _number(int, 0, 100_000))
    max_sessions: int = _setting(8, _number(int, 0, 256))
    sandbox: str = _setting("off", _sandbox)
    sandbox_read: tuple[str, ...] = _setting((), _folders)
    sandbox_write: tuple[str, ...] = _setting((), _folders)
    history: bool = _setting(True, _switch)

    def __init__(self, *, home: str | os.PathLike[str] | None = None, **given: object) -> None:
        folder = home_folder() if home is None else Path(home).absolute()
        object.__setattr__(self, "home", folder)
        config = folder / "config.toml"
        stored = _read_config(config)
        _refuse_unknown(stored, f"in {config}")
        _refuse_unknown(given, "given to Settings")
        for key, read in _READERS.items():
            value: object
            if key in given:
                source, value, is_text = key, given[key], False
            elif os.environ.get(variable_of(key)):
                source, value, is_text = variable_of(key), os.environ[variable_of(key)], True
            elif key in stored:
                source, value, is_text = f"{key} in {config}", stored[key], False
            else:
                continue
            try:
                object.__setattr__(self, key, read(value, is_text))
            except ValueError as allowed:
                raise ConfigurationError(f"{source} is {value!r}, but must be {allowed}.") from None


_READERS: dict[str, _Reader] = {
    field.name: field.metadata["read"] for field in dataclasses.fields(Settings) if field.metadata
}
KEYS = tuple(_READERS)
LIMIT_KEYS = tuple(key for key in KEYS if key == "workers" or key.startswith("max_"))
CONFINEMENT_KEYS = ("sandbox", "sandbox_read", "sandbox_write")


def load_or_explain() -> tuple[Settings, str | None]:
    """Return the settings, or else the defaults (without history) and what is wrong."""
    try:
        return Settings(), None
    except ConfigurationError as error:
        defaults = object.__new__(Settings)
        vars(defaults).update(home=home_folder(), history=False)
        return defaults, str(error)


def _read_config(path: Path) -> dict[str, object]:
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
        if key not in _READERS:
            close = difflib.get_close_matches(key.lower(), KEYS, 1)
            advice = f"Did you mean {close[0]}?" if close else f"The keys are: {', '.join(KEYS)}."
            raise ConfigurationError(f"Unknown setting {key!r} {where}. {advice}")
