"""Tests and measures, on plain arrays. Lower values are better throughout."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

_HUGE = 1e300  # stands in for an infinite error, so that two of them tie


class Comparison(NamedTuple):
    pairs: int
    median_difference: float
    rank_biserial: float  # from -1, lower in every pair, to 1
    wilcoxon_p: float
    a12: float  # the chance that a run is lower than any one run of the other (Vargha-Delaney)
    mann_whitney_p: float


def compare(values: np.ndarray, reference: np.ndarray) -> Comparison:
    """Two methods' runs, paired by position."""
    values, reference = np.minimum(values, _HUGE), np.minimum(reference, _HUGE)
    # Rounded, since equal differences of error rates would otherwise not tie.
    differences = np.array([float(f"{d:.10g}") for d in values - reference])
    unequal = differences[differences != 0]
    effect, paired_p = 0.0, 1.0
    if len(unequal):
        ranks = stats.rankdata(np.abs(unequal))
        effect = float(np.sign(unequal) @ ranks / ranks.sum())
        paired_p = signed_rank_p(ranks, float(ranks[unequal > 0].sum()))
    u = stats.mannwhitneyu(reference, values, method="asymptotic")
    a12, p = u.statistic / len(values) ** 2, float(np.nan_to_num(u.pvalue, nan=1.0))
    return Comparison(len(values), float(np.median(differences)), effect, paired_p, a12, p)


def signed_rank_p(ranks: np.ndarray, positive_sum: float) -> float:
    """Wilcoxon's two-sided p. Up to 200 pairs it is exact, also with ties, unlike SciPy's."""
    smaller = min(positive_sum, ranks.sum() - positive_sum)
    if len(ranks) > 200:
        return float(2 * stats.norm.cdf((2 * smaller - ranks.sum()) / np.sqrt(ranks @ ranks)))
    chances = np.zeros(round(2 * smaller) + 1)  # of each sum of doubled ranks
    chances[0] = 1.0
    for step in np.rint(2 * ranks).astype(int):
        chances[step:] += chances[:-step].copy()
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def kruskal(groups: list[np.ndarray]) -> tuple[float, float, float]:
    """The ranks' sum of squares between groups, chi-square and p."""
    values = np.concatenate(groups)
    if values.min() == values.max():
        return 0.0, 0.0, 1.0
    result = stats.kruskal(*groups)
    squares = result.statistic * stats.rankdata(values).var(ddof=1)
    return float(squares), float(result.statistic), float(result.pvalue)


def critical_difference(n_methods: int, n_blocks: int, alpha: float) -> float:
    """Nemenyi's: mean ranks that are closer than this do not differ significantly."""
    q = stats.studentized_range.ppf(1 - alpha, n_methods, np.inf) / math.sqrt(2)
    return float(q * math.sqrt(n_methods * (n_methods + 1) / (6 * n_blocks)))


def cliques(ranks: np.ndarray, difference: float) -> list[tuple[int, int]]:
    """First and last positions of the longest stretches of sorted ranks within `difference`."""
    ends = np.searchsorted(ranks, ranks + difference) - 1
    return [
        (first, int(last))
        for first, last in enumerate(ends)
        if last > first and (first == 0 or last > ends[first - 1])
    ]


@np.errstate(invalid="ignore")
def vanneschi(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Overfitting by generation (Vanneschi, Castelli and Silva), for a row of errors per run.

    It is 0 while the training error exceeds the test error. Otherwise it is the gap between them,
    less the gap where the test error last set a record.
    """
    gap, eligible = np.abs(test - train), np.where(train > test, np.inf, test)
    eligible[:, 0] = test[:, 0]
    is_record = np.diff(np.fmin.accumulate(eligible, axis=1), axis=1, prepend=np.inf) < 0
    last_record = np.maximum.accumulate(is_record * np.arange(test.shape[1]), axis=1)
    excess = gap - np.take_along_axis(gap, last_record, axis=1)
    return np.where(train > test, 0.0, np.where(np.isinf(test), np.inf, excess))
