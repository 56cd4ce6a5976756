"""The parts of Sage that are known to change nothing but their arguments, and caches of their own."""

from __future__ import annotations

import functools
from typing import Any

import sage.all
from sage.graphs.generic_graph import GenericGraph
from sage.misc.cachefunc import CachedFunction
from sage.misc.lazy_import import LazyImport
from sage.structure.element import Element, Expression, Matrix, Vector
from sage.structure.factorization import Factorization
from sage.structure.parent import Parent
from sage.structure.sage_object import SageObject

from .purity import NotShown, Reach, public_names
from .sage_values import SageFingerprints


def _in_sage(modules: str) -> tuple[str, ...]:
    return tuple(f"sage.{name}" for name in modules.split())


# These return no container that they keep.
_OF_NUMBERS = _in_sage(
    "arith functions misc.misc_c misc.prandom misc.flatten combinat.combinat rings.integer "
    "rings.rational rings.real_mpfr rings.real_double rings.complex_mpfr rings.complex_double "
    "rings.fast_arith rings.infinity rings.finite_rings.integer_mod structure.factorization "
    "symbolic.constants symbolic.expression"
)
_OF_STRUCTURES = _in_sage(
    "rings matrix modules.free_module misc.functional calculus.functional graphs.graph "
    "graphs.digraph graphs.generators groups.generic groups.perm_gps schemes.elliptic_curves "
    "sets.set sets.primes sets.cartesian_product combinat.partition combinat.permutation "
    "combinat.composition combinat.combination combinat.subset combinat.tableau "
    "combinat.q_analogues combinat.integer_vector combinat.set_partition combinat.dyck_word"
)
# Settings, and numbers that print otherwise once they have been compared or expanded.
_WITH_STATE = _in_sage(
    "rings.qqbar rings.lazy rings.real_lazy rings.species rings.padics.padic_printing "
    "rings.padics.local_print rings.padics.relaxed rings.padics.lattice rings.padics.padic_lattice "
    "rings.padics.padic_relaxed rings.polynomial.infinite rings.pari_ring"
)
_PLAIN_FUNCTIONS = (
    "sqrt log isqrt round sum product is_even is_odd numerator denominator numerical_approx"
)
# Parents have settings, so only these of their methods, and of expressions', are known.
_QUESTIONS = frozenset(
    "_first_ngens gen gens ngens cardinality characteristic random_element one zero ideal basis "
    "first last unrank class_number class_group unit_group regulator ring_of_integers maximal_order "
    "primes_above fraction_field multiplicative_generator is_field is_abelian is_cyclic is_simple "
    "is_solvable is_nilpotent is_galois exponent subgroup conductor j_invariant a_invariants ainvs "
    "ap an anlist aplist torsion_order torsion_subgroup root_number tamagawa_product count_points "
    "trace_of_frobenius is_supersingular has_cm has_good_reduction minimal_model quadratic_twist "
    "lift_x xy invariants shape lhs rhs taylor series".split()
)
_WITH_EFFECTS = public_names(SageObject) - {"parent"} | {
    *"show show3d plot plot3d export_to_file graphviz_to_file_named write_to_eps".split(),
    *"latex_options set_latex_options graphics_array_defaults options".split(),
}


@functools.cache
def _attributes() -> tuple[frozenset[str], frozenset[str]]:
    """Return the names that numbers have, and those of other values. A value has no settings."""
    s = sage.all
    numbers = [s.ZZ(1), s.QQ(1), s.RR(1), s.CC(1), s.RDF(1), s.Mod(1, 2), s.factor(1)]
    values = [s.matrix(s.ZZ, 1), s.matrix(s.QQ, 1), s.vector(s.ZZ, 1), s.Partition([])]
    values += [s.Permutation([]), s.ZZ["x"].gen(), s.QQ["x"].gen()]
    classes = [s.Graph, s.DiGraph, s.NumberFieldElement, s.PermutationGroupElement]
    classes += [sage.rings.polynomial.multi_polynomial_libsingular.MPolynomial_libsingular]
    of_numbers = public_names(*map(type, numbers)) - _WITH_EFFECTS - {"parent", "base_ring"}
    resolved = map(SageFingerprints().resolved, classes)
    return of_numbers, public_names(*map(type, values), *resolved) - _WITH_EFFECTS | _QUESTIONS


class SageReach(Reach):
    fingerprints = SageFingerprints

    def add_attribute(self, name: str) -> None:
        if name in self.plain_attributes:
            return
        of_numbers, of_others = _attributes()
        if name not in of_numbers:
            if name not in of_others:
                raise NotShown
            self.may_get_cached_containers = True

    def is_collection(self, value: object) -> bool:
        kind = type(SageFingerprints().resolved(value)).__name__
        return kind in ("GraphGenerators", "DiGraphGenerators") or super().is_collection(value)

    def add_other(self, value: Any) -> None:
        if type(value) is LazyImport:
            return self.add(value._get_object())
        module = type(value).__module__  # An element's own `__module__` is its category's.
        if not isinstance(value, (Element, Parent)):
            module = getattr(value, "__module__", None) or module
        if isinstance(value, CachedFunction) and not module.startswith("sage."):
            return self._add_cached(value)
        if any(
            value is known for known in (sage.all.copy, sage.all.parent, sage.all.set_random_seed)
        ):
            return None  # A seed is taken back before the next item.
        if not module.startswith("sage."):
            return super().add_other(value)
        if isinstance(value, (GenericGraph, Matrix, Vector, Factorization)):
            return self._add_mutable(value)
        if isinstance(value, Expression):
            return None
        if module.startswith(_WITH_STATE) or not module.startswith(_OF_NUMBERS + _OF_STRUCTURES):
            raise NotShown
        name = ""
        if isinstance(value, Element):
            self.add_all(list(value) if module.endswith("cartesian_product") else ())
            self.add(value.parent().base_ring())
        elif isinstance(value, Parent):
            self.add(value.base_ring())
        elif callable(value):
            name = getattr(value, "__name__", "")
        else:
            raise NotShown
        self.changes_containers |= name == "shuffle"
        if not module.startswith(_OF_NUMBERS) and name not in _PLAIN_FUNCTIONS.split():
            self.may_get_cached_containers = True
        return None

    def _add_mutable(self, value: Any) -> None:
        self.mutables.append(value)
        self.may_get_cached_containers = True
        if isinstance(value, GenericGraph):
            self.add_all([*value, *value.edge_labels(), getattr(value, "_assoc", None)])
        elif isinstance(value, Factorization):
            self.add_all([base for base, _ in value])
        else:
            self.add(value.base_ring())

    def _add_cached(self, function: Any) -> None:
        """A cache can't tell 2 from 2.0, so what one item put there could change another's row."""
        cache, size = function.cache, len(function.cache)

        def forget_the_new() -> None:
            while len(cache) > size:
                cache.popitem()

        self.undoings.append(forget_the_new)
        self.add_all([function.f, *cache.values()])
