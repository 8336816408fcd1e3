import numpy as np
import pandas as pd
import pytest

from graftwork.study import Method, Source, Study


@pytest.fixture(scope="session")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(90, 3)), columns=["a", "b", "c"])
    return frame.assign(y=frame.a * frame.b + frame.c + rng.normal(size=90))


@pytest.fixture(scope="session")
def make_study(frame):
    X = frame[["a", "b", "c"]]

    def make(methods=None, **fields):
        defaults = {
            "datasets": [Source("curve", X=X, y=frame.y), Source("sign", X=X, y=frame.y > 0)],
            "methods": methods or [Method(f"v={v}", params={"validate": v}) for v in (0, 1, 0.5)],
            "tree": {"population_size": 30, "generations": 12},
            "runs": 2,
        }
        return Study(**defaults | fields)

    return make


@pytest.fixture(scope="session")
def assert_same():
    def check(one, other):
        timing = ["seconds", "node_rows", "shared_by"]
        assert one.runs["failure"].isna().all()
        tables = (results.runs.drop(columns=timing) for results in (one, other))
        pd.testing.assert_frame_equal(*tables, check_exact=True)
        pd.testing.assert_frame_equal(one.generations(), other.generations(), check_exact=True)

    return check
