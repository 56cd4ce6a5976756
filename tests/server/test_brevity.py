"""A reply leaves out what says nothing, and a refusal names the right argument."""

import unittest

from sagemath_mcp.server.compact import Compact
from sagemath_mcp.values import arguments, requests
from sagemath_mcp.values import results as r

TRACEBACK = """Traceback (most recent call last):
  File "<input>", line 1, in <module>
    f(QQ)
  [2 more frames]
  File "sage/structure/coerce_maps.pyx", line 164, in DefaultConvertMap_unique._call_
    return C._element_constructor(x)
  File "sage/arith/misc.py", line 9, in factor
    return n.factor()
  File "sage/rings/integer.pyx", line 7, in sage.rings.integer.Integer.factor
  File "sage/rings/other.py", line 8, in other
    raise TypeError("no")
TypeError: no"""


class Brevity(unittest.TestCase):
    def test_frames_that_say_nothing_are_dropped(self):
        error = r.Error(kind="code", type="TypeError", message="no", line=1, traceback=TRACEBACK)
        text = Compact().text(r.Result(error=error), [], {})
        lines = TRACEBACK.splitlines()
        self.assertEqual(text.splitlines()[2:], lines[1:3] + lines[6:8])

    def test_an_action_on_one_session_lists_no_other(self):
        facts = {"state": "idle", "age_seconds": 1, "idle_seconds": 1, "calls": 1, "memory_mb": 1}
        listed = r.SessionList(sessions=(r.SessionSummary(name="other", **facts),), path="/a.md")
        for action in ("close", "export", "undo", "list"):
            text = Compact().text(listed, [], {"action": action, "name": "mine"})
            self.assertEqual("other" in text, action == "list", text)

    def test_timeout_suggests_the_tools_own_word_for_it(self):
        cases = {requests.Execute: "timeout_seconds", requests.Map: "item_timeout_seconds"}
        for kind, name in cases.items():
            with self.assertRaises(r.Failure) as refusal:
                arguments.refuse_unknown(["timeout"], arguments.of(kind))
            self.assertEqual(refusal.exception.error.hint, f"Did you mean {name}?")
