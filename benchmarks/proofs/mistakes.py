"""How often the reply to a mistake names the right call.

    python -m benchmarks.proofs.mistakes [--misses] [--labels] [SET ...]

The mistakes in mistakes.json and their labels are model-written. Only the hint and the error's message
count, and not the traceback, which repeats the code. --labels also runs each right call.
"""

import asyncio
import json
import sys
from pathlib import Path

from benchmarks.common import Executor, scratch_home

SETS = json.loads(Path(__file__).with_name("mistakes.json").read_text())
del SETS["about"]


async def main():
    async with Executor() as sage:
        await sage.wait_until_warm()
        assert (await sage.help("first search")).ok
        for title in [name for name in sys.argv if name in SETS] or SETS:
            named = accepted = 0
            for case in SETS[title]:
                error = (await sage.execute(case["mistake"], include_latex=False)).error
                reply = f"{error.message} | {error.hint}" if error else "no error"
                accepted += not error
                if any(text in reply for text in case["named_by"]):
                    named += 1
                elif "--misses" in sys.argv:
                    print(f"  {case['mistake']}\n      {reply[-400:]}")
                if "--labels" in sys.argv and (fault := (await sage.execute(case["right"])).error):
                    print(f"  The right call {case['right']} fails: {fault.message[:100]}")
            print(
                f"{title}: {named} of {len(SETS[title])} named; Sage accepts {accepted} as they are"
            )


if __name__ == "__main__":
    with scratch_home():
        asyncio.run(main())
