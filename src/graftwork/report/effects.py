"""How the prediction moves with each variable, averaged over rows: partial dependence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graftwork.formula.evaluation import Cells, gaps
from graftwork.formula.formula import Formula

MAX_ROWS = 200
RANKING_ROWS = 40
POINTS = 40
MAX_LABELS = 10
_BATCH = 100  # variables that are ranked in one evaluation


class Effect(NamedTuple):
    name: str
    grid: np.ndarray  # numbers, or labels with None for a gap
    curves: np.ndarray  # a column for the value, for the second class, or for each class
    seen: np.ndarray  # a sample of the variable's own values

    @property
    def swing(self) -> float:
        """From the lowest point of a curve to its highest."""
        spans = np.fmax.reduce(self.curves) - np.fmin.reduce(self.curves)
        return float(np.nan_to_num(spans).max())


@np.errstate(all="ignore")
def responses(formula: Formula, cells: Cells) -> np.ndarray:
    """For each row: the value, or probabilities (0 or 1 from tree GP). NaN if there is none."""
    scores = formula.evaluate(cells)
    if formula.link in ("logistic", "softmax"):
        values = formula.probabilities(scores)[:, int(formula.link == "logistic") :]
    else:
        values = scores.T if formula.link == "identity" else scores.T >= 0
    return np.where(np.isfinite(scores).all(axis=0)[:, None], values, np.nan)


def effects(formula: Formula, cells: Cells, most: int) -> list[Effect]:
    """Those of the `most` variables that matter most, the widest swing first."""
    rows = np.random.default_rng(0).permutation(cells.n_rows)[:MAX_ROWS]
    sample = {name: cells.column(name)[rows] for name in formula.variables}
    names = _ranked(formula, sample)[:most] if sample else []
    found = [_effect(formula, name, cells.column(name), sample) for name in names]
    return sorted(found, key=lambda effect: -effect.swing)


def _effect(formula: Formula, name: str, values: np.ndarray, sample: dict) -> Effect:
    grid, seen = _grid(values), sample[name]
    varied = {other: np.tile(column, len(grid)) for other, column in sample.items()}
    varied[name] = np.repeat(grid, len(seen))
    found = responses(formula, Cells(len(grid) * len(seen), varied.__getitem__))
    means = np.ma.masked_invalid(found.reshape(len(grid), len(seen), -1)).mean(axis=1)
    return Effect(name, grid, means.filled(np.nan), seen)


def _grid(values: np.ndarray) -> np.ndarray:
    absent = gaps(values)
    present = values[~absent]
    if values.dtype == object:
        labels, counts = np.unique(present, return_counts=True)
        commonest = np.sort(labels[np.argsort(-counts, kind="stable")[:MAX_LABELS]])
        return np.array([*commonest, *[None] * bool(absent.any())], object)
    if len(distinct := np.unique(present)) <= POINTS:
        return distinct.astype(float) if len(distinct) else np.array([np.nan])
    low, high = np.quantile(present, [0.01, 0.99])
    return np.linspace(low, high, POINTS)


def _ranked(formula: Formula, sample: dict[str, np.ndarray]) -> list[str]:
    """By how far predictions move when a variable takes another row's value."""
    names = list(sample)
    count = len(sample[names[0]]) if len(names) <= _BATCH else RANKING_ROWS
    few = {name: column[:count] for name, column in sample.items()}
    count = len(few[names[0]])
    before = responses(formula, Cells(count, few.__getitem__))

    def movement(batch: Sequence[str]) -> np.ndarray:
        varied = {name: np.tile(column, len(batch)) for name, column in few.items()}
        for index, name in enumerate(batch):
            varied[name][index * count : (index + 1) * count] = np.roll(few[name], 1)
        after = responses(formula, Cells(count * len(batch), varied.__getitem__))
        return np.nansum(np.abs(after.reshape(len(batch), count, -1) - before), axis=(1, 2))

    moved = [movement(names[start : start + _BATCH]) for start in range(0, len(names), _BATCH)]
    return [names[index] for index in np.argsort(-np.concatenate(moved), kind="stable")]
