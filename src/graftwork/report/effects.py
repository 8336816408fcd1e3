"""How the prediction moves with each variable, averaged over rows: partial dependence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from graftwork.formula.evaluation import Cells, Compiled, gaps
from graftwork.formula.expression import Expression, call, names_in, number
from graftwork.formula.formula import Formula
from graftwork.formula.printing import summands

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


def responses(formula: Formula, cells: Cells) -> np.ndarray:
    """For each row: the value, or probabilities (0 or 1 from tree GP). NaN if there is none."""
    return _responses(formula, formula.evaluate(cells))


@np.errstate(all="ignore")
def _responses(formula: Formula, scores: np.ndarray) -> np.ndarray:
    if formula.link in ("logistic", "softmax"):
        values = formula.probabilities(scores)[:, int(formula.link == "logistic") :]
    else:
        values = scores.T if formula.link == "identity" else scores.T >= 0
    return np.where(np.isfinite(scores).all(axis=0)[:, None], values, np.nan)


class _Sample:
    """Rows on which a few variables change. Only the terms that read those are evaluated again."""

    def __init__(self, formula: Formula, cells: Cells) -> None:
        rows = np.random.default_rng(0).permutation(cells.n_rows)[:MAX_ROWS]
        self.formula, self.n_rows = formula, len(rows)
        self.columns = {name: cells.column(name)[rows] for name in formula.variables}
        sums = [summands(expression) for expression in formula.scores + formula.domain]
        self.terms = [t if name == "add" else call("neg", t) for each in sums for name, t in each]
        self.owners = np.repeat(range(len(sums)), [len(each) for each in sums])
        self.starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        self.values = Compiled(self.terms)(Cells(self.n_rows, self.columns.__getitem__))
        self.readers = defaultdict(list)
        for position, term in enumerate(self.terms):
            for name in names_in(term):
                self.readers[name].append(position)

    @np.errstate(all="ignore")
    def responses(self, changed: dict[str, np.ndarray], copies: int, n_rows: int) -> np.ndarray:
        """By copy of the first `n_rows` rows, row and class. `changed` spans all the copies."""

        def column(name: str) -> np.ndarray:
            return (
                changed[name] if name in changed else np.tile(self.columns[name][:n_rows], copies)
            )

        touched = sorted({position for name in changed for position in self.readers[name]})
        kept = self.values[:, :n_rows].copy()
        kept[touched] = 0
        totals = np.tile(np.add.reduceat(kept, self.starts), copies)
        if touched:
            groups = groupby(touched, self.owners.__getitem__)
            sums = {owner: _sum(self.terms[at] for at in group) for owner, group in groups}
            totals[list(sums)] += Compiled(list(sums.values()))(Cells(copies * n_rows, column))
        scores, conditions = np.split(totals, [len(self.formula.scores)])
        scores[:, (conditions < 0).any(axis=0)] = np.nan
        return _responses(self.formula, scores).reshape(copies, n_rows, -1)


def _sum(terms: Iterable[Expression]) -> Expression:
    return (*number(0), *(token for term in terms for token in call("add", term)))


def effects(formula: Formula, cells: Cells, most: int) -> list[Effect]:
    """Those of the `most` variables that matter most, the widest swing first."""
    sample = _Sample(formula, cells)
    names = _ranked(sample)[:most] if sample.columns else []
    found = [_effect(sample, name, cells.column(name)) for name in names]
    return sorted(found, key=lambda effect: -effect.swing)


def _effect(sample: _Sample, name: str, values: np.ndarray) -> Effect:
    grid = _grid(values)
    found = sample.responses({name: np.repeat(grid, sample.n_rows)}, len(grid), sample.n_rows)
    means = np.ma.masked_invalid(found).mean(axis=1)
    return Effect(name, grid, means.filled(np.nan), sample.columns[name])


def _grid(values: np.ndarray) -> np.ndarray:
    absent = gaps(values)
    present = values[~absent]
    if values.dtype == object:
        counts = Counter(present.tolist())
        commonest = sorted(sorted(counts, key=lambda label: (-counts[label], label))[:MAX_LABELS])
        return np.array([*commonest, *[None] * bool(absent.any())], object)
    if len(distinct := np.unique(present)) <= POINTS:
        return distinct.astype(float) if len(distinct) else np.array([np.nan])
    low, high = np.quantile(present, [0.01, 0.99])
    return np.linspace(low, high, POINTS)


def _ranked(sample: _Sample) -> list[str]:
    """By how far predictions move when a variable takes another row's value."""
    names = list(sample.columns)
    count = sample.n_rows if len(names) <= _BATCH else min(sample.n_rows, RANKING_ROWS)
    before = sample.responses({}, 1, count)

    def movement(batch: Sequence[str]) -> np.ndarray:
        changed = {name: np.tile(sample.columns[name][:count], len(batch)) for name in batch}
        for index, values in enumerate(changed.values()):
            values[index * count : (index + 1) * count] = np.roll(values[:count], 1)
        return np.nansum(np.abs(sample.responses(changed, len(batch), count) - before), axis=(1, 2))

    moved = [movement(names[start : start + _BATCH]) for start in range(0, len(names), _BATCH)]
    return [names[index] for index in np.argsort(-np.concatenate(moved), kind="stable")]
