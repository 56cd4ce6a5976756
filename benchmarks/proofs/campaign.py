"""A seeded fault campaign over stdio, on real Sage.

Good, failing, slow, crashing, flooding, detaching and cancelled calls are mixed, in and out of
sessions, with undo, fork and the faults that concern a session's files and children. Now and then
the template is killed, the server is stopped for a moment, or its temporary folder is deleted. Then
come the kinds of sweep_faults.py and kept_faults.py. Exits
non-zero unless every call that wasn't cancelled gets exactly one right answer, and the server's
resources end level.
"""

import argparse
import collections
import contextlib
import json
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import psutil

from benchmarks.common import RawServer, Resources, Settings, scratch_home, wait_until_warm
from benchmarks.proofs import kept_faults, sweep_faults
from sagemath_mcp.history import export

IN_FLIGHT = 6
SESSIONS = ("first", "second", "third")
SPIN = "factor(2^1277 - 1)"
WEIGHTS = {"good": 60, "fail": 10, "timeout": 4, "crash": 6, "flood": 4, "detach": 4, "cancel": 12}
IN_SESSIONS = {
    "undo": 4,
    "fork": 3,
    "database": 2,
    "port": 2,
    "zombies": 2,
    "alarm": 2,
    "list": 2,
    "latex": 2,
}
# Each leaves `count` as it was, and ends with its value.
HARMLESS = {
    "port": "port = server.getsockname()[1]; server.close()\n"
    "server = socket.create_server(('127.0.0.1', port)); count",
    "zombies": "for _ in range(30): os.system('true &')\ncount",
    "alarm": "alarm(5); count",
    "latex": "class A(SageObject):\n  def _repr_(s): return str(count)\n"
    "  def _latex_(s): os.abort()\nA()",
}
DATABASE = (
    "import sqlite3; db = sqlite3.connect(path := {path!r}); db.execute('PRAGMA cache_size=5')\n"
    "db.execute('CREATE TABLE t(x UNIQUE)')\n"
    "def fill(n): db.executemany('INSERT INTO t VALUES (randomblob(99))', [()] * n)\n"
    "fill(9); db.commit(); fill(1); count",
    "fill(3000); os._exit(1r)",
    "db = sqlite3.connect(path)\n"
    "db.execute('SELECT *, (SELECT count(*) FROM t) FROM pragma_integrity_check').fetchall()",
)


