"""`graftwork fit`."""

from dataclasses import asdict

from graftwork.cli.options import Columns, File, Reading, Search, Tree


def fit(
    file: File,
    /,
    *,
    columns: Columns = Columns(),  # noqa: B008
    search: Search = Search(),  # noqa: B008
    reading: Reading = Reading(),  # noqa: B008
    tree: Tree = Tree(),  # noqa: B008
) -> None:
    """Find a formula for one column of a table.

    Parameters
    ----------
    file
        CSV or other delimited text, xlsx, xls, ods or Parquet; - is standard input.
    """
    from graftwork.cli.training import roles_of, train
    from graftwork.tables import ReadOptions, prepare, read_table

    table = read_table(file, ReadOptions(**asdict(reading)))
    data = prepare(table, roles_of(columns, table))
    model = train(data, search, tree).model
    print(f"{data.target} = {model.formula_}")
    print(f"Validation error: {model.result_.validation_error}")
