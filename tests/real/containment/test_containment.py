"""Caps and strict mode, on real Sage."""

import json
import socket
import subprocess
from pathlib import Path

from sage_support import Client, SageTest, new_folder
from support import LAUNCH

from sagemath_mcp.system import confine


class Caps(SageTest):
    @classmethod
    def setUpClass(cls):
        cls.client = Client(SAGEMATH_MCP_MAX_MEMORY_MB="400", warm=False)
        cls.addClassCleanup(cls.client.close)

    def test_a_runaway_rolls_back_and_what_the_standby_shares_counts_once(self):
        name = self.new_session()
        self.value("held = b'x' * (250 * 2^20)", session=name)
        result = self.client.run("more = [ZZ(3)^(10^6) + k for k in range(10^4)]", session=name)
        self.assertEqual(
            (result["error"]["limit"], result["session"]["state"]), ("memory", "rolled_back")
        )
        self.assertEqual(
            self.value("len(held), 'more' in globals()", session=name), "(262144000, False)"
        )

    def test_forks_do_not_count_the_template(self):
        code = "@parallel(8)\ndef f(k): return len(factor(2^100 + k))\nlen(list(f([1..24])))"
        self.assertEqual(self.value(code), "24")


class Strict(SageTest):
    @classmethod
    def setUpClass(cls):
        cls.readable, cls.writable, cls.secret = new_folder(), new_folder(), new_folder()
        for folder in (cls.readable, cls.secret):
            (folder / "file").write_text("text")
        cls.client = Client(
            SAGEMATH_MCP_SANDBOX="strict",
            SAGEMATH_MCP_SANDBOX_READ=str(cls.readable),
            SAGEMATH_MCP_SANDBOX_WRITE=str(cls.writable),
        )
        cls.addClassCleanup(cls.client.close)

    def setUp(self):
        if obstacle := confine.obstacle():
            self.assertEqual(self.error("1")["type"], "ConfigurationError")
            self.skipTest(f"strict mode was refused, as it must be: {obstacle}")

    def test_sage_still_works(self):
        self.assertValues(
            {
                "integrate(x^2, x), SymmetricGroup(4).center().order()": "(1/3*x^3, 1)",
                "gap('2+2'), singular('2+2'), gp('2+2'), maxima('2+2')": "(4, 4, 4, 4)",
                "@parallel(2)\ndef f(k): return gp(k^2).sage()\nsorted(v for _, v in f([2, 3]))": "[4, 9]",
                "import multiprocessing\nmultiprocessing.Pool(2r).map(abs, [-1])": "[1]",
                "import asyncio\nasyncio.run(asyncio.sleep(0r, 'slept'))": "'slept'",
                "len(list(graphs.nauty_geng('4'))), EllipticCurve('11a').conductor()": "(11, 11)",
                "from sage.env import DOT_SAGE\nos.mkdir(DOT_SAGE + '/cache')": None,
                "os.path.exists(str(libgap.TmpName()))": "True",
                "import shutil\nsave(5, 'a')\nload(shutil.copy('a.sobj', 'b.sobj'))": "5",
            }
        )
        result = self.client.run("plot(x).show()\nsphere()")
        self.assertEqual((len(result["images"]), result["stderr"]), (2, ""))

    def test_without_a_warm_up_and_in_a_new_home(self):
        environment = {**self.client.environment, "HOME": str(new_folder())}
        code = "plot(x).show()\nintegrate(x, x), libgap(2)^2, gap('2+2'), maxima('2+2')"
        command = [LAUNCH, "run", "--json", "--timeout", "120", code]
        result = json.loads(subprocess.run(command, env=environment, capture_output=True).stdout)
        self.assertEqual(
            (result["result"], len(result["images"])), ("(1/2*x^2, 4, 4, 4)", 1), result
        )

    def test_a_session_rolls_back_and_stays_confined(self):
        name = self.new_session()
        self.value("a = 5", session=name)
        self.error("os._exit(1r)", session=name)
        self.assertEqual(self.value("a + gp(1)", session=name), "6")
        self.assertEqual(
            self.error(f"open('{self.secret}/file')", session=name)["type"], "PermissionError"
        )

    def test_listed_folders(self):
        self.assertEqual(self.value("open('file').read()", cwd=str(self.readable)), "'text'")
        self.value("save(1, 'kept')", cwd=str(self.writable))
        self.assertTrue((self.writable / "kept.sobj").exists())
        self.assertIn("strict", " ".join(self.client.call("sage_info")["protections"]))

    def test_a_denial_names_the_setting(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            home = Path(self.client.environment["SAGEMATH_MCP_HOME"])
            cases = (
                f"open('{self.secret}/file')",
                f"open('{self.readable}/new', 'w')",
                f"os.listdir('{home}')",
                f"import socket\nsocket.create_connection(('127.0.0.1', {listener.getsockname()[1]}r))",
            )
            for code in cases:
                with self.subTest(code=code):
                    self.assertIn("SAGEMATH_MCP_SANDBOX", self.error(code)["hint"])
