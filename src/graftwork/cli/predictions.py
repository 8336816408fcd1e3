"""A saved model's answer for each row of a table, with a flag where it deserves doubt."""

import re
from functools import cache

import numpy as np
import pandas as pd

from graftwork.formula.evaluation import Cells, gaps
from graftwork.formula.export.names import Names
from graftwork.formula.formula import Formula
from graftwork.formula.legend import domain_text
from graftwork.formula.model_file import Model
from graftwork.formula.results import SymbolicResult
from graftwork.tables import NeededColumn, Table, match_columns


def cells_of(frame: pd.DataFrame) -> Cells:
    def column(name: str) -> np.ndarray:
        values = frame[name]
        return (
            values.to_numpy() if values.dtype == float else values.to_numpy(object, na_value=None)
        )

    return Cells(len(frame), cache(column))


def needed_cells(model: Model, table: Table) -> Cells:
    needed = [NeededColumn(column.name, column.labels) for column in model.formula.columns]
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
        added = {"prediction": np.where(known, labels[formula.class_indices(scores)], "")}
        if formula.link != "threshold":
            names = (f"probability_{label}" for label in formula.classes)
            added |= zip(names, formula.probabilities(scores).T, strict=True)
    else:
        added = {"prediction": scores[0]}
        if isinstance(model.result, SymbolicResult):
            margin = model.result.front[model.result.selected].margin(level)
            added[f"lower_{100 * level:g}"] = scores[0] - margin
            added[f"upper_{100 * level:g}"] = scores[0] + margin
    added["flag"] = _flags(formula, cells, known)
    unique = Names(table.header or table.cells)
    return pd.DataFrame({unique.fresh(name): values for name, values in added.items()})


def _as_text(label: str) -> str:
    """A spreadsheet that opens the CSV would run a label such as =A1."""
    return "'" + label if re.match(r"[=@].|[+-].*[(|!]", label, re.DOTALL) else label


def _flags(formula: Formula, cells: Cells, known: np.ndarray) -> np.ndarray:
    flags = np.where(known, "", "no prediction").astype(object)

    def flag(rows: np.ndarray, text: str) -> None:
        flags[rows] += np.where(flags[rows] == "", text, "; " + text).astype(object)

    if formula.domain:
        flag(formula.is_outside(cells), f"outside the formula's domain ({domain_text(formula)})")
    for column in formula.columns:
        values = cells.column(column.name)
        absent = gaps(values)
        if not column.has_gaps:
            flag(absent, f"missing {column.name} (training had no gap)")
        if column.labels is not None:
            unseen = ~absent & ~pd.Series(values, dtype=object).isin(column.labels).to_numpy()
            flag(unseen, f"unseen category in {column.name}")
        elif column.low is not None and column.high is not None:
            outside = (values < column.low) | (values > column.high)
            span = f"{column.low:.10g} to {column.high:.10g}"
            flag(outside, f"outside the training range of {column.name} ({span})")
    flags[flags == "no prediction"] += "; the formula has no finite value here"
    return flags
