"""An estimator's parameters as plain data: for a model file, a pickle or a checkpoint."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec
import numpy as np

from graftwork.estimators import checks
from graftwork.estimators.knowledge import FORGOTTEN_LOSS, constraints_of
from graftwork.formula.expression import Custom
from graftwork.formula.text import definition_text
from graftwork.search.knowledge.losses import Huber

_NO_PART_IN_THE_RESULT = "callback", "checkpoint", "n_jobs", "random_state"


def kind_of(estimator: Any) -> str:
    """The name of its class or, if that is a user's own, of the one that it extends."""
    kinds = (kind for kind in type(estimator).__mro__ if kind.__module__.startswith("graftwork."))
    return next(kinds).__name__


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, Mapping):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    return value is None or isinstance(value, str | int | float | np.number)


def _without_functions(operators: Any) -> Any:
    if _is_plain(operators):
        return operators
    tokens = checks.operators(operators).values()
    return tuple(definition_text(t) if isinstance(t, Custom) else t.operator for t in tokens)


def _as_plain_as_can_be(estimator: Any) -> dict[str, Any]:
    parameters = estimator.get_params(deep=False)
    parameters["operators"] = _without_functions(parameters["operators"])
    if parameters.get("constraints") is not None:
        parameters["constraints"] = msgspec.to_builtins(constraints_of(parameters["constraints"]))
    if isinstance(loss := parameters.get("loss"), Huber):
        parameters["loss"] = {"huber": loss.delta}
    elif callable(loss):
        parameters["loss"] = FORGOTTEN_LOSS
    if isinstance(weights := parameters.get("class_weight"), Mapping):
        parameters["class_weight"] = [[np.asarray(key).item(), weights[key]] for key in weights]
    return parameters


def stored(estimator: Any) -> dict[str, Any]:
    """Callbacks, splitters and other objects are left out."""
    parameters = _as_plain_as_can_be(estimator) | {"checkpoint": None}
    return {name: value for name, value in parameters.items() if _is_plain(value)}


def restored(name: str, value: Any) -> Any:
    match name, value:
        case "checkpoint", _:  # a file must not choose where a later fit writes
            return None
        case "loss", {"huber": delta}:
            return Huber(delta)
        case "class_weight", [*pairs] if all(map(_is_labelled, pairs)):
            return dict(pairs)
    return tuple(value) if isinstance(value, list) else value


def _is_labelled(pair: Any) -> bool:
    return isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], str | int | float)


def portable(state: dict[str, Any]) -> dict[str, Any]:
    """A fitted estimator's attributes, less the functions that no other process could import."""

    def is_local(value: Any) -> bool:
        name = getattr(value, "__qualname__", type(value).__qualname__)
        return callable(value) and (getattr(value, "__module__", "") == "__main__" or "<" in name)

    stand_ins = {"loss": FORGOTTEN_LOSS, "callback": None}
    state = state | {name: new for name, new in stand_ins.items() if is_local(state.get(name))}
    return state | {"operators": _without_functions(state["operators"])}


def settings_of(estimator: Any, but: Collection[str]) -> dict[str, str]:
    """What a checkpoint knows its fit by. A function or an object is known by its name alone."""

    def described(value: Any) -> Any:
        name = getattr(value, "__name__", type(value).__name__)
        return value.tolist() if hasattr(value, "tolist") else name

    return {"estimator": kind_of(estimator)} | {
        name: msgspec.json.encode(value, enc_hook=described, order="sorted").decode()
        for name, value in _as_plain_as_can_be(estimator).items()
        if name not in (*but, *_NO_PART_IN_THE_RESULT)
    }
