"""Peers on an Executor's socket, and hosts that share a home folder."""

import asyncio
import dataclasses
import json
import shlex
import socket
import unittest
from pathlib import Path
from unittest import mock

from support import HANG, ExecutorTest, Recorder, eventually, is_alive

from sagemath_mcp.api.events import CallFinished, CallQueued
from sagemath_mcp.remote import address, rights, wire
from sagemath_mcp.remote.joining import join, join_command
from sagemath_mcp.remote.watcher import Watcher
from sagemath_mcp.values import requests, results
from sagemath_mcp.values.request import Request
from sagemath_mcp.values.results import Failure
from sagemath_mcp.values.settings import Settings, unchecked


class PeerTest(ExecutorTest):
    async def asyncSetUp(self):
        self.owner = await self.open("model", max_timeout_seconds=50)
        self.path = address.socket_path(self.home, self.owner.id)
        self.assertIsNone((await self.owner.execute("alpha = 1", session="s")).error)

    async def join(self, target="s", **settings):
        guest, name = await join(target, Settings(**settings), "person")
        self.assertEqual(name, "s")
        return await self.enterAsyncContext(guest)

    async def assertNotJoined(self, target, mention, **settings):
        with self.assertRaises(Failure) as caught:
            await self.join(target, **settings)
        self.assertIn(mention, str(caught.exception))


class Joining(PeerTest):
    async def test_both_sides_share_the_state_and_the_owners_limits(self):
        guest = await self.join()
        self.assertEqual((guest.owner, guest.settings), ("model", self.owner.settings))
        await guest.execute("alpha += 1", session="s")
        result = await self.owner.execute("alpha", session="s")
        self.assertEqual((result.result, "'person'" in result.notes[0]), ("2", True))
        self.assertFails(await guest.execute("1", session="s", timeout_seconds=51), "invalid")
        self.assertEqual(
            list((await guest.ask(requests.Complete("alp", "s"))).signatures), ["alpha"]
        )
        calls = [e for e in self.seen.events if isinstance(e, CallQueued) and e.session]
        self.assertEqual([call.client for call in calls[:3]], ["model", "person", "model"])

    async def test_a_guest_who_leaves_takes_only_the_unfinished_call(self):
        guest = await self.join()
        await guest.submit(requests.Execute(f"alpha = 0; {HANG}", session="s"))
        [pid] = await self.seen.hanging()
        await guest.close()
        self.assertEqual((await self.owner.execute("alpha", session="s")).result, "1")
        self.assertFalse(is_alive(pid))

    async def test_a_call_that_is_given_up_before_it_is_accepted_ends_with_its_work(self):
        guest = await self.join()
        call = asyncio.create_task(guest.execute(HANG, session="s"))
        await asyncio.sleep(0)  # It is sent, and the owner has had no turn yet.
        call.cancel()
        await asyncio.wait([call])
        ends = [event for event in self.seen.events if isinstance(event, CallFinished)]
        self.assertEqual((call.cancelled(), ends[-1].result.error.kind), (True, "cancelled"))

    async def test_a_guest_is_told_of_the_owners_end(self):
        guest = await self.join()
        await self.owner.__aexit__()
        await guest.ended.wait()
        self.assertFails(await guest.execute("1", session="s"), "crash", "model")

    async def test_a_missing_or_ambiguous_name_gets_the_choices(self):
        await self.assertNotJoined("t", "Sessions to join: 's'")
        other = await self.open("other")
        await other.execute("1", session="s")
        await self.assertNotJoined("s", f"s@{other.id} (other)")
        self.assertEqual(
            (await self.join(shlex.split(join_command("s", other.id))[-1])).owner, "other"
        )

    async def test_a_strict_client_is_refused(self):
        await self.assertNotJoined("s", "ordinary files and the network", sandbox="strict")

    async def test_onlookers_are_counted_while_they_stay(self):
        events = self.owner._engine.events
        guest = await self.join()
        Recorder(guest)
        await guest.list_jobs()
        self.assertEqual(len(events.onlookers), 0)
        guest.subscribe(lambda event: None, stacks=True)
        watching = asyncio.create_task(Watcher(self.home, lambda *_: None, lambda _: None).run())
        await eventually(lambda: len(events.onlookers) == 2, "both are looking")
        watching.cancel()
        await guest.close()
        await eventually(lambda: not events.onlookers, "nobody is looking")


