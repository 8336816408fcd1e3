"""The columns that a saved model needs, from a new file."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from graftwork.tables.labels import read_labels
from graftwork.tables.names import listing, loose, suggestion
from graftwork.tables.numbers import NumberReader
from graftwork.tables.table import LONG, Table, TableError, as_text
from graftwork.tables.units import without_unit


@dataclass(frozen=True)
class NeededColumn:
    name: str
    labels: Sequence[str] | None = None  # the categories seen in training; None for numbers
    unit: str | None = None  # that its numbers were written with in training


def match_columns(
    table: Table,
    needed: Sequence[NeededColumn],
    file_columns: Sequence[str] = (),
    target: str | None = None,
) -> pd.DataFrame:
    """A frame of the needed columns, under their training names and with their training types.

    `file_columns` names every column of the training file, in order, and `target` its target.
    They place the columns of a file that has no header, and stop a look-alike from standing in.
    """
    wanted = [column.name for column in needed]
    if table.header is None:
        found = _by_position(table, wanted, file_columns, target)
    else:
        found = _by_name(table, wanted, file_columns)
    columns = {column.name: _typed(table, found[column.name], column) for column in needed}
    return pd.DataFrame(columns, index=range(len(table.lines)), copy=len(table.lines) < LONG)


def _by_name(table: Table, wanted: list[str], file_columns: Sequence[str]) -> dict[str, str]:
    trained = {*wanted, *file_columns}
    spare = defaultdict(list)
    for name in table.cells:
        if name not in trained:
            spare[loose(name)].append(name)
    claims = Counter(loose(name) for name in trained if name not in table.cells)
    found = {}
    for name in wanted:
        if name in table.cells:
            found[name] = name
        elif len(spare[loose(name)]) == 1 == claims[loose(name)]:
            found[name] = spare[loose(name)][0]
    if absent := [name for name in wanted if name not in found]:
        hint = suggestion(absent[0], [name for name in table.cells if name not in trained])
        raise TableError(
            f"{table.source} lacks {listing(absent)}, which the model needs. "
            + (hint or f"Its columns are {listing(list(table.cells))}.")
        )
    return found


def _by_position(
    table: Table, wanted: list[str], file_columns: Sequence[str], target: str | None
) -> dict[str, str]:
    whole = list(file_columns) or wanted
    for layout in (whole, [name for name in whole if name != target]):
        if len(layout) == len(table.cells) and set(wanted) <= set(layout):
            return dict(zip(layout, table.cells, strict=True))
    if not wanted:
        return {}
    raise TableError(
        f"{table.source} has no header, and its {len(table.cells)} columns do not line up with "
        f"the {len(whole)} of the training file. Add a header that names {listing(wanted)}."
    )


def _typed(table: Table, name: str, column: NeededColumn) -> pd.Series:
    cells, options = table.cells[name], table.options
    if column.labels is not None:
        return read_labels(cells, options.missing, column.labels)[0]
    if table.kinds[name] in ("number", "empty"):
        if name in table.faults:
            raise TableError(table.faults[name].partition(", or leave the column out")[0])
        if table.units.get(name, column.unit) != column.unit:
            trained = f"in {column.unit}" if column.unit else "without a unit"
            raise TableError(
                f"{table.source}, column {name!r}: the numbers are in {table.units[name]}, but "
                f"the model was trained on numbers {trained}. Write them as in training."
            )
        return table.frame[name]
    text = as_text(cells)
    # A few cells such as 3K can pass for names, and some numbers for a spreadsheet's dates.
    bare = without_unit(text, column.unit) if column.unit else text
    numbers = NumberReader(options.decimal, table.decimal, None, options.missing).read(bare)
    if not len(numbers.strays):
        return pd.Series(numbers.values)
    row = int(numbers.strays[0])
    raise TableError(
        f"{table.place(row, name)}: {text[row].as_py()[:60]!r} is not a number, but the model was "
        "trained on numbers there. Mend it, or declare it a gap with --missing."
    )
