"""The picture store drops its oldest files, whatever the clocks did."""

import os
import tempfile
import time
import unittest
from pathlib import Path

from sagemath_mcp.engine.calls.images import ImageStore


class Pruning(unittest.TestCase):
    def save_into_a_full_store(self, first_time):
        home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (home / "images").mkdir()
        old = [home / "images" / f"29990101-{number:06}-old.png" for number in range(500)]
        for number, path in enumerate(old):
            path.touch()
            os.utime(path, (first_time + number,) * 2)
        store = ImageStore(home, str)
        new = [Path(store.save(name, b"data").path) for name in "ab"]
        self.assertEqual(set((home / "images").iterdir()), {*old[2:], *new})

    def test_local_time_went_back(self):
        self.save_into_a_full_store(time.time() - 1000)

    def test_the_clock_went_back(self):
        self.save_into_a_full_store(time.time() + 3600)