class Campaign:
    def __init__(self, server, seed):
        self.server, self.random = server, random.Random(seed)
        self.counters = dict.fromkeys(SESSIONS, 0)
        self.expected = {}  # By request id: the code, and fields that its result must have.
        self.cancelled, self.to_cancel = set(), {}
        self.faults, self.sent = [], collections.Counter()
        for name in SESSIONS:
            server.call(code="count = 0", session=name)

    def expect(self, fields, tool="sage_execute", **arguments):
        self.expected[self.server.send(tool, **arguments)] = (arguments, fields)

    def send_to_session(self, kind, session):
        count = self.counters[session]
        unchanged, crashed = {"result": str(count)}, {"kind": "crash"}
        if kind == "undo":
            self.expect({"ok": True}, code="count += 1", session=session)
            self.expect({"ok": True}, "sage_session", action="undo", name=session)
        elif kind == "fork":
            self.expect({"ok": True}, "sage_session", action="fork", name=session, to="copy")
            self.expect(crashed, code="os.system('setsid sleep 600 &'); os.abort()", session="copy")
            self.expect(unchanged, code="count += 1; count - 1", session="copy")
            self.settle(0)
            self.expect({"ok": True}, "sage_session", action="close", name="copy")
            self.settle(0)
        elif kind == "list":
            self.expect({"ok": True}, "sage_session", action="list")
        elif kind == "database":
            path = os.path.join(os.environ["TMPDIR"], f"{self.sent[kind]}.db")
            for code, fields in zip(
                DATABASE, (unchanged, crashed, {"result": "[('ok', 9)]"}), strict=True
            ):
                self.expect(fields, code=code.format(path=path), session=session)
        else:
            if kind == "port":
                listen = "import socket; server = socket.create_server(('127.0.0.1', 0r))"
                self.expect({"ok": True}, code=listen, session=session)
            self.expect(unchanged, code=HARMLESS[kind], session=session)
        self.sent[kind] += 1

    def send_one(self):
        weights = WEIGHTS | IN_SESSIONS
        (kind,) = self.random.choices(list(weights), list(weights.values()))
        if kind in IN_SESSIONS:
            return self.send_to_session(kind, self.random.choice(SESSIONS))
        session = self.random.choice(("", "", "", *SESSIONS))
        a, b = self.random.randrange(2, 10**6), self.random.randrange(2, 9)
        count = 1
        if session:
            self.counters[session] += kind in ("good", "fail", "flood")
            count = self.counters[session]
        step = "count += 1" if session else "count = globals().get('count', 0) + 1"
        arguments = {"session": session, "timeout_seconds": 60}
        fields = {"result": f"({a**b}, {count})"}
        if kind == "good":
            code = f"{step}\n{a}^{b}, count"
        elif kind == "fail":
            code, fields = f"{step}\n{a}/0", {"kind": "code"}
        elif kind == "timeout":
            code, fields = f"{step}\n{SPIN}", {"kind": "timeout"}
            arguments["timeout_seconds"] = self.random.uniform(0.001, 0.1)
        elif kind == "crash":
            ending = self.random.choice(("os._exit(1r)", "os.kill(os.getpid(), 9r)", "os.abort()"))
            code, fields = f"{step}\n{ending}", {"kind": "crash"}
        elif kind == "flood":
            code = f"{step}\nprint('x' * 10^6)\n{a}^{b}, count"
            fields["stdout_bytes"] = 10**6 + 1
        elif kind == "detach":
            # In a session it would rightly stay, so there a crash follows.
            code = "os.system('setsid sleep 600 &');" + "\nos._exit(1r)" * bool(session)
            fields = {"kind": "crash" if session else None}
        else:
            code = self.random.choice((f"{step}\n{SPIN}", f"{a}^{b}"))
        request = self.server.send(code=code, **arguments)
        self.sent[kind] += 1
        if kind == "cancel":
            self.cancelled.add(request)
            self.to_cancel[request] = time.monotonic() + self.random.uniform(0, 0.08)
        else:
            self.expected[request] = (code, fields)

    def settle(self, in_flight):
        deadline = time.monotonic() + 120
        while len(self.expected) + len(self.to_cancel) > in_flight:
            if time.monotonic() > deadline:
                raise SystemExit(f"No answer to: {self.expected}")
            for request, due in list(self.to_cancel.items()):
                if due < time.monotonic():
                    del self.to_cancel[request]
                    self.server.cancel(request)
            if self.server.messages.empty():
                time.sleep(0.002)
            else:
                self.check(json.loads(self.server.messages.get()))

    def check(self, reply):
        if reply["id"] in self.cancelled:  # It was answered before the cancellation came.
            self.cancelled.remove(reply["id"])
        elif reply["id"] not in self.expected:
            self.faults.append(f"a second answer: {reply}")
        else:
            code, fields = self.expected.pop(reply["id"])
            result = reply["result"]["structuredContent"]
            result["kind"] = result.get("error", {}).get("kind")
            if any(result.get(name) != value for name, value in fields.items()):
                self.faults.append(f"{code!r} should give {fields}, but gave {str(result)[:3000]}")

    def steps(self):
        return sum(len(export.from_history(Settings().home, name).steps) for name in SESSIONS)

    def kill_template(self):
        (guardian,) = psutil.Process(self.server.process.pid).children()
        # Workers have made themselves the kernel's first victims, and templates have not.
        for process in guardian.children():
            with contextlib.suppress(OSError, psutil.Error):
                if int(Path(f"/proc/{process.pid}/oom_score_adj").read_text()) < 500:
                    process.kill()
                    self.sent["template killed"] += 1

    def stop_server(self):
        self.server.process.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        self.server.process.send_signal(signal.SIGCONT)
        self.sent["server stopped"] += 1

    def delete_folder(self):
        self.settle(0)
        for folder in Path(os.environ["TMPDIR"]).glob("sagemath-mcp-*"):
            shutil.rmtree(folder, ignore_errors=True)
        self.sent["folder deleted"] += 1

    def run(self, calls, kills):
        blows = [self.kill_template, self.stop_server, self.delete_folder] * kills
        moments = dict(zip(self.random.sample(range(calls), len(blows)), blows, strict=True))
        for number in range(calls):
            self.send_one()
            self.settle(IN_FLIGHT - 1)
            if number in moments:
                moments[number]()
        self.settle(0)
        for name, count in self.counters.items():
            for _ in range(Settings().undo_steps):  # So that each has all its checkpoints.
                self.expect({"result": str(count)}, code="count", session=name)
        self.settle(0)
        for others, share in ((sweep_faults, 100), (kept_faults, 300)):
            rounds = max(calls // share, len(others.KINDS))
            self.faults += others.run(self.server, self.random, rounds, self.sent)
        wait_until_warm(os.environ)
        return Resources.when_steady(self.server.process.pid)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--calls", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with scratch_home(), RawServer(dict(os.environ)) as server:
        campaign = Campaign(server, arguments.seed)
        first_part = arguments.calls // 5
        before = campaign.run(first_part, kills=0)
        earlier_steps = campaign.steps()
        after = campaign.run(arguments.calls - first_part, kills=1 + arguments.calls // 800)
        is_level = after.is_level_with(before, new_steps=campaign.steps() - earlier_steps)
        if not is_level:
            for each in psutil.Process(server.process.pid).children(recursive=True):
                print(f"{each}, a child of {each.ppid()}")
    print(dict(campaign.sent), f"after a fifth: {before}", f"at the end:    {after}", sep="\n")
    print(*campaign.faults[:20], f"{len(campaign.faults)} wrong answers", sep="\n")
    return 0 if not campaign.faults and is_level else 1


if __name__ == "__main__":
    sys.exit(main())
