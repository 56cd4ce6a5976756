"""What the tests of the keeper share."""

import asyncio
import os
import signal

from support import ExecutorTest, descendants, eventually, is_alive

from sagemath_mcp.keeper import records


class KeeperTest(ExecutorTest):
    """No keeper outlives such a test."""

    def setUp(self):
        super().setUp()
        self.addCleanup(self.launch, "keeper", "stop")

    def keepers(self):
        return [record for record in records.read_all(self.home) if record.is_running()]

    def family(self):
        """The only keeper's pid, then those of its descendants."""
        (record,) = self.keepers()
        return [record.pid, *(p.pid for p in descendants(record.pid))]

    async def until_gone(self, pids):
        await eventually(lambda: not any(map(is_alive, pids)), "the processes have ended")

    async def kill_keeper(self):
        family = self.family()
        os.kill(family[0], signal.SIGKILL)
        await self.until_gone(family)

    async def command(self, *arguments, **variables):
        return await asyncio.to_thread(self.launch, *arguments, **variables)

    def gate(self):
        """Return code that makes `gate.reached` and then waits, and the path that lets it go on."""
        path = self.project / "gate"
        code = (
            f"import time; open('{path}.reached', 'w').close()\n"
            f"while not os.path.exists('{path}'): time.sleep(0.01)\n"
        )
        return code, path

    async def until_at_gate(self):
        await eventually((self.project / "gate.reached").exists, "the code is at the gate")
