"""An estimator to the plain data of a model file, and back."""

import os
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

import graftwork
from graftwork.formula.model_file import Model, read_model


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(item, str) for item in value)
    return value is None or isinstance(value, str | int | float | np.number)


def to_model(estimator: Any) -> Model:
    """Callbacks, splitters and other objects among the parameters are left out."""
    check_is_fitted(estimator)
    kinds = (kind for kind in type(estimator).__mro__ if kind.__module__.startswith("graftwork."))
    parameters = estimator.get_params(deep=False)
    return Model(
        estimator=next(kinds).__name__,  # type: ignore[arg-type]
        parameters={name: value for name, value in parameters.items() if _is_plain(value)},
        target=estimator.target_name_,
        named_columns=hasattr(estimator, "feature_names_in_"),
        columns=estimator.columns_,
        source=getattr(estimator, "source_", None),
        result=estimator.result_,
    )


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator in a model file. Nothing in the file is executed."""
    model = read_model(path)
    estimator = getattr(graftwork, model.estimator)()
    for name in estimator.get_params(deep=False).keys() & model.parameters.keys():
        value = model.parameters[name]
        setattr(estimator, name, tuple(value) if isinstance(value, list) else value)
    estimator.result_, estimator.columns_ = model.result, model.columns
    estimator.target_name_, estimator.n_features_in_ = model.target, len(model.columns)
    if model.source:
        estimator.source_ = model.source
    if model.named_columns:
        estimator.feature_names_in_ = np.array([column.name for column in model.columns], object)
    if classes := model.result.formula.classes:
        estimator.classes_ = np.array(classes, object if isinstance(classes[0], str) else None)
    return estimator
