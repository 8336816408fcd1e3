"""What each mechanism of the default search contributes, on the regression tables.

python benchmarks/mechanisms.py DATA [--seeds 100,101] [--processes 2]
Each line compares the search without one mechanism to the whole search, split by split.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
from ablations import ABLATIONS
from accuracy import run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seeds", default="100,101")
    parser.add_argument("--processes", type=int, default=1)
    arguments = parser.parse_args()
    tables = pd.read_csv(Path(arguments.data, "peer_scores.csv")).table.unique()
    seeds = list(map(int, arguments.seeds.split(",")))
    jobs = [(table, seed) for table in tables if table.startswith("reg") for seed in seeds]
    whole = None
    with ProcessPoolExecutor(arguments.processes) as pool:
        for name in ABLATIONS:
            runs = pd.DataFrame(pool.map(partial(run, arguments.data, without=name), jobs))
            runs["score"] = runs.score.clip(lower=-1)
            whole = runs if whole is None else whole
            change = runs.score - whole.score
            size = (runs["size"] / whole["size"]).median()
            print(
                f"without {name:16} R2 {change.mean():+.4f} +- {change.sem():.4f}  size {size:.2f}x"
                f"  time {runs.seconds.sum() / whole.seconds.sum():.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
