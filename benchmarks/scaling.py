"""Time and peak memory of the estimators as tables grow, each case in a process of its own.

python benchmarks/scaling.py [--cases 1000000x20,...] [--methods default,classes,tree,boosting]
The target is a smooth function of five columns, plus noise.
"""

import argparse
import json
import resource
import subprocess
import sys
import time

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

from graftwork import SymbolicClassifier, SymbolicRegressor, TreeGPRegressor

CASES = "100x5,10000x5,1000000x5,1000000x20,100x500,100x5000,10000x50,10000x500,10000x5000"
METHODS = {
    "default": lambda: SymbolicRegressor(random_state=0),
    "classes": lambda: SymbolicClassifier(random_state=0),
    "limited": lambda: SymbolicRegressor(max_time=2, random_state=0),
    "tree": lambda: TreeGPRegressor(generations=10, random_state=0),
    "boosting": lambda: HistGradientBoostingRegressor(random_state=0),
}


def table(n_rows, n_columns, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0.5, 3, (n_rows, n_columns))
    a, b, c, d, e = X[:, :5].T
    return X, a * np.log(1 + b) + 2 / (1 + (c - 1.5) ** 2) + np.maximum(d, e) + rng.normal(
        0, 0.5, n_rows
    )


def best_time(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(method, n_rows, n_columns):
    def target(y):
        return y > 5.4 if method == "classes" else y

    small, y = table(60, 5, 2)
    METHODS[method]().fit(small, target(small[:, 0] * 3 + y / 100))  # loads the compiled code
    (X, y), (X_new, y_new) = table(n_rows, n_columns, 0), table(1000, n_columns, 1)
    model = METHODS[method]()
    row = {"fit, s": best_time(lambda: model.fit(X, target(y)), 1)}
    row["peak, MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    row["score"] = model.score(X_new, target(y_new))
    row["predict, ms"] = 1e3 * best_time(lambda: model.predict(X), 3)
    if method == "default":
        program, ridge = {}, Ridge().fit(X_new, y_new)
        exec(model.formula_.to_python(), program)
        row["NumPy, ms"] = 1e3 * best_time(lambda: program["predict"](X), 3)
        row["intervals, ms"] = 1e3 * best_time(lambda: model.predict_interval(X), 3)
        row["one row, us"] = 1e6 * best_time(lambda: model.predict(X[:1]), 200)
        row["Ridge, us"] = 1e6 * best_time(lambda: ridge.predict(X[:1]), 200)
        row["size"] = model.formula_.size
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", default=CASES)
    parser.add_argument("--methods", default="default")
    parser.add_argument("--alone", action="store_true", help="one case, in this process")
    arguments = parser.parse_args()
    if arguments.alone:
        print(json.dumps(measure(arguments.methods, *map(int, arguments.cases.split("x")))))
        return
    for method in arguments.methods.split(","):
        for case in arguments.cases.split(","):
            command = [sys.executable, __file__, "--alone", "--methods", method, "--cases", case]
            row = json.loads(subprocess.check_output(command))
            print(
                f"{method:9}{case:12}",
                *(f"{name} {value:.4g};" for name, value in row.items()),
                flush=True,
            )


if __name__ == "__main__":
    main()
