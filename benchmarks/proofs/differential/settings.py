"""Inputs that print every setting of a library, a line for each, so that none has to be foreseen."""

SHOW = """
def show_all(pairs):
    for name, value in sorted((str(name), repr(value)) for name, value in pairs):
        print(name, '=', value)
"""
PLAIN_VALUES = """
def plain_values(owner):
    kinds = (bool, int, float, str, type(None), Integer)
    return [(k, v) for k, v in vars(owner).items() if type(v) in kinds and not k.startswith('__')]
"""
LIBRARIES = {
    "numpy": "import numpy; show_all({**numpy.get_printoptions(), **numpy.geterr()}.items())",
    "matplotlib": "import matplotlib; show_all(dict.items(matplotlib.rcParams))",
    "mpmath": "import mpmath; print(mpmath.mp, mpmath.iv, mpmath.mp.pretty)",
    "sympy": """
import sympy
from sympy.printing.printer import Printer
show_all(plain_values(sympy.core.parameters.global_parameters))
show_all(Printer._global_settings.items())
show_all(sympy.polys.polyconfig._current_config.items())
""",
    "PARI": """
names = '''compatible debug debugmem factor_add_primes factor_proven format nbthreads new_galois_format
    output parisizemax primelimit realbitprecision realprecision seriesprecision simplify strictargs'''
show_all((name, pari.default(name)) for name in names.split())
print(pari.get_real_precision_bits(), pari.get_series_precision(), pari.addprimes())
""",
    "PARI's variables": """
import string
print(pari('+'.join(reversed(string.ascii_lowercase.replace('x', '')))).variables())
""",
    "Singular": """
from sage.libs.singular.option import opt, opt_verb
print(opt, opt_verb, opt['degBound'], opt['multBound'])
""",
    "Maxima": """
from sage.interfaces.maxima_lib import ecl_eval
maxima_calculus.eval('1')
symbols = '''(let (all) (do-symbols (s :maxima all)
    (when (and (boundp s) (eql 0 (position #\\\\$ (symbol-name s))))
      (push (format nil "~a = ~a" s (symbol-value s)) all))))'''
print(*sorted({line.replace(chr(10), ' ') for line in ecl_eval(symbols).python()}), sep=chr(10))
print(maxima_calculus.eval('facts()'))
""",
    "GAP": """
for name in ('OptionsStack', 'AssertionLevel()', 'InfoLevel(InfoWarning)', 'SizeScreen()',
        'GAPInfo.UserPreferences.gap', 'Set(RecNames(GAPInfo.PackagesLoaded))',
        'Random(1, 10^9)', 'Indeterminate(Rationals)', 'Indeterminate(GF(19))'):
    print(name, '=', libgap.eval(name))
""",
    "Sage's options": """
for owner in (Partitions, Permutations, Tableaux, Compositions, Manifold, CartanType, QQbar):
    print(getattr(owner, 'options', None))
""",
    "Sage's switches": """
from sage.misc.verbose import get_verbose
from sage.plot.graphics import Graphics
show_all(proof.all().items()); show_all(plot.options.items()); show_all(Graphics.SHOW_OPTIONS.items())
print(get_verbose(), assumptions(), latex.extra_preamble(), latex.matrix_delimiters())
print(SR.var('u', domain=None).is_real(), RealField().precision(), sage.rings.real_mpfi.printing_style)
""",
    "warnings": """
import warnings, numpy, scipy.optimize, scipy.integrate, scipy.linalg, matplotlib.figure
print(*sorted(map(repr, warnings.filters)), sep=chr(10))
""",
    "environment": "show_all(os.environ.items())",
    "Python": """
import decimal, gc, locale, logging, signal
print(sys.getrecursionlimit(), gc.isenabled(), gc.get_threshold(), decimal.getcontext())
print(locale.setlocale(locale.LC_ALL), os.umask(0r), signal.pthread_sigmask(0r, []))
show_all((number, signal.getsignal(number)) for number in signal.valid_signals())
""",
}


def generate():
    return {f"settings of {name}": [SHOW, PLAIN_VALUES, code] for name, code in LIBRARIES.items()}
