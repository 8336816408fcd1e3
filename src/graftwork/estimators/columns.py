"""A user's X as named columns, and the leaves that stand for them in a formula."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from graftwork.core.rows import by_columns
from graftwork.estimators import limits
from graftwork.formula.evaluation import Cells, gaps, input_values, label_text
from graftwork.formula.expression import Category, Column, Input, Missing
from graftwork.formula.layout import ColumnSummary

MAX_LABELS = 100  # of one text column that get a test of their own; the most frequent win
MAX_CODES = 20  # different numbers written as text, past which they are hardly categories
_IF_CATEGORIES = "If it holds categories, declare that with .astype('category')."


class Known(tuple[ColumnSummary, ...]):
    """The columns of a fit. Looking one up must not take longer for a wide table."""

    @cached_property
    def places(self) -> dict[str, int]:
        return {column.name: place for place, column in enumerate(self)}


def column_names(X: Any) -> list[str] | None:
    """The names of a table's columns, unless they are only positions. The label 400 is x400."""
    if isinstance(X, np.ndarray):
        return None
    if isinstance(X, pd.DataFrame):
        labels = X.columns.tolist()
    else:  # in Arrow, `columns` holds the data
        labels = list(getattr(X, "column_names", None) or getattr(X, "columns", ()))
    if labels == list(range(len(labels))):
        return None
    names = [f"x{label}" if isinstance(label, int) else str(label) for label in labels]
    if len(set(names)) < len(names):
        raise ValueError(f"X has several columns named {Counter(names).most_common(1)[0][0]!r}.")
    return names


def _typed(series: pd.Series, name: str, text: bool | None) -> np.ndarray:
    """Numbers or text. `text` is how training had the column, or None during training."""
    if series.dtype.kind in "biuf" and not text:
        if isinstance(series.dtype, np.dtype):
            return np.asarray(series.values, np.float64)
        return series.to_numpy(np.float64, na_value=np.nan)
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    kind = "string" if declared else pd.api.types.infer_dtype(series)
    if isinstance(series.dtype, pd.ArrowDtype):  # pandas does not look inside a dictionary
        kind = pd.api.types.infer_dtype(series.to_numpy(object, na_value=None))
    if re.match("date|time|period|complex", kind):
        raise ValueError(f"Column {name!r} has type {kind}. Convert it to real numbers.")
    if text or (text is None and kind == "string"):
        codes, labels = pd.factorize(series)
        if text is None:
            limits.check_labels(name, len(labels))
        texts = [*map(label_text, labels.to_numpy(object))]
        if text is None and not declared:
            _refuse_numbers_as_text(name, texts)
        return np.array([*texts, None], object)[codes]
    values = series.to_numpy(object, na_value=None)
    numbers = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(np.float64)
    if len(stray := np.flatnonzero(np.isnan(numbers) & ~pd.isna(values))):
        raise ValueError(
            f"Column {name!r} holds numbers, but row {stray[0]} holds {values[stray[0]]!r}."
            + f" {_IF_CATEGORIES}" * (text is None)
        )
    return numbers


def _refuse_numbers_as_text(name: str, labels: list[str | None]) -> None:
    """One stray word makes pandas read a whole column of numbers as text."""
    is_word = pd.isna(pd.to_numeric(np.array(labels, object), errors="coerce"))
    if (~is_word).sum() > max(MAX_CODES, 4 * is_word.sum()):
        word = f", and also {labels[is_word.argmax()]!r}" if is_word.any() else ""
        raise ValueError(
            f"Column {name!r} holds numbers as text{word}. Convert it with pandas.to_numeric. "
            + _IF_CATEGORIES
        )


def _as_table(X: Any, names: list[str] | None, estimator: Any) -> np.ndarray | pd.DataFrame:
    """An array of numbers, or a frame."""
    if type(X) is np.ndarray and X.dtype.kind in "biuf" and X.ndim == 2 and X.size:
        return X  # `check_array` would take longer than predicting a row
    if names and not isinstance(X, pd.DataFrame):
        X = pd.DataFrame({name: np.asarray(X[name]) for name in names})
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise ValueError(f"X has {len(X)} rows and {X.shape[1]} columns; it needs one of each.")
        return X
    if np.ma.isMaskedArray(X):
        X = np.where(np.ma.getmaskarray(X), np.nan if X.dtype.kind in "biuf" else None, X.data)  # type: ignore[arg-type]
    elif isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, object)  # or the numbers beside the text would become text
    X = check_array(X, dtype=None, ensure_all_finite=False, input_name="X", estimator=estimator)
    if X.dtype.kind in "biuf":
        return X
    if X.dtype == object and not any(isinstance(cell, str) for cell in X.flat):
        return np.where(pd.isna(X), np.nan, X).astype(np.float64)
    return pd.DataFrame(X)


