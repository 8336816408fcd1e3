"""`graftwork fit`."""

from dataclasses import asdict
from pathlib import Path

from graftwork.cli.options import Columns, File, Flag, Knowledge, Reading, Search, Tree
from graftwork.cli.terminal import show


def fit(
    file: File,
    /,
    *,
    out: Path | None = None,
    overwrite: Flag = False,
    json: Flag = False,
    test: str | None = None,
    no_report: Flag = False,
    columns: Columns = Columns(),  # noqa: B008
    search: Search = Search(),  # noqa: B008
    knowledge: Knowledge = Knowledge(),  # noqa: B008
    reading: Reading = Reading(),  # noqa: B008
    tree: Tree = Tree(),  # noqa: B008
) -> None:
    """Find a formula for one column of a table.

    Parameters
    ----------
    file
        CSV or other delimited text, xlsx, xls, ods or Parquet; - is standard input.
    out
        The folder for model.json, report.html and formula.xlsx. Default: a new one here,
        named after the file.
    overwrite
        Replace an earlier result in --out.
    json
        Print one JSON object, for scripts.
    test
        A second file to score the formula on. It has no part in the fit.
    no_report
        Save only the model.
    """
    from graftwork.cli import saving

    saving.check_folder(out, overwrite, [file, test])

    from graftwork.cli import summary
    from graftwork.cli.scoring import TestFile
    from graftwork.cli.training import roles_of, source_of, train
    from graftwork.tables import ReadOptions, prepare, read_table

    table = read_table(file, ReadOptions(**asdict(reading)))
    data = prepare(table, roles_of(columns, knowledge, table))
    test_file = None if test is None else TestFile(test, table, data)
    if not json:
        show(summary.what_was_read(table, data))

    trained = train(data, search, knowledge, tree)
    trained.model.source_ = source_of(table, trained.model)
    with saving.new_result(out, overwrite, file) as folder:
        files = [folder / saving.MODEL]
        trained.model.save(files[0])
        tested = test_file.score(trained.model) if test_file else None
        outcome = summary.Outcome(table.source, data, trained, tested)
        if not json:
            show(summary.what_was_found(outcome))
        if not no_report and not trained.interrupted:
            files += saving.write_for_people(folder, outcome)
    if out and overwrite:
        files = saving.replace_earlier(out, files)
    show([summary.as_json(outcome, files)] if json else summary.what_was_saved(files))
    if trained.interrupted:
        raise KeyboardInterrupt
