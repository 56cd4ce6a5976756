"""What a sweep needs to know about Sage."""

from __future__ import annotations

import copy
from typing import Any

from sage.misc.randstate import current_randstate
from sage.structure.element import Expression
from sage.structure.parent import Parent
from sage.symbolic.function import Function

from ...protocol.messages import Done, Finding
from ...syntax import paste
from .. import checks, origins
from ..evaluation import errors
from ..evaluation.evaluate import Evaluator, Namespace
from ..output.latex import as_it_is_now
from ..state import reset
from . import libraries
from .items import FUNCTION_FILE, Items
from .sage_purity import SageReach
from .sage_values import SageWriter


class SageItems(Items):
    reach, writer = SageReach, SageWriter

    def __init__(
        self, namespace: Namespace, evaluator: Evaluator, recorder: checks.Recorder | None
    ) -> None:
        super().__init__(namespace)
        self._evaluator, self._recorder = evaluator, recorder
        self._random_state: object = None

    def run_code(self, code: str, filename: str) -> Any:
        return self._evaluator.run(paste.clean(code)[0], filename)

    def describe(self, error: BaseException, filename: str) -> Done:
        return errors.describe(error, filename, self._namespace)

    def is_fatal(self, error: BaseException) -> bool:
        return errors.follows_a_fatal_signal(error)

    def count(self, inputs: Any) -> int | None:
        if not isinstance(inputs, Parent):
            return super().count(inputs)
        # What a category supplies counts by listing, which takes as long as the sweep.
        method = inputs.cardinality
        return None if method.__module__.startswith("sage.categories") else int(method())

    def as_it_is_now(self, item: Any) -> Any:
        """A generator may change one object and yield it again."""
        if hasattr(type(item), "add_edge") and not item.is_immutable():
            return copy.copy(item)
        return as_it_is_now(item)

    def argument_count(self, function: Any) -> int:
        if isinstance(function, Expression) and not function.is_callable():
            raise TypeError
        if isinstance(function, (Expression, Function)):
            return int(function.number_of_arguments())
        return super().argument_count(function)

    def seed(self, number: int) -> None:
        reset.reseed(number)

    def reseed(self, *, is_new_fork: bool) -> None:
        """A fork's items draw on from one stream. A seed that one of them set must not outlast it."""
        if is_new_fork or current_randstate() is not self._random_state:
            reset.reseed()
            self._random_state = current_randstate()

    def as_callers(self, function: Any) -> Any:
        """Only what the caller's own code asks of Sage is checked, and `simplify` alone has none."""
        if origins.is_callers(function):
            return function
        code = compile("lambda *arguments: function(*arguments)", FUNCTION_FILE, "eval")
        return eval(code, {"function": function})

    def begin_recording(self) -> None:
        if self._recorder:
            self._recorder.begin(FUNCTION_FILE)

    def end_recording(self) -> list[Finding]:
        if not (self._recorder and self._recorder.end()):
            return []
        return [Finding(*finding) for finding in self._recorder.pending()]

    def slow_libraries(self, *, will_check: bool) -> list[str]:
        return libraries.in_use(will_check=will_check)

    def load(self, names: list[str]) -> None:
        libraries.load(names)
