"""A user's X as named columns, and the leaves that stand for them in a formula."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from graftwork.formula.evaluation import Cells, gaps, input_values, label_text
from graftwork.formula.expression import Category, Column, Input, Missing
from graftwork.formula.results import ColumnSummary

MAX_LABELS = 100  # of one text column that get a test of their own; the most frequent win
_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


def column_names(X: Any) -> list[str] | None:
    """The names of a data frame's columns, unless they are only positions."""
    labels = list(getattr(X, "columns", ()))
    if not any(isinstance(label, str) for label in labels):
        return None
    names = [str(label) for label in labels]
    if len(set(names)) < len(names):
        raise ValueError(f"X has several columns named {Counter(names).most_common(1)[0][0]!r}.")
    return names


def _typed(series: pd.Series, name: str, text: bool | None) -> np.ndarray:
    """Numbers or text. `text` is how training had the column, or None during training."""
    if series.dtype.kind in "mMc":
        raise ValueError(f"Column {name!r} has type {series.dtype}. Convert it to real numbers.")
    if series.dtype.kind in "biuf" and not text:
        return series.to_numpy(np.float64, na_value=np.nan)
    values = series.to_numpy(object, na_value=None)
    kind = pd.api.types.infer_dtype(values)
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    if text or (text is None and (declared or kind == "string")):
        codes, labels = pd.factorize(values)
        return np.array([*map(label_text, labels), None], object)[codes]
    numbers = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(np.float64)
    stray = np.flatnonzero(np.isnan(numbers) & ~pd.isna(values))
    if kind not in _NUMBER_KINDS and len(stray):
        raise ValueError(
            f"Column {name!r} holds numbers, but row {stray[0]} holds {values[stray[0]]!r}."
        )
    return numbers


def as_cells(
    X: Any, estimator: Any, known: Sequence[ColumnSummary] | None = None
) -> tuple[list[str], Cells]:
    """Names and cells of X. After a fit, `known` matches a frame by name, all else by position."""
    names = column_names(X)
    if names and not isinstance(X, pd.DataFrame):
        X = pd.DataFrame({name: np.asarray(X[name]) for name in names})
    has_text = known is not None and any(column.labels is not None for column in known)
    if not isinstance(X, pd.DataFrame):
        options = {"ensure_all_finite": False, "input_name": "X", "estimator": estimator}
        X = check_array(X, dtype=None if has_text else "numeric", **options)
        X = pd.DataFrame(X) if has_text else X
    elif 0 in X.shape:
        raise ValueError(f"X has {X.shape[0]} rows and {X.shape[1]} columns; it needs one of each.")

    if known is None:
        names = names or [f"x{index}" for index in range(X.shape[1])]
    elif names is None or not hasattr(estimator, "feature_names_in_"):
        if X.shape[1] != len(known):
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(estimator).__name__} "
                f"is expecting {len(known)} features as input."
            )
        own = [column.name for column in known]
        names = names if names and set(names) == set(own) else own
    position = {name: index for index, name in enumerate(names)}
    is_text = {column.name: column.labels is not None for column in known or ()}

    def column(name: str) -> np.ndarray:
        if name not in position:
            raise ValueError(f"X lacks the column {name!r}, which the formula needs.")
        if isinstance(X, np.ndarray):
            return X[:, position[name]]
        return _typed(X.iloc[:, position[name]], name, is_text.get(name))

    lookup: Callable[[str], np.ndarray] = column if isinstance(X, np.ndarray) else cache(column)
    return names, Cells(len(X), lookup)


def take(cells: Cells, rows: np.ndarray) -> Cells:
    return Cells(len(rows), lambda name: cells.column(name)[rows])


def summarise(names: Sequence[str], cells: Cells) -> tuple[ColumnSummary, ...]:
    def summary(name: str) -> ColumnSummary:
        values = cells.column(name)
        absent = gaps(values)
        present, has_gaps = values[~absent], bool(absent.any())
        if values.dtype == object:
            return ColumnSummary(name, has_gaps, labels=tuple(sorted(set(present))))
        if not len(present):
            return ColumnSummary(name, has_gaps)
        low, high = float(present.min()), float(present.max())
        if np.isinf([low, high]).any():
            raise ValueError(f"Column {name!r} holds infinity, in row {np.isinf(values).argmax()}.")
        return ColumnSummary(name, has_gaps, low, high)

    return tuple(map(summary, names))


def learn_inputs(
    columns: Sequence[ColumnSummary], training: Cells, flag_gaps: bool = False
) -> list[Input]:
    """Leaves for the columns: medians and labels come from the `training` rows alone."""
    inputs: list[Input] = []
    for column in columns:
        name = column.name
        if column.labels is not None:
            counts = Counter(label for label in training.column(name) if label is not None)
            labels = sorted(sorted(counts, key=lambda label: (-counts[label], label))[:MAX_LABELS])
            implied = len(labels) == 2 and not column.has_gaps  # one test tells two labels apart
            inputs += [Category(name, label) for label in labels[implied:]]
        elif not column.has_gaps:
            inputs.append(Column(name))
        elif len(present := np.sort((values := training.column(name))[~gaps(values)])):
            inputs.append(Column(name, float(present[len(present) // 2])))
        if column.has_gaps and (flag_gaps or column.labels is not None):
            inputs.append(Missing(name))
    if not inputs:
        raise ValueError("X has no column with a value in it.")
    return inputs


def design_matrix(inputs: Sequence[Input], cells: Cells) -> np.ndarray:
    """A column for each leaf."""
    matrix = np.empty((cells.n_rows, len(inputs)), order="F")
    for index, leaf in enumerate(inputs):
        matrix[:, index] = input_values(leaf, cells.column(leaf.name))
        finite = np.isfinite(matrix[:, index])
        if not finite.all():
            raise ValueError(f"Column {leaf.name!r} has no finite value in row {finite.argmin()}.")
    return matrix
