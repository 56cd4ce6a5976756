"""The protocol over stdio, and the server's end, on the fake Sage."""

import copy
import json
import os
import signal
import socket
import subprocess
import sys
import unittest
from pathlib import Path

import jsonschema
from support import (
    HANG,
    LAUNCH,
    PNG,
    RawServer,
    Scratch,
    descendants,
    is_alive,
    wait_until,
    write_fake_sage,
)

from sagemath_mcp.server.replies import Replies


class ServerTest(Scratch, unittest.TestCase):
    def serve(self, **variables):
        return self.enterContext(RawServer({**self.environment, **variables}))

    def start_hanging(self, server, code=HANG, **arguments):
        """Return the request's id and the worker's pid, once the code is running."""
        os.mkfifo(gate := self.folder / f"gate-{os.urandom(4).hex()}")
        request = server.send(
            code=f"open('{gate}', 'w').write(str(os.getpid()))\n{code}", **arguments
        )
        return request, int(gate.read_text())


class Protocol(ServerTest):
    def test_initialize_does_not_wait_for_sage(self):
        write_fake_sage(Path(self.sage), "exec sleep 300")
        self.assertEqual(self.serve().hello["serverInfo"]["name"], "SageMath")

    def test_the_tool_list_is_small_and_plain(self):
        server = self.serve()
        tools = server.reply(server.request("tools/list"))["result"]["tools"]
        self.assertEqual(
            {tool["name"]: tool["annotations"]["readOnlyHint"] for tool in tools},
            {
                "sage_execute": False,
                "sage_check": False,
                "sage_guess": False,
                "sage_map": False,
                "sage_help": True,
                "sage_session": False,
                "sage_job": False,
                "sage_info": True,
            },
        )
        self.assertLess(len(json.dumps(tools)), 12_000)
        compact = [Replies("compact").offered(tool) for tool in copy.deepcopy(tools)]
        self.assertLess(len(json.dumps(compact)), 10_000)
        for tool in tools:
            self.assertLess(len(tool["description"]), 2000)
            self.assertTrue(
                all("type" in each for each in tool["inputSchema"]["properties"].values())
            )
            self.assertNotRegex(json.dumps(tool["inputSchema"]), r'\$ref|anyOf|"type": \[')

    def test_every_result_fits_its_schema_and_is_complete_as_text(self):
        server = self.serve()
        tools = server.reply(server.request("tools/list"))["result"]["tools"]
        schemas = {tool["name"]: tool["outputSchema"] for tool in tools}
        calls = [
            ("sage_execute", {"code": "1", "session": "s"}, None),
            ("sage_execute", {"code": "pass", "background": True}, None),
            ("sage_execute", {"code": "1/0"}, "code"),
            ("sage_execute", {}, "invalid"),
            ("sage_execute", {"code": "1", "self": 1}, "invalid"),
            ("sage_execute", {"code": "1", "timeout_seconds": True}, "invalid"),
            ("sage_execute", {"code": "1", "timeout_seconds": None}, None),
            ("sage_execute", {"code": "1", "timeout_seconds": float("nan")}, "invalid"),
            ("sage_info", {}, None),
            ("sage_info", {"verbose": True}, "invalid"),
            ("sage_help", {"query": "factor"}, None),
            ("sage_help", {"query": ["factor"]}, "invalid"),
            ("sage_help", {"query": "a", "session": "unknown"}, "invalid"),
            ("sage_session", {"action": "list"}, None),
            ("sage_session", {"action": "list", "name": "s"}, "invalid"),
            ("sage_session", {"action": ["close"]}, "invalid"),
            ("sage_session", {"action": "close", "name": "s"}, None),
            ("sage_job", {"action": "list"}, None),
            ("sage_job", {"action": "wait", "id": "none"}, "invalid"),
        ]
        for tool, arguments, kind in calls:
            with self.subTest(tool=tool, arguments=arguments):
                request = server.request("tools/call", {"name": tool, "arguments": arguments})
                reply = server.reply(request)["result"]
                result = reply["structuredContent"]
                jsonschema.validate(result, schemas[tool])
                self.assertEqual(json.loads(reply["content"][0]["text"]), result)
                self.assertEqual(
                    (result.get("error", {}).get("kind"), reply["isError"]), (kind, bool(kind))
                )

    def test_the_answer_comes_before_the_streams(self):
        names = list(self.serve().call(code="1/0"))
        self.assertEqual(
            (names[:4], names[-2:]), (["ok", "result", "type", "error"], ["stdout", "stderr"])
        )

    def test_pictures_are_image_blocks(self):
        server = self.serve()
        block = server.reply(server.send(code=f"picture({PNG})"))["result"]["content"][1]
        self.assertEqual(
            (block["type"], block["mimeType"], block["data"][:5]), ("image", "image/png", "iVBOR")
        )

    def test_progress_on_a_long_call(self):
        server = self.serve()
        call = {
            "name": "sage_execute",
            "arguments": {"code": HANG},
            "_meta": {"progressToken": "t"},
        }
        server.request("tools/call", call)
        server.receive()
        self.assertEqual(server.notifications[0]["params"]["progressToken"], "t")

    def test_bad_lines_and_noisy_code_do_not_disturb_the_wire(self):
        write_fake_sage(Path(self.sage), "echo banner")
        server = self.serve()
        for line in (b"not json", b"\xff\xfe", b"[]"):
            server.write(line)
        refused = server.reply(server.send(code="'\ud800'"))
        self.assertTrue("error" in refused or refused["result"]["isError"])
        self.assertEqual(server.call(code="os.system('echo {')")["stdout"], "{\n")

    def test_cancelling_a_request_kills_its_worker(self):
        server = self.serve()
        request, pid = self.start_hanging(server, session="s")
        server.cancel(request)
        self.assertIn("rolled back", server.call(code="1", session="s")["notes"][0])
        self.assertFalse(is_alive(pid))

    def test_without_sage_the_tools_say_how_to_get_one(self):
        if any(Path(place).exists() for place in ("/usr/local/bin/sage", "/opt/homebrew/bin/sage")):
            self.skipTest("This machine has a Sage in a usual place.")
        (tools := self.folder / "tools").mkdir()
        server = self.serve(SAGE_EXECUTABLE="", PATH=str(tools))
        for result in (server.call(code="1"), server.call("sage_info")):
            self.assertEqual(result["error"]["type"], "ConfigurationError")
            self.assertIn("setup", result["error"]["message"])

    def test_a_client_that_stops_reading_gets_its_replies_later(self):
        server = self.enterContext(RawServer(self.environment, reads=False))
        requests = [server.send(code="print('x' * 80_000)") for _ in range(20)]
        self.start_hanging(server)
        server.start_reading()
        self.assertEqual({server.result(request)["stdout_bytes"] for request in requests}, {80_001})


