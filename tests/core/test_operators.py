import naive
import numpy as np
import pytest

from graftwork.core.evaluator import Evaluator
from graftwork.core.operators import CODES, TABLE
from graftwork.core.rows import Rows
from graftwork.core.store import VARIABLE, Store

EDGES = [0.0, 1, -1, 2, -2, 3, 0.5, -0.5, 1e-4, 1e-310, 709.7, 710, -700, -800, 1e13, 1e14,
         1e300, -1e300, np.pi, np.pi / 2, np.inf, -np.inf, np.nan]  # fmt: skip


def apply(operator, a, b):
    store = Store(2)
    operands = [(VARIABLE, 0), (VARIABLE, 1)][: operator.arity]
    roots = store.build([*operands, (CODES[operator.name], 0)])
    return Evaluator(store, Rows(np.column_stack([a, b]))).outputs(roots)[0]


@pytest.mark.parametrize("operator", TABLE, ids=lambda operator: operator.name)
def test_values_match_numpy(operator):
    rng = np.random.default_rng(0)
    spread = rng.normal(size=(2, 20_000)) * 10 ** rng.uniform(-12, 16, (2, 20_000))
    edges = np.array(np.meshgrid(EDGES, EDGES)).reshape(2, -1)
    if operator.name == "pow":  # C gives 1 for 1^NaN and NaN^0, which would hide a domain error
        edges = edges[:, np.isfinite(edges).all(axis=0)]
    a, b = np.hstack([rng.uniform(-1, 1, (2, 5000)), rng.normal(0, 30, (2, 5000)), spread, edges])
    with np.errstate(all="ignore"):
        expected = naive.FUNCTIONS[operator.name](*(a, b)[: operator.arity])
    tolerance = 1e-12 if operator.name == "pow" else 2e-15
    np.testing.assert_allclose(apply(operator, a, b), expected, rtol=tolerance, atol=1e-306)
