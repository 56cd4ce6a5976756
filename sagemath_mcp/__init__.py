"""SageMath for AI clients and people: each call in a process of its own, in milliseconds.

The names in `__all__` are the public interface. Every module below this one is private.
"""

import importlib

TYPE_CHECKING = False  # Without importing typing: the guardian and the command line start here.
if TYPE_CHECKING:
    from .executor import Executor
    from .values.results import Error, Guesses, Help, Info, JobList, Result, SessionList, Verdict
    from .values.settings import Settings

__version__ = "0.2.0"
__all__ = [
    "Error",
    "Executor",
    "Guesses",
    "Help",
    "Info",
    "JobList",
    "Result",
    "SessionList",
    "Settings",
    "Verdict",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"Executor": "executor", "Settings": "values.settings"}.get(name, "values.results")
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
