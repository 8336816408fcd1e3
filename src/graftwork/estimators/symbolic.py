"""The default estimators: a validated sum of evolved terms, with nothing to tune."""

import math
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec import structs
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from graftwork.core.workers import Workers, single_threaded_blas
from graftwork.estimators import checks, columns, symbolic_settings
from graftwork.estimators.base import FormulaClassifier, FormulaEstimator, FormulaRegressor, Sample
from graftwork.formula.results import Candidate, SymbolicResult
from graftwork.search.knowledge.constraints import Constraints
from graftwork.search.knowledge.losses import RowLoss
from graftwork.search.progress import Callback
from graftwork.search.terms.clock import Clock
from graftwork.search.terms.folds import N_FOLDS, Folds, Split, default_splits, most_rows
from graftwork.search.terms.search import Search
from graftwork.search.terms.summary import summarise

FINISHING_SECONDS = 0.25  # kept back from `max_time`, to choose and write out the formulas


class Symbolic(FormulaEstimator):
    """The parameters and the fit of both default estimators; docs/guide.md describes them."""

    result_: SymbolicResult
    max_size: int | None
    max_time: float | None
    cv: Any
    checkpoint: str | os.PathLike[str] | None
    callback: Callback | None
    random_state: Any
    n_jobs: int | None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Search, validating on folds that keep `groups` together, or on `X_val` and `y_val`."""
        started, seconds = time.monotonic(), self._seconds_to_search()
        checkpoint, seed = checks.checkpoint(self.checkpoint, self.random_state)
        threads = checks.thread_count(self.n_jobs)
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be a function, not {self.callback!r}.")
        rng = np.random.default_rng(seed)
        training, kept = self._training_sample(X, y, sample_weight)
        validation = self._validation_sample(X_val, y_val)
        class_weights = self._class_weights(training)
        inputs = columns.learn_inputs(self.columns_, training.cells, flag_gaps=True)

        # A checkpoint must find the same rows again, whatever the time allowed.
        sampling_seconds = math.inf if checkpoint else seconds
        most = most_rows(len(inputs), sampling_seconds)
        is_dealt = self.cv is None or isinstance(self.cv, Integral)  # a splitter may need any row
        some = _some_rows(training, N_FOLDS * most if is_dealt else len(kept), rng)
        samples, kept = [training.take(some)], kept[some]
        groups = _group_numbers(groups, len(np.asarray(y)))
        if not validation:
            splits = self._splits(X, y, samples[0], kept, groups, rng)
        elif self.cv is None and groups is None:
            samples.append(validation.take(_some_rows(validation, most, rng)))
            splits = [(np.arange(len(kept)), len(kept) + np.arange(len(samples[1].y)))]
        else:
            raise ValueError("X_val takes the place of folds, so leave out cv and groups.")
        groups = None if groups is None else groups[kept]
        # What a splitter keeps apart, such as times, may not be independent at all.
        n_groups = len(kept if groups is None else np.unique(groups)) if is_dealt else 0

        with Workers(threads) as workers, single_threaded_blas(), np.errstate(all="ignore"):
            task, givens = symbolic_settings.task_of(self, inputs, samples, class_weights, seed)
            folds = Folds(task, splits, n_groups, sampling_seconds, rng)
            journal = symbolic_settings.journal_of(self, checkpoint, folds)
            clock = Clock(seconds - (time.monotonic() - started), journal)
            search = Search(folds, givens, seed, clock, self.callback, workers)
            weights = np.concatenate([sample.weights for sample in samples])
            classes = tuple(self.classes_.tolist()) if task.n_classes else ()
            try:
                search.run()
                self.result_ = summarise(search, classes, groups, weights, rng)
            except BaseException:  # an interrupt, even during the last step, leaves the best so far
                clock.is_stopped = True
                with suppress(ValueError):  # which may not meet the constraints yet
                    if search.families:
                        self.result_ = summarise(search, classes, groups, weights, rng)
                raise
        return self

    def select(self, size: int | None = None, *, given: str | None = None) -> Self:
        """Switch to the largest formula of at most `size`, to one of `formulas`, or back."""
        check_is_fitted(self)
        if given is not None:
            self.result_ = self.result_.with_given(given)
        elif size is not None:
            self.result_ = self.result_.within(checks.whole("size", size, 1))
        else:
            self.result_ = structs.replace(self.result_, selected=self.result_.default)
        return self

    @property
    def front_(self) -> pd.DataFrame:
        """The best formula at each size. Errors are RMSE or log loss."""
        rows = (
            (c.formula.size, c.train_error, c.validated_error, c.cv_score, c.cv_score_std)
            for c in self.result_.front
        )
        names = ["size", "train_error", "validated_error", "cv_score", "cv_score_std"]
        front = pd.DataFrame(rows, columns=names)
        for name in ("validated_loss", "given"):
            if any(getattr(candidate, name) is not None for candidate in self.result_.front):
                front[name] = [getattr(candidate, name) for candidate in self.result_.front]
        front["selected"] = front.index == self.result_.selected
        front["formula"] = [str(candidate.formula) for candidate in self.result_.front]
        return front

    @property
    def cv_score_(self) -> float:
        """An estimate of `score` on new rows."""
        return self._selected.cv_score

    @property
    def cv_score_std_(self) -> float:
        """The standard error of that estimate."""
        return self._selected.cv_score_std

    @property
    def constants_(self) -> dict[str, float]:
        """The values of the named constants, if the formula is one of `formulas`."""
        return dict(self._selected.constants)

    @property
    def baseline_scores_(self) -> dict[str, float]:
        """The scores of the mean and of a linear model, on the same folds."""
        return dict(self.result_.baseline_scores)

    @property
    def verdict_(self) -> str:
        """How the search's own pick compares with the baselines, in plain words."""
        return self.result_.verdict

    @property
    def _selected(self) -> Candidate:
        return self.result_.front[self.result_.selected]

    def _seconds_to_search(self) -> float:
        if self.max_time is None:
            return math.inf
        seconds = checks.real("max_time", self.max_time, 0, math.inf, ends=False)
        return max(seconds - FINISHING_SECONDS, seconds / 2)

    def _class_weights(self, training: Sample) -> np.ndarray | None:
        return None

    def _splits(
        self,
        X: Any,
        y: Any,
        training: Sample,
        kept: np.ndarray,
        groups: np.ndarray | None,
        rng: np.random.Generator,
    ) -> list[Split]:
        """As positions among the rows that have weight."""
        if self.cv is None or isinstance(self.cv, Integral):
            count = None if self.cv is None else checks.whole("cv", self.cv, 2, 1000)
            if groups is not None and len(np.unique(groups[kept])) < 2:
                raise ValueError("groups holds one group; validation needs at least two.")
            own = None if groups is None else groups[kept]
            return default_splits(training.y, is_classifier(self), own, count, rng)
        position = np.full(len(np.asarray(y)), -1)
        position[kept] = np.arange(len(kept))
        splits = []
        for sides in check_cv(self.cv).split(X, y, groups):
            fitted, held = (position[side][position[side] >= 0] for side in sides)
            if len(fitted) and len(held):
                splits.append((fitted, held))
        if not splits:
            raise ValueError("cv gave no split with rows to fit and rows to validate.")
        return splits


