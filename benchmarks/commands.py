"""Time everything around the search, from Python and the command line, on generated tables.

    python benchmarks/commands.py [--cells 50000000] [--cpu]

No search runs: the models are written out here. The short formula reads 4 columns, and the long one
is linear in all of them, as on a wide table. Each figure is one run, with the caches filled.
A call from Python shows the memory that it adds; a command shows its process's peak. Needs Linux.
"""

import argparse
import gc
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

SHAPES = [
    (100, 5),
    (10_000, 5),
    (1_000_000, 5),
    (1_000_000, 50),
    (100, 500),
    (100, 5000),
    (10_000, 500),
    (10_000, 5000),
]
WIDTHS = [5, 500, 5000]
LANGUAGES = ["text", "excel", "workbook", "python", "c", "sql", "latex"]


def write_table(rows, columns):
    """Past a million cells, the lines of the file repeat."""
    import numpy as np

    block = np.random.default_rng(0).uniform(1, 5, (min(rows, 10**6 // columns), columns + 1))
    lines = "".join(",".join(map(repr, row)) + "\n" for row in block.round(4).tolist())
    with open("table.csv", "w") as file:
        file.write(",".join([*(f"c{j}" for j in range(columns)), "y"]) + "\n")
        file.writelines([lines] * (rows // len(block)))


def write_models(columns):
    import numpy as np

    from graftwork.formula.expression import Column, call, number
    from graftwork.formula.formula import Formula
    from graftwork.formula.layout import ColumnSummary
    from graftwork.formula.model_file import Model, write_model
    from graftwork.formula.results import Candidate, OutOfFold, SymbolicResult

    rng, names = np.random.default_rng(0), [f"c{j}" for j in range(columns)]
    a, b, c, d = ((Column(name),) for name in names[:4])
    short = call("add", call("div", call("mul", a, b), c), call("sin", call("mul", number(2), d)))
    long = list(number(1.5))
    for name, slope in zip(names, rng.uniform(0.1, 1, columns).round(4), strict=True):
        long += call("add", call("mul", number(slope), (Column(name),)))
    held = OutOfFold(rng.normal(size=2000).tolist(), rng.normal(size=(2000, 1)).tolist())
    for kind, scores in {"short": [short], "long": [short, tuple(long)]}.items():
        front = tuple(Candidate(Formula((s,)), 0.9, 1.0, 0.8, 0.01, (0.0, 2.0)) for s in scores)
        pick, shares = len(front) - 1, dict.fromkeys(names, 1.0)
        model = Model(
            estimator="SymbolicRegressor",
            parameters={},
            target="y",
            named_columns=True,
            # One row in 4,000 is outside each range, and gets a flag.
            columns=tuple(ColumnSummary(name, False, 1.001, 5.0) for name in names),
            result=SymbolicResult(front, pick, pick, {"mean": 0, "linear": 0.5}, "", held, shares),
        )
        write_model(f"{kind}.json", model)


def shown(seconds, megabytes):
    took = f"{seconds:.2f} s" if seconds >= 0.0995 else f"{1000 * seconds:.2g} ms"
    return f"{took}, {megabytes:,.0f} MB"


def resident(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def timed_calls(calls, cpu):
    """Each in a fork of this process, so that none inherits what another has cached or freed."""
    clock = time.process_time if cpu else time.perf_counter

    def measure(call, sender):
        before, start = resident("VmRSS"), clock()
        try:
            call()
            sender.send(shown(clock() - start, resident("VmHWM") - before))
        except ValueError:
            sender.send("refused")

    gc.freeze()  # or a fork that collects garbage would copy all that was imported
    found = {}
    for name, call in calls.items():
        receiver, sender = multiprocessing.Pipe(duplex=False)
        process = multiprocessing.get_context("fork").Process(target=measure, args=(call, sender))
        process.start()
        process.join()
        found[name] = receiver.recv() if receiver.poll() else "failed"
    return found


def timed_command(command, cpu):
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "graftwork", *command.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime if cpu else time.perf_counter() - start
    return "refused" if status else shown(seconds, usage.ru_maxrss / 1024)


def calls_on_table(rows, columns, cpu):
    import numpy as np
    import pandas as pd

    import graftwork
    from graftwork.report import write_report
    from graftwork.tables import prepare, read_table

    write_table(rows, columns)
    write_models(columns)
    short, long = graftwork.load("short.json"), graftwork.load("long.json")
    values = np.random.default_rng(0).uniform(1, 5, (columns, rows)).T
    X, y = pd.DataFrame(values, columns=long.feature_names_in_, copy=False), values[:, 0]
    for model in short, long:
        model.predict(X.head(1))
    calls = {
        "Read and prepare": lambda: prepare(read_table("table.csv")),
        "`pandas.read_csv`": lambda: pd.read_csv("table.csv"),
        "`predict_interval`, short": lambda: short.predict_interval(X),
        "`predict_interval`, long": lambda: long.predict_interval(X),
        "Report, long": lambda: write_report(long, X, y, "report.html"),
    }
    return timed_calls(calls, cpu)


def calls_on_model(columns, cpu):
    import graftwork
    import graftwork.formula.export.sympy
    import graftwork.formula.export.workbook

    write_models(columns)
    model = graftwork.load("long.json")
    formula = model.formula_
    calls = {
        "`save`": lambda: model.save("saved.json"),
        "`load`": lambda: graftwork.load("long.json"),
        "`str`": lambda: str(formula),
        "`to_workbook`": lambda: formula.to_workbook("formula.xlsx"),
    }
    names = "to_excel", "to_python", "to_c", "to_sql", "to_latex", "to_sympy"
    return timed_calls(calls | {f"`{name}`": getattr(formula, name) for name in names}, cpu)


def print_table(corner, rows):
    titles = [corner, *next(iter(rows.values()))]
    print("| " + " | ".join(titles) + " |\n|---|" + "--:|" * (len(titles) - 1))
    for name, row in rows.items():
        print("| " + " | ".join([name, *row.values()]) + " |")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=50_000_000, help="skip larger tables")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    options = parser.parse_args()
    command = partial(timed_command, cpu=options.cpu)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # This process stays small, since a command's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as python:
            by_shape, by_door = {}, {}
            for rows, columns in (
                shape for shape in SHAPES if shape[0] * shape[1] <= options.cells
            ):
                row = python.submit(calls_on_table, rows, columns, options.cpu).result()
                for kind in "short", "long":
                    row[f"`graftwork predict`, {kind}"] = command(f"predict {kind}.json table.csv")
                by_shape[f"{rows:,} x {columns:,}"] = row
            print_table("Rows x columns", by_shape)
            for columns in WIDTHS:
                found = python.submit(calls_on_model, columns, options.cpu).result()
                for language in LANGUAGES:
                    out = " --out formula.xlsx --overwrite" * (language == "workbook")
                    name = f"`graftwork export --to {language}`"
                    found[name] = command(f"export long.json --to {language}{out}")
                for name, figure in found.items():
                    by_door.setdefault(name, {})[f"{columns:,} terms"] = figure
            print_table("Long formula", by_door)
        starts = {f"`graftwork {c}`": {"Time, peak": command(c)} for c in ("--help", "fit --help")}
        print_table("Start-up", starts)


if __name__ == "__main__":
    main()
