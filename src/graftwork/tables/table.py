"""What reading takes and gives: options, the table, the error and the limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

MAX_BYTES = 2 * 10**9
MAX_WORKBOOK_BYTES = 10**9  # unpacked
MAX_COLUMNS = 100_000
MAX_CELLS = 200_000_000

Kind = Literal["number", "text", "date", "empty"]


class TableError(ValueError):
    """A file or a choice of columns cannot be used. The text is the whole message for the user."""


@dataclass(frozen=True)
class ReadOptions:
    """Settings for a file that does not speak for itself. None means: work it out."""

    sheet: str | int | None = None  # --sheet: a name, else a 1-based position
    missing: Sequence[str] = ()  # --missing: more codes that mean a gap
    decimal: str | None = None  # --decimal: "." or ","
    header: bool | None = None  # --header, --no-header
    separator: str | None = None  # --separator: one character, "tab" or "space"
    encoding: str | None = None  # --encoding
    day_first: bool | None = None  # --day-first, --no-day-first


@dataclass
class Grid:
    """The cells of a file, column by column, before anything is known about their meaning."""

    columns: list[pa.ChunkedArray]
    lines: np.ndarray  # where each row starts in the file, from 1
    widths: np.ndarray  # how many fields each row had before it was padded
    separator: str | None = None
    notes: list[str] = field(default_factory=list)

    def select(self, rows: slice | np.ndarray) -> "Grid":
        """Keep a slice of the rows, or those that a mask marks."""
        table = pa.table(self.columns, names=[""] * len(self.columns))
        table = table[rows] if isinstance(rows, slice) else table.filter(rows)
        return Grid(table.columns, self.lines[rows], self.widths[rows], self.separator, self.notes)


@dataclass(frozen=True, eq=False)
class Table:
    """The data rows of a file, both typed and as they were written."""

    source: str  # the file's name, for messages
    frame: pd.DataFrame  # float64, text and date columns, with unique names
    kinds: dict[str, Kind]
    # Columns that cannot be typed safely stay text in `frame`; using one raises its message.
    faults: dict[str, str]
    cells: dict[str, pa.ChunkedArray]
    header: list[str] | None  # as written; None if the file has none
    lines: np.ndarray  # each row's line in the file, or its row in the sheet
    notes: list[str]
    separator: str | None  # None for workbooks and Parquet
    decimal: str
    options: ReadOptions

    def place(self, row: int, column: str | None = None) -> str:
        """Say where a 0-based data row is, as the user's editor or spreadsheet shows it."""
        place = f"{self.source}, {'line' if self.separator else 'row'} {self.lines[row]}"
        return place if column is None else f"{place}, column {column!r}"

    def original(self) -> pd.DataFrame:
        """The data rows as text, exactly as written, under the file's own header."""
        cells = [column.cast(pa.string()).fill_null("") for column in self.cells.values()]
        frame = pa.table(cells, names=list(self.cells)).to_pandas()
        return frame.set_axis(self.header or list(self.cells), axis=1)

    def to_csv(self, extra: pd.DataFrame) -> str:
        """The original rows with more columns, in the file's separator and decimal mark."""
        separator = "\t" if self.separator == " " else self.separator or ","
        joined = pd.concat([self.original(), extra.reset_index(drop=True)], axis=1)
        return joined.to_csv(index=False, sep=separator, decimal=self.decimal, lineterminator="\n")


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TableError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise TableError(f"it has {rows * columns:,} cells; the limit is {MAX_CELLS:,}.")
