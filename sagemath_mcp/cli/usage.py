"""What the commands share."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable, Sequence

from ..syntax.scripts import decode_script
from ..values.results import Outcome, Result

CHECK_DISAGREES = 3


class UsageError(Exception):
    """Ends a command with its message and status 2."""


def exit_status(outcome: Outcome) -> int:
    if outcome.error:
        return 2 if outcome.error.kind in ("invalid", "unavailable") else 1
    if not isinstance(outcome, Result):
        return 0
    if any(cell.is_faulty for cell in outcome.cells or ()):
        return 1
    return CHECK_DISAGREES if outcome.is_disputed else 0


def as_typed(argument: str) -> str:
    """Read it as UTF-8, whatever the locale."""
    return os.fsencode(argument).decode(errors="surrogateescape")


def read_script(name: str, read: Callable[[], bytes]) -> str:
    try:
        return decode_script(read())
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{name}: {error}.") from None


def run_until_signal(
    work: Awaitable[int], signals: Sequence[int] = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
) -> int:
    """Run the work. A signal cancels it, so that its clean-up runs."""

    async def main() -> int:
        task = asyncio.ensure_future(work)
        received: list[int] = []

        def on_signal(number: int) -> None:
            if not received:
                task.cancel()
            received.append(number)

        for number in signals:
            asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
        await asyncio.wait([task])
        # Cancelling closes the SDK's streams, and a request that was on its way then raises.
        if received and (task.cancelled() or task.exception()):
            return 128 + received[0]
        return task.result()

    return asyncio.run(main())
