"""What Sage's objects hold, for their texts and their fingerprints."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable
from typing import Any

import sage.all_cmdline
from sage.graphs.generic_graph import GenericGraph
from sage.libs.pari import pari
from sage.misc.cachefunc import CachedFunction, CachedMethod
from sage.misc.lazy_import import LazyImport
from sage.misc.sage_input import sage_input
from sage.rings.integer import Integer
from sage.rings.rational import Rational
from sage.sets.set import Set_object_enumerated
from sage.structure.element import Element, Expression, Matrix, Vector
from sage.structure.proof import all as proof
from sage.structure.sage_object import SageObject
from sage.symbolic import assumptions

from .fingerprints import Fingerprints
from .texts import Writer

_SUMMARY = re.compile(
    r"\d x \d+ (?:dense|sparse) matrix|[Gg]raph on \d+ vert| at 0x"
    r"|(?:with|containing|on) \d+ (?:element|generator|vert|state|point|Polynomial)\w*\b(?! [(\[])"
)
_PROSE = re.compile(r"[A-Za-z] [A-Za-z]{2}")
# Their descriptions name all that defines an object, unless they match _SUMMARY.
_SELF_DESCRIBING = tuple(
    f"sage.{name}"
    for name in "algebras categories combinat groups interfaces libs matrix modular modules monoids "
    "quadratic_forms rings schemes sets structure symbolic".split()
)
_BUT_NOT = ("sage.combinat.designs", "sage.combinat.finite_state", "sage.combinat.cluster")
_DOTS_LOSE_NOTHING = ("sage.rings.padics", "sage.sets.integer_range", "sage.sets.primes")


def is_summary(value: object, text: str) -> bool:
    module = type(value).__module__
    if _SUMMARY.search(text) or ("..." in text and not module.startswith(_DOTS_LOSE_NOTHING)):
        return True
    if module.startswith("sage.libs.gap"):
        return bool(re.search("<[A-Za-z ]{4,}", text))
    is_known = module.startswith(_SELF_DESCRIBING) and not module.startswith(_BUT_NOT)
    return module.startswith("sage.") and not is_known and bool(_PROSE.search(text))


def _is_a(value: object, name: str) -> bool:
    """Without importing the class, which some builds lack."""
    return any(kind.__name__ == name for kind in type(value).__mro__)


class SageWriter(Writer):
    atoms = Writer.atoms | {Integer, Rational}

    def is_summary(self, value: object, text: str) -> bool:
        is_sages = type(value).__module__.startswith("sage.")
        return is_summary(value, text) or (not is_sages and super().is_summary(value, text))

    def in_full(self, value: Any, summary: str) -> str:
        if isinstance(value, Matrix):
            return self._matrix(value)
        if isinstance(value, GenericGraph):
            return self._graph(value)
        if _is_a(value, "FreeModule_generic") and (ring := _as_code(value.base_ring())):
            self.make_room(value.rank() * value.degree())
            return f"span({self.write([list(row) for row in value.basis()])}, {ring})"
        if _is_a(value, "FinitePoset"):
            covers = self.write([list(value), value.cover_relations()])
            return f"Poset({covers}, cover_relations=True)"
        if _is_a(value, "SimplicialComplex"):
            return f"SimplicialComplex({self.write([list(face) for face in value.facets()])})"
        if _is_a(value, "FiniteWord_class"):
            self.make_room(value.length())
            return f"Word({self.write(list(value))})"
        if not isinstance(value, (list, tuple, dict)) and (code := _as_code(value)):
            return code
        return super().in_full(value, summary)

    def _matrix(self, matrix: Any) -> str:
        if matrix.is_sparse():
            entries = f"{matrix.nrows()}, {matrix.ncols()}, {self.write(matrix.dict())}"
        else:
            self.make_room(matrix.nrows() * matrix.ncols())
            entries = self.write([list(row) for row in matrix.rows()])
        ring = _as_code(matrix.base_ring())
        return f"matrix({ring}, {entries})" if ring else f"matrix({entries})"

    def _graph(self, graph: Any) -> str:
        self.make_room(graph.order() + graph.size())
        edges = [edge[:2] if edge[2] is None else edge for edge in graph.edge_iterator()]
        options = {
            "loops": graph.allows_loops(),
            "multiedges": graph.allows_multiple_edges(),
            "weighted": graph.weighted(),
        }
        arguments = [self.write([list(graph), edges]), "format='vertices_and_edges'"]
        arguments += [f"{name}=True" for name, is_on in options.items() if is_on]
        return f"{'DiGraph' if graph.is_directed() else 'Graph'}({', '.join(arguments)})"


def _as_code(value: object) -> str:
    with contextlib.suppress(Exception):  # Few classes can.
        code = repr(sage_input(value))
        if "\n" not in code and "loads(" not in code:
            return code
    return ""


class SageFingerprints(Fingerprints):
    atoms = Fingerprints.atoms | {Integer, Rational}

    def resolved(self, value: Any) -> Any:
        return value._get_object() if type(value) is LazyImport else value

    def is_predefined(self, name: str, value: object) -> bool:
        """A lazy import may have been resolved in one namespace and not in the other."""
        sages = vars(sage.all_cmdline).get(name, self)
        if sages is value or (type(sages) is LazyImport and type(value) is LazyImport):
            return True
        with contextlib.suppress(ImportError):  # It is of a package that isn't installed.
            return self.resolved(sages) is self.resolved(value)
        return False

    def settings(self) -> dict[str, object]:
        return {
            "the assumptions": sorted(map(repr, assumptions._assumptions)),
            "the proof flags": proof.all(),
            "PARI's precision": pari.get_real_precision_bits(),
        }

    def parts(self, value: Any) -> Iterable[str]:
        if isinstance(value, CachedFunction):
            return "cached", self.of(value.f)
        if isinstance(value, CachedMethod):
            return self.parts(value.__get__(None, object))
        if isinstance(value, Set_object_enumerated):  # It prints in the order of its hashes.
            return "Set", *self.in_any_order(value)
        if isinstance(value, GenericGraph):
            return self._graph(value)
        if isinstance(value, (Matrix, Vector)):
            entries = value.dict() if value.is_sparse() else value.list()
            form = (value.is_mutable(), getattr(value, "_subdivisions", None))
            return self.of(value.parent()), self.of(entries), repr(form if self.is_strict else ())
        if not isinstance(value, SageObject) or not type(value).__module__.startswith("sage."):
            return super().parts(value)
        text = repr(value)
        is_whole = not is_summary(value, text)
        parts = [text] if is_whole else [type(value).__name__]
        if isinstance(value, Element):
            parent = value.parent()
            parts.append(self.of(parent))
            if is_whole and (isinstance(value, Expression) or parent.is_exact()):
                return parts
        with contextlib.suppress(Exception):  # It can't be pickled.
            return parts + self.pickled_parts(value, with_state=not is_whole)
        return [*parts, re.sub("0x[0-9a-f]+", "", text)]

    def _graph(self, graph: Any) -> list[str]:
        vertices, edges = list(graph), list(graph.edge_iterator())
        kind = repr([graph.is_directed(), graph.allows_loops(), graph.allows_multiple_edges()])
        rest: object = graph.weighted(), getattr(graph, "_assoc", None)
        if self.is_strict:
            rest = [
                f"{key} {self.of(item)}" for key, item in vars(graph).items() if key != "_backend"
            ]
        if set(map(type, vertices)) <= {int, Integer} and all(edge[2] is None for edge in edges):
            if not self.is_strict:  # The usual graph, quickly.
                ends = (edge[:2] if graph.is_directed() else sorted(edge[:2]) for edge in edges)
                vertices, edges = sorted(vertices), sorted(ends)
            return [kind, repr(vertices), repr(edges), self.of(rest)]
        if not graph.is_directed():
            edges = [(frozenset(edge[:2]), edge[2]) for edge in edges]
        return [kind, *self.in_any_order(vertices), *self.in_any_order(edges), self.of(rest)]
