"""`graftwork study`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from graftwork.cli.options import Flag
from graftwork.cli.terminal import say, show

LOG_EVERY = 30  # seconds between lines of progress, where there is no terminal to redraw


def study(
    name: str,
    /,
    *,
    out: Path,
    data: Path | None = None,
    runs: int | None = None,
    seed: int | None = None,
    jobs: int = -1,
    scheduler: str | None = None,
    no_report: Flag = False,
) -> None:
    """Compare methods over many runs: a paper's study, the league, or your own.

    Parameters
    ----------
    name
        validation-subset, interleaved-sampling, league, validation-rules, or a TOML file.
    out
        The folder for the results. Runs that it already holds are not repeated.
    data
        A folder with a NAME.csv for each table that would be downloaded.
    runs
        Runs of each method, in place of the study's own number.
    seed
        Another seed gives other splits and other runs.
    jobs
        Local worker processes; -1 is one for each core.
    scheduler
        The address of a Dask scheduler to run on instead.
    no_report
        Only run and store.
    """
    from graftwork.study import run_study

    if Path(name).is_file():  # a study may name parts from modules that lie beside it
        sys.path.append(str(Path(name).resolve().parent))
    with _progress() as progress:
        results = run_study(
            name,
            out,
            data=data,
            runs=runs,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    failures = results.runs["failure"].dropna()
    show([f"{len(results.runs) - len(failures):,} runs are in {out}."])
    if not no_report:
        show([f"Report: {results.write_report()}"])
    if len(failures):
        raise ValueError(
            f"{len(failures):,} runs failed, and the same command tries them again. "
            f"The first said: {failures.iloc[0]}"
        )


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    from rich import console, progress

    is_watched = sys.stderr.isatty()
    columns = progress.BarColumn(), progress.TextColumn("{task.description}")
    terminal = console.Console(stderr=True)
    with progress.Progress(*columns, console=terminal, disable=not is_watched) as bar:
        task = bar.add_task("reading the tables", total=None)
        started = logged = 0.0

        def tell(done: int, total: int) -> None:
            nonlocal started, logged
            now, text = time.monotonic(), f"{done:,} of {total:,} tasks"
            if done <= 1:  # the first task also waits for workers to start and kernels to load
                started = now
            else:
                left = round((now - started) / (done - 1) * (total - done))
                text += f", {timedelta(seconds=left)} left"
            bar.update(task, completed=done, total=total, description=text)
            if not is_watched and (done in (0, total) or now - logged > LOG_EVERY):
                logged = now
                say(text)

        yield tell
