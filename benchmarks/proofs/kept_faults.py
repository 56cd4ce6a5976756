"""The fault campaign's exports, kept work and guard. Each kind returns what was wrong, or nothing.

campaign.py runs them among its other faults. On their own: `python -m benchmarks.proofs.kept_faults`.
"""

import argparse
import collections
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import psutil

from benchmarks.common import LAUNCH, ROOT, RawServer, Settings, scratch_home, wait_until_warm
from sagemath_mcp.api.events import CallFinished, CallQueued, Phases
from sagemath_mcp.history import export, store
from sagemath_mcp.keeper import records
from sagemath_mcp.values import sandbox
from sagemath_mcp.values.results import Failure, Result

DAYS = (
    "RealNumber = RealField({n} + 60); kept.append(1.1^2)",
    "Integer = int; kept.append({n}/7); reset('Integer')",
    "import sys; kept.append({n}); sys.exit(0); kept.clear()",
    "{n};\nkept.append(_)",
    "if __name__ == '__main__':\n    kept.append({n})",
    "kept.append('''\nload {n}\n''')",
    "kept.append(randint(1, 10^9)); {n}/0",
)


def shell(*arguments, launcher=LAUNCH):
    return subprocess.run([launcher, *arguments], capture_output=True, text=True, timeout=300)


def close(server, name):
    server.call("sage_session", action="close", name=name)


def stored(name):
    try:
        return [step.code for step in export.from_history(Settings().home, name).steps]
    except Failure as failure:
        return str(failure)


def exported_again(server, chance, folder):
    path, beginning = folder / "work.sage", "kept = []"
    for _ in range(3):
        steps = [day.format(n=chance.randrange(2, 99)) for day in chance.sample(DAYS, 3)]
        for code in (beginning, *steps):
            server.call(code=code, session="day", timeout_seconds=120)
        expected = server.call(code="repr(kept)", session="day")["result"]
        server.call("sage_session", action="export", name="day", path=str(path))
        close(server, "day")
        beginning = chance.choice(("load('{}')", "%run {}", "n = 1; load('{}')")).format(path)
    sage = os.environ["SAGE_EXECUTABLE"]
    done = subprocess.run([sage, path], capture_output=True, text=True, timeout=300)
    if done.stdout.splitlines()[-1:] != [expected]:
        return f"the script should end with {expected}: {done.stdout[-300:]} {done.stderr[-600:]}"


def pruned(server, chance, folder):
    steps = [f"a = {chance.randrange(99)}" for _ in range(3)]
    for code in steps:
        server.call(code=code, session="old", keep=True)
    writer = store.HistoryWriter(Settings().home, "flood")
    with mock.patch.object(store, "MAX_CALLS", 20):
        for _ in range(50):
            call = CallQueued(id=f"flood-{chance.random()}", at=0, client="", code="", settings={})
            writer.on_event(CallFinished(call=call, result=Result(), phases=Phases()))
        writer.close()
    found = stored("old")
    close(server, "old")
    return found != steps and f"{steps} became {found}"


def full_disk(server, chance, folder):
    server.call(code="a = 0", session="before", keep=True)
    (record,) = [each for each in records.read_all(Settings().home) if "before" in each.sessions]
    keeper, unlimited = psutil.Process(record.pid), resource.RLIM_INFINITY
    keeper.rlimit(resource.RLIMIT_FSIZE, (0, unlimited))
    code = f"a = {(value := chance.randrange(1, 99))}"
    told = [
        server.call(code=code, session=name, keep=True).get("notes") for name in ("before", "new")
    ]
    again = server.call(code="a", session="new")["result"]
    keeper.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
    deadline, expected = time.monotonic() + 30, (["a = 0", code], [code, "a"])
    while (found := (stored("before"), stored("new"))) != expected and time.monotonic() < deadline:
        time.sleep(0.1)
    close(server, "before")
    close(server, "new")
    if found != expected or again != str(value) or not all(told):
        return f"stored {found}, answered {again}, told {told}"


