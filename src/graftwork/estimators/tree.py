"""Classic tree GP, with the settings of Rivero et al. as defaults."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils import Tags

from graftwork.core.losses import ERROR_RATE, RMSE, Loss
from graftwork.core.rows import Rows
from graftwork.core.workers import Workers
from graftwork.estimators import checks, columns, parameters, tree_settings
from graftwork.estimators.base import FormulaClassifier, FormulaEstimator, FormulaRegressor
from graftwork.estimators.tree_run import TreeRun
from graftwork.formula.expression import Expression
from graftwork.formula.formula import Formula
from graftwork.formula.results import TreeResult
from graftwork.search.progress import Callback
from graftwork.search.splits import hold_out
from graftwork.search.tree.keeper import Keeper


class TreeGP(FormulaEstimator):
    """The parameters and the fit of both tree estimators; docs/tree-gp.md describes them."""

    result_: TreeResult
    _loss: ClassVar[Loss]
    _task: ClassVar[str]

    def __init__(
        self,
        population_size: int = 1000,
        generations: int = 1000,
        *,
        operators: Sequence[Any] = ("add", "sub", "mul", "div"),
        max_depth: int = 9,
        max_size: int | None = None,
        initial_depth: int = 6,
        tournament_size: int = 2,
        crossover_rate: float = 0.95,
        mutation_rate: float = 0.04,
        point_mutation_rate: float = 0.0,
        n_elites: int = 1,
        validate: Any = 0.1,
        validation_fraction: float = 0.5,
        sampling: Any = "all",
        target_size: int = 15,
        controls: Sequence[Any] = (),
        max_cost: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        callback: Callback | None = None,
        random_state: Any = None,
        n_jobs: int | None = 1,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.operators = operators
        self.max_depth = max_depth
        self.max_size = max_size
        self.initial_depth = initial_depth
        self.tournament_size = tournament_size
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.point_mutation_rate = point_mutation_rate
        self.n_elites = n_elites
        self.validate = validate
        self.validation_fraction = validation_fraction
        self.sampling = sampling
        self.target_size = target_size
        self.controls = controls
        self.max_cost = max_cost
        self.checkpoint = checkpoint
        self.callback = callback
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Evolve on X and y. Without `X_val`, and unless `validate=0`, rows are set aside."""
        with self.start(X, y, sample_weight, X_val=X_val, y_val=y_val) as run:
            (keeper,) = run.keepers
            try:
                run.evolve(self.callback)
            except BaseException:  # an interrupted fit keeps its best so far
                if keeper.stages:
                    self.result_ = self._result(run, keeper)
                raise
            self.result_ = self._result(run, keeper)
        return self

    @contextmanager
    def start(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        validate_each: Sequence[Any] | None = None,
    ) -> Iterator[TreeRun]:
        """The run that `fit` makes, not yet evolved.

        With `validate_each` it has a keeper for each of those values of `validate`, and they hold
        on to every model that they kept on the way.
        """
        operators = checks.operators(self.operators)
        evolution = tree_settings.evolution(self, operators, self._task)
        checkpoint, seed = checks.checkpoint(self.checkpoint, self.random_state)
        threads = checks.thread_count(self.n_jobs)
        if checkpoint and validate_each:
            raise ValueError("checkpoint is for one fit. A study resumes by itself.")
        share = checks.real("validation_fraction", self.validation_fraction, 0, 1, ends=False)
        max_cost = math.inf if self.max_cost is None else checks.whole("max_cost", self.max_cost, 1)
        size, keep_stages = evolution.population_size, validate_each is not None
        keepers = [
            Keeper(tree_settings.validation_rule(validate, size), max_cost, keep_stages)
            for validate in validate_each or [self.validate]
        ]
        training, _ = self._training_sample(X, y, sample_weight)
        validation = self._validation_sample(X_val, y_val)
        steered = any(control.needs_validation for control in evolution.controls)
        if not validation and (steered or any(keeper.rule for keeper in keepers)):
            if not steered and not all(keeper.rule for keeper in keepers):
                raise ValueError("Without X_val, validate=0 trains on more rows than the others.")
            strata = training.y if is_classifier(self) else np.zeros(len(training.y))
            kept, held = hold_out(strata, share, np.random.default_rng(seed))
            training, validation = training.take(kept), training.take(held)
        inputs = columns.learn_inputs(self.columns_, training.cells)
        with Workers(threads) as workers:
            rows = training, validation
            run = TreeRun(evolution, keepers, inputs, operators, *rows, self._loss, workers, seed)
            if checkpoint:
                run.resume(checkpoint, parameters.settings_of(self, but=["generations"]))
            yield run

    def errors_of(self, run: TreeRun, roots: np.ndarray, X: Any, y: Any) -> np.ndarray:
        """The errors of some trees of a run on further rows."""
        sample = self._validation_sample(X, y)
        assert sample
        return run.errors_on(sample, roots)

    @property
    def history_(self) -> pd.DataFrame:
        """A row for each generation."""
        history = pd.DataFrame(self.result_.history, dtype=float)
        return history.astype(dict.fromkeys(("generation", "validated", "cost"), int))

    @property
    def generation_(self) -> int:
        """The generation, counted from 0, in which the formula was found."""
        return self.result_.generation

    @property
    def cost_(self) -> int:
        """Rows evaluated up to and including that generation."""
        return self.result_.cost

    @property
    def train_error_(self) -> float:
        return self.result_.train_error

    @property
    def validation_error_(self) -> float | None:
        return self.result_.validation_error

    @property
    def validation_score_(self) -> float | None:
        """R2 or accuracy on the validation rows: optimistic, since they chose the formula."""
        return self.result_.validation_score

    @property
    def verdict_(self) -> str:
        """What the validation rows say of the formula, in plain words."""
        return self.result_.verdict

    def _result(self, run: TreeRun, keeper: Keeper) -> TreeResult:
        root, generation, cost, _, train, error = (row.item(-1) for row in run.stages(keeper))
        score = self._score_from_error(error, run.validation.rows) if run.validation else None
        history = keeper.history()
        listed = history.astype(object).where(history.notna(), None).to_dict("list")
        return TreeResult(
            self._formula(run.expression(root)),
            train,
            error if run.validation else None,
            score,
            generation,
            cost,
            listed,
            not run.beats_a_constant(root),
        )

    def _formula(self, expression: Expression) -> Formula:
        raise NotImplementedError

    def _score_from_error(self, error: float, rows: Rows) -> float:
        raise NotImplementedError


class TreeGPRegressor(TreeGP, FormulaRegressor):
    """Tree GP for numbers, by RMSE."""

    _loss, _task = RMSE, "regression"

    def _formula(self, expression: Expression) -> Formula:
        return Formula((expression,))

    def _score_from_error(self, error: float, rows: Rows) -> float:
        mean = np.average(rows.target, weights=rows.weights)
        variance = float(np.average((rows.target - mean) ** 2, weights=rows.weights))
        return 1 - error**2 / variance if variance else float(error == 0)


class TreeGPClassifier(TreeGP, FormulaClassifier):
    """Tree GP for two classes, by misclassification rate. An output of 0 or more is the second."""

    _loss, _task = ERROR_RATE, "classification"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _encode_target(self, y: np.ndarray, learn: bool) -> np.ndarray:
        positions = super()._encode_target(y, learn)
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported by tree GP, and y has "
                f"{len(self.classes_)} classes. SymbolicClassifier takes any number."
            )
        return positions

    def _formula(self, expression: Expression) -> Formula:
        return Formula((expression,), "threshold", tuple(self.classes_.tolist()))

    def _score_from_error(self, error: float, rows: Rows) -> float:
        return 1 - error
