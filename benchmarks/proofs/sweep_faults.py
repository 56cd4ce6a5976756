"""The fault campaign's sweeps. Each kind returns what was wrong, or nothing.

campaign.py runs them among its other faults. On their own: `python -m benchmarks.proofs.sweep_faults`.
"""

import argparse
import collections
import csv
import json
import os
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.common import RawServer, scratch_home

CHANGES = (
    "assume(x > 0)",
    "proof.arithmetic(False)",
    "G.delete_vertex(n % 10)",
    "seen.append(n)",
    "os.abort() if n % 5 == 4 else None",
)
SETUP = "import os; G, seen = graphs.PetersenGraph(), []"
THINGS = ("{{0, {}}}", "Graph([(0, {}), (1, 2)])", "matrix(30, 30, {})", "[0] * 10^5 + [{}]")


def sweep(server, function, inputs, **arguments):
    return server.call("sage_map", function=function, inputs=inputs, wait_seconds=120, **arguments)


def new_file():
    return Path(tempfile.mkdtemp(dir=os.environ["TMPDIR"]), "rows.csv")


def rows_in(path):
    with open(path, newline="") as file:
        rows = csv.DictReader(file) if str(path).endswith(".csv") else map(json.loads, file)
        return sorted(rows, key=lambda row: int(row["index"]))


def items_leave_traces(server, draw):
    change = draw.choice(CHANGES)
    reading = "bool(x > 0), proof.arithmetic(), G.order(), len(seen)"
    function = f"def f(n):\n  found = {reading}\n  {change}\n  return found"
    reply = sweep(server, function, "[0..9]", setup=SETUP)
    crashes = "abort" in change
    wanted = [None if crashes and n % 5 == 4 else "(False, True, 10, 0)" for n in range(10)]
    return [row["result"] for row in reply["rows"]] != wanted and reply


def rows_have_no_output(server, draw):
    count = draw.randrange(51, 3000)
    reply = sweep(server, "lambda n: matrix(20, 1, {(0, 0): n}) if n < 3 else n", f"[0..{count}]")
    results = [row["result"] for row in rows_in(reply["output"])] if reply["ok"] else []
    is_whole = results[3:] == [str(n) for n in range(3, count + 1)] and "(0, 0): 2" in results[2]
    return not is_whole and reply


def file_is_resaved(server, draw):
    """It is cancelled at some moment, rounded, given a note, and perhaps cut."""
    path, inputs = new_file(), "[30..4000]"
    arguments = {"function": "lambda n: 3^(n % 90)", "inputs": inputs, "output": str(path)}
    reply = server.call("sage_map", **arguments, wait_seconds=0)
    while reply["ok"] and not reply["progress"]["ok"]:
        reply = server.call("sage_job", action="wait", id=reply["job"]["id"], wait_seconds=0.02)
    server.call("sage_job", action="cancel", id=reply["job"]["id"])
    rows = rows_in(path)[: draw.randrange(1, 4000)]
    lines = ["index,result,notes", *(f"{r['index']},{float(r['result']):.5E}," for r in rows)]
    lines[1] += '5" disk'
    path.write_bytes(draw.choice(("\n", "\r", "\r\n")).join(lines).encode())
    reply = sweep(server, **arguments)
    found = [(row["result"], row["notes"]) for row in rows_in(path)]
    noted = int(rows[0]["index"])
    wanted = [(str(3 ** (n % 90)), '5" disk' * (n - 30 == noted)) for n in range(30, 4001)]
    return found != wanted and reply


def definition_changes(server, draw):
    thing, is_input = draw.choice(THINGS), draw.random() < 0.5
    request = ("bool", "[thing]") if is_input else ("lambda n: bool(thing)", "[1]")
    arguments, kinds = {"session": "sweeps", "output": str(new_file())}, []
    for number in (1, 1, 2):
        server.call(code=f"thing = {thing.format(number)}", session="sweeps")
        kinds.append(sweep(server, *request, **arguments).get("error", {}).get("kind"))
    server.call("sage_session", action="close", name="sweeps")
    return kinds != [None, None, "invalid"] and (thing, request, kinds)


def integral_is_wrong(server, draw):
    integrands = [f"x^{draw.randrange(9)}", "sqrt(3 - 3*cos(x))"]
    reply = sweep(server, "lambda f: integrate(f, x, 0, 2*pi)", f"[{', '.join(integrands)}]")
    right, wrong = (row["checks"][0]["verdict"] for row in reply["rows"])
    return (right == "disagrees" or wrong == "agrees") and reply  # A busy machine may check none.


KINDS = (
    items_leave_traces,
    rows_have_no_output,
    file_is_resaved,
    definition_changes,
    integral_is_wrong,
)


def run(server, draw, count, sent):
    """No other request may be in flight. Return the faults, and count the kinds in `sent`."""
    faults = []
    for number in range(count):
        kind = KINDS[number % len(KINDS)]
        sent[f"sweep: {kind.__name__.replace('_', ' ')}"] += 1
        if wrong := kind(server, draw):
            faults.append(f"{kind.__name__}: {str(wrong)[:3000]}")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sweeps", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments, sent = parser.parse_args(), collections.Counter()
    with scratch_home(), RawServer(dict(os.environ)) as server:
        faults = run(server, random.Random(arguments.seed), arguments.sweeps, sent)
    print(dict(sent), *faults[:20], f"{len(faults)} wrong answers", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
