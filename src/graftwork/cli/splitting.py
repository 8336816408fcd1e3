"""Which rows are held out, when a table has times or groups."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from graftwork.search.splits import hold_out
from graftwork.tables import Dataset


class ForwardSplit:
    """Each fold is fitted on all earlier rows. Equal times are never parted; `times` are sorted."""

    def __init__(self, times: np.ndarray, folds: int) -> None:
        starts = np.flatnonzero(np.diff(times)) + 1
        starts = starts[starts >= 2]
        if not len(starts):
            raise ValueError("--time: too few different times to validate on later rows.")
        even = np.arange(1, folds + 1) * len(times) / (folds + 1)
        nearest = [starts[np.abs(starts - cut).argmin()] for cut in even]
        self.cuts = [*np.unique(nearest), len(times)]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.cuts) - 1

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for start, end in zip(self.cuts, self.cuts[1:], strict=False):
            yield np.arange(start), np.arange(start, end)


def validation_rows(
    data: Dataset, rows: np.ndarray, share: float, seed: int
) -> tuple[np.ndarray, str]:
    """Which of the `rows` tree GP validates on, and how to say so."""
    rng = np.random.default_rng(seed)
    if data.time is not None:
        times = data.time[rows]
        later = times > np.quantile(times, 1 - share, method="lower")
        return later if later.any() else times == times.max(), "on the latest {:,} rows"
    if data.groups is not None:
        groups = np.unique(data.groups[rows])
        chosen = groups[hold_out(np.zeros(len(groups)), share, rng)[1]]
        return np.isin(data.groups[rows], chosen), "on {:,} rows in whole groups"
    strata = data.y[rows] if data.task == "classification" else np.zeros(len(rows))
    return np.isin(np.arange(len(rows)), hold_out(strata, share, rng)[1]), "on {:,} random rows"