def upgraded(server, chance, folder):
    shell("keeper", "stop")
    shutil.copytree(ROOT / "sagemath_mcp", folder / "sagemath_mcp")
    shell("run", "--session", "up", "a = 5", launcher=shutil.copy(LAUNCH, folder))
    for path in (folder / "sagemath_mcp").rglob("*.py"):
        path.write_text("raise ImportError('another release')")
    result = server.call(code="integrate(x^a, x, 0, 1)", session="up", timeout_seconds=120)
    written = server.call("sage_session", action="export", name="up", path=f"{folder}/up.md")
    close(server, "up")
    verdicts = [check["verdict"] for check in result.get("checks", ())]
    if (result["result"], verdicts, written["ok"]) != ("1/6", ["agrees"], True):
        return f"{result} {written}"


def paused(server, chance, folder):
    blocker = server.call(code="factor(2^1277 - 1)", background=True)["job"]["id"]
    n = chance.randrange(2, 99)
    code = f"a = gp({n}); gp('for(k = 1, 3*10^7,)'); sleep(1r); a^2"
    reply = server.call(
        code=code, timeout_seconds=chance.uniform(0.01, 0.9), on_timeout="background"
    )
    server.call("sage_job", action="cancel", id=blocker)
    job = reply.get("job", {})
    result = server.call("sage_job", action="wait", id=job.get("id"), wait_seconds=50)
    return (job.get("state"), result.get("result")) != (
        "queued",
        str(n * n),
    ) and f"{reply} {result}"


def new_template(server, chance, folder):
    """Sessions begin while the warm-up replaces one template after another."""
    with RawServer(dict(os.environ)) as cold:
        for number in range(30):
            result = cold.call(code=str(number), session="new", timeout_seconds=120)
            close(cold, "new")
            if (result["result"], result["session"]["state"]) != (str(number), "new"):
                return str(result)
            time.sleep(chance.uniform(0, 0.3))


def wrong_answer(server, chance, folder):
    n = chance.randrange(2, 9)
    wrong = shell("run", "--session", "sums", f"integrate(sqrt(x^2 + x^4), x, -{n}, {n})")
    right = shell("run", "--session", "sums", f"integrate(x^2, x, 0, {n})")
    statuses = wrong.returncode, right.returncode, shell("keeper", "close", "sums").returncode
    return statuses != (3 * (wrong.stdout == "0\n"), 0, 0) and f"{statuses}: {wrong.stderr}"


def many_sessions(server, chance, folder):
    names = [f"many {number}" for number in range(min(12, Settings().max_sessions - 4))]
    results = [server.call(code=f"name = {name!r}", session=name) for name in names]
    values = [server.call(code="name", session=name)["result"] for name in names]
    for name in names:
        close(server, name)
    return values != list(map(repr, names)) and str(results)


def hidden_file(server, chance, folder):
    (path := Path.home() / f".key{chance.randrange(10**6)}").write_text("made up")
    (link := folder / "link").symlink_to(path)
    result = server.call(code=f"open('{chance.choice((path, link))}').read()")
    path.unlink()
    return sandbox.is_guard_possible() and result["ok"] and str(result)


KINDS = (exported_again, pruned, paused, new_template, wrong_answer, many_sessions, hidden_file)
KINDS += (full_disk, upgraded) if sys.platform == "linux" else (upgraded,)


def run(server, chance, rounds, sent):
    """Return the faults. Each kind has its turn, and the keeper ends with the last."""
    faults = []
    try:
        for kind in (KINDS * rounds)[:rounds]:
            with tempfile.TemporaryDirectory(dir=os.environ["TMPDIR"]) as folder:
                if fault := kind(server, chance, Path(folder)):
                    faults.append(f"{kind.__name__}: {fault[:3000]}")
            sent[kind.__name__.replace("_", " ")] += 1
    finally:
        shell("keeper", "stop")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=len(KINDS))
    parser.add_argument("--seed", type=int, default=1)
    arguments, sent = parser.parse_args(), collections.Counter()
    with scratch_home(), RawServer(dict(os.environ)) as server:
        wait_until_warm(os.environ)
        faults = run(server, random.Random(arguments.seed), arguments.rounds, sent)
    print(dict(sent), *faults, f"{len(faults)} faults", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
