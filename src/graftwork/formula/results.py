"""What a fit leaves behind, as plain data: all that predicting, exporting and reporting need."""

from typing import Self

import numpy as np
from msgspec import Struct, structs

from graftwork.formula.formula import Formula

NOTHING_FOUND = "Nothing was found: no formula clearly beats always predicting {}."


def guess_name(are_classes: bool) -> str:
    return "the commonest class" if are_classes else "the mean"


class TreeResult(Struct, frozen=True, tag="tree"):
    """The individual that tree GP returned. Errors are RMSE or the misclassification rate."""

    formula: Formula
    train_error: float
    validation_error: float | None  # optimistic if it chose the formula
    validation_score: float | None  # R2 or accuracy, on the same rows
    generation: int
    cost: int  # rows evaluated up to and including that generation
    history: dict[str, list[float | None]]
    finds_nothing: bool = False  # whether a constant guess does about as well on those rows

    @property
    def verdict(self) -> str:
        if self.validation_error is None:
            return "No rows were held out, so nothing is known about new ones."
        if self.finds_nothing:
            return NOTHING_FOUND.format(guess_name(bool(self.formula.classes)))
        if not any(self.history.get("validated", ())):
            return "The validation rows had no part in choosing the formula."
        return "The validation rows also chose the formula, so expect somewhat worse on new ones."


class Candidate(Struct, frozen=True, omit_defaults=True):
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
    validated_loss: float | None = None  # the mean of the user's loss, if one was set
    given: str | None = None  # the text of a user's formula, which this is once fitted
    constants: dict[str, float] = {}  # the values of the names in that text

    @property
    def error(self) -> float:
        """The one that it was judged by."""
        return self.validated_error if self.validated_loss is None else self.validated_loss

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
    target_range: tuple[float | None, float | None] = (None, None)  # that intervals keep within

    @property
    def formula(self) -> Formula:
        return self.front[self.selected].formula

    def intervals(self, predictions: np.ndarray, level: float) -> np.ndarray:
        """A low and a high value for each."""
        ends = predictions[:, None] + self.front[self.selected].margin(level) * np.array(
            [-1.0, 1.0]
        )
        return ends if self.target_range == (None, None) else ends.clip(*self.target_range)

    def within(self, size: int) -> Self:
        """The same, with the largest formula of at most this size selected."""
        sizes = [candidate.formula.size for candidate in self.front]
        if size < sizes[0]:
            raise ValueError(f"No formula is as small as {size}. The sizes are {sizes}.")
        position = sum(each <= size for each in sizes) - 1
        while self._is_only_for_comparison(position):
            position -= 1
        return structs.replace(self, selected=position)

    def with_given(self, text: str) -> Self:
        """The same, with one of the user's own formulas selected."""
        for position, candidate in enumerate(self.front):
            if candidate.given and "".join(candidate.given.split()) == "".join(text.split()):
                return structs.replace(self, selected=position)
        listed = ", ".join(repr(c.given) for c in self.front if c.given) or "none"
        raise ValueError(f"{text!r} is not among the given formulas that were kept: {listed}.")

    def _is_only_for_comparison(self, position: int) -> bool:
        """A user's formula is on the front even where a shorter one does better."""
        own = self.front[position]
        is_beaten = any(other.error < own.error for other in self.front[:position])
        return own.given is not None and position != self.default and is_beaten
