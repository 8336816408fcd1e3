"""Each refusal comes in a process with little memory to spare, and little time."""

import subprocess
import sys

import pytest

PROGRAM = """
import resource, numpy as np, pandas as pd, graftwork

def blank(*shape):
    return np.broadcast_to(1.0, shape)

ids = pd.DataFrame({"id": [f"row {n}" for n in range(100_001)]})
texts = pd.DataFrame({f"c{n}": pd.Categorical([f"k{k}" for k in range(100)]) for n in range(2001)})
long = pd.concat([texts.iloc[:, :11]] * 5000)
kinds = {graftwork.SymbolicClassifier: {}, graftwork.TreeGPRegressor: {"validate": 0}}
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29, used + 2**29))
for kind, settings in kinds.items():
    tables = [blank(10**8 + 1, 1), blank(5, 100_001), blank(10**6, 1001), ids, texts]
    cases = [(kind(**settings), X, np.resize([0, 1], min(len(X), 10**6))) for X in tables]
    cases.append((kind(max_size=100_001), blank(4, 1), [0, 1, 0, 1]))
    if kind.__name__.endswith("fier"):
        cases.append((kind(), blank(303, 1), np.arange(303) // 3))
    if kind.__name__.startswith("Tree"):
        cases.append((kind(validate=0), long, np.arange(len(long)) % 2))
    for model, X, y in cases:
        try:
            model.fit(X, y)
        except ValueError as error:
            print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_input_past_a_limit_is_refused_before_it_takes_memory():
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True, timeout=100)
    expected = {
        "100,000,001 rows; the limit is 100,000,000": 2,
        "100,001 columns; the limit is 100,000": 2,
        "1,001,000,000 cells; the limit is 1,000,000,000": 2,
        "100,001 different texts in column 'id'; the limit is 100,000": 2,
        "200,100 inputs; the limit is 200,000": 2,
        "max_size must be a whole number from 1 to": 2,
        "101 classes; the limit is 100": 1,
        "550,000,000 cells; the limit is 500,000,000": 1,
    }
    assert {message: printed.count(message) for message in expected} == expected
