"""Telling trees apart by what they compute. A sketch is a node's output on a few training rows."""

import sys
from typing import NamedTuple

import numpy as np

from graftwork.core.evaluator import Evaluator
from graftwork.core.jit import inline, kernel, summing
from graftwork.core.rows import Rows
from graftwork.core.store import Arrays, Store
from graftwork.core.variation import INNER_POINT_RATE, REDRAWS, Grammar, graft, pick_point

SKETCH_ROWS = 16


class Sketches(NamedTuple):
    """The sketch of every live node: the variables first, then all others."""

    variables: np.ndarray
    others: np.ndarray


class Similarity(NamedTuple):
    sketches: Sketches
    low: float
    high: float
    trials: int


class Sketcher(Evaluator):
    """Evaluates on evenly spaced rows, and keeps each node's output whatever the store's size."""

    def __init__(self, store: Store, rows: Rows) -> None:
        spaced = np.linspace(0, rows.count - 1, SKETCH_ROWS).round().astype(np.intp)
        super().__init__(store, rows.take(spaced), memory_budget=sys.maxsize)

    def of_all_nodes(self, roots: np.ndarray) -> Sketches:
        self.padded_outputs(roots)
        assert self._resident is not None
        return Sketches(self.rows.columns, self._resident)


@summing
def _distance(a: np.ndarray, b: np.ndarray) -> float:
    """From 0 for equal sketches to 1 for opposite signs, in any unit. NaN if one is not finite."""
    apart, magnitude = 0.0, 1e-300
    for row in range(SKETCH_ROWS):
        apart += abs(a[row] - b[row])
        magnitude += abs(a[row]) + abs(b[row])
    return apart / magnitude


@inline
def _node_distance(sketches: Sketches, a: int, b: int) -> float:
    variables, others, first = sketches.variables, sketches.others, len(sketches.variables)
    of_a = variables[a] if a < first else others[a - first]
    of_b = variables[b] if b < first else others[b - first]
    return _distance(of_a, of_b)


@inline
def similar_crossover(
    store: Arrays,
    stream: np.ndarray,
    grammar: Grammar,
    similarity: Similarity,
    stock: int,
    donor: int,
    path: np.ndarray,
) -> int:
    """Crossover that redraws its points until the two subtrees are similar, or trials run out."""
    nodes, trials = store.nodes, similarity.trials
    for _ in range(REDRAWS * trials):
        scion, _depth = pick_point(nodes, stream, donor, INNER_POINT_RATE, path)
        cut, depth = pick_point(nodes, stream, stock, INNER_POINT_RATE, path)
        size = nodes[stock].size - nodes[cut].size + nodes[scion].size
        if (depth + nodes[scion].height <= grammar.max_depth) & (size <= grammar.max_size):
            trials -= 1
            apart = _node_distance(similarity.sketches, cut, scion)
            if trials == 0 or similarity.low < apart < similarity.high:
                return graft(store, path, depth, scion)
    return stock


@kernel
def _mark_near(sketches: np.ndarray, listed: np.ndarray, radius: float, near: np.ndarray) -> None:
    for tree in range(len(sketches)):
        for entry in range(len(listed)):
            if _distance(sketches[tree], listed[entry]) <= radius:
                near[tree] = True
                break


def near_any(sketches: np.ndarray, listed: np.ndarray, radius: float) -> np.ndarray:
    """Which of the sketches lie within `radius` of a listed one."""
    near = np.zeros(len(sketches), bool)
    _mark_near(sketches, listed, float(radius), near)
    return near
