"""What a fit leaves behind, as plain data: all that predicting, exporting and reporting need."""

from typing import Self

import numpy as np
from msgspec import Struct, structs

from graftwork.formula.formula import Formula


class TreeResult(Struct, frozen=True, tag="tree"):
    """The individual that tree GP returned. Errors are RMSE or the misclassification rate."""

    formula: Formula
    train_error: float
    validation_error: float | None  # optimistic if it chose the formula
    validation_score: float | None  # R2 or accuracy, on the same rows
    generation: int
    cost: int  # rows evaluated up to and including that generation
    history: dict[str, list[float | None]]


class Candidate(Struct, frozen=True):
    """The best formula of one size. Errors are RMSE or log loss; scores are R2 or accuracy."""

    formula: Formula
    train_error: float
    validated_error: float  # of the whole search at this size, out of fold
    cv_score: float  # corrected for having been chosen
    cv_score_std: float
    # Evenly spaced quantiles of the absolute out-of-fold residuals; empty for classes.
    residual_quantiles: tuple[float, ...] = ()
    # False if interval arithmetic could not rule out a pole or domain error near the data.
    proven: bool = True

    def margin(self, level: float) -> float:
        """The distance from the prediction within which this share of new rows is expected."""
        levels = np.linspace(0, 1, len(self.residual_quantiles))
        return float(np.interp(level, levels, self.residual_quantiles))


class OutOfFold(Struct, frozen=True):
    """Up to 2,000 validated rows, as the search predicted them at the default size."""

    actual: list[float]  # values, or positions in the formula's classes
    predicted: list[list[float]]  # for each row: one value, or a probability for each class


class SymbolicResult(Struct, frozen=True, tag="symbolic"):
    front: tuple[Candidate, ...]  # by size
    default: int  # the position of the search's own pick
    selected: int
    baseline_scores: dict[str, float]  # "mean" and "linear", on the same folds
    verdict: str  # in plain words, how the pick compares with them
    out_of_fold: OutOfFold
    variable_shares: dict[str, float]  # the share of folds whose formula read each column

    @property
    def formula(self) -> Formula:
        return self.front[self.selected].formula

    def within(self, size: int) -> Self:
        """The same, with the largest formula of at most this size selected."""
        sizes = [candidate.formula.size for candidate in self.front]
        if size < sizes[0]:
            raise ValueError(f"No formula is as small as {size}. The sizes are {sizes}.")
        return structs.replace(self, selected=sum(each <= size for each in sizes) - 1)
