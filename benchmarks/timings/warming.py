"""Time what the warm-up is for, beside a bare start of Sage: the first fast integral, and imports."""

import argparse
import asyncio
import time
from statistics import median

import psutil

from benchmarks.common import scratch_home
from benchmarks.servers import OURS, connect
from benchmarks.timings.speed import PAUSE_SECONDS, TRIVIAL, new_sage, paced
from sagemath_mcp.protocol.stages import HEAVY_MODULES

INTEGRAL = ("integrate(x*log(x), x, 1, 2)", "2*log(2) - 3/4")
FAST_MILLISECONDS, PATIENCE_SECONDS = 300, 120
IMPORTS = {
    "import sympy; sympy.isprime(97r)": "True",
    "from scipy import stats; float(stats.norm.cdf(0r))": "0.5",
    "Manifold(2, 'M').chart('u v').domain().dim()": "2",
}


async def until_an_integral_is_fast():
    """A client asks again and again, and so competes with the warm-up."""
    began = time.perf_counter()
    async with connect(OURS) as connection:
        while await connection.timed(*INTEGRAL) > FAST_MILLISECONDS:
            if time.perf_counter() - began > PATIENCE_SECONDS:
                raise SystemExit("No integral was fast: is the machine busy?")
            await asyncio.sleep(PAUSE_SECONDS)
        return 1000 * (time.perf_counter() - began)


def template_megabytes():
    return max(p.memory_info().rss for p in psutil.Process().children(recursive=True)) >> 20


async def imports(show):
    async with connect(OURS) as connection:
        await connection.settle()
        warm = template_megabytes()
        for code, expected in IMPORTS.items():
            show(f"first use: {code}", await paced(connection, code, expected))
            await connection.settle()
            show("second use", await paced(connection, code, expected))
        await connection.call("import " + ", ".join(HEAVY_MODULES))
        await connection.settle()
        print(
            f"the template holds {warm} MB, and {template_megabytes()} MB with every heavy module"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, default=3)
    launches = range(parser.parse_args().launches)
    with scratch_home() as sage:
        new_sage(sage, *INTEGRAL)  # Sage builds caches in a new HOME.
        bare = median(new_sage(sage, *TRIVIAL) for _ in launches)

        def show(name, milliseconds):
            print(f"{name:70} {milliseconds:8,.0f} ms {milliseconds / bare:6.2f} bare starts")

        show("a bare start", bare)
        asyncio.run(imports(show))
        times = [asyncio.run(until_an_integral_is_fast()) for _ in launches]
        show("from launch until an integral takes under 0.3 s", median(times))


if __name__ == "__main__":
    main()
