"""The four estimators at small budgets, each with a target of its kind."""

import numpy as np
import pytest
from sklearn.base import is_classifier

from graftwork import SymbolicClassifier, SymbolicRegressor, TreeGPClassifier, TreeGPRegressor

DEFAULTS, TREES = (SymbolicRegressor, SymbolicClassifier), (TreeGPRegressor, TreeGPClassifier)


def each(*kinds):
    return pytest.mark.parametrize("kind", kinds or DEFAULTS + TREES, ids=lambda k: k.__name__)


def make(kind, **settings):
    small = (
        {"cv": 2, "max_size": 13}
        if kind in DEFAULTS
        else {"population_size": 300, "generations": 15}
    )
    return kind(**small | {"random_state": 0} | settings)


def target(model, amounts, like=None):
    """For a classifier, whether each is above the median of `like`."""
    return (
        amounts > np.median(amounts if like is None else like) if is_classifier(model) else amounts
    )


def fit(kind, X, amounts, sample_weight=None, **settings):
    model = make(kind, **settings)
    return model.fit(X, target(model, amounts), sample_weight)


def score(model, X, amounts, like=None):
    return model.score(X, target(model, amounts, like))
