"""Which of Sage's objects never change, and what the commonest of the others hold."""

from __future__ import annotations

from typing import Any

import sage.repl.preparse
from sage.graphs.generic_graph import GenericGraph
from sage.misc.lazy_import import LazyImport
from sage.misc.randstate import current_randstate
from sage.rings.finite_rings.integer_mod import IntegerMod_gmp, IntegerMod_int, IntegerMod_int64
from sage.rings.integer import Integer
from sage.rings.rational import Rational
from sage.rings.real_double import RDF
from sage.structure.element import Element, Matrix, Vector
from sage.structure.parent import Parent
from sage.structure.proof import all as proof
from sage.structure.sage_object import SageObject
from sage.symbolic import assumptions

from ...values.effects import SYNTAX
from .contents import Look

_NUMBERS = (Integer, Rational, type(RDF(0)), IntegerMod_int, IntegerMod_int64, IntegerMod_gmp)
# Their elements and parents are built up in steps, or stand for another program's objects.
_CHANGING = ("sage.manifolds", "sage.tensor", "sage.libs", "sage.interfaces", "sage.numerical")
_COST_OF_AN_ENTRY = 10  # Each is made anew.


class SageLook(Look):
    plain = Look.plain | set(_NUMBERS)
    transparent = Look.transparent | {SageObject}

    @staticmethod
    def settings() -> dict[str, object]:
        return {
            "<assumptions>": list(map(id, assumptions._assumptions)),
            "<seed>": current_randstate(),
            "<proof>": proof.all(),
            SYNTAX: sage.repl.preparse.implicit_mul_level,
        }

    def is_fixed(self, value: Any) -> bool:
        kind = type(value)
        if kind in self.plain or kind is LazyImport:
            return True
        if not issubclass(kind, (Element, Parent)):
            return super().is_fixed(value)
        if not kind.__module__.startswith("sage.") or kind.__module__.startswith(_CHANGING):
            return False
        return not hasattr(kind, "set_immutable") or bool(value.is_immutable())

    def parts_of(self, value: Any) -> list[Any] | None:
        kind, room = type(value), self.room // _COST_OF_AN_ENTRY
        is_sages = kind.__module__.startswith("sage.")
        if is_sages and issubclass(kind, GenericGraph):
            if value.order() + 3 * value.size() > room:
                return None
            edges = (part for edge in value.edge_iterator() for part in edge)
            details = (item for key, item in vars(value).items() if key != "_backend")
            return [*value, *edges, *details, value.allows_loops(), value.allows_multiple_edges()]
        if is_sages and issubclass(kind, Matrix):
            is_small = value.nrows() * value.ncols() <= room
            return [*value.list(), repr(value.subdivisions())] if is_small else None
        if is_sages and issubclass(kind, Vector):
            return list(value.list()) if value.degree() <= room else None
        return None if issubclass(kind, (Element, Parent)) else super().parts_of(value)
