"""How many wrong answers the checks catch, how many right ones they accuse, and what they cost.

    python -m benchmarks.proofs.checks [wrong other right documented integrals claims cost sizes] [--verbose]

Exits non-zero on a false alarm, a wrong verdict, or a share below its goal. Timings only print.
"""

import argparse
import asyncio
import collections
import itertools
import json
import statistics
import sys
import time

from benchmarks.common import ROOT, Executor, Settings, scratch_home
from benchmarks.plain import in_plain_sage

INTEGRANDS = (
    "x^3 - 2*x; x*exp(-x); x^2*sin(x); exp(x)*cos(2*x); 1/(1 + x^2); x/(x^2 + 4); sqrt(x); x*log(x); "
    "sin(x)^2; cos(x)^3; 1/(x + 1); sqrt(16 - x^2); x*sqrt(x + 1); arctan(x); exp(-x^2); log(x)^2; "
    "1/sqrt(x); tanh(x); sin(x)*cos(3*x); (x + 1)/(x^2 + 5*x + 6); 1/(2 + cos(x)); abs(x - 1); "
    "sqrt(1 + x^2); x^2*exp(-2*x); 2^x; 1/(1 + exp(x)); sin(x)/x; x^(2/3); 1/(x^3 + 1); sin(sqrt(x))"
).split("; ")
RANGES = ("0, 1", "1, 2", "0, pi", "1/2, 7/2", "0, oo")
WITHOUT_A_CHECK = ("1/3 + 1/6", "factor(2^64 + 1)", "matrix(QQ, 3, range(9))^2")
WITH_A_CHECK = (
    "integrate(x*sin(x), x, 0, pi); integrate(x*exp(x), x); limit(sin(x)/x, x=0); "
    "sum(x^2, x, 1, 10); solve(x^2 - 5*x + 6 == 0, x); (sin(x)^2 + cos(x)^2).simplify_full(); "
    "taylor(exp(x), x, 0, 4); factor(x^4 - 1); (pi + sqrt(2)).n(); numerical_integral(x^x, 1, 2); "
    "bool((x + 1)^2 == x^2 + 2*x + 1); matrix(QQ, 3, range(9)).rank(); diff(sin(x)^2, x); "
    "matrix([[1, 2], [3, 4]]).eigenvalues(); find_root(cos(x) - x, 0, 1)"
).split("; ")
# The largest that each kind of check takes, and one that none does.
LARGEST = (
    "random_matrix(ZZ, 50).rank(); random_matrix(QQ, 50).inverse(); random_matrix(GF(101), 50).rref(); "
    "random_matrix(RDF, 22).det(); random_matrix(RDF, 22).rank(); random_matrix(RDF, 12).eigenvalues(); "
    "random_matrix(ZZ, 20).eigenvalues(); random_matrix(ZZ, 12).minpoly(); "
    "QQ['t'].random_element(60).roots(CC); random_matrix(ZZ, 500).rank()"
).split("; ")
ALWAYS_CORRECTED = ("rank", "roots", "find_root", "integrate")
ALARMS = ("disagrees", "doubtful")
ROUNDS = 9


def cases(name):
    return json.loads((ROOT / "tests" / "cases" / f"{name}.json").read_text())


def verdict_of(result):
    found = {check.verdict for check in result.checks or ()}
    return next((x for x in ("disagrees", "doubtful", "unchecked", "agrees") if x in found), "none")


def show(code, result):
    print(f"  {code.strip()!r} gives {str(result.result)[:80]!r}", flush=True)
    for check in result.checks or ():
        print(f"    {check.verdict}: {check.evidence}; correction: {check.correction}")


async def caught(sage, verbose, name):
    """Return the share that is flagged."""
    counts, uncorrected = collections.Counter(), []
    for case in cases(name):
        result = await sage.execute(case["code"])
        if not (result.result or "").startswith(case["sage_gives"]):  # Other builds err elsewhere.
            continue
        counts[verdict_of(result)] += 1
        is_corrected = any(check.correction for check in result.checks or ())
        uncorrected += [] if is_corrected else [case]
        is_owed = case["operation"] in ALWAYS_CORRECTED and not is_corrected
        if verbose or is_owed or verdict_of(result) not in ALARMS:
            show(case["code"], result)
    print(f"{name}: {dict(counts)}; {counts.total() - len(uncorrected)} have a correction")
    return sum(counts[alarm] for alarm in ALARMS) / counts.total()


async def wrong(sage, verbose):
    return await caught(sage, verbose, "wrong-answers") == 1


async def other(sage, verbose):
    return await caught(sage, verbose, "other-wrong-answers") >= 0.8


