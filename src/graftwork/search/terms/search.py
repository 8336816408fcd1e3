"""The search: in each style, grow a path on every fold and one on all rows, side by side."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest
from time import monotonic as now

import numpy as np

from graftwork.core.workers import Workers
from graftwork.search.progress import Callback, Progress
from graftwork.search.terms.folds import Entry, Folds
from graftwork.search.terms.laws import LawSearch
from graftwork.search.terms.linear import bounded, has_long_tails, linear_models
from graftwork.search.terms.paths import EXACT, Path
from graftwork.search.terms.styles import BOLD, CAUTIOUS, UNPROVEN, Style

SIZES = (1, 5, 9, 13, 17, 21, 25, 30, 36, 43, 51, 60, 70, 82, 96, 112, 130, 150, 175, 200)
PATIENCE = 5  # sizes without a better validated error, after which a style ends
SWINGS = (1.3, 1.7, 1.3, 2.0, 1.3, 1.5)  # how far past `max_size`
NOISIEST_LAW = 0.3  # unexplained share of the variance
LAW_RESTARTS = 3
MAX_EFFORT = 16
WIDE = 150  # columns, past which a linear formula is bounded
LOW_NOISE = 0.02  # unexplained share of the variance, below which a pole may be real


class Search:
    """`entries` is complete after every step, so the search may be stopped at any time."""

    def __init__(
        self,
        folds: Folds,
        seed: int,
        max_size: int | None,
        seconds: float,
        callback: Callback | None,
        workers: Workers,
    ) -> None:
        self.folds, self.task, self.seed, self.workers = folds, folds.task, seed, workers
        self.max_size, self.deadline, self.callback = max_size, now() + seconds, callback
        n_scores = self.task.n_scores
        self.sizes = [n_scores + (size - 1) * self.task.breadth for size in SIZES]
        if max_size:
            self.sizes = [size for size in self.sizes if size < max_size] + [max_size]
        self.entries: list[Entry] = []
        self.laws: LawSearch | None = None
        self.n_law_searches, self.has_term = 0, False
        self.effort, self._may_clip = 1, {"min", "max"} <= set(self.task.space.operators)
        self.started, self.stopped, self.n_styles = now(), False, 0

    def run(self) -> None:
        self._add_constant()
        self._add_linear(clipped=False)
        self._grow(CAUTIOUS, 0.0, 0.4)
        if self._may_clip and not self._is_over() and has_long_tails(self.folds.fitted[-1]):
            self._add_linear(clipped=True)
        self._seek_law()
        self._grow(BOLD, 0.4, 0.9)
        if self._unexplained() < LOW_NOISE:
            self._grow(UNPROVEN, 0.9, 1.0)
        while self.deadline < math.inf and not self._is_over():
            self._search_harder()
        self._report(1.0)

    def _search_harder(self) -> None:
        """Run the style that has done best again, with more effort, and keep its better run."""
        leader = min((entry for entry in self.entries if entry.style), key=lambda e: e.error)
        assert leader.style
        self.effort = min(2 * self.effort, MAX_EFFORT)
        for _ in range(LAW_RESTARTS):
            self._seek_law()
        self._grow(replace(leader.style, effort=self.effort), 0.0, 0.0)
        latest = self.entries[-1].family
        if latest not in (leader.family, "law"):
            error = min(entry.error for entry in self.entries if entry.family == latest)
            beaten = leader.family if error < leader.error else latest
            self.entries = [entry for entry in self.entries if entry.family != beaten]

    def _seek_law(self) -> None:
        """Where the data are clean enough for one, and for as long as one looks likely."""
        if self._unexplained() > NOISIEST_LAW or self._is_over():
            return
        leader = min(self.entries, key=lambda entry: entry.error)
        self.laws = self.laws or LawSearch(self.folds, leader, self._is_late)
        if self.laws.is_possible:
            self.n_law_searches += 1
            seed, is_clean = [self.seed, 0, self.n_law_searches], self._unexplained() < LOW_NOISE
            if entry := self.laws.improved(seed, min(self.effort, 2), leader.error, is_clean):
                self.entries = [other for other in self.entries if other.family != "law"] + [entry]

    def _unexplained(self) -> float:
        """The share of a number's variance that the best entry leaves."""
        return 1.0 if self.task.n_classes else self._least_error() / (self.entries[0].error or 1.0)

    def _least_error(self) -> float:
        return min(entry.error for entry in self.entries)

    def _is_late(self) -> bool:
        # However short the time, the first term is worth waiting for.
        return self.stopped or (now() > self.deadline and self.has_term)

    def _is_over(self) -> bool:
        return self._is_late() or self._least_error() < EXACT

    def _report(self, done: float) -> None:
        elapsed = (now() - self.started) / max(self.deadline - self.started, 1e-9)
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
        if now() + 4 * seconds > self.deadline:
            return
        due = now() + (self.deadline - now()) / 4
        fits = self.workers.map(
            lambda rows: linear_models(self.task, rows, clipped, lambda: now() > due),
            self.folds.fitted,
        )
        bounding = self._may_clip and shape[0] > WIDE and not self.task.n_classes
        for models in zip(*fits, strict=True):
            if not (clipped and bounding):
                family = "clipped" if clipped else "linear"
                self.entries.append(self.folds.entry(family, None, models[-1].size, models))
            if bounding:
                held = list(map(bounded, self.folds.fitted, models))
                self.entries.append(self.folds.entry("bounded", None, held[-1].size, held))

    def _grow(self, style: Style, done_before: float, done_after: float) -> None:
        if self._is_over() if self.n_styles else self._is_late():
            return
        self.n_styles += 1
        family, first = f"style {self.n_styles}", len(self.entries)
        paths = [
            Path(self.task, rows, style, [self.seed, self.n_styles, fold], self._is_late)
            for fold, rows in enumerate(self.folds.fitted)
        ]

        def move_all(
            move: Callable[[Path, int], None], size: int, levels: int, done: float
        ) -> None:
            # The final path may borrow from the folds; they must not, or they would see held rows.
            lenders = paths[:-1] if len(paths) > len(self.folds.held) else []
            paths[-1].guests = [path.models[-1] for path in lenders]
            list(self.workers.map(lambda path: move(path, size), paths))
            if lenders and not self._is_late():
                paths[-1].adopt([path.best(size) for path in lenders], size)
            # A step can improve on any size, so each one is looked at again.
            self.entries[first:] = [
                self.folds.entry(family, style, limit, [p.best(limit) for p in paths], earlier)
                for limit, earlier in zip_longest(self.sizes[:levels], self.entries[first:])
            ]
            self._report(done_before + (done_after - done_before) * done)

        for levels, size in list(enumerate(self.sizes, 1))[min(1, len(self.sizes) - 1) :]:
            move_all(Path.grow, size, levels, 0.7 * levels / len(self.sizes))
            self.has_term = True
            best = int(np.argmin([entry.error for entry in self.entries[first:]]))
            if (
                self._is_late()
                or self.entries[-1].error < EXACT
                or (levels - best > PATIENCE and levels > 7)
            ):
                break

        # With a limit, the time saved goes to swinging around it.
        if self.sizes[best] == self.max_size:
            for beyond in SWINGS * style.effort:
                move_all(Path.grow, int(beyond * self.max_size), levels, 0.7)
                move_all(Path.shrink, self.max_size, levels, 0.7)
        start = min(best + 1, levels - 1)
        move_all(Path.go_back_to, self.sizes[start], levels, 0.7)
        for level in range(start - 1, 0, -1):
            move_all(Path.shrink, self.sizes[level], levels, 1 - 0.3 * level / start)
