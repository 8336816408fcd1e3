"""Time whole commands, as a user waits for them, on generated tables.

    python benchmarks/commands.py [--repeats 3]

Each figure is the median wall time of a fresh process, after one run that fills the caches.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor


def write_table(path, rows):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 5, (rows, 8)).round(4), columns=list("abcdefgh"))
    frame["site"] = rng.choice(["north", "south", "west"], rows)
    law = frame.a * frame.b / frame.c + np.sin(2 * frame.d) + 2 * (frame.site == "west")
    frame.assign(y=(law + rng.normal(0, 0.3, rows)).round(4)).to_csv(path, index=False)


def run(command, folder):
    """Seconds, and peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "graftwork", *command.split()],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"graftwork {command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


COMMANDS = {
    "`--help`": "--help",
    "`fit --help`": "fit --help",
    "`fit --no-report`, 1,000 rows": "fit 1000.csv --out fit --overwrite --no-report",
    "`fit`, 1,000 rows": "fit 1000.csv --out fit --overwrite",
    "`predict`, 1,000 rows": "predict fit 1000.csv",
    "`predict`, 1,000,000 rows": "predict fit 1000000.csv",
    "`export --to excel`": "export fit --to excel",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        # In another process, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            for rows in (1000, 1_000_000):
                pool.submit(write_table, f"{folder}/{rows}.csv", rows).result()
        print("| Command | Time | Peak memory |\n|---|---|---|")
        for name, command in COMMANDS.items():
            seconds, memory = zip(*(run(command, folder) for _ in range(repeats + 1)), strict=True)
            print(f"| {name} | {statistics.median(seconds[1:]):.2f} s | {memory[-1]:.0f} MB |")


if __name__ == "__main__":
    main()
