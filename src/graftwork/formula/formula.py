"""The formula that a model is."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from graftwork.core.operators import TABLE, Operator
from graftwork.formula.evaluation import Cells, Compiled
from graftwork.formula.expression import (
    Apply,
    Category,
    Expression,
    Input,
    expanded,
    inputs_of,
    size,
)
from graftwork.formula.layout import ColumnSummary, Layout
from graftwork.formula.text import to_text

Label = str | bool | int | float

# How scores become a prediction: the score itself; the second class if the score is at least 0;
# the same with the score as log-odds; or the first class with the highest score, by softmax.
Link = Literal["identity", "threshold", "logistic", "softmax"]


class Formula(Struct, frozen=True, dict=True, omit_defaults=True):
    scores: tuple[Expression, ...]  # one for each class under softmax, otherwise one
    link: Link = "identity"
    classes: tuple[Label, ...] = ()
    layout: Layout | None = None  # an estimator's `formula_` has it, for the exports
    domain: tuple[Expression, ...] = ()  # the formula holds where none of these is negative

    @property
    def size(self) -> int:
        """The number of operators, variables and constants, as printed."""
        return sum(map(size, self.scores))

    @property
    def variables(self) -> list[str]:
        """The columns that the formula reads."""
        return list(dict.fromkeys(leaf.name for leaf in self.inputs))

    @property
    def inputs(self) -> list[Input]:
        return inputs_of(tuple(token for score in self.scores for token in score))

    @property
    def operators(self) -> list[Operator]:
        """The built-in ones that it uses, also inside a user's own."""
        tokens = {token for score in self.scores for token in expanded(score)}
        return [operator for operator in TABLE if Apply(operator.name) in tokens]

    @cached_property
    def table(self) -> Layout:
        """The layout or, without one, what the formula itself shows of it."""
        if self.layout:
            return self.layout
        labels = defaultdict[str, tuple[str, ...]](tuple)
        for leaf in self.inputs:
            if isinstance(leaf, Category):
                labels[leaf.name] += (leaf.label,)
        columns = (ColumnSummary(name, False, labels=labels.get(name)) for name in self.variables)
        return Layout("y", tuple(columns))

    @cached_property
    def columns(self) -> list[ColumnSummary]:
        """The columns that the formula reads, in the table's order."""
        used = set(self.variables)
        return [column for column in self.table.columns if column.name in used]

    @cached_property
    def _compiled(self) -> Compiled:
        return Compiled(self.scores + self.domain)

    def evaluate(self, cells: Cells) -> np.ndarray:
        """A row of values for each score. They may be infinite, and are NaN outside the domain."""
        values = self._compiled(cells)
        scores = values[: len(self.scores)]
        if self.domain:
            scores[:, (values[len(self.scores) :] < 0).any(axis=0)] = np.nan
        return scores

    def is_outside(self, cells: Cells) -> np.ndarray:
        """Which rows break a condition of the domain."""
        if not self.domain:
            return np.zeros(cells.n_rows, bool)
        return np.logical_or.reduce(self._compiled(cells)[len(self.scores) :] < 0)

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

    # The exports; docs/exports.md describes them. Each module loads when it is first asked for.

    def to_sympy(self, with_domain: bool = False) -> Any:
        """The score as an expression or, for three or more classes, a dict of them by class.

        `with_domain` makes a formula that has a domain a `Piecewise`, which is NaN outside it.
        """
        from graftwork.formula.export.sympy import to_sympy

        return to_sympy(self, with_domain)

    def to_latex(self) -> str:
        """Equations for math mode."""
        from graftwork.formula.export.latex import to_latex

        return to_latex(self)

    def to_python(self) -> str:
        """Source that defines `predict(data)` and needs only NumPy."""
        from graftwork.formula.export.python import to_python

        return to_python(self)

    def to_c(self) -> str:
        """Source that defines `predict`, with a parameter for each of `columns`."""
        from graftwork.formula.export.c import to_c

        return to_c(self)

    def to_sql(self, table: str = "data") -> str:
        """A query that gives the table's rows with a column `prediction`."""
        from graftwork.formula.export.sql import to_sql

        return to_sql(self, table)

    def to_excel(
        self,
        columns: Sequence[str] | None = None,
        row: int | None = None,
        probability: Label | None = None,
    ) -> str:
        """A cell's formula for the prediction, or for the `probability` of one class.

        `columns` names the sheet's columns from A on; by default they are as in training.
        """
        from graftwork.formula.export.excel import to_excel

        return to_excel(self, columns, row, probability)

    def to_workbook(self, path: str | os.PathLike[str], rows: Any = None) -> None:
        """Write live formulas to an xlsx file, for `rows` (a frame or an array) or one example."""
        from graftwork.formula.export.workbook import cells_of, to_workbook
        from graftwork.formula.files import write_atomically

        write_atomically(path, to_workbook(self, cells_of(self, rows)))

    def _repr_latex_(self) -> str:
        return f"$${self.to_latex()}$$"
