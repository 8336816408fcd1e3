"""The default estimators on real tables, beside the recorded scores of other tools.

python benchmarks/accuracy.py DATA [--seeds 0,1,2,3,4] [--only reg] [--max-size 30]
DATA holds peer_scores.csv, suite/*.csv and papers/*.csv, each table with its target last.
The peers' scores belong to seeds 0 to 4; develop on others.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from ablations import ABLATIONS
from sklearn.model_selection import train_test_split

from graftwork import SymbolicClassifier, SymbolicRegressor


def split(folder, table, seed):
    path = Path(folder, "suite", f"{table}.csv")
    frame = pd.read_csv(path if path.exists() else Path(folder, "papers", f"{table[4:]}.csv"))
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    strata = None if table.startswith("reg") else y
    X, X_test, y, y_test = train_test_split(
        X, y, test_size=0.25, random_state=seed, stratify=strata
    )
    return X.fillna(X.median()), X_test.fillna(X.median()), y, y_test  # as the peers had them


def run(folder, job, without="nothing", **settings):
    table, seed = job
    X, X_test, y, y_test = split(folder, table, seed)
    regression = table.startswith("reg")
    kind = SymbolicRegressor if regression else SymbolicClassifier
    start = time.perf_counter()
    with ABLATIONS[without]():
        model = kind(random_state=seed, **settings).fit(X, y)
    row = {"table": table, "seed": seed, "rows": len(X) + len(X_test)}
    row |= {"seconds": time.perf_counter() - start, "size": model.formula_.size}
    row["cv_score"] = model.cv_score_
    try:
        row["score"] = model.score(X_test, y_test)
        if regression:
            low, high = model.predict_interval(X_test, 0.9).T
            row["coverage"] = ((low <= y_test) & (y_test <= high)).mean()
    except ValueError as refusal:  # a test row outside the formula's domain fails the split
        print(table, seed, refusal)
        row |= {"score": -1.0 if regression else 0.0, "coverage": 0.0}
    return row


def summarise(runs, peers):
    runs["bias"] = runs.cv_score - runs.score
    ours = runs.groupby("table")[["score", "size", "seconds", "bias"]].median()
    tables = ours.join(peers).assign(score=lambda frame: frame.score.clip(lower=-1))
    print(tables.round(3).to_string())
    for name, own in runs.groupby(runs.table.str.startswith("reg")):
        these = tables.loc[own.table.unique()].dropna(axis=1)
        means = these.drop(columns=["size", "seconds", "bias"]).clip(lower=-1).mean()
        print(f"\n{'Regression' if name else 'Classification'}, {len(these)} tables")
        print("mean of medians:", means.round(4).to_dict(), f"of means: {own.score.mean():.4f}")
        print(f"median size {own['size'].median()}, seconds {own.seconds.median():.2f}")
        small = own.bias[own.rows < 300].median()
        print(f"cv_score_ minus test score: {own.bias.median():+.4f}, under 300 rows {small:+.4f}")
        if name:
            print(f"ahead of Operon on {(these.score > these.operon).sum()} tables")
            print(
                f"under -0.1: {(own.score < -0.1).sum()} of {len(own)}, worst {own.score.min():.2f}"
            )
            print(f"90% intervals cover {own.groupby('table').coverage.mean().mean():.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seeds", default="0,1,2,3,4")
    parser.add_argument("--only", default="", help="a pattern that table names must match")
    parser.add_argument("--max-size", type=int)
    parser.add_argument("--max-time", type=float)
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--out", help="a CSV file for the single runs")
    arguments = parser.parse_args()

    scores = pd.read_csv(Path(arguments.data, "peer_scores.csv"))
    peers = scores.pivot_table(index="table", columns="peer", values="score", aggfunc="median")
    tables = peers.index[peers.index.str.contains(arguments.only)]
    jobs = [(table, int(seed)) for table in tables for seed in arguments.seeds.split(",")]
    SymbolicRegressor(max_size=9).fit(np.eye(9), np.arange(9))  # compile first
    settings = {"max_size": arguments.max_size, "max_time": arguments.max_time}
    with ProcessPoolExecutor(arguments.processes) as pool:
        runs = pd.DataFrame(pool.map(partial(run, arguments.data, **settings), jobs))
    if arguments.out:
        runs.to_csv(arguments.out, index=False)
    summarise(runs, peers)


if __name__ == "__main__":
    main()
