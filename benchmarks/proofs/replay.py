"""Replay a seeded sample of the installed Sage's documented examples through the Executor.

An example counts if a plain Sage reproduces its documented output. Each docstring gets a session,
and each example a call. Sage's own doctest checker compares. Exits non-zero if one disagrees for a
cause that isn't listed here, or if 2% of them get a note about a misleading answer.

With --export, each session is exported too, and its script's answers in a plain Sage are compared.
"""

import argparse
import asyncio
import collections
import json
import os
import re
import sys
from pathlib import Path

from benchmarks.common import Executor, Settings, scratch_home
from benchmarks.plain import in_plain_sage

# Known differences, each with a pattern for the example's place and code.
CAUSES = {"a final semicolon hides the value at the prompt, but not in a doctest": r";\s*(#.*)?$"}
CAUSES_IN_A_SCRIPT = CAUSES | {
    "equal strings of a file are one object, and these dictionaries go by identity": (
        r"^structure/coerce_dict\.pyx:\d+ \w+\['"
    )
}

MISLEADS = re.compile(r"^Lines? [\d, ]+( of an earlier call)?: (?!the value was not shown)")


def as_answer(result):
    error = result.error
    exception = error and error.type + (f": {error.message}" if error.message else "")
    value = "" if result.result is None else result.result + "\n"
    return {"output": result.stdout + value, "exception": exception, "notes": result.notes}


async def replay(docstrings, settings, *, exports):
    remaining = iter(docstrings)

    async def work(executor, session):
        for item in remaining:
            await executor.execute("set_random_seed(0)", session=session)
            item["answers"] = []
            for source in item["sources"]:
                result = await executor.execute(source, session=session, include_latex=False)
                item["answers"].append(as_answer(result))
                if exports:
                    await executor.execute("print(end='\\x01', flush=True)", session=session)
            if exports:
                path = Path(os.environ["TMPDIR"], f"{session}.sage")
                await executor.export(session, str(path))
                item["script"] = path.read_text()
            await executor.close_session(session)

    async with Executor(settings) as executor:
        await executor.wait_until_warm()
        await asyncio.gather(*(work(executor, f"replay {n}") for n in range(settings.workers)))


def report(docstrings, known):
    total = noted = 0
    causes = collections.Counter()
    for item in docstrings:
        columns = ("sources", "documented", "answers", "reproduces", "agrees")
        for source, documented, answer, reproduces, agrees in zip(
            *map(item.get, columns), strict=True
        ):
            total += reproduces
            noted += reproduces and any(map(MISLEADS.search, answer["notes"]))
            if reproduces and not agrees:
                given = answer["exception"] or answer["output"]
                seen = f"{item['place']} {source}"
                cause = next((text for text in known if re.search(known[text], seen)), None)
                causes[cause] += 1
                print(f"--- {item['place']}: {cause or 'UNEXPLAINED'}\nsage: {source.strip()}")
                print(f"documented: {documented[:400].strip()}\ngiven: {given[:400].strip()}")
    print(f"\n{len(docstrings)} docstrings, {total} examples that plain Sage reproduces")
    print(f"{total - causes.total()} agree; {noted} ({noted / total:.2%}) get a note")
    for cause, count in causes.most_common():
        print(f"{count} differ: {cause or 'UNEXPLAINED'}")
    return causes[None] == 0 and noted < 0.02 * total


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--docstrings", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--strict", action="store_true", help="replay in the strict sandbox")
    parser.add_argument("--export", action="store_true", help="replay exported scripts as well")
    parser.add_argument(
        "--sample", type=Path, help="keep plain Sage's pass in this file, or reuse it"
    )
    arguments = parser.parse_args()
    with scratch_home() as sage:
        if arguments.sample and arguments.sample.exists():
            docstrings = json.loads(arguments.sample.read_text())
        else:
            docstrings = in_plain_sage(
                sage, "replay_plain.sample", count=arguments.docstrings, seed=arguments.seed
            )
            if arguments.sample:
                arguments.sample.write_text(json.dumps(docstrings))
        caps = {
            "max_result_chars": 10**7,
            "max_stream_bytes": 10**7,
            "max_worker_json_bytes": 10**8,
        }
        settings = Settings(sandbox="strict" if arguments.strict else "guarded", **caps)
        asyncio.run(replay(docstrings, settings, exports=arguments.export))
        passes = report(in_plain_sage(sage, "replay_plain.judge", docstrings=docstrings), CAUSES)
        if arguments.export:
            docstrings = in_plain_sage(sage, "replay_plain.run_scripts", docstrings=docstrings)
            quoted = sum("\n_step(" in item["script"] for item in docstrings)
            print(f"\nAs scripts, of which {quoted} have quoted steps:")
            judged = in_plain_sage(sage, "replay_plain.judge", docstrings=docstrings)
            passes &= report(judged, CAUSES_IN_A_SCRIPT)
        return 0 if passes else 1


if __name__ == "__main__":
    sys.exit(main())
