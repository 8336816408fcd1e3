"""From a study's method to an unfitted estimator."""

import pkgutil
import re
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import graftwork
from graftwork.estimators import checks, tree_settings
from graftwork.estimators.tree import TreeGP
from graftwork.study.definition import Method, Study

_IMPORT_PATH = re.compile(r"[\w.]+:[\w.]+")


def _linear(model: Any) -> Any:
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), model)


def _logistic() -> Any:
    model = LogisticRegression(solver="newton-cholesky")
    return _linear(GridSearchCV(model, {"C": np.logspace(-3, 3, 7)}, scoring="neg_log_loss"))


# For regression, and for classification.
_FAMILIES: dict[str, tuple[Any, Any]] = {
    "tree": (lambda: graftwork.TreeGPRegressor(), lambda: graftwork.TreeGPClassifier()),
    "symbolic": (lambda: graftwork.SymbolicRegressor(), lambda: graftwork.SymbolicClassifier()),
    "linear": (lambda: _linear(RidgeCV(np.logspace(-3, 6, 19))), _logistic),
    "mean": (DummyRegressor, DummyClassifier),
}


def build(study: Study, method: Method, setting: dict[str, Any], task: str) -> Any:
    """The estimator, or None if the method is not for this task. Bad parameters stop here."""
    if method.task not in (None, task):
        return None
    try:
        model = _bare(method.estimator, task)
        if is_regressor(model) if task == "classification" else is_classifier(model):
            return None
        params = {name: value for name, value in setting.items() if name in model.get_params()}
        if not isinstance(model, TreeGP):
            return model.set_params(**params | method.params)
        # An estimator object brings its own parameters.
        params = (study.tree if isinstance(method.estimator, str) else {}) | params | method.params
        for name in params.keys() & {"validate", "sampling", "controls"}:
            params[name] = _imported(params[name])
        for name in params:
            checks.one_of("A parameter", name, list(model.get_params(deep=False)))
        model.set_params(**params)
        size = tree_settings.evolution(
            model, checks.operators(model.operators), task
        ).population_size
        tree_settings.validation_rule(model.validate, size)
        return model
    except (ValueError, TypeError, ImportError, AttributeError) as error:
        raise ValueError(f"Method {method.name!r}: {error}") from error


def _bare(estimator: Any, task: str) -> Any:
    if not isinstance(estimator, str):
        return clone(estimator)
    if "." in estimator or ":" in estimator:
        return pkgutil.resolve_name(estimator)()
    own = [name for name in graftwork.__all__ if name.endswith(("Regressor", "Classifier"))]
    if checks.one_of("estimator, if no import path,", estimator, [*_FAMILIES, *own]) in own:
        return getattr(graftwork, estimator)()
    return _FAMILIES[estimator][task == "classification"]()


def _imported(value: Any) -> Any:
    """A user's part, from "module:name", or from a dict of that `name` and the part's settings."""
    if isinstance(value, list):
        return [_imported(item) for item in value]
    settings = dict(value) if isinstance(value, dict) else {"name": value}
    name = settings.pop("name", None)
    if not isinstance(name, str) or not _IMPORT_PATH.fullmatch(name):
        return value
    found = pkgutil.resolve_name(name)
    return found(**settings) if settings or isinstance(found, type) else found
