"""The search: in each style, grow a path on every fold and one on all rows, side by side."""

import itertools
import math
import time
from dataclasses import replace

import numpy as np

from graftwork.core.workers import Workers
from graftwork.search.progress import Callback, Progress
from graftwork.search.terms.folds import Entry, Folds
from graftwork.search.terms.linear import has_long_tails, linear_models
from graftwork.search.terms.paths import EXACT, Path
from graftwork.search.terms.styles import BOLD, CAUTIOUS, UNPROVEN, Style

SIZES = (1, 5, 9, 13, 17, 21, 25, 30, 36, 43, 51, 60, 70, 82, 96, 112, 130, 150)  # for each score
PATIENCE = 5  # sizes without a better validated error, after which a style ends
STEPS_PER_SIZE = 6
SQUEEZE_STEPS = 24
LOW_NOISE = 0.02  # unexplained share of the variance, below which a pole may be real


class Search:
    """`entries` is complete after every step, so the search may be stopped at any time."""

    def __init__(
        self,
        folds: Folds,
        seed: int,
        max_size: int | None,
        deadline: float,
        callback: Callback | None,
        workers: Workers,
    ) -> None:
        self.folds, self.task, self.seed, self.workers = folds, folds.task, seed, workers
        self.max_size, self.deadline, self.callback = max_size, deadline, callback
        self.sizes = [size * self.task.n_scores for size in SIZES]
        if max_size:
            self.sizes = [size for size in self.sizes if size < max_size] + [max_size]
        self.entries: list[Entry] = []
        self.started, self.stopped, self.n_styles = time.monotonic(), False, 0

    def run(self) -> None:
        self._add_constant()
        self._add_linear(clipped=False)
        self._grow(CAUTIOUS, 0.0, 0.4)
        if has_long_tails(self.task, self.folds.fitted[-1]) and not self._is_over():
            self._add_linear(clipped=True)
        self._grow(BOLD, 0.4, 0.9)
        if not self.task.n_classes and self._least_error() < LOW_NOISE * self.entries[0].error:
            self._grow(UNPROVEN, 0.9, 1.0)
        # With time to spare, search harder in the style that has done best.
        for effort in itertools.count(1):
            if self.deadline == math.inf or self._is_over():
                break
            grown = [entry for entry in self.entries if entry.style]
            style = min(grown, key=lambda entry: entry.error).style
            assert style
            self._grow(replace(style, effort=2**effort), 0.0, 0.0)
        self._report(1.0)

    def _least_error(self) -> float:
        return min(entry.error for entry in self.entries)

    def _is_late(self) -> bool:
        return self.stopped or time.monotonic() > self.deadline

    def _is_over(self) -> bool:
        return self._is_late() or self._least_error() < EXACT

    def _report(self, done: float) -> None:
        elapsed = (time.monotonic() - self.started) / max(self.deadline - self.started, 1e-9)
        done = done if self.deadline == math.inf or done == 1 else min(elapsed, 1.0)
        error = self.task.reported(self._least_error())
        if self.callback and self.callback(Progress(done, error)):
            self.stopped = True

    def _add_constant(self) -> None:
        models = [self.task.constant_model(rows) for rows in self.folds.fitted]
        self.entries.append(self.folds.entry("mean", None, 0, models))

    def _add_linear(self, clipped: bool) -> None:
        # Factorising cannot be interrupted, so it is left out where it would eat the time allowed.
        shape = self.folds.fitted[-1].columns.shape
        seconds = len(self.folds.fitted) * math.prod(shape) * min(shape) * 2e-10
        if time.monotonic() + 4 * seconds > self.deadline:
            return
        due = time.monotonic() + (self.deadline - time.monotonic()) / 4
        fits = self.workers.map(
            lambda rows: linear_models(self.task, rows, clipped, lambda: time.monotonic() > due),
            self.folds.fitted,
        )
        for models in zip(*fits, strict=True):
            self.entries.append(self.folds.entry("clipped" if clipped else "linear", None, models[-1].size, models))

    def _grow(self, style: Style, done_before: float, done_after: float) -> None:
        if self._is_over():
            return
        self.n_styles += 1
        paths = [
            Path(self.task, rows, style, [self.seed, self.n_styles, fold])
            for fold, rows in enumerate(self.folds.fitted)
        ]
        family, first = f"style {self.n_styles}", len(self.entries)
        for level, size in enumerate(self.sizes):

            def advance(path: Path, size: int = size) -> None:
                path.advance(size, STEPS_PER_SIZE * style.effort, self._is_late)
                if size == self.max_size:
                    path.squeeze(size, SQUEEZE_STEPS * style.effort, self._is_late)

            # The final path may borrow from the folds; they must not, or they would see held rows.
            if len(paths) > len(self.folds.held):
                paths[-1].guests = [path.models[-1] for path in paths[:-1]]
            list(self.workers.map(advance, paths))
            # A later step can improve on a smaller size too, so each level is looked at again.
            old = self.entries[first:]
            self.entries[first:] = [
                self.folds.entry(family, style, limit, [p.best(limit) for p in paths], entry)
                for limit, entry in itertools.zip_longest(self.sizes[: level + 1], old)
            ]
            self._report(done_before + (done_after - done_before) * level / len(self.sizes))
            errors = [entry.error for entry in self.entries[first:]]
            if self._is_over() or (level - np.argmin(errors) >= PATIENCE and level >= 7):
                break
