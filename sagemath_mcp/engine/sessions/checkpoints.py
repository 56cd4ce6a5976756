"""A session's checkpoints: paused forks of its worker, one for each of its last few states."""

import asyncio
import dataclasses
import time

from ...protocol import messages as m
from ...values.settings import Settings
from ..process import usage
from ..process.process import Process
from ..process.workspace import Workspace
from ..tasks import Tasks
from . import notices

_OOM_SCORE = 700
_OLD_OOM_SCORE = 1000  # Better to lose a step of undo than the session.
_TRIM_SECONDS = 0.25


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    process: Process
    steps: int  # How many calls made its state.
    losses: tuple[str, ...]  # What a fork could not copy.


class Checkpoints:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._kept: list[Checkpoint] = []  # Oldest first.
        self._ending = Tasks()

    @property
    def living(self) -> list[Checkpoint]:
        return [each for each in self._kept if not each.process.is_lost]

    @property
    def newest(self) -> Checkpoint | None:
        """It may have ended, and can then say how."""
        return self._kept[-1] if self._kept else None

    def at(self, steps: int) -> Checkpoint | None:
        return next((each for each in reversed(self.living) if each.steps == steps), None)

    async def save(
        self, workspace: Workspace, steps: int, descendants: list[int], *, has_threads: bool
    ) -> None:
        """Raises ProcessLost or OSError. Old ones go only once the new one has reported."""
        zombies = [pid for pid in descendants if usage.is_zombie(pid)]
        has_children = len(descendants) > len(zombies)
        copy = await workspace.process.fork(
            m.ForkCheckpoint(has_children=has_children, zombies=zombies)
        )
        usage.offer_to_oom_killer(copy.pid, _OOM_SCORE)
        for former in self.living[-1:]:
            usage.offer_to_oom_killer(former.process.pid, _OLD_OOM_SCORE)
        is_lost = {notices.NO_CHILDREN: has_children, notices.NO_THREADS: has_threads}
        losses = tuple(notice for notice in is_lost if is_lost[notice])
        oldest = steps - self._settings.undo_steps
        self.drop(*(each for each in self._kept if each.steps < oldest or each.process.is_lost))
        self._kept.append(Checkpoint(copy, steps, losses))

    def take(self, checkpoint: Checkpoint) -> None:
        """It is no longer one of these, and is the caller's to end."""
        if checkpoint in self._kept:
            self._kept.remove(checkpoint)

    def drop(self, *checkpoints: Checkpoint) -> None:
        for checkpoint in checkpoints:
            self.take(checkpoint)
            checkpoint.process.kill()
            self._ending.start(checkpoint.process.stop())

    def drop_after(self, steps: int) -> None:
        self.drop(*(each for each in self._kept if each.steps > steps))

    async def ended(self) -> None:
        await self._ending.wait()

    async def trim(self, workspace: Workspace) -> None:
        """Drop the oldest until all fit in the memory cap. The standby stays, and is no call's fault."""
        if not (cap := self._settings.max_memory_mb << 20):
            return
        while len(kept := self.living) > 1:
            pids = [workspace.process.pid, *workspace.descendants(), *(c.process.pid for c in kept)]
            if sum(usage.resident_bytes(pid) - workspace.shared_bytes for pid in pids) <= cap:
                return
            shares = await asyncio.to_thread(sum, map(usage.proportional_bytes, pids))
            if shares - workspace.shared_bytes <= cap:
                return
            if kept == self.living:  # No undo or rollback has come between.
                self.drop(kept[0])
                await self.ended()

    async def keep_trimming(self, workspace: Workspace) -> None:
        """Measuring shared memory is slow, so it gets a tenth of the time at most."""
        pause = _TRIM_SECONDS
        while len(self.living) > 1:
            await asyncio.sleep(pause)
            began = time.monotonic()
            await self.trim(workspace)
            pause = max(_TRIM_SECONDS, 10 * (time.monotonic() - began))
