"""Clients that we didn't write drive the server."""

import json
import shutil
import sys
import unittest
from pathlib import Path

from external_support import LAUNCH, UV, new_folder, output_of, real_environment

from sagemath_mcp.api.tools import TOOLS

HERE = Path(__file__).parent
# Without a version, npm picks an inspector that is too old for --strict on Node.js 20.
NODE_PACKAGES = ("@modelcontextprotocol/inspector@2.12.0", "@modelcontextprotocol/sdk")
CALLS = [
    ("sage_execute", {"code": "a = 1/3", "session": "s"}),
    ("sage_execute", {"code": "a + 1/6", "session": "s"}),
    ("sage_execute", {"code": "1/0"}),
    ("sage_execute", {"code": "1", "timeout_seconds": -1}),
    ("sage_execute", {"code": "plot(x)"}),
    ("sage_info", {}),
    ("sage_session", {"action": "list"}),
    ("sage_job", {"action": "wait", "id": "unknown"}),
]


class Clients(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.packages = new_folder()
        output_of("npm", "install", "--prefix", cls.packages, *NODE_PACKAGES)

    def check_replies(self, *command):
        replies = json.loads(output_of(*command, LAUNCH, json.dumps(CALLS), env=real_environment()))
        self.assertEqual(
            [reply["isError"] for reply in replies],
            [False, False, True, True, False, False, False, True],
        )
        self.assertEqual(json.loads(replies[1]["content"][0]["text"])["result"], "1/2")
        self.assertEqual([block["type"] for block in replies[4]["content"]], ["text", "image"])

    def test_the_typescript_sdk(self):
        self.check_replies(
            shutil.which("node"), shutil.copy(HERE / "typescript_client.mjs", self.packages)
        )

    def test_a_1x_python_sdk(self):
        python = new_folder() / "bin" / "python"
        output_of(UV, "venv", "--python", sys.executable, python.parent.parent)
        output_of(UV, "pip", "install", "--python", python, "mcp<2")
        self.check_replies(python, HERE / "python_client.py")

    def test_the_inspector_with_strict_schemas(self):
        environment = real_environment()
        (config := new_folder() / "servers.json").write_text(
            json.dumps({"mcpServers": {"sage": {"command": LAUNCH, "env": environment}}})
        )
        environment["PATH"] += f":{Path(shutil.which('node')).parent}"
        environment["MCP_INSPECTOR_SECRET_STORE"] = "memory"
        inspector = (
            self.packages / "node_modules/.bin/mcp-inspector",
            "--cli",
            "--config",
            config,
            "--server",
            "sage",
        )
        listed = output_of(*inspector, "--method", "tools/list", "--strict", env=environment)
        self.assertEqual([tool["name"] for tool in json.loads(listed)["tools"]], list(TOOLS))
        call = (
            "--method",
            "tools/call",
            "--tool-name",
            "sage_execute",
            "--tool-arg",
            "code=1/3 + 1/6",
        )
        reply = json.loads(output_of(*inspector, *call, env=environment))
        self.assertEqual(reply["structuredContent"]["result"], "1/2")
