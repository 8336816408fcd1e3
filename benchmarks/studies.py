"""The validation-subset study: CPU time beside pyoperon, two workers against one, and memory.

python benchmarks/studies.py DATA [--runs N] [--reinserter replace-worst]
DATA holds the papers' tables.
Both sides are timed on a sample and extrapolated to the paper's 50 runs. The report is left out.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from pyoperon.sklearn import SymbolicRegressor

from graftwork import TreeGPRegressor
from graftwork.study import datasets, load_study, splitting

STUDY = load_study("validation-subset")


def command(data, runs, jobs):
    """Wall seconds, CPU seconds, and the peak of memory over all its processes."""
    arguments = [sys.executable, "-m", "graftwork", "study", "validation-subset", "--no-report"]
    arguments += ["--data", str(data), "--runs", str(runs), "--jobs", str(jobs)]
    before, started, peak = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.time(), 0
    with tempfile.TemporaryDirectory() as out:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = psutil.Popen([*arguments, "--out", out], **quiet)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"This failed: {' '.join(arguments)}")
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return np.array([time.time() - started, cpu]), peak


def whole_study(data, runs, jobs):
    """Starting up is paid once, so a line through one run and through `runs` gives the whole."""
    (one, _), (several, peak) = command(data, 1, jobs), command(data, runs, jobs)
    wall, cpu = one + (several - one) * (STUDY.runs - 1) / (runs - 1)
    print(f"{jobs} worker(s): {wall:.0f} s, {cpu:.0f} CPU s, peak {peak / 2**20:.0f} MB")
    return wall, cpu


def operon_seconds(data, population_size, reinserter):
    """For one whole run. It validates nobody, and fits the classes as numbers."""
    X, y = splitting.split_rows(data, STUDY.split, 0).train
    generations, tree = STUDY.tree["generations"], STUDY.tree
    model = SymbolicRegressor(
        ",".join([*tree["operators"], "constant", "variable"]),
        population_size=population_size,
        generations=generations - 1,  # it does not count the random first one
        max_depth=tree["max_depth"],
        max_length=2 ** tree["max_depth"] - 1,
        tournament_size=tree["tournament_size"],
        crossover_probability=tree["crossover_rate"],
        mutation_probability=tree["mutation_rate"],
        reinserter=reinserter,
        max_evaluations=10**12,
        random_state=0,
    )
    started = time.process_time()
    model.fit(np.asfortranarray(X), y.astype(float))
    seconds = time.process_time() - started
    if model.stats_["generations"] < generations - 1:
        raise SystemExit(f"pyoperon stopped early on {data.name}: {model.stats_}")
    print(f"pyoperon, {data.name}, population {population_size}: {seconds:.1f} s a run")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="at least 2; 50 times the whole study")
    # keep-best is pyoperon's default; replace-worst replaces the whole population, as we do.
    parser.add_argument("--reinserter", choices=["keep-best", "replace-worst"], default="keep-best")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    TreeGPRegressor(10, 2).fit(np.eye(4), np.arange(4))  # compiles, if that is still to do
    (wall, cpu), (wall_of_two, _) = (whole_study(arguments.data, arguments.runs, n) for n in (1, 2))
    print(f"two workers against one: {wall / wall_of_two:.2f}x")
    tables = [datasets.load(source, arguments.data) for source in STUDY.sources()]
    sizes = STUDY.settings["population_size"]
    sample = sum(operon_seconds(data, n, arguments.reinserter) for data in tables for n in sizes)
    total = sample * len(STUDY.methods) * STUDY.runs
    print(f"pyoperon would need {total:,.0f} CPU s: {total / cpu:.0f}x as much")


if __name__ == "__main__":
    main()
