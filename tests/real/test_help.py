"""sage_help."""

from sage_support import SageTest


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