def _places_by_position(
    X: Any, names: list[str] | None, known: Known, estimator: Any
) -> dict[str, int]:
    if X.shape[1] != len(known):
        raise ValueError(
            f"X has {X.shape[1]} features, but {type(estimator).__name__} "
            f"is expecting {len(known)} features as input."
        )
    if not names or set(names) != known.places.keys():
        return known.places
    if not isinstance(X.columns[0], str):
        raise ValueError(
            "X's columns are numbered out of order, and those in training had no names. "
            "Sort them or, to take them as they stand, pass X.to_numpy()."
        )
    return _places(names)


def _places(names: Sequence[str]) -> dict[str, int]:
    return dict(zip(names, range(len(names)), strict=True))


def as_cells(X: Any, estimator: Any, known: Known | None = None) -> tuple[dict[str, int], Cells]:
    """Each name's place, and the cells. After a fit, `known` matches a frame by name."""
    names = column_names(X)
    X = _as_table(X, names, estimator)
    if known is None:
        limits.check_shape(*X.shape)
        places = _places(names or [f"x{index}" for index in range(X.shape[1])])
        if isinstance(X, np.ndarray) and not X.flags.f_contiguous:  # a fit reads whole columns
            X = by_columns(X, np.empty(X.shape[::-1], X.dtype)).T
    elif names is None or not hasattr(estimator, "feature_names_in_"):
        places = _places_by_position(X, names, known, estimator)
    else:
        places = _places(names)
    typed: dict[str, np.ndarray] = {}

    def column(name: str) -> np.ndarray:
        if name not in places:
            raise ValueError(f"X lacks the column {name!r}, which the formula needs.")
        at, text = places[name], known and known[known.places[name]].labels is not None
        if isinstance(X, np.ndarray) and not text:
            return X[:, at]
        if name not in typed:
            series = pd.Series(X[:, at]) if isinstance(X, np.ndarray) else X[X.columns[at]]
            typed[name] = _typed(series, name, None if known is None else bool(text))
        return typed[name]

    return places, Cells(len(X), column)


def take(cells: Cells, rows: np.ndarray) -> Cells:
    return Cells(len(rows), lru_cache(1)(lambda name: cells.column(name)[rows]))


def summarise(names: Iterable[str], cells: Cells) -> Known:
    def summary(name: str) -> ColumnSummary:
        values = cells.column(name)
        absent = gaps(values)
        has_gaps = bool(absent.any())
        present = values[~absent] if has_gaps else values
        if values.dtype == object:
            return ColumnSummary(name, has_gaps, labels=tuple(sorted(set(present))))
        if not len(present):
            return ColumnSummary(name, has_gaps)
        low, high = float(present.min()), float(present.max())
        if np.isinf([low, high]).any():
            raise ValueError(f"Column {name!r} holds infinity, in row {np.isinf(values).argmax()}.")
        return ColumnSummary(name, has_gaps, low, high)

    return Known(map(summary, names))


def learn_inputs(
    columns: Sequence[ColumnSummary], training: Cells, flag_gaps: bool = False
) -> list[Input]:
    """Leaves for the columns: medians and labels come from the `training` rows alone."""
    inputs: list[Input] = []
    for column in columns:
        name = column.name
        if column.labels is not None:
            counts = Counter(training.column(name).tolist())
            del counts[None]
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
    limits.check_inputs(len(inputs))
    return inputs


def design_matrix(inputs: Sequence[Input], cells: Cells) -> np.ndarray:
    """A column for each leaf."""
    limits.check_encoded(cells.n_rows, len(inputs))
    matrix = np.empty((cells.n_rows, len(inputs)), order="F")
    for index, leaf in enumerate(inputs):
        matrix[:, index] = input_values(leaf, cells.column(leaf.name))
        finite = np.isfinite(matrix[:, index])
        if not finite.all():
            raise ValueError(f"Column {leaf.name!r} has no finite value in row {finite.argmin()}.")
    return matrix
