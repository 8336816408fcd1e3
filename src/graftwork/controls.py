"""The parts that tree GP takes as `sampling`, `validate` and `controls`; see docs/controls.md."""

from graftwork.search.tree.controls import (
    Control,
    EarlyStopping,
    Kappa,
    LinearScaling,
    Pareto,
    Parsimony,
    Repulsion,
    SemanticCrossover,
    ValidationStart,
)
from graftwork.search.tree.generation import Generation
from graftwork.search.tree.sampling import (
    InterleavedAll,
    InterleavedSingle,
    RandomInterleaving,
    RandomSubset,
)
from graftwork.search.tree.validation import Adaptive, Distinct, Front, WithinMargin

__all__ = [
    "Adaptive",
    "Control",
    "Distinct",
    "EarlyStopping",
    "Front",
    "Generation",
    "InterleavedAll",
    "InterleavedSingle",
    "Kappa",
    "LinearScaling",
    "Pareto",
    "Parsimony",
    "RandomInterleaving",
    "RandomSubset",
    "Repulsion",
    "SemanticCrossover",
    "ValidationStart",
    "WithinMargin",
]
