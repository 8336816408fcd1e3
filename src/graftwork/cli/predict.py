"""`graftwork predict`."""

from dataclasses import asdict
from pathlib import Path

from graftwork.cli.options import File, Flag, Reading
from graftwork.cli.saving import refuse_to_replace
from graftwork.cli.terminal import print_result, say


def predict(
    model: Path,
    file: File,
    /,
    *,
    size: int | None = None,
    formula: str | None = None,
    level: float = 0.9,
    out: Path | None = None,
    overwrite: Flag = False,
    reading: Reading = Reading(),  # noqa: B008
) -> None:
    """Add a prediction, its interval and a flag to each row of a table.

    Parameters
    ----------
    model
        A model.json, or the folder that holds it.
    file
        The rows to predict; - is standard input. Columns are matched by name.
    size
        Use the largest formula within this size.
    formula
        Use this one of those that fit was given.
    level
        The share of rows that the interval should cover.
    out
        A file to write instead of printing: CSV, or a workbook if it ends in .xlsx.
    overwrite
        Replace that file if it exists.
    """
    if not 0 < level < 1:
        raise ValueError(f"--level must be above 0 and below 1, such as 0.95, not {level:g}.")
    if out and out.suffix.lower() in (".xls", ".ods", ".parquet"):
        raise ValueError(f"--out writes CSV or .xlsx, not {out.suffix}.")

    from graftwork.cli.models import model_path, open_model
    from graftwork.cli.predictions import predictions
    from graftwork.formula.files import write_atomically
    from graftwork.tables import ReadOptions, read_table, writing

    if out and out.exists():
        refuse_to_replace(out, overwrite, [file, model_path(model)])
    saved = open_model(model, size, formula)
    missing = (*reading.missing, *(saved.source.missing if saved.source else ()))
    is_workbook = out is not None and out.suffix.lower() == ".xlsx"  # which types every column
    options = ReadOptions(**{**asdict(reading), "missing": missing})
    table = read_table(file, options, only=None if is_workbook else saved.formula.variables)
    added = predictions(saved, table, level)
    if out is None:
        print_result(writing.csv_blocks(table, added))
    else:
        written = writing.to_xlsx if is_workbook else writing.csv_file
        write_atomically(out, written(table, added))

    for note in table.notes:
        say(f"Note: {note}")
    if flagged := int((added.iloc[:, -1] != "").sum()):
        say(f"{flagged:,} of {len(added):,} rows are flagged; the last column says why.")
    if out:
        say(f"Wrote {len(added):,} rows to {out}.")