def _some_rows(sample: Sample, most: int, rng: np.random.Generator) -> np.ndarray:
    """No more than the search could use, before any is encoded."""
    count = len(sample.y)
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))


def _group_numbers(groups: Any, n_rows: int) -> np.ndarray | None:
    if groups is None:
        return None
    numbers = pd.factorize(column_or_1d(groups), sort=True, use_na_sentinel=False)[0]
    if len(numbers) != n_rows:
        raise ValueError(f"groups has {len(numbers)} rows, but X has {n_rows}.")
    return numbers


class SymbolicRegressor(Symbolic, FormulaRegressor):
    """Finds a short formula for a number, and says how well it will hold on new rows."""

    def __init__(
        self,
        *,
        max_size: int | None = None,
        max_time: float | None = None,
        operators: Sequence[Any] | None = None,
        constraints: Constraints | dict[str, Any] | None = None,
        formulas: Sequence[str] | None = None,
        loss: str | RowLoss = "squared",
        cv: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        callback: Callback | None = None,
        random_state: Any = None,
        n_jobs: int | None = 1,
    ) -> None:
        self.max_size, self.max_time, self.operators = max_size, max_time, operators
        self.constraints, self.formulas, self.loss, self.cv = constraints, formulas, loss, cv
        self.checkpoint, self.callback = checkpoint, callback
        self.random_state, self.n_jobs = random_state, n_jobs

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """A low and a high value for each row, expected to hold this share of new targets."""
        level, predictions = checks.real("level", level, 0, 1, ends=False), self.predict(X)
        return self.result_.intervals(predictions, level)


class SymbolicClassifier(Symbolic, FormulaClassifier):
    """Finds a short formula for the log-odds of two classes, or one for each of more."""

    def __init__(
        self,
        *,
        max_size: int | None = None,
        max_time: float | None = None,
        operators: Sequence[Any] | None = None,
        constraints: Constraints | dict[str, Any] | None = None,
        formulas: Sequence[str] | None = None,
        class_weight: dict[Any, float] | str | None = None,
        cv: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        callback: Callback | None = None,
        random_state: Any = None,
        n_jobs: int | None = 1,
    ) -> None:
        self.max_size, self.max_time, self.operators = max_size, max_time, operators
        self.constraints = constraints
        self.formulas = formulas
        self.class_weight = class_weight
        self.cv = cv
        self.checkpoint, self.callback = checkpoint, callback
        self.random_state, self.n_jobs = random_state, n_jobs

    def _class_weights(self, training: Sample) -> np.ndarray:
        if isinstance(self.class_weight, str):
            checks.one_of("class_weight, if no dict,", self.class_weight, ["balanced"])
            return 1 / np.bincount(training.y, training.weights)
        labels = self.classes_[training.y]
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=labels)
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise ValueError(f"class_weight must be positive, not {self.class_weight!r}.")
        return weights

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        scores = self._scores(X)
        return self.result_.formula.probabilities(scores)
