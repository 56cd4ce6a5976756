"""Reading pasted and saved code, without Sage."""

import sys
import unittest

import support  # noqa: F401 - It puts the source on the path.

from sagemath_mcp.syntax import paste
from sagemath_mcp.syntax.scripts import decode_script


class Transcripts(unittest.TestCase):
    def test_notebook_prompts(self):
        cases = {
            "In [1]: a = 2\n\nIn [2]: a\nOut[2]: 2": "a = 2\n\na\n",
            "In [9]: if a:\n   ...:     b\n   ...: \nOut[9]:\n[1 0]": "if a:\n    b\n\n\n",
            "In [ ]:\na = 1\nb = 2\nOut[3]:\n5\nIn [4]:\nb": "\na = 1\nb = 2\n\n\n\nb",
            "In [1]: a = 1\n        b = 2\nprinted": "a = 1\nb = 2\n",
            "In[1]: int = 3": "int = 3",
            "In[1] + 2": "In[1] + 2",
        }
        for pasted, code in cases.items():
            with self.subTest(pasted=pasted):
                self.assertEqual(paste.clean(pasted)[0], code)

    def test_a_transcript_may_begin_with_the_banner(self):
        version = "SageMath version 10.9, Release Date: 2026-05-04"
        box = f"┌{'─' * 60}┐\n│ {version} │\n└{'─' * 60}┘\n"
        old = f"{'-' * 60}\n| Sage Version 5.0, Release Date: 2012-05-14 |\n{'-' * 60}\n"
        for banner in (
            box,
            old,
            f"me@host:~$ sage\n{box}",
            f"me@mac ~ % ./sage\n{box}",
            version + "\n",
        ):
            with self.subTest(banner):
                code = paste.clean(f"{banner}sage: 2^3\n8")[0]
                self.assertEqual(code, "\n" * banner.count("\n") + "2^3\n")
        for code in (box, 'a % sage\n"""\nsage: 1\n"""', 'a = 1  # $ sage\n"""\nsage: 1\n"""'):
            self.assertEqual(paste.clean(code)[0], code)

    def test_the_work_is_in_proportion_to_the_size(self):
        def calls_made(text):
            calls = []
            sys.setprofile(lambda *event: calls.append(None))
            try:
                paste.clean(text)
            finally:
                sys.setprofile(None)
            return len(calls)

        for first, line in (("v = [", "1,"), ("if 1:", "    'a'"), ('s = """', "(")):
            with self.subTest(first=first):
                small, large = (
                    calls_made(f"sage: {first}\n" + f"....: {line}\n" * count)
                    for count in (200, 800)
                )
                self.assertLess(large, 4.5 * small)


class Scripts(unittest.TestCase):
    def test_an_input_as_plain_sage_runs_it(self):
        cases = {
            "sage: a = 2^3\nsage: a\n8": "a = 2^3\na\n",
            "%time a = 1\nb = %time f(a)": "a = 1\nb = f(a)",
            "%%time\na = 1": "# %%time\na = 1",
            "factor?\n%matplotlib inline\n!ls": "# factor?\n# %matplotlib inline\n# !ls",
            "if a:\n    %timeit f(a)": "if a:\n    pass  # %timeit f(a)",
            "%%gap\nG := (1,2);": "print(gap.eval('G := (1,2);\\n'))",
            "In [1]: %%gp\n   ...: a = 1\nIn [2]: b": "print(gp.eval('a = 1\\n'))\n\nb",
            "%%capture\na = 1\nf?": "a = 1\n# f?",
            "%%timeit\nf(1)": "# %%timeit\n# f(1)",
            "%runfile 'my file.sage'\nload b.sage": "load('my file.sage')\nload('b.sage')",
            "get_ipython().run_line_magic('time', 'n = 3^7')": "n = 3^7",
            "a = 1\nquit()\na = 2": "a = 1\n# quit()\n# a = 2",
            "v = await f('a')  # slow": "import asyncio; v = asyncio.run(f('a'))",
            "@interact\ndef f(n=2): pass": "# @interact\ndef f(n=2): pass",
        }
        for code, script in cases.items():
            with self.subTest(code=code):
                self.assertEqual(paste.as_script(code), script)

    def test_plain_code_is_left_alone(self):
        for code in (
            "a = (5\n  % b)",
            "s = '''\n%time\nx?\n'''",
            "load = 3\nload in v",
            "a != b # c?",
        ):
            with self.subTest(code=code):
                self.assertEqual(paste.as_script(code), code)

    def test_every_way_to_save_a_file_gives_one_text(self):
        text = "s = 'é'\nt = 1\n"
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"):
            for end in ("\n", "\r\n", "\r"):
                with self.subTest(encoding=encoding, end=end):
                    self.assertEqual(decode_script(text.replace("\n", end).encode(encoding)), text)
