"""The template's stages, and letting it go, on the fake Sage."""

import asyncio
import os
import signal
from pathlib import Path
from unittest import mock

import psutil
from support import ExecutorTest, eventually, is_alive, write_fake_sage

from sagemath_mcp.engine.process.process import wait_for
from sagemath_mcp.engine.process.workspace import Workspace
from sagemath_mcp.protocol import stages

STAGES = "sys.modules['__main__'].STAGES"


class Stages(ExecutorTest):
    async def value(self, sage, code, **arguments):
        return eval((await sage.execute(code, **arguments)).result)

    async def test_a_listed_module_is_loaded_once_and_no_other_at_all(self):
        sage = await self.open()
        for _ in range(2):
            await sage.wait_until_warm()
            sage._engine.template.note_imports(["os", "sympy", "sympy", "my_module", "sympy.x"])
        await sage.wait_until_warm()
        self.assertEqual(await self.value(sage, STAGES), [*stages.STANDARD, "sympy"])

    async def test_a_stage_that_crashes_is_left_out(self):
        write_fake_sage(Path(self.sage), f"export FAKE_CRASHING_STAGE='{stages.INTEGRALS}'")
        sage = await self.open()
        await sage.wait_until_warm()
        self.assertEqual(await self.value(sage, STAGES), [stages.EVERYTHING_ELSE])

    async def test_a_stage_leaves_no_child_behind(self):
        for command in ("true", "exec sleep 600"):
            write_fake_sage(Path(self.sage), f"export FAKE_WARM_UP_STARTS='{command}'")
            sage = await self.open()
            await sage.wait_until_warm()
            await sage._engine.template.spares.forked()
            template = sage._engine.template._process
            children = {child.pid for child in psutil.Process(template.sage_pid).children()}
            self.assertLessEqual(children, set(template.guard.processes))

    async def test_workers_that_fail_to_start_give_the_cause_and_are_reaped(self):
        write_fake_sage(Path(self.sage), "export FAKE_WORKERS_FAIL=1")
        sage = await self.open()
        await sage.wait_until_warm()
        self.assertFails(await sage.execute("1"), "unavailable", "no worker")
        template = psutil.Process(sage._engine.template._process.sage_pid)
        await eventually(lambda: not template.children(), "no zombie is left")

    async def test_a_template_outlives_the_forks_that_are_under_way(self):
        os.mkfifo(gate := self.folder / "gate")
        write_fake_sage(Path(self.sage), f"export FAKE_WARM_UP_GATE='{gate}'")
        sage, parents = await self.open(), []
        template, fork = sage._engine.template, Workspace.fork

        async def overtaken(parent, *arguments):
            if not parents:
                parents.append(parent)
                warming.close()
                await eventually(lambda: template._process is not parent, "it was replaced")
                await template.spares.forked()
                await wait_for(parent.exited, 0.5)
                parents.append(parent.is_lost)
            return await fork(parent, *arguments)

        with await asyncio.to_thread(gate.open, "w") as warming:
            await template.spares.forked()
            with mock.patch.object(Workspace, "fork", overtaken):
                await (await template._fork()).destroy()
        self.assertIs(parents[1], False)
        await eventually(parents[0].exited.is_set, "it has ended")

    async def test_a_session_whose_spare_dies_before_it_has_run_anything_takes_another(self):
        sage = await self.open()
        spares, killed = sage._engine.template.spares, []

        async def doomed(take=spares.take):
            workspace = await take()
            if not killed:
                killed.append(os.kill(workspace.process.pid, signal.SIGKILL))
            return workspace

        with mock.patch.object(spares, "take", doomed):
            result = await sage.execute("6 * 7", session="s")
        self.assertEqual((result.result, result.session.state, result.notes), ("42", "new", ()))

    async def test_a_sage_that_was_let_go_starts_for_the_next_call(self):
        sage = await self.open()
        await sage.wait_until_warm()
        await sage.execute("a = 7", session="s")
        template = await self.value(sage, "os.getppid()")
        await sage._engine.template.let_go("for a test")
        self.assertFalse(is_alive(template))
        await sage.wait_until_warm()
        self.assertEqual(await self.value(sage, "a", session="s"), 7)
        self.assertEqual(sage._engine.template.state, "stopped")
        self.assertNotEqual(await self.value(sage, "os.getppid()"), template)
        await sage.wait_until_warm()
        self.assertEqual(await self.value(sage, STAGES), list(stages.STANDARD))

    async def test_the_event_says_that_a_package_was_added(self):
        sage = await self.open()
        await sage.wait_until_warm()
        with mock.patch("sagemath_mcp.system.private.revision", return_value=1):
            await sage.execute("1")
        (stop,) = [str(each) for each in self.seen.events if "was let go" in str(each)]
        self.assertIn("to take up a package", stop)

    async def test_sage_starts_though_its_folder_is_deleted_meanwhile(self):
        # Real Sage asks for its working folder as it is imported.
        write_fake_sage(Path(self.sage), 'rm -r "$TMPDIR"; /bin/pwd -P || exit 1')
        sage = await self.open()
        for _ in ("the first start", "a later one"):
            self.assertEqual(await self.value(sage, "open('file', 'w').write('x')"), 1)
            await sage._engine.template.let_go("for a test")

    async def test_a_worker_starts_though_its_folder_is_deleted_meanwhile(self):
        sage = await self.open()
        await sage.wait_until_warm()
        await sage._engine.template.spares.forked()
        outcomes = [FileNotFoundError(), *[mock.DEFAULT] * 100]
        with mock.patch("os.makedirs", wraps=os.makedirs, side_effect=outcomes):
            workspace = await sage._engine.template._fork()
        self.assertTrue(workspace.has_folders)
        await workspace.destroy()

    async def test_it_can_be_let_go_while_it_warms_up(self):
        os.mkfifo(gate := self.folder / "gate")
        write_fake_sage(Path(self.sage), f"export FAKE_WARM_UP_GATE='{gate}'")
        sage = await self.open()
        with await asyncio.to_thread(gate.open, "w"):
            template = sage._engine.template
            pids = [template._copy.pid, await self.value(sage, "os.getppid()")]
            await template.let_go("for a test")
            self.assertEqual([pid for pid in pids if is_alive(pid)], [])
        self.assertEqual(await self.value(sage, "6 * 7"), 42)
