import numpy as np
import pandas as pd
import pytest

from graftwork import SymbolicRegressor


@pytest.fixture(scope="package")
def X():
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 4, (300, 4)), columns=list("abcd"))


@pytest.fixture(scope="package")
def noise():
    return np.random.default_rng(1).normal(size=300)


@pytest.fixture(scope="package")
def fit(X):
    def fitted(y, kind=SymbolicRegressor, X=X, **settings):
        return kind(**{"cv": 2, "max_size": 24, "random_state": 0} | settings).fit(X, y)

    return fitted
