"""What the REPL saves of a session, it loads again."""

import unittest

from sage_support import launch, new_folder, real_environment

ENTRIES = """\
:timeout 120
:session s
a = 5
a = 1
:undo
a += 1; 1 / 0
:fork t
a * 7
:save {path}
:fresh
print('loaded:')
:load {path}
"""


class SavingTest(unittest.TestCase):
    def test_a_session_is_saved_from_its_journal(self):
        entries = ENTRIES.format(path=new_folder() / "work.sage")
        done = launch(real_environment(), "repl", input=entries)
        self.assertIn("Saved 3 entries", done.stderr)
        self.assertEqual(
            done.stdout.partition("loaded:\n")[2],
            "ZeroDivisionError: rational division by zero\n42\n",
            done.stderr,
        )
