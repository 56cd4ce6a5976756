"""How often sage_guess is wrong on data that has no formula, and how long it takes.

python -m benchmarks.proofs.guesses
"""

import asyncio
import random
import time

from benchmarks.common import Executor, scratch_home

TIMED = {
    "Apéry": "sum(binomial(n, k)^2 * binomial(n + k, k)^2 for k in [0..n])",
    "Motzkin": "sum(binomial(n, 2*k) * catalan_number(k) for k in [0..n])",
    "derangements": "subfactorial(n)",
    "primes": "nth_prime(n + 1)",
}
IRREGULAR = [
    "nth_prime(n)",
    "number_of_partitions(n - 1)",
    "euler_phi(n)",
    "sigma(n)",
    "moebius(n)",
    "prime_pi(n)",
    "bell_number(n - 1)",
    "isqrt(n)",
]
LENGTHS = [*range(4, 13), 15, 20, 30, 40]


async def main():
    chance = random.Random(0)
    async with Executor() as sage:
        await sage.wait_until_warm()
        for title, term in TIMED.items():
            began = time.perf_counter()
            found = await sage.guess(f"[{term} for n in [0..39]]")
            print(f"{title}: {len(found.guesses)} in {time.perf_counter() - began:.2f} s")
        digits = [chance.choices(range(10), k=count) for count in LENGTHS for _ in range(8)]
        decimals = [
            f"{chance.uniform(0.1, 10):.{count}f}" for count in range(7, 16) for _ in range(8)
        ]
        sets = {
            "starts of irregular sequences": [
                f"[{term} for n in [1..{count}]]" for term in IRREGULAR for count in LENGTHS
            ],
            "lists of random digits": list(map(str, digits)),
            "random decimals": decimals,
        }
        for title, cases in sets.items():
            wrong = 0
            for data in cases:
                found = await sage.guess(data, start=1)
                assert found.ok, found
                if found.guesses:
                    wrong += 1
                    print(f"  {data}: {found.guesses[0].formula}")
            print(f"{title}: {wrong} of {len(cases)} get a guess", flush=True)


if __name__ == "__main__":
    with scratch_home():
        asyncio.run(main())
