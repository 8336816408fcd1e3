"""An estimator to the plain data of a model file, and back."""

import os
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

import graftwork
from graftwork.estimators import parameters
from graftwork.estimators.columns import Known
from graftwork.formula.model_file import Model, read_model


def to_model(estimator: Any) -> Model:
    check_is_fitted(estimator)
    return Model(
        estimator=parameters.kind_of(estimator),  # type: ignore[arg-type]
        parameters=parameters.stored(estimator),
        target=estimator.target_name_,
        named_columns=hasattr(estimator, "feature_names_in_"),
        columns=tuple(estimator.columns_),
        source=getattr(estimator, "source_", None),
        result=estimator.result_,
    )


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator in a model file. Nothing in the file is executed."""
    model = read_model(path)
    estimator = getattr(graftwork, model.estimator)()
    for name in estimator.get_params(deep=False).keys() & model.parameters.keys():
        setattr(estimator, name, parameters.restored(name, model.parameters[name]))
    estimator.result_, estimator.columns_ = model.result, Known(model.columns)
    estimator.target_name_, estimator.n_features_in_ = model.target, len(model.columns)
    if model.source:
        estimator.source_ = model.source
    if model.named_columns:
        estimator.feature_names_in_ = np.array([column.name for column in model.columns], object)
    if classes := model.result.formula.classes:
        estimator.classes_ = np.array(classes, object if isinstance(classes[0], str) else None)
    return estimator