class Ending(ServerTest):
    def assertNothingIsLeft(self, end):
        server = self.serve()
        server.call(
            code="import subprocess; subprocess.Popen(['sleep', '300'], start_new_session=True)",
            session="idle",
        )
        self.start_hanging(server, "sum(range(10**15))", session="busy")
        self.start_hanging(server, "sum(range(10**15))")
        server.send(code="'queued'")
        processes = descendants(server.process.pid)
        end(server.process)
        server.process.wait(60)
        wait_until(lambda: not any(is_alive(process.pid) for process in processes), "all have gone")
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_sigterm_while_stdin_and_stdout_are_one_socket(self):
        ours, theirs = map(self.enterContext, socket.socketpair())
        with subprocess.Popen(
            [LAUNCH], env=self.environment, stdin=theirs, stdout=theirs
        ) as server:
            ours.sendall(b'{"jsonrpc": "2.0", "id": 7, "method": "ping"}\n')
            self.assertEqual(json.loads(ours.recv(1000))["id"], 7)
            server.terminate()
            self.assertEqual(server.wait(60), 128 + signal.SIGTERM)

    def test_end_of_file(self):
        self.assertNothingIsLeft(lambda process: process.stdin.close())

    def test_sigterm(self):
        self.assertNothingIsLeft(lambda process: process.terminate())

    def test_sigint(self):
        self.assertNothingIsLeft(lambda process: process.send_signal(signal.SIGINT))

    @unittest.skipUnless(sys.platform == "linux", "It needs subreapers.")
    def test_sigkill(self):
        self.assertNothingIsLeft(lambda process: process.kill())
