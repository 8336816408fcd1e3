"""A table and more columns, as a workbook."""

import io
import math

import pandas as pd
import xlsxwriter

from graftwork.tables.table import Table, TableError

MAX_ROWS, MAX_COLUMNS = 1_048_575, 16_384


def to_xlsx(table: Table, extra: pd.DataFrame) -> bytes:
    """Numbers and dates keep their types. All else is text as it was written, never a formula."""
    if len(extra) > MAX_ROWS or len(table.cells) + extra.shape[1] > MAX_COLUMNS:
        raise TableError("The table is too large for a sheet. Write CSV instead.")
    original, columns = table.original(), []
    for position, name in enumerate(table.cells):
        written, typed = original.iloc[:, position].astype(object), table.frame[name]
        if table.kinds[name] in ("number", "date") and name not in table.faults:
            is_code = written.str.match(r"0\d+$|\d{16,}$").astype(bool)  # 007, or too long to hold
            written = written.where(typed.isna() | is_code, typed.astype(object))
        columns.append((original.columns[position], written))

    content = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm"}
    with xlsxwriter.Workbook(content, options) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for place, (title, values) in enumerate([*columns, *extra.items()]):
            sheet.write_string(0, place, str(title), bold)
            sheet.set_column(place, place, 17)
            for row, cell in enumerate(values.tolist(), 1):
                if isinstance(cell, str) and cell:
                    sheet.write_string(row, place, cell)
                elif isinstance(cell, pd.Timestamp) or (cell != "" and math.isfinite(cell)):
                    sheet.write(row, place, cell)
    return content.getvalue()
