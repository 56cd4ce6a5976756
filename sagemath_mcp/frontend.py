"""The Executor as our own front ends use it: with history, a client's name, events and editing aids."""

from .engine import request
from .engine.process.channel import Garbage, list_of, required
from .events import Subscriber
from .executor import Executor
from .results import Failure, Match, encodable
from .settings import Settings


class FrontEndExecutor(Executor):
    def __init__(self, client: str, settings: Settings | None = None, *, warm: bool = True) -> None:
        """Without `warm` there is no warm-up and no spare, which suits a single call."""
        self._warm = warm
        super().__init__(settings, history=True)
        self._engine.client = client

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def default_timeout(self) -> float:
        return request.default_timeout(self._settings)

    def validate(self, **arguments: object) -> None:
        """Raise the Failure that `execute` would give for these arguments, without a call."""
        request.validate({"code": "pass", **arguments}, self._settings)

    def session_folders(self) -> dict[str, str]:
        """Map each open session to the `cwd` that it began with."""
        return {name: session.cwd for name, session in self._engine.sessions.by_name.items()}

    def name_client(self, client: str) -> None:
        client = encodable(client[:80])
        if client != self._engine.client:
            self._engine.client = client
            self._engine.announce()

    def subscribe(self, subscriber: Subscriber) -> None:
        self._engine.events.subscribe(subscriber)

    def cancel(self, call_id: str, reason: str) -> None:
        self._engine.scheduler.cancel(call_id, reason)

    async def complete(self, text: str, session: str = "") -> list[Match]:
        """Return the names that continue a dotted name, or none if Sage can't be asked."""
        try:
            named = self._engine.sessions.by_name.get(session)
            answer = await self._engine.inspector.ask("completions", text, named)
            return [
                Match(name=required(item, "name", str), signature=required(item, "signature", str))
                for item in list_of(answer, "matches", dict)
            ]
        except (Failure, Garbage):
            return []

    async def preparse(self, code: str) -> str:
        """Return the Python that Sage makes of the code, or raise a Failure."""
        return required(await self._engine.inspector.ask("preparse", code), "text", str)
