"""Time reading and preparing tables against pandas: python benchmarks/reading.py [--rows N].

Each reading runs in a new process, so that its peak memory is its own. Imports are not timed.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from graftwork.tables import prepare, read_table


def write(path, rows, columns, messy, options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, columns)).round(5)).add_prefix("c")
    if messy:
        frame = frame.mask(rng.random(frame.shape) < 0.02)
        frame["c0"] = rng.choice(["north", "south", "east, upper"], rows)
        frame["c1"] = pd.date_range("2020-01-01", periods=rows, freq="min")
    if path.suffix == ".csv":
        frame.to_csv(path, index=False, **options)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_parquet(path)


def measure(reader, path, options):
    start = time.perf_counter()
    if reader == "graftwork":
        prepare(read_table(path))
    elif path.suffix == ".csv":
        pd.read_csv(path, **options)
    elif path.suffix == ".xlsx":
        pd.read_excel(path, engine="calamine")
    else:
        pd.read_parquet(path)
    seconds = time.perf_counter() - start
    return f"{seconds:.2f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows of the long tables")
    rows = parser.parse_args().rows
    european = {"sep": ";", "decimal": ","}
    cases = [
        ("CSV", ".csv", 1000, 20, False, {}),
        ("CSV", ".csv", rows, 20, False, {}),
        ("CSV with decimal commas, gaps, text, dates", ".csv", rows, 20, True, european),
        ("Space-separated", ".csv", rows // 10, 20, False, {"sep": " "}),
        ("CSV", ".csv", 100, 5000, False, {}),
        ("CSV with decimal commas, gaps, text, dates", ".csv", 100, 5000, True, european),
        ("Parquet", ".parquet", rows, 20, False, {}),
        ("xlsx", ".xlsx", rows // 100, 20, False, {}),
    ]
    print("| File | Rows x columns | graftwork | pandas |\n|---|---|---|---|")
    processes = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, processes.Pool(1, maxtasksperchild=1) as pool:
        for name, suffix, height, width, messy, options in cases:
            path = Path(folder, "table" + suffix)
            pool.apply(write, (path, height, width, messy, options))
            ours, theirs = (
                pool.apply(measure, (reader, path, options)) for reader in ("graftwork", "pandas")
            )
            print(f"| {name} | {height:,} x {width:,} | {ours} | {theirs} |", flush=True)


if __name__ == "__main__":
    main()
