"""A user's own loops: their CPU time as a call and as a loaded file, beside `sage FILE`.

Each loop times itself, so starting Sage is not counted. The figure is the best of all rounds, and
every way must print the same values. Usage: python -m benchmarks.timings.loops [ROUNDS]
"""

import asyncio
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.common import Executor, scratch_home

TARGET = 1.05
REPEATS = 5  # Within one process.

# Each leaves its answer in `s`.
LOOPS = {
    "integer": "s = 0\nfor k in srange(150000):\n    s = (3*s + k^2 + 1) % 1000003",
    "while": "s = 0; n = 3^9000\nwhile n != 1:\n    n = n//2 if n % 2 == 0 else 3*n + 1\n    s += 1",
    "rational": "s = 0\nfor k in srange(1, 50000):\n    s = (k + 1)/(2*k + 3) + 1/2 - s.floor()/k",
    "real": "s = 0.5\nfor k in range(150000):\n    s = 3.7*s*(1.0 - s)",
    "float": (
        "s, h, c = float(1), float(3), float(2)\nfor k in range(700000):\n    s = (s + c/s)/h + c"
    ),
    "comprehension": "s = sum([k^3 % 7 + 2*k for k in srange(150000)])",
}
# Names are slower to look up outside a function, so each loop is timed in one as well.
LOOPS |= {
    f"{name}, in a function": "def f():\n    "
    + code.replace("\n", "\n    ")
    + "\n    return s\ns = f()"
    for name, code in LOOPS.items()
}
LOOPS["float, dividing arguments"] = (
    "def f(s, h):\n    for k in range(700000):\n        s = s*s/h - s + h/(h + h)\n    return s\n"
    "s = f(float(1), float(3))"
)
# The checks watch these, until they see that the loop is tight.
LOOPS["a million ranks"] = "A = matrix(QQ, 3, range(9))\nfor k in range(10^6):\n    s = A.rank()"
LOOPS["new matrices' ranks"] = (
    "M = MatrixSpace(GF(7), 2)\ns = sum([M([k, 1, 2, 3]).rank() for k in range(20000)])"
)
LOOPS["in ZZ"] = "s = sum([k in ZZ for k in srange(400000)])"
LOOPS["recursion"] = "def f(n): return n if n < 2 else f(n - 1) + f(n - 2)\ns = f(25)"

PROGRAM = "from time import process_time\n" + REPEATS * "".join(
    f"began = process_time()\n{code}\nprint({name!r}, process_time() - began, s, sep='|')\n"
    for name, code in LOOPS.items()
)


async def outputs(sage, rounds):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "loops.sage")
        path.write_text(PROGRAM)
        async with Executor(warm=False) as executor:
            for _ in range(rounds):
                plain = subprocess.run([sage, path], capture_output=True, text=True, check=True)
                yield "sage FILE", plain.stdout
                for way, code in (("code", PROGRAM), ("loaded", f"load('{path}')")):
                    result = await executor.execute(code, timeout_seconds=120)
                    if result.error:
                        sys.exit(f"{way}: {result.error.message}")
                    yield way, result.stdout


async def main(rounds):
    seconds, values = defaultdict(list), defaultdict(set)
    with scratch_home() as sage:
        async for way, output in outputs(sage, rounds):
            for line in output.splitlines():
                name, time, value = line.split("|")
                seconds[name, way].append(float(time))
                values[name].add(value)
    print(f"{'':30}{'sage FILE':>10}{'code':>8}{'loaded':>8}")
    ratios = []
    for name in LOOPS:
        plain = min(seconds[name, "sage FILE"])
        ratios += [min(seconds[name, way]) / plain for way in ("code", "loaded")]
        print(f"{name:30}{plain * 1000:7.0f} ms{ratios[-2]:8.2f}{ratios[-1]:8.2f}")
    print(f"The worst ratio is {max(ratios):.2f}; the target is {TARGET}.")
    if differing := [name for name in LOOPS if len(values[name]) != 1]:
        sys.exit(f"The values differ in: {', '.join(differing)}")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 3))
