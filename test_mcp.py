"""Test the real server on real Sage, over stdio, with the SDK's client.

    python test_mcp.py [--report test-report.json] [-k TEXT]

It uses the Sage that the server would find, and exits non-zero on a failure or without Sage.
"""

import argparse
import json
import sys
import time
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent / "tests"


class RecordingResult(unittest.TextTestResult):
    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self.seconds = {}

    def startTest(self, test):
        self._began = time.monotonic()
        super().startTest(test)

    def stopTest(self, test):
        super().stopTest(test)
        self.seconds[test.id()] = round(time.monotonic() - self._began, 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--report", type=Path, help="write a JSON report to this file")
    parser.add_argument("-k", action="append", help="run only the tests whose names hold this text")
    arguments = parser.parse_args()
    sys.path.insert(0, str(TESTS))
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{text}*" for text in arguments.k] if arguments.k else None
    suite = loader.discover(str(TESTS / "real"))
    result = unittest.TextTestRunner(verbosity=2, resultclass=RecordingResult).run(suite)
    passed = result.wasSuccessful() and result.testsRun > 0
    if arguments.report:
        failures = {test.id(): text for test, text in result.failures + result.errors}
        skipped = {test.id(): reason for test, reason in result.skipped}
        report = {"ok": passed, "seconds": result.seconds, "failures": failures, "skipped": skipped}
        arguments.report.write_text(json.dumps(report, indent=2) + "\n")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
