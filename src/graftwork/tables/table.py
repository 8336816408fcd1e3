"""What reading takes and gives: options, the table, the error and the limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MAX_BYTES = 2 * 10**9
MAX_WORKBOOK_BYTES = 10**9  # unpacked
MAX_COLUMNS = 100_000
MAX_CELLS = 200_000_000

LONG = 10_000  # rows from which threads pay, and copying columns into one block does not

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
    decimal: str | None = None  # the mark that a workbook's numbers were spelled with
    first_place: int = 0  # the sheet's column, from 0, where the cells start
    places: Sequence[int] = ()  # of each column from there, if some were dropped

    def select(self, rows: slice | np.ndarray) -> "Grid":
        """Keep a slice of the rows, or those that a mask marks."""
        table = pa.table(self.columns, names=[""] * len(self.columns))
        table = table[rows] if isinstance(rows, slice) else table.filter(rows)
        return replace(
            self, columns=table.columns, lines=self.lines[rows], widths=self.widths[rows]
        )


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
    places: list[int]  # each column's position in a spreadsheet that opens the file, from 0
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
        usual = ";" if self.decimal == "," else ","
        separator = "\t" if self.separator == " " else self.separator or usual
        columns = list(self.cells.values())
        for _, values in extra.items():
            text = pa.chunked_array([pa.array(values.to_numpy(), from_pandas=True)]).cast(
                pa.string()
            )
            is_float = values.dtype.kind == "f"
            columns.append(pc.replace_substring(text, ".", self.decimal) if is_float else text)
        names = pa.array([*(self.header or self.cells), *map(str, extra.columns)])
        rows = pc.binary_join_element_wise(*(_quoted(c, separator) for c in columns), separator)
        header = separator.join(_quoted(names, separator).to_pylist())
        blocks = ("\n".join(rows[at : at + LONG].to_pylist()) for at in range(0, len(rows), LONG))
        return "\n".join([header, *blocks, ""])


def _quoted(cells: pa.ChunkedArray, separator: str) -> pa.ChunkedArray:
    """Quote the cells that need it. Arrow's writer would quote all, and pandas' is slow."""
    text = cells.cast(pa.string()).fill_null("")
    needs = pc.match_substring_regex(text, rf'["\r\n\x{{{ord(separator):x}}}]')
    if not pc.any(needs).as_py():
        return text
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needs, quoted, text)


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TableError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise TableError(f"it has {rows * columns:,} cells; the limit is {MAX_CELLS:,}.")