async def right(sage, verbose):
    counts = collections.Counter()
    for case in cases("right-answers"):
        result = await sage.execute(case["code"])
        if not (result.result or "").startswith(case.get("right_if", "")):
            continue
        counts[verdict_of(result)] += 1
        if verdict_of(result) == "disagrees" or (verbose and verdict_of(result) != "agrees"):
            show(case["code"], result)
    print(f"hard right answers: {dict(counts)}")
    return counts["agrees"] and not counts["disagrees"]


async def documented(sage, verbose):
    known = {case["code"] for case in cases("documented-faults")}
    docstrings = await asyncio.to_thread(
        in_plain_sage, sage.settings.sage_executable, "checks_plain.examples"
    )
    counts, unexplained = collections.Counter(), 0
    for sources in docstrings:
        for source in sources:
            result = await sage.execute(
                source, session="examples", include_latex=False, timeout_seconds=5
            )
            counts.update(check.verdict for check in result.checks or ())
            if verdict_of(result) == "disagrees":
                is_new = source.partition("#")[0].strip() not in known
                unexplained += is_new
                if verbose or is_new:
                    show(source, result)
            elif verbose and verdict_of(result) == "doubtful":
                show(source, result)
        await sage.close_session("examples")
    print(f"documented examples, from {len(docstrings)} docstrings: {dict(counts)}")
    print(f"alarms that are not known faults of Sage: {unexplained}")
    return counts["agrees"] and not unexplained and counts["doubtful"] < 0.01 * counts.total()


async def integrals(sage, verbose):
    counts = collections.Counter()
    for integrand, ends in itertools.product(INTEGRANDS, RANGES):
        code = f"integrate({integrand}, x, {ends})"
        result = await sage.execute(code, include_latex=False, timeout_seconds=10)
        if result.ok and "integrate" not in result.result:  # Many diverge, and Sage says so.
            counts[verdict_of(result)] += 1
            if verdict_of(result) == "disagrees" or (verbose and verdict_of(result) != "agrees"):
                show(code, result)
    print(f"ordinary definite integrals: {dict(counts)}")
    return counts["agrees"] >= 0.9 * counts.total() > 0 and not any(counts[x] for x in ALARMS)


async def claims(sage, verbose):
    allowed = {"true": ("proved", "supported"), "false": ("refuted",), "undecided": ("supported",)}
    counts = collections.Counter()
    for case in cases("claims"):
        found = await sage.check(case["claim"], setup=case.get("setup", ""))
        is_wrong = found.verdict not in (*allowed[case["verdict"]], "undecided")
        counts["wrong" if is_wrong else found.verdict] += 1
        if is_wrong or (verbose and found.verdict not in ("proved", "refuted")):
            print(f"  {case}\n    {found.verdict}: {found.evidence or found.error}", flush=True)
    print(f"claims: {dict(counts)}")
    return not counts["wrong"] and counts["proved"] + counts["refuted"] >= 0.85 * counts.total()


async def cost(sage, verbose):
    async with Executor(Settings(checks=False)) as unchecking:
        await unchecking.wait_until_warm()
        for title, codes in (("no check", WITHOUT_A_CHECK), ("a check", WITH_A_CHECK)):
            times = collections.defaultdict(list)
            for _, code, executor in itertools.product(range(ROUNDS), codes, (sage, unchecking)):
                await asyncio.sleep(0.15)  # A spare is ready, as between a model's calls.
                began = time.perf_counter()
                assert (await executor.execute(code)).ok
                times[code, executor].append(1000 * (time.perf_counter() - began))
            added = {
                code: statistics.median(times[code, sage])
                - statistics.median(times[code, unchecking])
                for code in codes
            }
            if verbose:
                print(*(f"  {ms:5.1f} ms {code}" for code, ms in added.items()), sep="\n")
            print(f"added to a call with {title}: {statistics.median(added.values()):.1f} ms")
    return True


async def sizes(sage, verbose):
    async with Executor(Settings(checks=False)) as unchecking:
        await unchecking.wait_until_warm()
        for code in LARGEST:
            times = collections.defaultdict(list)
            for _, executor in itertools.product(range(3), (unchecking, sage)):
                began = time.perf_counter()
                result = await executor.execute(f"set_random_seed(1); _ = {code}")
                times[executor].append(1000 * (time.perf_counter() - began))
            plain, checked = min(times[unchecking]), min(times[sage])
            print(f"{plain:5.0f} ms, or {checked:4.0f} checked ({verdict_of(result)}): {code}")
    return True


PARTS = {
    part.__name__: part
    for part in (wrong, other, right, documented, integrals, claims, cost, sizes)
}


async def main(executable, names, verbose):
    async with Executor(Settings(sage_executable=executable)) as sage:
        await sage.wait_until_warm()
        return all([await PARTS[name](sage, verbose) for name in names])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    with scratch_home() as executable:
        sys.exit(not asyncio.run(main(executable, arguments.parts or PARTS, arguments.verbose)))
