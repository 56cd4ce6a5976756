"""Run the same inputs in forks of the warm template and in a Sage that never warmed up.

Exits non-zero if an output differs for a cause that isn't listed in explained.py.
"""

import argparse
import asyncio
import collections
import difflib
import json
import os
import random
import re
import shlex
import sys
from pathlib import Path

from benchmarks.common import ROOT, scratch_home
from benchmarks.plain import in_plain_sage
from benchmarks.proofs.differential import explained, seeded, settings
from benchmarks.servers import Server, connect
from sagemath_mcp.protocol.stages import HEAVY_MODULES

SLICE, SLICE_ROUNDS, WHOLE_ROUNDS = 100, 1, 6
CPU_SECONDS, BARE_CPU_SECONDS = 0.5, 20
CONFIRMATIONS, BATCH = 3, 1000
EXAMPLES = Path(__file__).with_name("examples.py").read_text()
END_OF_EXAMPLE = "\x1e"


def with_fixed_hashes(sage):
    """A Sage in which a set of strings has the same order at each start."""
    script = Path(os.environ["HOME"], "sage")
    script.write_text(f'#!/bin/sh\nPYTHONHASHSEED=0 exec {shlex.quote(sage)} "$@"\n')
    script.chmod(0o755)
    return str(script)


def cold_answers(sage, inputs, *, bare, seconds):
    if not inputs:
        return {}
    return in_plain_sage(
        sage, "differential.cold.answer", inputs=inputs, seconds=seconds, bare=bare
    )


async def warm_answers(sage, inputs, checkout, modules):
    variables = {
        "SAGE_EXECUTABLE": with_fixed_hashes(sage),
        "SAGEMATH_MCP_MAX_STREAM_BYTES": str(1 << 20),
    }
    answers = {}
    async with connect(Server("warm", str(checkout / "launch.sh")), **variables) as connection:
        for name in modules:
            await connection.call(f"import {name}", timeout_seconds=100)
        await connection.settle()
        for name, sources in inputs.items():
            program = f"{EXAMPLES}\nrun({sources!r}, namespace)"
            code = f"exec({program!r}, {{'namespace': globals()}})"
            reply = (await connection.call(code, timeout_seconds=100)).structured_content
            *answers[name], rest = reply["stdout"].split(END_OF_EXAMPLE)
            if not reply["ok"]:
                answers[name].append(f"{rest}the call failed: {reply['error']['message']}")
    return answers


def comparable(output):
    """Without what is different in every process: addresses and temporary paths."""
    return re.sub(r"0x[0-9a-f]{6,}|(/tmp|/var/folders|/private)/[^\s'\"]*", "...", output)


def differing(cold, warm):
    """The numbers of the examples that differ."""
    return [
        number
        for number, output in enumerate(cold)
        if number >= len(warm) or comparable(output) != comparable(warm[number])
    ]


def changed_lines(cold, warm):
    lines = difflib.unified_diff(*(comparable(text).splitlines() for text in (cold, warm)), n=0)
    return [line for line in list(lines)[2:] if not line.startswith("@@")] or ["(line ends)"]


def report(inputs, cold, warm, repeats):
    """`repeats` has more answers of plain Sage, for the inputs that differ."""
    causes = collections.Counter()
    for name, sources in inputs.items():
        for number in differing(cold[name], warm[name]):
            if any(number in differing(cold[name], again[name]) for again in repeats):
                causes["plain Sage doesn't repeat its own answer"] += 1
                print(f"--- {name} varies in plain Sage\nsage: {sources[number].strip()[:300]}")
                continue
            given = warm[name][number] if number < len(warm[name]) else ""
            lines = changed_lines(cold[name][number], given)
            reasons = {line: explained.cause(name, line) for line in lines}
            unexplained = [line for line, reason in reasons.items() if reason is None]
            causes[None if unexplained else reasons[lines[0]]] += 1
            if unexplained:
                print(f"--- {name} (- plain, + warm)\nsage: {sources[number].strip()[:300]}")
                print(*(line[:300] for line in unexplained[:40]), sep="\n")
    total = sum(len(cold[name]) - 1 for name in inputs)  # The first sets the seed.
    print(f"\n{len(inputs)} inputs with {total} examples; {total - causes.total()} agree")
    for cause, count in causes.most_common():
        print(f"{count} differ: {cause or 'UNEXPLAINED'}")
    return causes[None] == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--whole", action="store_true", help="every input, and not a slice")
    parser.add_argument("--only", metavar="REGEX", default="", help="the inputs of these names")
    parser.add_argument("--checkout", type=Path, default=ROOT, help="whose server is tried")
    parser.add_argument(
        "--answers", type=Path, help="keep plain Sage's answers in this file, or reuse them"
    )
    parser.add_argument("--plain-only", action="store_true", help="only fill that file")
    parser.add_argument(
        "--no-heavy-modules", action="store_true", help="don't have them loaded first"
    )
    arguments = parser.parse_args()
    path, checkout = arguments.answers and arguments.answers.resolve(), arguments.checkout.resolve()
    kept = json.loads(path.read_text()) if path and path.exists() else {"answers": {}}
    with scratch_home() as sage:
        os.environ["PYTHONHASHSEED"] = "0"
        if "documented" not in kept:
            kept["documented"] = in_plain_sage(sage, "differential.documented.choose")
        documented = kept["documented"]
        if not arguments.whole:
            documented = dict(random.Random(1).sample(sorted(documented.items()), SLICE))
        rounds = WHOLE_ROUNDS if arguments.whole else SLICE_ROUNDS
        cold, inputs, too_slow = {}, {}, 0
        for group, bare, seconds in (
            (settings.generate(), True, BARE_CPU_SECONDS),
            (seeded.generate(rounds), False, BARE_CPU_SECONDS),
            (documented, False, CPU_SECONDS),
        ):
            group = {
                name: ["set_random_seed(0)", *sources]
                for name, sources in group.items()
                if re.search(arguments.only, name)
            }
            new = [(n, s) for n, s in group.items() if json.dumps(s) not in kept["answers"]]
            for start in range(0, len(new), BATCH):
                batch = dict(new[start : start + BATCH])
                for name, outputs in cold_answers(sage, batch, bare=bare, seconds=seconds).items():
                    kept["answers"][json.dumps(batch[name])] = outputs
                if path:
                    path.write_text(json.dumps(kept))
            for name, sources in group.items():
                cold[name] = kept["answers"][json.dumps(sources)]
                inputs[name] = sources[: len(cold[name])]
                too_slow += len(sources) - len(cold[name])
        if arguments.plain_only:
            return 0
        print(f"{too_slow} examples are left out, as plain Sage ran out of time", flush=True)
        modules = () if arguments.no_heavy_modules else HEAVY_MODULES
        warm = asyncio.run(warm_answers(sage, inputs, checkout, modules))
        doubtful = {name: inputs[name] for name in inputs if differing(cold[name], warm[name])}
        repeats = [
            cold_answers(sage, doubtful, bare=False, seconds=BARE_CPU_SECONDS)
            for _ in range(CONFIRMATIONS)
        ]
    return 0 if report(inputs, cold, warm, repeats) else 1


if __name__ == "__main__":
    sys.exit(main())
