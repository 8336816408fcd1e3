"""Classic tree GP, with the settings of Rivero et al. as defaults."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils import Tags

from graftwork.core.breeding import Breeder, Rates
from graftwork.core.evaluator import Evaluator
from graftwork.core.losses import ERROR_RATE, RMSE, Loss
from graftwork.core.operators import CODES
from graftwork.core.rows import Rows
from graftwork.core.store import INDEX, SIZE_LIMIT, Store
from graftwork.core.variation import Grammar
from graftwork.core.workers import Workers
from graftwork.estimators import checks, columns
from graftwork.estimators.base import FormulaClassifier, FormulaEstimator, FormulaRegressor, Sample
from graftwork.formula.expression import Expression, Input, from_steps
from graftwork.formula.formula import Formula
from graftwork.formula.results import TreeResult
from graftwork.formula.simplify import simplify_exactly
from graftwork.search.progress import Callback, Progress
from graftwork.search.splits import hold_out
from graftwork.search.tree.evolution import Evolution
from graftwork.search.tree.keeper import Keeper, Record
from graftwork.search.tree.sampling import Sampling, named_schedules
from graftwork.search.tree.validation import TrainingBest, ValidationRule

MAX_POPULATION = 1_000_000
MAX_DEPTH = 100
MAX_INITIAL_DEPTH = 10


class Problem(NamedTuple):
    """The rows of one run, ready to be evaluated."""

    inputs: list[Input]
    train: Evaluator
    validation: Evaluator | None


class TreeGP(FormulaEstimator):
    """The parameters and the fit of both tree estimators; docs/tree-gp.md describes them."""

    result_: TreeResult
    _loss: ClassVar[Loss]

    def __init__(
        self,
        population_size: int = 1000,
        generations: int = 1000,
        *,
        operators: Sequence[str] = ("add", "sub", "mul", "div"),
        max_depth: int = 9,
        max_size: int | None = None,
        initial_depth: int = 6,
        tournament_size: int = 2,
        crossover_rate: float = 0.95,
        mutation_rate: float = 0.04,
        point_mutation_rate: float = 0.0,
        n_elites: int = 1,
        validate: float | str | ValidationRule = 0.1,
        validation_fraction: float = 0.5,
        sampling: str | Sampling = "all",
        target_size: int = 15,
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
        self.callback = callback
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Evolve on X and y. Without `X_val`, and unless `validate=0`, rows are set aside."""
        evolution, rule = self._evolution(), self._validation_rule()
        seed, threads = checks.seed(self.random_state), checks.thread_count(self.n_jobs)
        share = checks.real("validation_fraction", self.validation_fraction, 0, 1, ends=False)
        training, _ = self._training_sample(X, y, sample_weight)
        validation = self._validation_sample(X_val, y_val)
        if rule and not validation:
            strata = training.y if is_classifier(self) else np.zeros(len(training.y))
            kept, held = hold_out(strata, share, np.random.default_rng(seed))
            training, validation = training.take(kept), training.take(held)

        with Workers(threads) as workers:
            problem = self._problem(training, validation, workers)
            keeper = Keeper(rule, problem.validation)
            try:
                for generation in evolution.run(problem.train, seed):
                    keeper.observe(generation)
                    done = (generation.index + 1) / evolution.generations
                    if self.callback and self.callback(Progress(done, keeper.error)):
                        break
            finally:  # an interrupted fit keeps its best so far
                if keeper.kept:
                    self.result_ = self._result(keeper, problem)
        return self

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

    def _evolution(self) -> Evolution:
        names = checks.operator_names(self.operators)
        max_size = SIZE_LIMIT if self.max_size is None else self.max_size
        grammar = Grammar(
            np.array([CODES["pdiv" if name == "div" else name] for name in names]),
            checks.whole("max_depth", self.max_depth, 1, MAX_DEPTH),
            checks.whole("max_size", max_size, 1, SIZE_LIMIT),
            checks.whole("initial_depth", self.initial_depth, 1, MAX_INITIAL_DEPTH),
        )
        rate_names = "crossover_rate", "mutation_rate", "point_mutation_rate"
        rates = Rates(*(checks.real(name, getattr(self, name), 0, 1) for name in rate_names))
        tournament_size = checks.whole("tournament_size", self.tournament_size, 1, MAX_POPULATION)
        population_size = checks.whole("population_size", self.population_size, 2, MAX_POPULATION)
        sampling = self.sampling
        if not callable(sampling):
            schedules = named_schedules(checks.whole("target_size", self.target_size, 1))
            sampling = schedules[checks.one_of("sampling", sampling, list(schedules))]
        return Evolution(
            population_size,
            checks.whole("generations", self.generations, 1),
            checks.whole("n_elites", self.n_elites, 0, population_size - 1),
            Breeder(grammar, rates, tournament_size),
            sampling,
        )

    def _validation_rule(self) -> ValidationRule | None:
        validate: Any = self.validate
        if callable(validate):
            return validate
        if isinstance(validate, Integral):
            count = checks.whole("validate, as a count,", validate, 0, self.population_size)
        elif isinstance(validate, Real):
            share = checks.real("validate, as a share,", validate, 0, 1)
            count = share and max(1, round(share * self.population_size))  # type: ignore[assignment]
        else:
            counts = {"none": 0, "best": 1, "all": self.population_size}
            count = counts[checks.one_of("validate, if no count or share,", validate, list(counts))]
        return TrainingBest(count) if count else None

    def _problem(self, training: Sample, validation: Sample | None, workers: Workers) -> Problem:
        inputs = columns.learn_inputs(self.columns_, training.cells)
        store = Store(len(inputs), capacity=16 * self.population_size)

        def evaluator(sample: Sample) -> Evaluator:
            rows = Rows(columns.design_matrix(inputs, sample.cells), sample.y, sample.weights)
            return Evaluator(store, rows, self._loss, workers)

        return Problem(inputs, evaluator(training), evaluator(validation) if validation else None)

    def _result(self, keeper: Keeper, problem: Problem) -> TreeResult:
        kept = keeper.kept
        assert kept
        if kept.train_error == math.inf:
            raise ValueError("No tree had a finite error. Rescale X and y, or change operators.")
        error = score = None
        if problem.validation:
            error = kept.validation_error
            if not keeper.rule:
                error = float(problem.validation.errors(np.array([kept.root], INDEX))[0])
            score = self._score_from_error(error, problem.validation.rows)
        tree = from_steps(problem.train.store.postfix(kept.root), problem.inputs)
        formula = self._formula(simplify_exactly(tree))
        table = np.array(keeper.history, float).reshape(-1, len(Record._fields)).T
        listed = np.where(np.isnan(table), None, table).tolist()  # type: ignore[call-overload]
        history = dict(zip(Record._fields, listed, strict=True))
        return TreeResult(
            formula, kept.train_error, error, score, kept.generation, kept.cost, history
        )

    def _formula(self, expression: Expression) -> Formula:
        raise NotImplementedError

    def _score_from_error(self, error: float, rows: Rows) -> float:
        raise NotImplementedError


class TreeGPRegressor(TreeGP, FormulaRegressor):
    """Tree GP for numbers, by RMSE."""

    _loss = RMSE

    def _formula(self, expression: Expression) -> Formula:
        return Formula((expression,))

    def _score_from_error(self, error: float, rows: Rows) -> float:
        mean = np.average(rows.target, weights=rows.weights)
        variance = float(np.average((rows.target - mean) ** 2, weights=rows.weights))
        return 1 - error**2 / variance if variance else float(error == 0)


class TreeGPClassifier(TreeGP, FormulaClassifier):
    """Tree GP for two classes, by misclassification rate. An output of 0 or more is the second."""

    _loss = ERROR_RATE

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
