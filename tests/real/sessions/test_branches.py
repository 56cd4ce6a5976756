"""Undo and fork keep all of Sage's state."""

from sage_support import SageTest

SET_UP = """a = 1; assume(x > 0); G = libgap.SymmetricGroup(4); K.<w> = QuadraticField(-5)
squares = (k^2 for k in [1..9]); next(squares); L = libgap([1])"""
CHANGE = "a = 2; forget(); G = K = None; next(squares); L.Add(2)"
STATE = "a, bool(x > 0), G.Size(), K.class_number(), next(squares), L"
AS_SET_UP = "(1, True, 24, 2, 4, [ 1 ])"
RANDOM = "ZZ.random_element(10^20), pari.random(10^20), libgap.Random(1, 10^9), random()"


class Branches(SageTest):
    def setUp(self):
        self.name = self.new_session()
        self.value(SET_UP, session=self.name)

    def act(self, action, **arguments):
        result = self.client.call("sage_session", action=action, name=self.name, **arguments)
        self.assertTrue(result["ok"], result)

    def fork(self):
        self.act("fork", to="copy")
        self.addCleanup(self.client.call, "sage_session", action="close", name="copy")

    def test_undo_is_exact(self):
        self.value(CHANGE, session=self.name)
        drawn = self.value(RANDOM, session=self.name)
        self.act("undo", steps=2)
        self.assertEqual(self.value(STATE, session=self.name), AS_SET_UP)
        self.assertEqual(self.value(RANDOM, session=self.name), drawn)

    def test_a_fork_has_the_state_and_outlives_its_source(self):
        self.fork()
        drawn = self.value(RANDOM, session=self.name)
        self.value(CHANGE, session=self.name)
        self.act("close")
        self.assertEqual(self.value(RANDOM, session="copy"), drawn)
        self.assertEqual(self.value(STATE, session="copy"), AS_SET_UP)
        self.assertEqual(
            self.value("gap('2+2'), integrate(abs(x), x)", session="copy"), "(4, 1/2*x^2)"
        )
        self.assertEqual(len(self.client.run("plot(x)", session="copy")["images"]), 1)

    def test_a_claim_sees_the_session_and_leaves_it_unchanged(self):
        verdict = self.client.call(
            "sage_check", claim="abs(x) == a*x", setup="next(squares); G = None", session=self.name
        )
        self.assertEqual(verdict["verdict"], "proved", verdict)
        self.assertEqual(self.value(STATE, session=self.name), AS_SET_UP)
