"""The search: several families of models, all validated on the same folds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from graftwork.core.workers import Workers
from graftwork.formula.expression import Expression, number
from graftwork.search.knowledge.given import Given
from graftwork.search.progress import Callback, Progress
from graftwork.search.terms import givens
from graftwork.search.terms.clock import Clock
from graftwork.search.terms.finish import Finisher
from graftwork.search.terms.folds import Entry, Folds
from graftwork.search.terms.journal import Stage
from graftwork.search.terms.law_columns import column_sets
from graftwork.search.terms.laws import (
    GLANCE,
    QUICK,
    RATIOS,
    SHORT_LAW,
    THOROUGH,
    LawSearch,
    Method,
)
from graftwork.search.terms.linear import bounded, has_long_tails, linear_models
from graftwork.search.terms.lockstep import Lockstep
from graftwork.search.terms.models import Model, View, Written
from graftwork.search.terms.paths import EXACT
from graftwork.search.terms.styles import BOLD, CAUTIOUS, UNPROVEN, Style

SIZES = (1, 5, 9, 13, 17, 21, 25, 30, 36, 43, 51, 60, 70, 82, 96, 112, 130, 150, 175, 200)
WIDE = 150  # columns, past which a linear formula is bounded
# Unexplained shares of the variance, below which it is worth looking for...
NOISIEST_LAW = 0.3  # a law
LOW_NOISE = 0.02  # a pole
CLEAN = 0.005  # a ratio of sums, even without time to spare
LAW_RESTARTS = 4  # a short law that leads, and that so many have not improved, ends the search
MAX_EFFORT = 16


def least_error(entries: list[Entry]) -> float:
    return min(entry.error for entry in entries)


class Search:
    """`families` is complete after every step, so the search may be stopped at any time."""

    def __init__(
        self,
        folds: Folds,
        givens: Sequence[Given],
        seed: int,
        clock: Clock,
        callback: Callback | None,
        workers: Workers,
    ) -> None:
        self.folds, self.task, self.givens, self.seed = folds, (task := folds.task), givens, seed
        self.clock, self.callback, self.workers = clock, callback, workers
        self.max_size = max(task.rules.max_size - task.leaves.frame_size, task.n_scores)  # of sums
        steps = (task.n_scores + (step - 1) * task.breadth for step in SIZES)
        self.sizes = [step for step in steps if step < self.max_size]
        self.sizes += [int(self.max_size)] if self.max_size < math.inf else []
        self.finish = Finisher(task, folds.final_positions)
        self.families: dict[str, list[Entry]] = {}  # the mean comes first
        self._may_clip = {"min", "max"} <= set(task.rules.operators)
        self._laws = LawSearch(folds, self.finish, clock.is_late)
        self._sought: list[tuple[Method, list[Expression]]] = []
        self._n_runs = self._n_law_searches = self._fruitless_restarts = 0

    @property
    def entries(self) -> list[Entry]:
        return [entry for family in self.families.values() for entry in family]

    def allows(self, entry: Entry) -> bool:
        return entry.limit <= self.max_size

    def run(self) -> None:
        self._add_constants()
        self._add_linear(clipped=False)
        self._add_givens()
        self._grow(CAUTIOUS, 0.0, 0.4)  # even after an exact fit, which may be too long
        if self._may_clip and not self._is_over() and has_long_tails(self.folds.fitted[-1]):
            self._add_linear(clipped=True)
        if self._unexplained() < NOISIEST_LAW or self.task.rules.units:
            self._seek_first_law()
        if not self._is_over():
            self._grow(BOLD, 0.4, 0.9)
        # The bold terms explain more, and know the columns better.
        noisiest = LOW_NOISE if self._n_law_searches else NOISIEST_LAW
        if self._unexplained() < noisiest and not self._has_short_law():
            self._seek_first_law()
        if self._unexplained() < (NOISIEST_LAW if self.clock.is_limited else CLEAN):
            self._seek_law(RATIOS)
        if not self._is_over() and self._unexplained() < LOW_NOISE and not self._has_short_law():
            self._grow(UNPROVEN, 0.9, 1.0)
        effort = 1
        while self.clock.is_limited and not self._is_over():
            self._search_harder(effort := min(2 * effort, MAX_EFFORT))
        self._report(1.0)

    def _add(self, family: str, models: Sequence[Model | Written], limit: int = 0) -> None:
        entry = self.folds.entry(family, None, limit, models)
        self.families[family] = [*self.families.get(family, ()), entry]  # whole, even after Ctrl-C

    def _add_constants(self) -> None:
        task, fitted = self.task, self.folds.fitted

        def mean(rows: View) -> Written:
            level = task.best_level(rows, rows.frame._replace(carrier=None))
            return task.written(number(level * task.y_scale), rows)

        if task.leaves.carrier:  # the mean has the wrong unit, and is only there to compare with
            self._add("mean", list(map(mean, fitted)))
        self._add(
            "carrier" if task.leaves.carrier else "mean", list(map(task.constant_model, fitted))
        )

    def _add_linear(self, clipped: bool) -> None:
        if self.task.rules.units:  # a plain sum of the columns would break them
            return
        fitted, is_over = self.folds.fitted, self.clock.alarm(0.25)
        fits = self.workers.map(
            lambda rows: linear_models(self.task, rows, clipped, is_over), fitted
        )
        bounding = self._may_clip and len(self.task.leaves) > WIDE and not self.task.n_classes
        for models in zip(*fits, strict=True):
            if not (clipped and bounding):
                self._add("clipped" if clipped else "linear", models, models[-1].size)
            if bounding:
                self._add("bounded", list(map(bounded, fitted, models)), models[-1].size + 4)

    def _add_givens(self) -> None:
        def on_fold(index: int, fold: int) -> Model | Written:
            rows, seed = self.folds.fitted[fold], [self.seed, 0, 0, index, fold]
            return givens.fitted(self.task, self.givens[index], rows, seed, self.clock.is_late)

        def fit(index: int) -> Stage:
            folds = range(len(self.folds.fitted))
            return Stage([list(self.workers.map(partial(on_fold, index), folds))])

        for index in range(len(self.givens)):
            self._add("given", self.clock.staged(f"given {index}", partial(fit, index)).models[0])

    def _grow(self, style: Style, done_before: float = 0.0, done_after: float = 0.0) -> str:
        """Returns the name of the new family."""
        self._n_runs += 1
        name, seed = f"run {self._n_runs}", [self.seed, self._n_runs]

        def grow() -> Stage:
            lockstep = Lockstep(self.folds, style, seed, self.workers, self.clock.is_late)
            for entry in self.families.get("given", ()):
                for path, model in zip(lockstep.paths, entry.models, strict=False):
                    path.seeds += givens.seeds(self.task, model)
            for done in lockstep.run(self.sizes, self.max_size):
                self.families[name], self.clock.may_run_out = lockstep.entries, True
                self._report(done_before + (done_after - done_before) * done)
            return Stage([entry.models for entry in lockstep.entries])

        stage = self.clock.staged(f"{name}: {style.name} {style.effort}", grow)
        if name not in self.families:
            pairs = zip(self.sizes, stage.models, strict=False)
            self.families[name] = [self.folds.entry("terms", style, *pair) for pair in pairs]
            self.clock.may_run_out = True
        return name

    def _seek_first_law(self) -> None:
        """Few noisy tables follow one, so they get only a glance unless there is time to spare."""
        is_likely = self._unexplained() < LOW_NOISE or self.task.rules.units
        self._seek_law(QUICK if is_likely or self.clock.is_limited else GLANCE)

    def _seek_law(self, method: Method) -> None:
        if self._is_over() or not self._laws.is_possible:
            return
        self._n_law_searches += 1
        count, laws = self._n_law_searches, self._laws

        guide = min((entry for entry in self.entries if entry.style), key=lambda e: e.error).model
        assert isinstance(guide, Model)
        sets = column_sets(self.task, guide, self.folds.fitted[-1])
        if method is not THOROUGH:  # the others would only find the same again
            sets = [
                columns for columns in sets[:2] if (method, columns.expressions) not in self._sought
            ]
            self._sought += [(method, columns.expressions) for columns in sets]

        def seek() -> Stage:
            models = laws.improved(sets, self._leader(), [self.seed, 0, count], method)
            return Stage([list(models)] if models else [], laws.shortest)

        stage = self.clock.staged(f"law {count}: {method.name}", seek)
        laws.shortest = stage.shortest
        self._fruitless_restarts = (
            0 if stage.models else self._fruitless_restarts + (method is THOROUGH)
        )
        for models in stage.models:
            self.families["law"] = [self.folds.entry("law", None, 0, models)]

    def _search_harder(self, effort: int) -> None:
        """Run the style that has done best again, with more effort, and keep its better run."""
        may_be_law = self._unexplained() < NOISIEST_LAW or "law" in self.families
        for _ in range(LAW_RESTARTS if may_be_law else 1):
            self._seek_law(THOROUGH)
        if self._has_short_law():
            return
        runs = {name: family for name, family in self.families.items() if family[0].style}
        best = min(runs, key=lambda name: least_error(runs[name]))
        if (style := runs[best][0].style) and not self._is_over():
            again = self._grow(replace(style, effort=effort))
            is_better = least_error(self.families[again]) < least_error(runs[best])
            del self.families[best if is_better else again]

    def _leader(self) -> Entry:
        """A user's formula may break a constraint, and then ends no search."""
        eligible = (e for e in self.entries if self.allows(e) and e.family != "given")
        return min(eligible, key=lambda entry: entry.error)

    def _has_short_law(self) -> bool:
        return (leader := self._leader()).family == "law" and leader.model.size <= SHORT_LAW

    def _unexplained(self) -> float:
        """The share of a number's variance that the best entry leaves."""
        variance = self.families["mean"][0].error
        return 1.0 if self.task.n_classes else self._leader().error / (variance or 1.0)

    def _is_over(self) -> bool:
        is_settled = self._fruitless_restarts >= LAW_RESTARTS and self._has_short_law()
        return self.clock.is_late() or self._leader().error < EXACT or is_settled

    def _report(self, done: float) -> None:
        if self.clock.is_limited and done < 1:
            done = min(self.clock.spent() / max(self.clock.seconds, 1e-9), 1.0)
        if self.callback:
            error = self.folds.validated_error(self._leader())
            self.clock.is_stopped |= bool(self.callback(Progress(done, error)))
