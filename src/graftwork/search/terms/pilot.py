"""A quick look at how noisy the target is, whatever its outliers."""

import numpy as np

from graftwork.search.terms.paths import Path
from graftwork.search.terms.styles import BOLD
from graftwork.search.terms.task import Task

ROWS = 1000
SIZES = 13, 25, 40
HUBER = 1.345  # deviations, at which it is 95% as efficient as least squares on normal noise
MEDIAN_MISS = 0.6745  # of normal noise, in deviations


def huber_delta(task: Task, seed: int) -> float:
    """The task's loss is the absolute error."""
    count = task.table.n_training
    rows = task.rows(np.sort(np.random.default_rng(seed).permutation(count)[:ROWS]))
    path, sizes = (
        Path(task, rows, BOLD, [seed], lambda: False),
        [min(s, 4 + count // 3) for s in SIZES],
    )
    for size in sizes:
        path.grow(size)
    misses = np.abs(path.best(sizes[-1]).scores(rows)[0] - rows.target[: rows.count])
    return max(HUBER * float(np.median(misses)) / MEDIAN_MISS, 1e-9) * task.y_scale
