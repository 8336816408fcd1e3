"""Seconds from Ctrl-C until a fit or a command has stopped: python benchmarks/interrupts.py

Each is interrupted at several moments, and the longest wait is shown. Needs a POSIX system.
"""

import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scaling import table

from graftwork import SymbolicClassifier, SymbolicRegressor, TreeGPRegressor

MOMENTS = 0.3, 0.9, 2.0, 3.5
FITS = [
    (SymbolicRegressor(max_time=60), 1_000_000, 20),
    (SymbolicRegressor(max_time=60), 10_000, 5000),
    (SymbolicRegressor(max_time=60), 100, 5000),
    (SymbolicClassifier(max_time=60), 20_000, 50),
    (TreeGPRegressor(), 1_000_000, 20),
]
STUDY = 'runs = 999\ndatasets = [{ name = "t", file = "t.csv" }]\nmethods = [{ name = "tree" }]'


def wait_in_python(model, X, y, moment):
    due = time.perf_counter() + moment
    try:
        signal.setitimer(signal.ITIMER_REAL, moment)
        model.fit(X, y)
    except KeyboardInterrupt:
        return time.perf_counter() - due
    raise RuntimeError("The fit ended before the interrupt.")


def wait_for_command(command, folder, moment):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-m", "graftwork", *command], cwd=folder, **quiet)
    time.sleep(moment)
    process.send_signal(signal.SIGINT)
    sent = time.perf_counter()
    assert process.wait(10) in (130, -signal.SIGINT)  # a shell shows both as 130
    return time.perf_counter() - sent


def main():
    for name in signal.SIGALRM, signal.SIGINT:
        signal.signal(name, signal.default_int_handler)
    SymbolicRegressor().fit(*table(60, 5, 0))  # loads the compiled code
    for model, n_rows, n_columns in FITS:
        X, y = table(n_rows, n_columns, 0)
        if isinstance(model, SymbolicClassifier):
            y = y.argsort().argsort() * 20 // n_rows  # 20 classes
        wait = max(wait_in_python(model, X, y, moment) for moment in MOMENTS)
        print(f"{type(model).__name__}, {n_rows:,} x {n_columns:,}: {wait:.2f} s", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "t.csv"), np.column_stack(table(10_000, 5, 0)), delimiter=",")
        Path(folder, "s.toml").write_text(STUDY)
        for command in "fit t.csv --max-time 60", "study s.toml --out study":
            wait = max(wait_for_command(command.split(), folder, 1 + moment) for moment in MOMENTS)
            print(f"graftwork {command}: {wait:.2f} s", flush=True)


if __name__ == "__main__":
    main()
