"""Bytes from a file or standard input, and the cells of workbooks and Parquet files."""

import datetime
import io
import os
import sys
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from graftwork.formula.files import read_within
from graftwork.tables.names import find_name, listing
from graftwork.tables.numbers import evident_mark
from graftwork.tables.table import (
    MAX_BYTES,
    MAX_WORKBOOK_BYTES,
    Grid,
    ReadOptions,
    TableError,
    as_text,
    check_size,
)

ZIP, OLD_EXCEL, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"


def read_bytes(source: str | Path) -> bytes:
    try:
        if source == "-":
            data = read_within(sys.stdin.buffer, MAX_BYTES)
        else:
            with open(os.path.expanduser(source), "rb") as file:
                data = read_within(file, MAX_BYTES)
    except OSError as error:
        raise TableError(f"{(error.strerror or str(error)).lower()}.") from error
    if data is None:
        raise TableError(f"it is larger than the limit of {MAX_BYTES / 1e9:g} GB.")
    return data


def workbook_grid(data: bytes, options: ReadOptions) -> Grid:
    """The chosen sheet, else the first visible one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if data.startswith(ZIP):
            unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
            if unpacked > MAX_WORKBOOK_BYTES:
                raise TableError(
                    f"it unpacks to more than the limit of {MAX_WORKBOOK_BYTES / 1e9:g} GB. "
                    "Save the sheet as CSV."
                )
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if options.sheet is None:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        else:
            names = [find_name(options.sheet, book.sheet_names, "--sheet", "sheet")]
        sheet = None
        for name in names:
            candidate = book.get_sheet_by_name(name, load_merged_cells=False)
            if candidate.height > 1 and candidate.width > 1:
                sheet = candidate
                break
            if sheet is None and candidate.height:
                sheet = candidate
        if sheet is None or sheet.start is None:
            raise TableError("it is empty." if options.sheet is None else "that sheet is empty.")
        check_size(sheet.height, sheet.width)
        rows = sheet.to_python()
    except (CalamineError, zipfile.BadZipFile) as error:
        raise TableError(f"it is not a readable xlsx, xls or ods workbook ({error}).") from error
    # Only numbers that were stored as text can show a decimal mark.
    text = [cell for row in rows[:1000] for cell in row if isinstance(cell, str)]
    mark = options.decimal or evident_mark([pa.chunked_array([text], pa.string())])
    columns = [
        pa.chunked_array([[_cell_text(cell, mark or ".") for cell in column]], pa.string())
        for column in zip(*rows, strict=True)
    ]
    grid = Grid(
        columns, np.arange(len(rows)) + sheet.start[0] + 1, np.full(len(rows), len(columns))
    )
    grid.decimal, grid.first_place = mark, sheet.start[1]
    if options.sheet is None and (others := [name for name in names if name != sheet.name]):
        grid.notes.append(f"Read sheet {sheet.name!r}. --sheet picks another: {listing(others)}.")
    return grid


def _cell_text(cell: object, mark: str) -> str:
    """Spell a cell as a CSV file would, so that both go through the same rules."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    if isinstance(cell, bool):
        return str(cell).upper()
    return cell.isoformat(" ") if isinstance(cell, datetime.datetime) else str(cell)


def parquet_grid(data: bytes) -> tuple[list[str], Grid]:
    """The names and columns of a Parquet file. Numbers and dates keep their types."""
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_BYTES:
            raise TableError(f"it unpacks to more than the limit of {MAX_BYTES / 1e9:g} GB.")
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise TableError(f"it is not a readable Parquet file ({error}).") from error
    # pandas stores an index after the columns, where it would be taken for the target.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    pairs = zip(table.column_names, table.columns, strict=True)
    names, columns = [], []
    for name, column in sorted(pairs, key=lambda pair: pair[0] not in index):
        names.append("" if name.startswith("__index_level_") else name)
        columns.append(column if is_native(column) else _spelled(column))
    rows = table.num_rows
    return names, Grid(columns, np.arange(rows) + 1, np.full(rows, len(columns)))


def is_native(column: pa.ChunkedArray) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp)
    return any(test(column.type) for test in tests)


def _spelled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return as_text(column)
    except pa.ArrowException:  # lists, records and raw bytes
        cells = ["" if cell is None else str(cell) for cell in column.to_pylist()]
        return pa.chunked_array([cells], pa.string())
