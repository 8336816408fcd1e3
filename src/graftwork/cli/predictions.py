"""A saved model's answer for each row of a table, with a flag where it deserves doubt."""

import re
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from graftwork.formula.evaluation import Cells, gaps
from graftwork.formula.export.names import Names
from graftwork.formula.formula import Formula
from graftwork.formula.legend import domain_text
from graftwork.formula.model_file import Model
from graftwork.formula.results import SymbolicResult
from graftwork.tables import NeededColumn, Table, match_columns

MAX_REASONS = 10  # in one row's flag, where a wide table could have thousands


def cells_of(frame: pd.DataFrame) -> Cells:
    def column(name: str) -> np.ndarray:
        values = frame[name]
        return (
            values.to_numpy() if values.dtype == float else values.to_numpy(object, na_value=None)
        )

    return Cells(len(frame), cache(column))


def needed_cells(model: Model, table: Table) -> Cells:
    units = model.source.units if model.source else {}
    needed = [NeededColumn(c.name, c.labels, units.get(c.name)) for c in model.formula.columns]
    trained = (
        model.source.columns if model.source else [*(c.name for c in model.columns), model.target]
    )
    return cells_of(match_columns(table, needed, trained, model.target))


@np.errstate(all="ignore")
def predictions(model: Model, table: Table, level: float) -> pd.DataFrame:
    """The columns to add to the table: the prediction, its interval or probabilities, the flag."""
    formula, cells = model.formula, needed_cells(model, table)
    scores = formula.evaluate(cells)
    known = np.isfinite(scores).all(axis=0)
    scores[:, ~known] = np.nan
    if formula.classes:
        labels = np.array([_as_text(str(label)) for label in formula.classes], object)
        added: dict[str, Any] = {
            "prediction": np.where(known, labels[formula.class_indices(scores)], "")
        }
        if formula.link != "threshold":
            names = (f"probability_{label}" for label in formula.classes)
            added |= zip(names, formula.probabilities(scores).T, strict=True)
    else:
        added = {"prediction": scores[0]}
        if isinstance(model.result, SymbolicResult):
            ends = f"lower_{100 * level:g}", f"upper_{100 * level:g}"
            added |= zip(ends, model.result.intervals(scores[0], level).T, strict=True)
    added["flag"] = _flags(formula, cells, known)
    unique = Names(table.header or table.cells)
    return pd.DataFrame({unique.fresh(name): values for name, values in added.items()}, copy=False)


def _as_text(label: str) -> str:
    """A spreadsheet that opens the CSV would run a label such as =A1."""
    return "'" + label if re.match(r"[=@].|[+-].*[(|!]", label, re.DOTALL) else label


class _Flags:
    """Each row's reasons for doubt. Rows with the same ones share one text."""

    def __init__(self, n_rows: int) -> None:
        self.texts = [""]
        self.codes, self.counts = np.zeros(n_rows, np.intp), np.zeros(n_rows, np.intp)

    def add(self, where: np.ndarray, reason: str) -> None:
        rows = np.flatnonzero(where)
        self.counts[rows] += 1
        self._append(rows[self.counts[rows] <= MAX_REASONS], reason)

    def _append(self, rows: np.ndarray, reason: str) -> None:
        if len(rows):
            new, earlier = pd.factorize(self.codes[rows])
            self.codes[rows] = len(self.texts) + new
            self.texts += [f"{self.texts[code]}; {reason}" if code else reason for code in earlier]

    def column(self) -> pd.Series:
        rows = np.flatnonzero(self.counts > MAX_REASONS)
        for count, group in pd.Series(rows).groupby(self.counts[rows]):
            self._append(group.to_numpy(), f"and {count - MAX_REASONS:,} more")
        return pd.Series(np.array(self.texts, object)[self.codes], dtype=object)


def _flags(formula: Formula, cells: Cells, known: np.ndarray) -> pd.Series:
    flags = _Flags(cells.n_rows)
    flags.add(~known, "no prediction")
    if formula.domain:
        reason = f"outside the formula's domain ({domain_text(formula)})"
        flags.add(formula.is_outside(cells), reason)
    for column in formula.columns:  # first, since a gap is why a row has no prediction
        if not column.has_gaps:
            reason = f"missing {column.name} (training had no gap)"
            flags.add(gaps(cells.column(column.name)), reason)
    for column in formula.columns:
        values = cells.column(column.name)
        if column.labels is not None:
            is_seen = pd.Series(values, dtype=object).isin([*column.labels, None]).to_numpy()
            flags.add(~is_seen, f"unseen category in {column.name}")
        elif column.low is not None and column.high is not None:
            outside = (values < column.low) | (values > column.high)
            span = f"{column.low:.10g} to {column.high:.10g}"
            flags.add(outside, f"outside the training range of {column.name} ({span})")
    flags.add(~known & (flags.counts == 1), "the formula has no finite value here")
    return flags.column()
