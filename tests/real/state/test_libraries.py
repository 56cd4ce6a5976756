"""Maxima and GAP in a fork: their packages, questions and folders; and other libraries' settings."""

import unittest

from sage_support import Client, SageTest

from sagemath_mcp.system import confine

RESET = "sys.modules['sagemath_mcp_worker.worker.state.reset']"
PACKAGES = {
    "matrix([[0, 1], [-1, 0]]).exp()[0, 1].n().real_part().n(digits=5)": "0.84147",
    "maxima('matrixexp(matrix([0, 1], [0, 0]))')": "matrix([1,1],[0,1])",
    "maxima_calculus('(load(graphs), graph_size(petersen_graph()))')": "15",
}
# Moves the worker to another folder and removes the old one, as a system's cleaner might.
MOVE = f"""
import shutil, tempfile
def use_files():
    long_sum = '+'.join(['1'] * 2000)
    paths = [tmp_filename(), tmp_dir(), str(maxima_calculus.eval('maxima_tempdir')).strip('\\\\"') + '/']
    return gp(long_sum), all(path.startswith(tempfile.gettempdir() + '/') for path in paths)
for name in 'ab':
    old, new = os.getcwd(), os.path.join(os.path.dirname(os.getcwd()), name)
    use_files(); libgap.DirectoryCurrent(); gp.quit()
    os.mkdir(new)
    {RESET}.use_temporary_folder(new); {RESET}.enter_folder(new)
    if strict: {RESET}.use_as_home(new)
    shutil.rmtree(old)
maxima_calculus('stringout("m.txt", 1)')
libgap.eval('PrintTo(Filename(DirectoryCurrent(), "g.txt"), 1)')
inside = not strict or str(libgap.TmpName()).startswith(new)
use_files(), os.path.exists('m.txt'), os.path.exists('g.txt'), inside
"""


class Libraries(SageTest):
    def test_maximas_share_packages_load(self):
        self.assertValues(PACKAGES)

    def test_they_load_before_the_warm_up_has_ended(self):
        self.client = Client(warm=False)
        self.addCleanup(self.client.close)
        self.assertValues(dict(list(PACKAGES.items())[:1]))

    def test_a_question_is_an_error(self):
        cases = {
            "maxima_calculus('read(\"Which?\")')": "Maxima asks",
            "maxima('read(\"Which?\")')": "Maxima asks",
            "maxima('askinteger(n, even)')": "an even number",
            "maxima('integrate(1/(x^2 + a), x)')": "requested additional constraints",
            "sage.libs.ecl.ecl_eval('(y-or-n-p)')": "Maxima asks",
            "maxima_calculus('break(1)')": "Maxima asks",
            "maxima_calculus('(debugmode(true), 1/0)')": "0 to a negative exponent",
        }
        for code, words in cases.items():
            with self.subTest(code=code):
                error = self.error(code)
                self.assertEqual(error["kind"], "code")
                self.assertIn(words, error["message"])

    def test_the_warm_up_leaves_settings_alone(self):
        self.assertValues(
            {
                "import numpy; numpy.get_printoptions()['legacy']": "False",
                "import matplotlib; matplotlib.rcParams['mathtext.fontset']": "'dejavusans'",
                "maxima_calculus('[multiplicities, method]')": "[not_set_yet,method]",
            }
        )

    def test_a_worker_can_be_given_new_folders(self):
        self.assertEqual(self.value("strict = False" + MOVE), "((2000, True), True, True, True)")


@unittest.skipIf(confine.obstacle(), "this machine can't give strict mode")
class Strict(SageTest):
    @classmethod
    def setUpClass(cls):
        cls.client = Client(SAGEMATH_MCP_SANDBOX="strict")
        cls.addClassCleanup(cls.client.close)

    def test_maximas_share_packages_load(self):
        self.assertValues(PACKAGES)

    def test_gap_has_temporary_files(self):
        self.assertValues(
            {
                f"os.path.{exists}(str({program}({code!r})))": "True"
                for program in ("gap", "libgap.eval")
                for exists, code in (
                    ("isfile", "TmpName()"),
                    ("isdir", 'Filename(DirectoryTemporary(), "")'),
                )
            }
        )

    def test_a_worker_can_be_given_new_folders(self):
        self.assertEqual(self.value("strict = True" + MOVE), "((2000, True), True, True, True)")


class Frozen(SageTest):
    def test_referrers_are_found_so_a_deprecated_alias_knows_its_name(self):
        code = """
            from sage.misc.superseded import deprecated_function_alias
            import gc
            holders = [x for x in gc.get_referrers(ZZ) if x is vars(sage.all)]
            class Old:
                def new(self): return 7
                old = deprecated_function_alias(1, new)
            gc.freeze()
            len(holders), Old().old()"""
        self.assertEqual(self.value(code), "(1, 7)")
