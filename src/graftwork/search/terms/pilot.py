"""For a robust loss: a quick first fit, to tell how noisy the target is and where it is wild."""

import numpy as np

from graftwork.search.knowledge.losses import Huber, absolute
from graftwork.search.knowledge.rules import Rules
from graftwork.search.table import Table
from graftwork.search.terms.paths import Path
from graftwork.search.terms.styles import BOLD
from graftwork.search.terms.task import Target, Task

ROWS = 1000
SIZES = 13, 25, 40
MEDIAN_MISS = 0.6745  # of normal noise, in deviations
HUBER = 1.345  # deviations, at which it is 95% as efficient as least squares on normal noise
WILD = 10.0  # deviations


def _tamed(target: Target, misses: np.ndarray, deviation: float) -> Target:
    """The search weighs each gain against the whole loss, in which one wild row could drown all.

    Such a row pulls as hard as ever, but only the nearest stretch of its miss is counted.
    """
    zeros, reach = np.zeros(len(misses)), np.minimum(misses, WILD * deviation)
    return target._replace(slack=target.loss(zeros, misses) - target.loss(zeros, reach))


def robust(table: Table, target: Target, rules: Rules, seed: int) -> Target:
    """With Huber's delta, if the user left it open, and with slack for wild rows."""
    count = table.n_training
    misses = np.abs(target.y - np.median(target.y[:count]))
    spread = float(np.median(misses[:count]) or misses[:count].mean()) / MEDIAN_MISS
    task = Task(table, _tamed(target._replace(loss=absolute), misses, spread), rules)
    rows = task.rows(np.sort(np.random.default_rng(seed).permutation(count)[:ROWS]))
    path = Path(task, rows, BOLD, [seed], lambda: False)
    for size in SIZES:
        path.grow(limit := min(size, 4 + count // 3))
    rows = task.rows(np.arange(len(target.y)))
    misses = np.abs(path.best(limit).scores(rows)[0] - rows.target[: rows.count]) * task.y_scale
    misses = np.nan_to_num(misses, posinf=0.0)
    # Where most rows are met exactly, the rest may be a bend that the quick fit missed.
    deviation = float(np.median(misses[:count])) / MEDIAN_MISS
    if target.loss == Huber():
        target = target._replace(loss=Huber(HUBER * max(deviation, 1e-9 * task.y_scale)))
    return _tamed(target, misses, max(deviation, 0.05 * spread or task.y_scale))
