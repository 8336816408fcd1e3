"""The best few terms for a ratio of sums, by a beam search over least-squares fits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

MAX_TERMS = 5
WIDTH = 40  # subsets that are extended
CHILDREN = 8  # of each, in the numerator and again in the denominator
ALIKE = 3  # of those, that differ only in their terms' constants
EXACT = 1e-20


class Terms(NamedTuple):
    values: np.ndarray
    costs: np.ndarray
    kinds: np.ndarray  # equal for terms that differ only in a constant
    n_above: int  # these come first, and are for the numerator


class Subset(NamedTuple):
    terms: list[int]
    weights: list[float]


def best_subsets(terms: Terms, z: np.ndarray, roots: np.ndarray) -> Iterator[list[Subset]]:
    """For z = a sum / (1 + a sum), with 1, 2, ... terms in all: the best of each kind, in order."""
    is_above = np.arange(len(terms.values)) < terms.n_above
    columns, target = terms.values * np.where(is_above[:, None], roots, -z * roots), z * roots
    norms = np.linalg.norm(columns, axis=1, keepdims=True)
    columns = np.where((norms > 1e-100) & (norms < 1e100), columns / norms, 0.0)
    subsets, gains = np.empty((1, 0), int), (columns @ target)[None] ** 2 * is_above
    for size in range(1, MAX_TERMS + 1):
        subsets = _children(subsets, gains, terms.n_above, CHILDREN if size > 1 else 3 * WIDTH)
        bases, triangles = np.linalg.qr(columns[subsets].mT)
        pulls = (target @ bases)[..., None]
        triangles += 1e-14 * np.eye(size)
        weights = (np.linalg.solve(triangles, pulls) / norms[subsets])[..., 0]
        sides = weights[:, None] * np.stack([is_above[subsets], ~is_above[subsets]], axis=1)
        numerators, denominators = np.moveaxis(sides @ terms.values[subsets], 1, 0)
        errors = (((z - numerators / (1 + denominators)) * roots) ** 2).sum(axis=1)
        lengths = len(z) * np.log(errors + EXACT / 100) + terms.costs[subsets].sum(axis=1)
        order = lengths.round(3).argsort(kind="stable")[: np.isfinite(lengths).sum()]
        repeats = _repeats(np.sort(terms.kinds[subsets[order]], axis=1))
        firsts, kept = order[repeats == 0][:WIDTH], order[repeats < ALIKE][:WIDTH]
        yield [Subset(subsets[at].tolist(), weights[at].tolist()) for at in firsts]
        if not len(kept) or errors[kept[0]] < EXACT or size == MAX_TERMS:
            return
        subsets, bases = subsets[kept], bases[kept]
        gains = _gains(columns, bases.mT, target - (bases @ pulls[kept])[..., 0])


def _repeats(rows: np.ndarray) -> np.ndarray:
    """How many earlier rows equal each one."""
    counts, seen = [], dict[bytes, int]()
    for key in map(np.ndarray.tobytes, rows):
        counts.append(seen.get(key, 0))
        seen[key] = counts[-1] + 1
    return np.array(counts, int)


def _gains(columns: np.ndarray, bases: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For each subset, by how much each column would lower its squared error."""
    overlaps = (bases.reshape(-1, columns.shape[1]) @ columns.T).reshape(*bases.shape[:2], -1)
    novelty = 1 - np.einsum("ijk,ijk->ik", overlaps, overlaps)
    return np.where(novelty > 1e-12, (residuals @ columns.T) ** 2 / novelty, 0.0)


def _children(subsets: np.ndarray, gains: np.ndarray, n_above: int, count: int) -> np.ndarray:
    new = np.hstack(
        [
            start + (-side).argpartition(min(count, side.shape[1]) - 1, axis=1)[:, :count]
            for start, side in zip((0, n_above), np.split(gains, [n_above], axis=1), strict=True)
        ]
    )
    children = np.column_stack([subsets.repeat(new.shape[1], axis=0), new.ravel()])
    children = np.sort(children[np.take_along_axis(gains, new, axis=1).ravel() > 0], axis=1)
    return children[_repeats(children) == 0]
