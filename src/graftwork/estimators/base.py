"""What the four estimators share: reading X and y, and predicting by evaluating the formula."""

import os
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from graftwork.estimators import columns, limits, parameters, storage
from graftwork.formula.evaluation import Cells, gaps
from graftwork.formula.formula import Formula
from graftwork.formula.layout import Layout
from graftwork.formula.legend import domain_text
from graftwork.formula.model_file import write_model


class Sample(NamedTuple):
    """Rows to fit or validate on. Classes are their positions in `classes_`."""

    cells: Cells
    y: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "Sample":
        if len(rows) == len(self.y):
            return self
        return Sample(columns.take(self.cells, rows), self.y[rows], self.weights[rows])


def _checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, and not all weights may be zero.")
    return weights / weights.max()


class FormulaEstimator(BaseEstimator):
    result_: Any
    columns_: columns.Known

    @property
    def formula_(self) -> Formula:
        source = getattr(self, "source_", None)  # only the command line sets it
        layout = Layout(self.target_name_, tuple(self.columns_), source)
        return structs.replace(self.result_.formula, layout=layout)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file for `graftwork.load`. A failed write leaves an older file whole."""
        write_model(path, storage.to_model(self))

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return parameters.portable(state) if self.__sklearn_is_fitted__() else state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _encode_target(self, y: np.ndarray, learn: bool) -> np.ndarray:
        raise NotImplementedError

    def _target(self, y: Any, n_rows: int, name: str) -> np.ndarray:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires {name} to be passed, but the target y is None."
            )
        y = column_or_1d(y, warn=True)
        if len(y) != n_rows:
            raise ValueError(f"{name} has {len(y)} rows, but its X has {n_rows}.")
        if y.dtype.kind in "mM":
            raise ValueError(f"{name} has type {y.dtype}. Convert it to numbers or text.")
        return y

    def _training_sample(self, X: Any, y: Any, sample_weight: Any) -> tuple[Sample, np.ndarray]:
        """The rows with weight, and their positions in X. Forgets any earlier fit."""
        for learnt in ("result_", "feature_names_in_", "source_"):
            self.__dict__.pop(learnt, None)
        names, cells = columns.as_cells(X, self)
        target = self._target(y, cells.n_rows, "y")
        weights = _checked_weights(sample_weight, cells.n_rows)
        kept = np.flatnonzero(weights)
        if len(kept) < 2:
            raise ValueError("X has 1 sample with weight, and a fit needs at least 2.")
        cells, target, weights = Sample(cells, target, weights).take(kept)
        self.columns_, self.n_features_in_ = columns.summarise(names, cells), len(names)
        self.target_name_ = y.name if isinstance(getattr(y, "name", None), str) else "y"
        if columns.column_names(X):
            self.feature_names_in_ = np.array(list(names), object)
        return Sample(cells, self._encode_target(target, learn=True), weights), kept

    def _validation_sample(self, X_val: Any, y_val: Any) -> Sample | None:
        """A column with gaps in these rows gets a fill too, which the training rows decide."""
        if X_val is None and y_val is None:
            return None
        if X_val is None or y_val is None:
            raise ValueError("X_val and y_val go together: pass both or neither.")
        sample = self._sample(X_val, y_val, "y_val")
        self.columns_ = columns.Known(
            structs.replace(column, has_gaps=True)
            if column.low is not None and gaps(sample.cells.column(column.name)).any()
            else column
            for column in self.columns_
        )
        return sample

    def _sample(self, X: Any, y: Any, name: str = "y") -> Sample:
        cells = self._cells(X)
        y = self._encode_target(self._target(y, cells.n_rows, name), learn=False)
        return Sample(cells, y, np.ones(len(y)))

    def _cells(self, X: Any) -> Cells:
        return columns.as_cells(X, self, self.columns_)[1]

    def _scores(self, X: Any) -> np.ndarray:
        """The formula's values, or an error that names the first row without one."""
        if not self.__sklearn_is_fitted__():  # the full check builds tags, which is slow
            check_is_fitted(self)
        cells = self._cells(X)
        scores = self.result_.formula.evaluate(cells)
        if not np.isfinite(scores).all():
            row = int(np.isfinite(scores).all(axis=0).argmin())
            raise ValueError(f"The formula has no value in row {row}: {self._cause(cells, row)}.")
        return scores

    def _cause(self, cells: Cells, row: int) -> str:
        used = set(self.formula_.variables)
        causes = []
        for column in self.columns_:
            if column.name in used and column.low is not None:
                value = float(cells.column(column.name)[row])
                if np.isnan(value) and not column.has_gaps:
                    return f"{column.name!r} is missing (NaN) there, and training had no gap in it"
                if not np.isnan(value) and not column.low <= value <= column.high:  # type: ignore[operator]
                    span = f"{column.low:g} to {column.high:g}"
                    causes.append(
                        f"{column.name!r} is {value:g}, outside the training range {span}"
                    )
        if self.result_.formula.is_outside(cells)[row]:
            causes.append(f"its domain is {domain_text(self.result_.formula)}")
        return "; ".join(causes) or "it divides by zero, overflows or leaves a function's domain"


def _refuse_gaps(absent: np.ndarray) -> None:
    if absent.any():
        raise ValueError(f"The target y is missing (NaN) or infinite in row {absent.argmax()}.")


def _plain_labels(y: np.ndarray) -> np.ndarray:
    """Numbers or booleans that pandas left as objects, as it does once a column has had a gap."""
    plain = pd.Series(y).infer_objects().to_numpy()
    if plain.dtype.kind not in "biuf":
        kinds = " and ".join(sorted({type(label).__name__ for label in y}))
        raise ValueError(f"Unknown label type: y holds {kinds}. Convert it with .astype(str).")
    return plain


class FormulaRegressor(RegressorMixin, FormulaEstimator):
    def _encode_target(self, y: np.ndarray, learn: bool) -> np.ndarray:
        try:
            y = y.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"A regressor needs numbers in y ({error}).") from None
        _refuse_gaps(~np.isfinite(y))
        return y

    def predict(self, X: Any) -> np.ndarray:
        return self._scores(X)[0]


class FormulaClassifier(ClassifierMixin, FormulaEstimator):
    def _encode_target(self, y: np.ndarray, learn: bool) -> np.ndarray:
        _refuse_gaps(~np.isfinite(y) if y.dtype.kind == "f" else pd.isna(y))
        if learn:
            if y.dtype == object and not all(isinstance(label, str) for label in y):
                y = _plain_labels(y)
            check_classification_targets(y)
            limits.check_classes(len(labels := pd.unique(y)))
            self.classes_ = np.sort(labels).astype(y.dtype)
            if len(self.classes_) < 2:
                raise ValueError(f"y holds only one class, {self.classes_.item(0)!r}.")
        positions = pd.Index(self.classes_).get_indexer(y)
        if positions.min() < 0:
            raise ValueError(f"y_val holds the class {y.item(positions.argmin())!r}; y does not.")
        return positions

    def decision_function(self, X: Any) -> np.ndarray:
        """The formula's values: one for each row if binary, otherwise a column for each class."""
        scores = self._scores(X)
        return scores[0] if len(scores) == 1 else scores.T

    def predict(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return self.classes_[self.result_.formula.class_indices(scores)]
