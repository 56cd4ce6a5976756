"""sage_help."""

from sage_support import SageTest, new_folder

NOSY = """
import shadow
def mark(name): open(name, 'w').close()
class Meta(type):
    def __getattr__(cls, name): mark('metaclass'); raise AttributeError(name)
class A(metaclass=Meta):
    @property
    def size(self):
        'How big it is.'
        mark('size')
    @lazy_attribute
    def lazy(self): mark('lazy')
    def method(self): 'What it does.'
    def __getattr__(self, name): mark('getattr'); raise AttributeError(name)
    def __dir__(self): mark('dir'); return []
class B:
    __doc__ = property(lambda self: mark('doc'))
    __class__ = property(lambda self: mark('class'))
    def __call__(self): pass
    def __getattribute__(self, name): mark('getattribute'); return object.__getattribute__(self, name)
a, b = A(), B()
for name in os.listdir():
    if name != 'shadow.py': os.remove(name)
"""
SHADOW = "def __getattr__(name):\n    open('module', 'w').close()\n    raise AttributeError(name)\n"


class Help(SageTest):
    def ask(self, query):
        result = self.client.call("sage_help", query=query)
        self.assertTrue(result["ok"], result)
        return result

    def test_a_name_gives_signature_text_and_examples(self):
        text = self.ask("graphs.PetersenGraph")["documentation"]
        self.assertTrue(text.startswith("graphs.PetersenGraph("), text)
        self.assertIn("10 vertices", text)
        self.assertIn("sage: ", text)

    def test_an_object_gives_its_methods(self):
        self.assertIn("algebraic_closure", self.ask("QQ")["documentation"])

    def test_words_give_ranked_matches_that_can_be_looked_up(self):
        cases = {
            "smith normal form": "smith_form",
            "chromatic number of a graph": "chromatic_number",
            "groebner basis": "groebner_basis",
            "petersen graph": "graphs.PetersenGraph",
            "chinese remainder theorem": "crt",
            "eigenvalues": "eigenvalues",
            "highest common factor": "gcd",
        }
        for query, expected in cases.items():
            with self.subTest(query=query):
                names = [match["name"] for match in self.ask(query)["matches"][:5]]
                found = [name for name in names if name.lower().endswith(expected.lower())]
                self.assertTrue(found, names)
                self.assertIn("sage: ", self.ask(found[0])["documentation"])

    def test_a_query_is_only_text(self):
        self.assertEqual(self.ask("zzqqzz")["matches"], [])
        self.assertEqual(self.ask('" * ( --')["matches"], [])
        self.assertTrue(self.ask('prime" NOT (NEAR os._exit(1)')["matches"])

    def test_a_long_text_comes_whole_in_pages(self):
        first = self.ask("plot")
        self.assertGreater(first["pages"], 1)
        pages = [
            self.client.call("sage_help", query="plot", page=page)
            for page in range(1, first["pages"] + 1)
        ]
        self.assertEqual([page["documentation_truncated"] for page in pages[-2:]], [True, False])
        printed = self.value("len(plot.__doc__)")
        text = "".join(page["documentation"] for page in pages)
        self.assertGreater(len(text), int(printed) / 2)
        self.assertTrue(pages[0]["documentation"].endswith("\n"))
        beyond = self.client.call("sage_help", query="plot", page=first["pages"] + 1)
        self.assertIn(f"the last page is {first['pages']}", beyond["error"]["message"])

    def test_matches_come_in_pages(self):
        first, second = (self.client.call("sage_help", query="prime ideal", page=n) for n in (1, 2))
        names = [match["name"] for match in first["matches"] + second["matches"]]
        self.assertEqual(len(set(names)), 24)

    def test_it_runs_none_of_a_sessions_code(self):
        session, folder = self.new_session(), new_folder()
        (folder / "shadow.py").write_text(SHADOW)
        self.value(NOSY, session=session, cwd=str(folder))
        queries = "a a.size a.size.real a.other A A.other a.lazy a.method b b.other shadow.other"
        answers = {
            q: self.client.call("sage_help", query=q, session=session) for q in queries.split()
        }
        self.assertEqual([path.name for path in folder.iterdir()], ["shadow.py"])
        self.assertEqual([q for q, answer in answers.items() if not answer["ok"]], [])
        self.assertIn("How big it is.", answers["a.size"]["documentation"])
        self.assertIn("What it does.", answers["a.method"]["documentation"])
        self.value("a.size", session=session)
        self.assertTrue((folder / "size").exists())

    def test_it_still_follows_sages_own_attributes(self):
        session = self.new_session()
        self.value("M = matrix(2, [1, 2, 3, 4])", session=session)
        for query in ("M.T.det", "sage.coding.goppa_code.GoppaCode.distance_bound"):
            found = self.client.call("sage_help", query=query, session=session)
            self.assertIn("sage: ", found["documentation"])

    def test_it_imports_none_of_sages_scripts(self):
        for module in (
            "sage.repl.ipython_kernel.__main__",
            "sage.doctest.__main__",
            "sage.cli.__main__",
        ):
            self.assertIn("matches", self.ask(module))
