"""A claim is a call whose code is the set-up, and whose outcome is a verdict."""

import dataclasses

from ...protocol import messages as m
from ...values.requests import Execute
from ...values.results import Outcome, Result
from . import reply
from .call import Call

_SETUP_FILE = "<setup>"  # It must differ from the name of each of a session's calls.
_SHARE_OF_THE_TIME = 0.8  # The judge gives up in time to say what it has found.


class Judge(Execute, frozen=True):
    claim: str = ""
    given: str = ""


class ClaimCall(Call):
    def message(self, filename: str) -> m.Evaluate:
        assert isinstance(self._request, Judge)
        seconds = self.seconds_left * _SHARE_OF_THE_TIME
        return dataclasses.replace(
            super().message(_SETUP_FILE),
            claim=self._request.claim,
            given=self._request.given,
            seconds=seconds,
        )

    def conclude(self, result: Result, done: m.Done | None) -> tuple[Result, Outcome | None]:
        if not (done and done.judgement):
            return result, None
        verdict = reply.verdict(done.judgement, self._settings.max_result_chars)
        # This is what the history keeps of it, and the TUI shows.
        steps = [step for step in verdict.proof or () if step != verdict.evidence]
        told = "\n".join([f"{verdict.verdict}: {verdict.evidence}", *steps])
        return dataclasses.replace(result, result=told), verdict
