"""A table and more columns, as CSV or a workbook."""

import codecs
import io
import math
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graftwork.formula.files import blaming
from graftwork.tables.table import Table, TableError, as_text, text_buffers

MAX_ROWS, MAX_COLUMNS = 1_048_575, 16_384  # of a sheet
BLOCK_CELLS, BLOCK_ROWS = 500_000, 1000  # a block is the larger of the two


def csv_blocks(table: Table, extra: pd.DataFrame) -> Iterator[bytes]:
    """The original rows with more columns, in the file's separator and decimal mark."""
    usual = ";" if table.decimal == "," else ","
    separator = "\t" if table.separator == " " else table.separator or usual
    names = _quoted(pa.array([*(table.header or table.cells), *map(str, extra)]), separator)
    yield f"{separator.join(names.to_pylist())}\n".encode()
    step = max(BLOCK_ROWS, BLOCK_CELLS // len(names))
    for start in range(0, len(extra), step):
        rows = slice(start, start + step)
        columns = [as_text(cells[rows]).combine_chunks() for cells in table.cells.values()]
        for _, values in extra.iloc[rows].items():
            text = as_text(pa.array(values.to_numpy(), from_pandas=True))
            has_commas = values.dtype.kind == "f" and table.decimal == ","
            columns.append(pc.replace_substring(text, ".", ",") if has_commas else text)
        columns = [_quoted(column, separator) for column in columns]
        columns[-1] = pc.binary_join_element_wise(columns[-1], "\n", "")
        yield _bytes(pc.binary_join_element_wise(*columns, separator))


def csv_file(table: Table, extra: pd.DataFrame) -> Iterator[bytes]:
    """With a byte order mark if there are accents, which Excel would otherwise misread."""
    texts = [cells for cells in table.cells.values() if pa.types.is_string(cells.type)]
    labels = (values.unique() for _, values in extra.items() if values.dtype.kind != "f")
    words = [*(table.header or table.cells), *extra, *(word for each in labels for word in each)]
    is_plain = all(_bytes(chunk).isascii() for cells in texts for chunk in cells.chunks)
    if not (is_plain and all(str(word).isascii() for word in words)):
        yield codecs.BOM_UTF8
    yield from csv_blocks(table, extra)


def _bytes(cells: pa.Array) -> bytes:
    return text_buffers(cells)[1].tobytes() if len(cells) else b""


def _quoted(text: pa.Array, separator: str) -> pa.Array:
    """Quote the cells that need it. Arrow's writer would quote all, and pandas' is slow."""
    if not any(map(_bytes(text).__contains__, f'"\r\n{separator}'.encode())):
        return text
    needs = pc.match_substring_regex(text, rf'["\r\n\x{{{ord(separator):x}}}]')
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needs, quoted, text)


def to_xlsx(table: Table, extra: pd.DataFrame) -> bytes:
    """Numbers and dates keep their types. All else is text as it was written, never a formula."""
    import xlsxwriter

    if len(extra) > MAX_ROWS or len(table.cells) + extra.shape[1] > MAX_COLUMNS:
        raise TableError("The table is too large for a sheet. Write CSV instead.")
    titles = [*(table.header or table.cells), *map(str, extra)]
    content, step = io.BytesIO(), max(BLOCK_ROWS, BLOCK_CELLS // 10 // len(titles))
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm"}
    with _scratch() as folder, xlsxwriter.Workbook(content, options | {"tmpdir": folder}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(titles) - 1, 17)
        for place, title in enumerate(titles):
            sheet.write_string(0, place, title, bold)
        for start in range(0, len(extra), step):
            rows = slice(start, start + step)
            columns = [_sheet_cells(table, name, rows) for name in table.cells]
            columns += [values.tolist() for _, values in extra.iloc[rows].items()]
            for row, cells in enumerate(zip(*columns, strict=True), start + 1):
                for place, cell in enumerate(cells):
                    if isinstance(cell, pd.Timestamp):
                        sheet.write_datetime(row, place, cell)
                    elif isinstance(cell, str):
                        if cell:
                            sheet.write_string(row, place, cell)
                    elif math.isfinite(cell):
                        sheet.write_number(row, place, cell)
    return content.getvalue()


@contextmanager
def _scratch() -> Iterator[str]:
    """Rows wait on disk, since in memory each cell would take hundreds of bytes."""
    from xlsxwriter.exceptions import FileCreateError

    with blaming(tempfile.gettempdir()), tempfile.TemporaryDirectory() as folder:
        try:
            yield folder
        except FileCreateError as error:
            (cause,) = error.args
            traceback.clear_frames(cause.__traceback__)  # or its open archive complains at exit
            raise cause from None


def _sheet_cells(table: Table, name: str, rows: slice) -> list[Any]:
    text = as_text(table.cells[name][rows])
    written = text.to_numpy()
    if table.kinds[name] not in ("number", "date") or name in table.faults or name in table.units:
        return written.tolist()
    typed = table.frame[name].iloc[rows]
    is_code = pc.match_substring_regex(text, r"^(0\d+|\d{16,})$").to_numpy()  # 007, or too long
    return np.where(typed.isna() | is_code, written, typed.astype(object)).tolist()
