"""Tree GP beside pyoperon and gplearn, on one thread, with equal population, limits and operators.

python benchmarks/engine.py DATA [--old-python PYTHON_WITH_PYOPERON_0.5] [--only papers,...]
DATA holds toxicity.csv and bioavailability.csv, with the target last.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from graftwork import TreeGPRegressor

ARITHMETIC = ["add", "sub", "mul", "div"]
SEEDS = range(2)


def friedman(n_rows, n_columns=10):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_columns))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    return X, y + 5 * X[:, 4] + rng.normal(size=n_rows)


def paper_split(folder, name, seed):
    table = pd.read_csv(Path(folder, f"{name}.csv")).to_numpy()
    table = np.random.default_rng(seed).permutation(table)
    train, validation, _ = np.split(table, np.cumsum([round(s * len(table)) for s in (0.34, 0.33)]))
    return train[:, :-1], train[:, -1], {"X_val": validation[:, :-1], "y_val": validation[:, -1]}


def ours(X, y, validation=None, **settings):
    """Seconds, children and mean tree size, of a whole `fit`."""
    model = TreeGPRegressor(validate=0.1 if validation else 0, **settings)
    start = time.perf_counter()
    model.fit(X, y, **validation or {})
    seconds = time.perf_counter() - start
    return seconds, model.population_size * model.generations, model.history_.mean_size.mean()


def operon(python, X, y, reinserter, generations, operators, max_size, random_state):
    settings = {
        "population_size": 1000,
        "generations": generations - 1,  # it does not count the random first one
        "allowed_symbols": ",".join([*operators, "constant", "variable"]),
        "max_depth": 9,
        "max_length": max_size or 2**9 - 1,
        "tournament_size": 2,
        "crossover_probability": 0.95,
        "mutation_probability": 0.04,
        "reinserter": reinserter,
        "max_evaluations": 10**12,
        "optimizer_iterations": 0,
        "n_threads": 1,
        "random_state": random_state,
        "wants_size": max_size is not None,
    }
    with tempfile.TemporaryDirectory() as folder:
        np.save(rows := Path(folder, "rows.npy"), np.column_stack([X, y]))
        script = Path(__file__).with_name("operon_run.py")
        return json.loads(subprocess.check_output([python, script, rows, json.dumps(settings)]))


def peers(arguments):
    # keep-best is Operon's default; replace-worst replaces the whole population, as we do.
    yield "pyoperon, keep-best", sys.executable, "keep-best"
    yield "pyoperon, replace-worst", sys.executable, "replace-worst"
    if arguments.old_python:
        yield "old pyoperon, keep-best", arguments.old_python, "keep-best"


def papers(arguments):
    from gplearn.genetic import SymbolicRegressor

    for name in ("toxicity", "bioavailability"):
        runs = {}
        for seed in SEEDS:
            X, y, validation = paper_split(arguments.data, name, seed)
            shared = {"generations": 1000, "operators": ARITHMETIC, "max_size": None}
            shared["random_state"] = seed
            runs.setdefault("graftwork", []).append(ours(X, y, validation, **shared))
            for peer, python, reinserter in peers(arguments):
                runs.setdefault(peer, []).append(operon(python, X, y, reinserter, **shared))
        start = time.perf_counter()
        rates = {"p_crossover": 0.95, "p_subtree_mutation": 0.04, "p_hoist_mutation": 0}
        SymbolicRegressor(generations=10, tournament_size=2, p_point_mutation=0, **rates).fit(X, y)
        runs["gplearn, 10 generations"] = [(time.perf_counter() - start, 10_000, 0)]
        per_child = {peer: np.divide(*np.sum(rows, axis=0)[:2]) for peer, rows in runs.items()}
        for peer, seconds in per_child.items():
            ratio = seconds / per_child["graftwork"]
            print(f"{name:16} {peer:26} {seconds * 1e6:7.2f} us a child {ratio:6.1f}x")


def large(arguments, operators):
    for n_rows, generations in ((1000, 200), (10_000, 60), (100_000, 20)):
        X, y = friedman(n_rows)
        shared = {"generations": generations, "operators": operators, "max_size": 50}
        runs = {"graftwork": ours(X, y, random_state=0, **shared)}
        for peer, python, reinserter in peers(arguments):
            if reinserter == "keep-best":  # the faster scheme
                runs[peer] = operon(python, X, y, reinserter, random_state=0, **shared)
        rates = {peer: n * size * n_rows / seconds for peer, (seconds, n, size) in runs.items()}
        for peer, (seconds, _, size) in runs.items():
            print(
                f"{len(operators)} operators {n_rows:7} rows {peer:24} {seconds:6.2f} s"
                f" size {size:4.1f} {rates[peer] / 1e9:5.1f}e9 node-rows/s"
                f" {rates['graftwork'] / rates[peer]:5.1f}x"
            )


def arithmetic(arguments):
    large(arguments, ARITHMETIC)


def functions(arguments):
    large(arguments, [*ARITHMETIC, "exp", "log", "sin", "sqrt"])


def threads(_):
    X, y = friedman(100_000)
    settings = {"generations": 30, "max_size": 50, "random_state": 0}
    times = [[ours(X, y, n_jobs=count, **settings)[0] for count in (1, 2)] for _ in range(5)]
    print(f"two threads against one: {np.median(np.divide(*np.transpose(times))):.2f}x")


def in_new_process(code, **environment):
    """Seconds and peak megabytes."""
    peak = "print(next(l for l in open('/proc/self/status') if 'VmHWM' in l).split()[1])"
    script = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); from engine import *"
    command, start = [sys.executable, "-c", f"{script}; {code}; {peak}"], time.perf_counter()
    kilobytes = subprocess.check_output(command, env=os.environ | environment)
    return time.perf_counter() - start, int(kilobytes) / 1024


def memory(arguments):
    for name in ("toxicity", "bioavailability"):
        for generations in (50, 1000, 5000):
            code = f"ours(*paper_split({arguments.data!r}, {name!r}, 0), generations={generations})"
            print(f"{name}, {generations} generations: {in_new_process(code)[1]:.0f} MB")
    code = "TreeGPRegressor(generations=10).fit(*friedman(1_000_000, 20))"
    print(f"1,000,000 x 20: {in_new_process(code)[1]:.0f} MB")


def compiling(_):
    for name in ("TreeGPRegressor(generations=2)", "SymbolicRegressor(max_size=5)"):
        with tempfile.TemporaryDirectory() as cache:
            code = f"import graftwork; graftwork.{name}.fit(*friedman(2000))"
            cold, warm = (in_new_process(code, NUMBA_CACHE_DIR=cache)[0] for _ in range(2))
        print(f"{name}: compiling takes {cold - warm:.1f} s; a warm process {warm:.1f} s")


def main():
    every = papers, arithmetic, functions, threads, memory, compiling
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--old-python")
    parser.add_argument("--only", default=",".join(parts))
    arguments = parser.parse_args()
    ours(*friedman(2000), generations=3)  # compile first
    for name in arguments.only.split(","):
        parts[name](arguments)


if __name__ == "__main__":
    main()
