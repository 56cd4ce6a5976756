"""`config`: print a client's configuration. It goes to stdout, and where to put it to stderr."""

import argparse
import contextlib
import json
import math
import os
import sys

from ..engine.sage.locate import SageNotFound, find_sage
from ..values.settings import PREFIX, Settings, read_config, variable_of

_PLACES = {
    "claude-desktop": (
        "claude_desktop_config.json (Settings > Developer > Edit Config; on macOS it is in "
        "~/Library/Application Support/Claude)"
    ),
    "claude-code": ".mcp.json in your project (keep it out of Git), or ~/.claude.json",
    "cursor": "~/.cursor/mcp.json",
    "vscode": ".vscode/mcp.json (keep it out of Git), or the file of `MCP: Open User Configuration`",
    "codex": "~/.codex/config.toml",
    "gemini": "~/.gemini/settings.json",
}

_START_SECONDS = 120  # The launcher may have to build its environment first.
_LONGEST_WAIT_SECONDS = 120  # Of sage_job.
# Some clients give up after 60 s, which must hold the queue and a call's default 30 s.
_QUEUE_SECONDS = 20
_PATIENT_QUEUE_SECONDS = 60
_PATIENT = ("codex", "gemini")  # Their configuration says how long they wait.


def main(arguments: argparse.Namespace) -> int:
    command, *rest = _command()
    settings = Settings()
    queue = _PATIENT_QUEUE_SECONDS if arguments.client in _PATIENT else _QUEUE_SECONDS
    environment = _environment(settings, reply="compact", max_queue_seconds=str(queue))
    longest = (settings.max_queue_seconds or queue) + settings.max_timeout_seconds
    patience = math.ceil(max(longest, _LONGEST_WAIT_SECONDS)) + 30
    server = {"command": command, "args": rest, **({"env": environment} if environment else {})}
    print(f"Merge this into {_PLACES[arguments.client]}, and restart the client.", file=sys.stderr)
    if "SAGE_EXECUTABLE" not in environment:
        print(SageNotFound(), file=sys.stderr)
    if arguments.client == "codex":
        print(f"[mcp_servers.sagemath]\ncommand = {_toml(command)}\nargs = {_toml(rest)}")
        print("required = true  # Otherwise the first turn may begin without the tools.")
        print(f"startup_timeout_sec = {_START_SECONDS}\ntool_timeout_sec = {patience}")
        print("supports_parallel_tool_calls = true\n\n[mcp_servers.sagemath.env]")
        print(*(f"{name} = {_toml(value)}" for name, value in environment.items()), sep="\n")
    elif arguments.client == "vscode":
        print(json.dumps({"servers": {"sagemath": {"type": "stdio", **server}}}, indent=2))
    else:
        timeout = {"timeout": patience * 1000} if arguments.client == "gemini" else {}
        print(json.dumps({"mcpServers": {"sagemath": server | timeout}}, indent=2))
    return 0


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are TOML's too.


def _command() -> list[str]:
    if launcher := os.environ.get(PREFIX + "LAUNCHER"):
        return [launcher, "serve"]
    if os.path.basename(sys.argv[0]) == "sagemath-mcp":
        return [os.path.abspath(sys.argv[0]), "serve"]
    return [sys.executable, "-m", "sagemath_mcp", "serve"]


def _environment(settings: Settings, **advised: str) -> dict[str, str]:
    """Clients start a server with little more than HOME and a short PATH."""
    environment = {
        name: value
        for name, value in sorted(os.environ.items())
        if name.startswith(PREFIX) and name != PREFIX + "LAUNCHER" and value
    }
    stored = read_config(settings.home / "config.toml")
    for key, value in advised.items():
        if key not in stored:  # A variable would overrule the user's own choice.
            environment.setdefault(variable_of(key), value)
    if PREFIX + "HOME" in environment:
        environment[PREFIX + "HOME"] = str(settings.home)
    if PREFIX + "PYTHON" in environment:
        environment[PREFIX + "PYTHON"] = sys.executable
    with contextlib.suppress(SageNotFound):  # The server will look for itself.
        environment["SAGE_EXECUTABLE"] = find_sage(settings)
    return environment
