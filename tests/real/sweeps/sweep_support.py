"""What the tests of sweeps on real Sage share."""

import csv
import json

from sage_support import SageTest


def rows_in(path):
    """Return them by index."""
    with open(path, newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file) if str(path).endswith(".csv") else map(json.loads, file))
    return sorted(rows, key=lambda row: int(row["index"]))


class SweepTest(SageTest):
    def ask(self, function, inputs, client=None, **arguments):
        return (client or self.client).call(
            "sage_map", function=function, inputs=inputs, wait_seconds=120, **arguments
        )

    def sweep(self, function, inputs, **arguments):
        result = self.ask(function, inputs, **arguments)
        self.assertTrue(result["ok"], result)
        return result

    def results(self, function, inputs, **arguments):
        rows = self.sweep(function, inputs, **arguments)["rows"]
        return [row["result"] or row["error"] for row in rows]

    def refusal(self, function, inputs, **arguments):
        result = self.ask(function, inputs, **arguments)
        self.assertEqual(result.get("error", {}).get("kind"), "invalid", result)
        return result["error"]["message"]
