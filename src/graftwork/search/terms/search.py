"""The search: several families of models, all validated on the same folds."""

import math
from dataclasses import replace
from time import monotonic as now

from graftwork.core.workers import Workers
from graftwork.formula.expression import size
from graftwork.search.progress import Callback, Progress
from graftwork.search.terms.finish import Finisher
from graftwork.search.terms.folds import Entry, Folds
from graftwork.search.terms.laws import LawSearch
from graftwork.search.terms.linear import bounded, has_long_tails, linear_models
from graftwork.search.terms.lockstep import Lockstep
from graftwork.search.terms.paths import EXACT
from graftwork.search.terms.styles import BOLD, CAUTIOUS, UNPROVEN, Style
from graftwork.search.terms.task import Model

SIZES = (1, 5, 9, 13, 17, 21, 25, 30, 36, 43, 51, 60, 70, 82, 96, 112, 130, 150, 175, 200)
WIDE = 150  # columns, past which a linear formula is bounded
# Unexplained shares of the variance: below the first a law may lie, and below the second a pole.
NOISIEST_LAW, LOW_NOISE = 0.3, 0.02
LAW_RESTARTS = 3
MAX_EFFORT = 16


def least_error(entries: list[Entry]) -> float:
    return min(entry.error for entry in entries)


class Search:
    """`families` is complete after every step, so the search may be stopped at any time."""

    def __init__(
        self,
        folds: Folds,
        seed: int,
        max_size: int | None,
        seconds: float,
        callback: Callback | None,
        workers: Workers,
    ) -> None:
        self.folds, self.task, self.seed = folds, folds.task, seed
        self.workers, self.callback, self.max_size = workers, callback, max_size
        self.started, self.deadline, self.stopped = now(), now() + seconds, False
        self.sizes = [self.task.n_scores + (step - 1) * self.task.breadth for step in SIZES]
        if max_size:
            self.sizes = [step for step in self.sizes if step < max_size] + [max_size]
        self.finish = Finisher(self.task, folds.final_positions)
        self.families: dict[str, list[Entry]] = {}  # the mean comes first
        self._may_clip = {"min", "max"} <= set(self.task.space.operators)
        self._has_term = False
        self._laws: LawSearch | None = None
        self._n_runs = self._n_law_searches = 0

    @property
    def entries(self) -> list[Entry]:
        return [entry for family in self.families.values() for entry in family]

    def allows(self, entry: Entry) -> bool:
        return entry.limit <= (self.max_size or math.inf)

    def run(self) -> None:
        constants = [self.task.constant_model(rows) for rows in self.folds.fitted]
        self.families["mean"] = [self.folds.entry("mean", None, 0, constants)]
        self._add_linear(clipped=False)
        self._grow(CAUTIOUS, 0.0, 0.4)  # even after an exact linear fit, which may be too long
        if self._may_clip and not self._is_over() and has_long_tails(self.folds.fitted[-1]):
            self._add_linear(clipped=True)
        self._seek_law(effort=1)
        if not self._is_over():
            self._grow(BOLD, 0.4, 0.9)
        if not self._is_over() and self._unexplained() < LOW_NOISE:
            self._grow(UNPROVEN, 0.9, 1.0)
        effort = 1
        while self.deadline < math.inf and not self._is_over():
            self._search_harder(effort := min(2 * effort, MAX_EFFORT))
        self._report(1.0)

    def _add_linear(self, clipped: bool) -> None:
        # Factorising cannot be interrupted, so it is left out where it would eat the time allowed.
        fitted, shape = self.folds.fitted, self.folds.fitted[-1].columns.shape
        seconds = len(fitted) * math.prod(shape) * min(shape) * 2e-10
        if now() + 4 * seconds > self.deadline:
            return
        due = now() + (self.deadline - now()) / 4

        def add(family: str, models: list[Model]) -> None:
            entry = self.folds.entry(family, None, models[-1].size, models)
            self.families.setdefault(family, []).append(entry)

        fits = self.workers.map(
            lambda rows: linear_models(self.task, rows, clipped, lambda: now() > due), fitted
        )
        bounding = self._may_clip and shape[0] > WIDE and not self.task.n_classes
        for models in zip(*fits, strict=True):
            if not (clipped and bounding):
                add("clipped" if clipped else "linear", list(models))
            if bounding:
                add("bounded", list(map(bounded, fitted, models)))

    def _grow(self, style: Style, done_before: float = 0.0, done_after: float = 0.0) -> str:
        """Returns the name of the new family."""
        self._n_runs += 1
        name, seed = f"run {self._n_runs}", [self.seed, self._n_runs]
        lockstep = Lockstep(self.folds, style, seed, self.workers, self._is_late)
        for done in lockstep.run(self.sizes, self.max_size):
            self.families[name], self._has_term = lockstep.entries, True
            self._report(done_before + (done_after - done_before) * done)
        return name

    def _seek_law(self, effort: int) -> None:
        if self._unexplained() > NOISIEST_LAW or self._is_over():
            return
        leader = self._leader()
        self._laws = self._laws or LawSearch(self.folds, leader, self._is_late)
        if not self._laws.is_possible:
            return
        self._n_law_searches += 1
        seed, is_clean = [self.seed, 0, self._n_law_searches], self._unexplained() < LOW_NOISE
        if entry := self._laws.improved(seed, effort, leader.error, is_clean):
            written = self.finish(entry.model, is_law=True)
            if written and size(written.scores[0]) <= (self.max_size or math.inf):
                self.families["law"] = [entry]

    def _search_harder(self, effort: int) -> None:
        """Run the style that has done best again, with more effort, and keep its better run."""
        for _ in range(LAW_RESTARTS):
            self._seek_law(effort=2)
        runs = {name: family for name, family in self.families.items() if family[0].style}
        best = min(runs, key=lambda name: least_error(runs[name]))
        if (style := runs[best][0].style) and not self._is_over():
            again = self._grow(replace(style, effort=effort))
            is_better = least_error(self.families[again]) < least_error(runs[best])
            del self.families[best if is_better else again]

    def _leader(self) -> Entry:
        return min(filter(self.allows, self.entries), key=lambda entry: entry.error)

    def _unexplained(self) -> float:
        """The share of a number's variance that the best entry leaves."""
        variance = self.families["mean"][0].error
        return 1.0 if self.task.n_classes else self._leader().error / (variance or 1.0)

    def _is_late(self) -> bool:
        # However short the time, the first term is worth waiting for.
        return self.stopped or (now() > self.deadline and self._has_term)

    def _is_over(self) -> bool:
        return self._is_late() or self._leader().error < EXACT

    def _report(self, done: float) -> None:
        if self.deadline < math.inf and done < 1:
            done = min((now() - self.started) / max(self.deadline - self.started, 1e-9), 1.0)
        if self.callback and self.callback(
            Progress(done, self.task.reported(self._leader().error))
        ):
            self.stopped = True
