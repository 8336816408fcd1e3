"""Where a fit's files go. An earlier result is replaced only on request."""

import errno
import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from graftwork.cli.terminal import say

if TYPE_CHECKING:
    from graftwork.cli.summary import Outcome

MODEL, REPORT, WORKBOOK = FILES = "model.json", "report.html", "formula.xlsx"
WORKBOOK_ROWS = 20  # of the data, as examples


def check_folder(out: Path | None, overwrite: bool, inputs: Sequence[str | None]) -> None:
    """Before the search, so that no time is spent on a result that cannot be kept."""
    if overwrite and out is None:
        raise ValueError("--overwrite needs --out. Without it, every fit gets a new folder.")
    nearest = next(path for path in [out or Path(), *(out or Path()).parents] if path.exists())
    if not nearest.is_dir():
        raise ValueError(f"--out needs a folder, but {nearest} is a file.")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(errno.EACCES, "Cannot write there. Give --out", nearest.resolve())
    for earlier in _earlier(out) if out else ():
        refuse_to_replace(earlier, overwrite, inputs)


def refuse_to_replace(path: Path, overwrite: bool, inputs: Sequence[str | Path | None]) -> None:
    if any(name and os.path.exists(name) and path.samefile(name) for name in inputs):
        raise ValueError(f"{path} is an input of this command. Choose another --out.")
    if not overwrite:
        raise ValueError(f"{path} exists already. Choose another --out, or give --overwrite.")


def _earlier(folder: Path) -> list[Path]:
    return [folder / name for name in FILES if (folder / name).exists()]


@contextmanager
def new_result(out: Path | None, overwrite: bool, source: str) -> Iterator[Path]:
    """A folder without a result. It is inside `out` if that holds one: see `replace_earlier`."""
    if out is None:
        folder = _new_folder(Path("formula" if source == "-" else f"{Path(source).stem}-formula"))
    elif _earlier(out):
        if not overwrite:
            say(f"Another result arrived in {out} during the search, and stays as it is.")
        folder = _new_folder(out / "formula")
    else:
        folder = out
        folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    except BaseException:
        if (folder / MODEL).exists():
            say(f"The model was saved as {folder / MODEL}.")
        elif folder != out:
            with suppress(OSError):
                folder.rmdir()
        raise


def replace_earlier(out: Path, files: Sequence[Path]) -> list[Path]:
    """Only once the new result is whole. No older report may stay beside the new model."""
    from graftwork.formula.files import put_in_place

    folder = files[0].parent
    if folder != out:
        for name in set(FILES) - {path.name for path in files}:
            (out / name).unlink(missing_ok=True)
        for path in files:
            put_in_place(path, out / path.name)
        folder.rmdir()
    return [out / path.name for path in files]


def _new_folder(first: Path) -> Path:
    for copy in itertools.count(1):
        folder = first if copy == 1 else first.with_name(f"{first.name}-{copy}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def write_for_people(folder: Path, outcome: "Outcome") -> list[Path]:
    from graftwork.formula.export.excel import TooLargeError
    from graftwork.report.page import Context, write_report

    data, (model, validation, held, baselines, _) = outcome.data, outcome.trained
    context = Context(
        source=os.path.basename(outcome.source),
        validation=validation,
        columns=data.columns,
        notes=data.notes,
        baselines=baselines,
        test=outcome.test.figures if outcome.test else (),
        test_source=os.path.basename(outcome.test.source) if outcome.test else "",
    )
    rows = {} if held is None else {"X_val": data.X.iloc[held], "y_val": data.y[held]}
    write_report(model, data.X, data.y, folder / REPORT, context=context, **rows)
    try:
        model.formula_.to_workbook(folder / WORKBOOK, data.X.head(WORKBOOK_ROWS))
    except TooLargeError as error:
        say(f"No workbook was saved. {error}")
        return [folder / REPORT]
    return [folder / REPORT, folder / WORKBOOK]
