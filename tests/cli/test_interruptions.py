"""A full disk, Ctrl-C and a kill lose nothing that was finished."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import models
import pytest

import graftwork
from graftwork.study import Results

resource = pytest.importorskip("resource")

FIT = ["fit", "runs.csv", "--method", "tree", "--population", "50"]
STUDY = """
datasets = [{ name = "mine", file = "runs.csv" }]
methods = [{ name = "plain" }]
tree = { population_size = 20, generations = 5 }
"""


@pytest.fixture(autouse=True)
def files(run):
    models.frame(200).eval("y = 18/dose").to_csv("runs.csv", index=False)
    Path("study.toml").write_text(STUDY)


@contextmanager
def disk_full_after(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_full_disk_leaves_a_fit_its_predictions_and_its_exports(run, refused):
    fit = [*FIT, "--generations", 2, "--out", "out", "--overwrite"]
    run(*fit, "--no-report")
    commands = [[*fit, "--seed", 1]]
    for name in "out/report.html", "out/formula.xlsx", "p.csv", "p.xlsx", "f.py", "f.xlsx":
        Path(name).write_text("earlier")
    commands += [
        ["predict", "out", "runs.csv", "--overwrite", "--out", n] for n in ("p.csv", "p.xlsx")
    ]
    for language, name in ("python", "f.py"), ("workbook", "f.xlsx"):
        commands.append(["export", "out", "--to", language, "--overwrite", "--out", name])
    before = contents()
    for command in commands:
        with disk_full_after(100):
            assert "File too large" in refused(*command)
        assert contents() == before

    with disk_full_after(20_000):  # room for the model, but not for the report
        ran = run(*commands[0])
    assert (ran.code, "saved as out/formula/model.json" in ran.err) == (1, True)
    assert graftwork.load("out/formula/model.json").random_state == 1
    assert before.items() < contents().items()


def test_a_full_disk_leaves_a_study_and_its_report(run):
    study = ["study", "study.toml", "--out", "out", "--jobs", 1]
    run(*study, "--runs", 2, "--no-report")
    Path("out/tables").mkdir()
    for name in "report.html", "runs.csv", "generations.parquet", "tables/a.csv":
        Path("out", name).write_text("earlier")
    Path("out/.written").write_text("tables/a.csv")
    before = contents()
    with disk_full_after(100), pytest.raises(OSError, match="File too large: 'out'"):
        Results("out").write_report()
    assert contents() == before

    with disk_full_after(len(before[Path("out/results.sqlite")])):
        ran = run(*study, "--runs", 50)
    assert (ran.code, "Cannot use out/results.sqlite" in ran.err) == (1, True)
    assert 4 <= len(Results("out").runs) < 100


def stopped(command, is_under_way, how):
    """Signal the whole process group, as a terminal does. Returns the exit code and messages."""
    command = [sys.executable, "-m", "graftwork", *command]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        while not is_under_way() and process.poll() is None:
            time.sleep(0.01)
        time.sleep(0.3)
        os.killpg(process.pid, how)
        messages = process.stderr.read()
    return process.returncode, messages


def test_ctrl_c_saves_the_best_formula_so_far():
    command = [*FIT, "--generations", "100000000", "--checkpoint", "state", "--out", "out"]
    code, messages = stopped(command, Path("state").exists, signal.SIGINT)
    assert (code, messages.splitlines()[-1]) == (130, "graftwork: Interrupted.")
    assert len(graftwork.load("out/model.json").history_) > 0


def test_ctrl_c_keeps_a_studys_finished_runs():
    def finished():
        try:
            return len(Results("out").runs)
        except ValueError:
            return 0

    command = ["study", "study.toml", "--out", "out", "--runs", "5000", "--jobs", "2"]
    code, messages = stopped(command, finished, signal.SIGINT)
    assert (code, messages.splitlines()[-1]) == (130, "graftwork: Interrupted.")
    assert "Traceback" not in messages
    assert 0 < finished() < 10_000