class Releases(PeerTest):
    async def say(self, *lines, answers=1):
        reader, writer = await address.connect(self.path)
        self.addCleanup(writer.close)
        writer.write(b"".join(lines))
        return [json.loads(await reader.readline()) for _ in range(answers)][-1]

    async def pretend(self, name, line):
        def answer(reader, writer):
            writer.write(line)
            self.addCleanup(writer.close)

        listener = address.listen(address.socket_folder(self.home) / name)
        self.addCleanup((await asyncio.start_unix_server(answer, sock=listener)).close)

    async def test_a_peer_of_another_protocol_is_refused(self):
        answer = await self.say(b'{"protocol": 1, "type": "Hello"}\n')
        self.assertIn("protocol 2 and the other 1", answer["reason"])
        answer = await self.say(b'{"version": 1, "stacks": true}\n')
        self.assertIn("different releases", answer["reason"])

    async def test_an_unknown_request_or_argument_is_refused_not_dropped(self):
        hello = wire.encode(wire.Hello("later", {}))
        for packed in (
            wire.Packed("Teleport", {}),
            wire.Packed("Execute", {"code": "1", "dry": 1}),
        ):
            answer = await self.say(hello, wire.encode(wire.Submit(1, packed, False)), answers=3)
            self.assertIn("another release", answer["outcome"]["fields"]["error"]["hint"])

    async def test_junk_costs_only_its_own_connection(self):
        hello = wire.encode(wire.Hello("junk", {}))
        for junk in (b"[]\n", b'{"protocol": 2, "type": "Submit"}\n'):
            self.assertEqual((await self.say(hello, junk, answers=2))["type"], "Refusal")
        self.assertEqual((await self.owner.execute("alpha", session="s")).result, "1")

    async def test_an_executor_of_another_release_is_named_as_such(self):
        await self.pretend(f"new.{address.host_mark()}.sock", b'{"protocol": 7, "type": "Hi"}\n')
        await self.assertNotJoined("t", "protocol 2 and the other 7")
        await self.join("s")
        watcher = Watcher(self.home, lambda *_: None, lambda _: None)
        with self.assertLogs("sagemath_mcp") as logs:
            self.addCleanup(asyncio.create_task(watcher.run()).cancel)
            await eventually(lambda: logs.output and watcher.connections, "it has tried both")
        self.assertRegex(logs.output[0], "Executor new is of another release")


class Wire(unittest.TestCase):
    def test_a_new_request_and_outcome_need_no_code(self):
        @dataclasses.dataclass(frozen=True, kw_only=True)
        class Weather(results.Outcome):
            frames: tuple[results.Frame, ...] = ()

        class Forecast(Request[Weather], frozen=True):
            days: int

        def carried(record):
            line = wire.encode(wire.Answered(1, wire.pack(record)))
            return wire.decode(line, wire.FromExecutor).outcome

        weather = Weather(frames=(results.Frame(file="\ud800", line=1, function="f"),))
        self.assertEqual(wire.unpack_request(carried(Forecast(3))), Forecast(3))
        self.assertEqual(wire.unpack_outcome(carried(weather), results.Outcome), weather)


class Confinement(unittest.TestCase):
    def test_what_counts_as_less_confined(self):
        def strict(**values):
            return unchecked({"sandbox": "strict", **values}, Path("/home"))

        ours = strict(sandbox_read=["/data"], sandbox_write=["/notes"], pass_environment=["A"])
        for theirs, expected in (
            (strict(sandbox_read=["/data/a", "/notes"], sandbox_write=["/notes/b"]), None),
            (strict(sandbox_write=["/data"]), "write /data"),
            (strict(sandbox_read=["/database"]), "read /database"),
            (strict(pass_environment=["A", "B"]), "read the variable B"),
            (strict(sandbox="off"), "run without a sandbox"),
        ):
            self.assertEqual(rights.excess(theirs, ours), expected)
            self.assertIsNone(rights.excess(theirs, strict(sandbox="off")))


class SharedHome(ExecutorTest):
    """A socket that another host made refuses connections, as one that is only bound does."""

    async def survivors(self, *names):
        for name in names:
            address.listen(address.socket_folder(self.home) / name).close()
        gone = set()
        watching = asyncio.create_task(Watcher(self.home, lambda *_: None, gone.add).run())
        await eventually(lambda: len(gone) == len(names), "the watcher has tried them all")
        watching.cancel()
        await self.open()
        return [name for name in names if (address.socket_folder(self.home) / name).exists()]

    async def test_only_this_hosts_dead_sockets_are_removed(self):
        with mock.patch.object(socket, "gethostname", return_value="node7"):
            theirs = address.socket_path(self.home, "b").name
        ours = address.socket_path(self.home, "a").name
        self.assertEqual(await self.survivors(ours, theirs), [theirs])
