"""An estimator to the plain data of a model file, and back."""

import os
from collections.abc import Collection, Mapping
from typing import Any

import msgspec
import numpy as np
from sklearn.utils.validation import check_is_fitted

import graftwork
from graftwork.estimators import checks
from graftwork.estimators.columns import Known
from graftwork.estimators.knowledge import FORGOTTEN_LOSS, constraints_of
from graftwork.formula.expression import Custom
from graftwork.formula.model_file import Model, read_model
from graftwork.formula.text import definition_text
from graftwork.search.knowledge.losses import Huber

_NO_PART_IN_THE_RESULT = "callback", "checkpoint", "n_jobs", "random_state"


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, Mapping):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    return value is None or isinstance(value, str | int | float | np.number)


def _without_functions(operators: Any) -> Any:
    if operators is None or _is_plain(operators):
        return operators
    tokens = checks.operators(operators).values()
    return tuple(definition_text(t) if isinstance(t, Custom) else t.operator for t in tokens)


def _plain_parameters(estimator: Any) -> dict[str, Any]:
    """Callbacks, splitters and other objects that have no plain form stay as they are."""
    parameters = estimator.get_params(deep=False)
    parameters["operators"] = _without_functions(parameters["operators"])
    if parameters.get("constraints") is not None:
        parameters["constraints"] = msgspec.to_builtins(constraints_of(parameters["constraints"]))
    if isinstance(loss := parameters.get("loss"), Huber):
        parameters["loss"] = {"huber": loss.delta}
    elif callable(loss):
        parameters["loss"] = FORGOTTEN_LOSS
    if isinstance(weights := parameters.get("class_weight"), Mapping):
        parameters["class_weight"] = [
            [np.asarray(label).item(), weights[label]] for label in weights
        ]
    return parameters


def settings_of(estimator: Any, but: Collection[str]) -> dict[str, str]:
    """What a checkpoint knows its fit by. A function or an object is known by its name alone."""

    def described(value: Any) -> Any:
        return (
            value.tolist()
            if hasattr(value, "tolist")
            else getattr(value, "__name__", type(value).__name__)
        )

    parameters = _plain_parameters(estimator).items()
    return {"estimator": _kind(estimator)} | {
        name: msgspec.json.encode(value, enc_hook=described, order="sorted").decode()
        for name, value in parameters
        if name not in (*but, *_NO_PART_IN_THE_RESULT)
    }


def portable(state: dict[str, Any]) -> dict[str, Any]:
    """A fitted estimator's attributes, less the functions that no other process could import."""

    def is_local(value: Any) -> bool:
        name = getattr(value, "__qualname__", type(value).__qualname__)
        return callable(value) and (getattr(value, "__module__", "") == "__main__" or "<" in name)

    stand_ins = {"loss": FORGOTTEN_LOSS, "callback": None}
    state = state | {name: new for name, new in stand_ins.items() if is_local(state.get(name))}
    return state | {"operators": _without_functions(state["operators"])}


def _kind(estimator: Any) -> str:
    return next(
        k.__name__ for k in type(estimator).__mro__ if k.__module__.startswith("graftwork.")
    )


def to_model(estimator: Any) -> Model:
    check_is_fitted(estimator)
    parameters = _plain_parameters(estimator) | {"checkpoint": None}
    return Model(
        estimator=_kind(estimator),  # type: ignore[arg-type]
        parameters={name: value for name, value in parameters.items() if _is_plain(value)},
        target=estimator.target_name_,
        named_columns=hasattr(estimator, "feature_names_in_"),
        columns=tuple(estimator.columns_),
        source=getattr(estimator, "source_", None),
        result=estimator.result_,
    )


def _restored(name: str, value: Any) -> Any:
    match name, value:
        case "checkpoint", _:  # a file must not choose where a later fit writes
            return None
        case "loss", {"huber": delta}:
            return Huber(delta)
        case "class_weight", [*pairs] if all(
            isinstance(p, list) and len(p) == 2 and _is_label(p[0]) for p in pairs
        ):
            return dict(pairs)
    return tuple(value) if isinstance(value, list) else value


def _is_label(value: Any) -> bool:
    return isinstance(value, str | int | float)


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator in a model file. Nothing in the file is executed."""
    model = read_model(path)
    estimator = getattr(graftwork, model.estimator)()
    for name in estimator.get_params(deep=False).keys() & model.parameters.keys():
        setattr(estimator, name, _restored(name, model.parameters[name]))
    estimator.result_, estimator.columns_ = model.result, Known(model.columns)
    estimator.target_name_, estimator.n_features_in_ = model.target, len(model.columns)
    if model.source:
        estimator.source_ = model.source
    if model.named_columns:
        estimator.feature_names_in_ = np.array([column.name for column in model.columns], object)
    if classes := model.result.formula.classes:
        estimator.classes_ = np.array(classes, object if isinstance(classes[0], str) else None)
    return estimator
