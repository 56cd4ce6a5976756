"""The kernel's own tests import it, so they run in a Sage of their own. They are in kernel/."""

import subprocess
import unittest
from pathlib import Path

from sage_support import PATIENCE, real_environment, real_sage
from support import ROOT

FOLDERS = [str(Path(__file__).parent / "kernel"), str(ROOT)]
RUN = """
import os, sys, unittest
sys.path[:0] = {folders!r}
# The reference is plain mpmath, not the one that Sage 9.5 has loaded with its own arithmetic.
os.environ.pop("MPMATH_SAGE", None)
os.environ["MPMATH_NOSAGE"] = "1"
for name in [name for name in sys.modules if name.partition(".")[0] == "mpmath"]:
    del sys.modules[name]
result = unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromName({module!r}))
print("passed", result.testsRun - len(result.failures) - len(result.errors), flush=True)
os._exit(not result.wasSuccessful())
"""


class Kernel(unittest.TestCase):
    def run_in_sage(self, module):
        code = RUN.format(folders=FOLDERS, module=module)
        done = subprocess.run(
            [real_sage(), "-c", f"exec(bytes.fromhex('{code.encode().hex()}'))"],
            env=real_environment(PYTHONDONTWRITEBYTECODE="1"),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        self.assertEqual(done.returncode, 0, done.stderr[-6000:])
        self.assertRegex(done.stdout, r"passed [1-9]")

    def test_each_record_agrees_with_mpmath(self):
        self.run_in_sage("records")

    def test_a_damaged_certificate_is_rejected(self):
        self.run_in_sage("certificates")

    def test_a_damaged_move_induction_or_sequence_is_rejected(self):
        self.run_in_sage("methods")

    def test_no_method_proves_what_is_false(self):
        self.run_in_sage("falsehoods")

    def test_what_is_said_of_random_terms_holds_at_random_points(self):
        self.run_in_sage("properties")

    def test_a_damaged_answer_about_a_matrix_or_a_polynomial_is_caught(self):
        self.run_in_sage("damaged_answers")
