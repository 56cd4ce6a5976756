"""Replay a seeded sample of the installed Sage's documented examples through the Executor.

An example counts if a plain Sage reproduces its documented output. Each docstring gets a session,
and each example a call. Sage's own doctest checker compares. Exits non-zero if one disagrees for a
cause that isn't listed in CAUSES, or if 2% of them get a note about a misleading answer.

With --export, each session is exported, and the answers are those of its script in a plain Sage.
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

# Where the doctest runner differs from the prompt, each with a pattern that the example shows.
CAUSES = (
    ("a final semicolon hides the value at the prompt, but not in a doctest", r";\s*(#.*)?$"),
)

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


def report(docstrings):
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
                cause = next((text for text, sign in CAUSES if re.search(sign, source)), None)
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
    parser.add_argument("--export", action="store_true", help="replay through exported scripts")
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
        if arguments.export:
            docstrings = in_plain_sage(sage, "replay_plain.run_scripts", docstrings=docstrings)
            quoted = sum("\n_step(" in item["script"] for item in docstrings)
            print(f"{quoted} of the scripts have quoted steps")
        return 0 if report(in_plain_sage(sage, "replay_plain.judge", docstrings=docstrings)) else 1


if __name__ == "__main__":
    sys.exit(main())
