"""What reading takes and gives: options, the table, the error and the limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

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
    units: dict[str, str] = field(default_factory=dict)  # of numbers that were written as 25 °C

    def place(self, row: int, column: str | None = None) -> str:
        """Say where a 0-based data row is, as the user's editor or spreadsheet shows it."""
        place = f"{self.source}, {'line' if self.separator else 'row'} {self.lines[row]}"
        return place if column is None else f"{place}, column {column!r}"

    def numbers(self) -> dict[str, np.ndarray]:
        """The columns of numbers. Taking thousands from the frame one by one would be slow."""
        names = [name for name, kind in self.frame.dtypes.items() if kind.kind == "f"]
        if len(self.frame) >= LONG:
            return {name: self.frame[name].to_numpy() for name in names}
        return dict(zip(names, self.frame[names].to_numpy().T, strict=True))


def frame_of(columns: dict[str, Any]) -> pd.DataFrame:
    """Long columns are not copied, and short ones of numbers become one block."""
    values = list(columns.values())
    is_short = bool(values) and len(values[0]) < LONG
    if is_short and all(isinstance(each, np.ndarray) and each.dtype == float for each in values):
        return pd.DataFrame(np.array(values).T, columns=list(columns), copy=False)
    return pd.DataFrame(columns, copy=is_short)


def as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """A Parquet file's numbers and dates too. A gap is empty."""
    text = cells if pa.types.is_string(cells.type) else cells.cast(pa.string())
    return text.fill_null("") if text.null_count else text


def text_buffers(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell starts, and the bytes of all: far quicker to search than cell by cell."""
    _, starts, text = cells.buffers()
    offsets = np.frombuffer(starts, np.int32, len(cells) + 1, 4 * cells.offset)
    return offsets - offsets[0], np.frombuffer(text or b"", np.uint8)[offsets[0] : offsets[-1]]


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TableError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise TableError(f"it has {rows * columns:,} cells; the limit is {MAX_CELLS:,}.")
