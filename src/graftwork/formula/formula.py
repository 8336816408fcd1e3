"""The formula that a model is."""

from functools import cached_property
from typing import Literal

import numpy as np
from msgspec import Struct

from graftwork.formula.evaluation import Cells, Compiled
from graftwork.formula.expression import Expression, inputs_of, size
from graftwork.formula.text import to_text

Label = str | bool | int | float

# How scores become a prediction: the score itself; the second class if the score is at least 0;
# the same with the score as log-odds; or the first class with the highest score, by softmax.
Link = Literal["identity", "threshold", "logistic", "softmax"]


class Formula(Struct, frozen=True, dict=True):
    scores: tuple[Expression, ...]  # one for each class under softmax, otherwise one
    link: Link = "identity"
    classes: tuple[Label, ...] = ()

    @property
    def size(self) -> int:
        """The number of operators, variables and constants, as printed."""
        return sum(map(size, self.scores))

    @property
    def variables(self) -> list[str]:
        """The columns that the formula reads."""
        return list(dict.fromkeys(leaf.name for score in self.scores for leaf in inputs_of(score)))

    @cached_property
    def _compiled(self) -> Compiled:
        return Compiled(self.scores)

    def evaluate(self, cells: Cells) -> np.ndarray:
        """A row of values for each score. They may be NaN or infinite."""
        return self._compiled(cells)

    def class_indices(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=0) if self.link == "softmax" else (scores[0] >= 0).astype(np.intp)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """A column for each class."""
        if self.link == "logistic":
            scores = np.vstack([np.zeros_like(scores), scores])
        odds = np.exp(scores - scores.max(axis=0))
        return (odds / odds.sum(axis=0)).T

    def __str__(self) -> str:
        if self.link != "softmax":
            return to_text(self.scores[0])
        pairs = zip(self.classes, self.scores, strict=True)
        return "\n".join(f"{label}: {to_text(score)}" for label, score in pairs)

    def __repr__(self) -> str:
        return f"Formula({self})"
