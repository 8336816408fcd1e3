"""From a file to a table of typed columns."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graftwork.tables import sources
from graftwork.tables.dates import DATE, looks_like_dates, read_dates, serial_dates
from graftwork.tables.delimited import text_grid
from graftwork.tables.labels import read_labels
from graftwork.tables.layout import find_table
from graftwork.tables.names import listing, loose, unique_names
from graftwork.tables.numbers import NumberReader, Numbers, evident_mark
from graftwork.tables.table import LONG, Grid, Kind, ReadOptions, Table, TableError, frame_of
from graftwork.tables.units import split_unit

BATCH_COLUMNS = 50


def read_table(
    source: str | Path,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    only: Collection[str] | None = None,
) -> Table:
    """Read delimited text, a workbook or Parquet. The source "-" is standard input.

    With `only`, a file that has a header gets types just for the columns that could be those.
    """
    if options.decimal not in (None, ".", ","):
        raise TableError("--decimal takes '.' or ','.")
    label = "standard input" if source == "-" else str(source)
    try:
        header, grid = _read_cells(sources.read_bytes(source), options)
    except TableError as error:
        raise TableError(f"Cannot read {label}: {error}") from error
    names, notes = unique_names(header or [""] * len(grid.columns))
    evident = evident_mark(grid.columns) if grid.separator else grid.decimal
    reader = NumberReader(options.decimal, evident, grid.separator, options.missing)
    if reader.mark == ",":
        notes.append("Numbers have decimal commas.")
    table = Table(
        source=label,
        frame=pd.DataFrame(),
        kinds={},
        faults={},
        cells=dict(zip(names, grid.columns, strict=True)),
        header=header,
        lines=grid.lines,
        places=[grid.first_place + place for place in grid.places or range(len(names))],
        notes=grid.notes + notes,
        separator=grid.separator,
        decimal=reader.mark or ".",
        options=options,
    )
    if only is not None and header is not None:
        wanted = set(map(loose, only))
        names = [name for name in names if loose(name) in wanted]
    columns, attempts = {}, _try_columns(reader, [table.cells[name] for name in names])
    for name, numbers in zip(names, attempts, strict=True):
        table.kinds[name], columns[name] = _type_column(table, name, numbers)
    if table.units:
        units = [f"{name} in {unit}" for name, unit in table.units.items()]
        table.notes.append(f"Read as numbers with a unit: {listing(units)}.")
    return replace(table, frame=frame_of(columns))


def _read_cells(data: bytes, options: ReadOptions) -> tuple[list[str] | None, Grid]:
    """The first bytes tell the format: names mislead, and standard input has none."""
    if data.startswith((sources.ZIP, sources.OLD_EXCEL)):
        return find_table(sources.workbook_grid(data, options), options)
    if options.sheet is not None:
        raise TableError("--sheet was given, but this is not a workbook.")
    if not data.startswith(sources.PARQUET):
        return find_table(text_grid(data, options), options)
    header, grid = sources.parquet_grid(data)
    if not len(grid.lines):
        raise TableError("it has no data rows.")
    return header, grid


def _try_columns(reader: NumberReader, columns: list[pa.ChunkedArray]) -> list[Numbers | None]:
    """Long columns on threads. Short ones in batches, since each call costs more than its cells."""
    if not columns or len(columns[0]) >= LONG:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return list(pool.map(partial(_try_numbers, reader), columns))
    found: list[Numbers | None] = []
    step = min(BATCH_COLUMNS, LONG // len(columns[0]))
    for batch in (columns[start : start + step] for start in range(0, len(columns), step)):
        together = reader.read_together(batch) if len(batch) > 1 else None
        found += together or [_try_numbers(reader, cells) for cells in batch]
    return found


def _try_numbers(reader: NumberReader, cells: pa.ChunkedArray) -> Numbers | None:
    """None for a column that plainly holds dates."""
    first = cells[0].as_py()
    if isinstance(first, str) and DATE.fullmatch(first) and looks_like_dates(cells):
        return None
    if pa.types.is_timestamp(cells.type):
        return None
    numbers = reader.read(cells)
    could_have_unit = len(numbers.strays) and not sources.is_native(cells)
    if could_have_unit and (split := split_unit(cells, int(numbers.strays[0]), reader.missing)):
        bare = reader.read(split[0])
        return numbers if len(bare.strays) else replace(bare, unit=split[1])
    return numbers


def _type_column(table: Table, name: str, numbers: Numbers | None) -> tuple[Kind, Any]:
    """A column's kind and values. What it finds on the way goes in the table's faults and notes."""
    cells, options = table.cells[name], table.options

    def fault(kind: Kind, row: int, problem: str) -> tuple[Kind, Any]:
        cell = str(cells[row].as_py()).strip()[:60]
        table.faults[name] = f"{table.place(row, name)}: {cell!r} {problem}"
        return kind, cells.cast(pa.string()).to_pandas()

    if pa.types.is_timestamp(cells.type):
        return "date", cells.cast(pa.timestamp(cells.type.unit)).to_pandas()
    if numbers is None or (
        len(numbers.strays) and not sources.is_native(cells) and looks_like_dates(cells)
    ):
        dates, doubt = read_dates(cells, options.day_first, options.missing)
        return fault("date", *doubt) if doubt else ("date", dates)
    if numbers.unit:
        table.units[name] = numbers.unit
    if numbers.ambiguous is not None and not len(numbers.strays):
        return fault(
            "number",
            numbers.ambiguous,
            "could have a decimal mark or a thousands separator. "
            "Give the decimal mark: --decimal . or --decimal ,",
        )
    if numbers.odd_percent is not None and not len(numbers.strays):
        problem = "is in a column where only some numbers have a % sign. Give it to all or to none."
        return fault("number", numbers.odd_percent, problem)
    if not len(numbers.strays):
        if (days := serial_dates(name, numbers.values)) is not None:
            return "date", days
        return "empty" if np.isnan(numbers.values).all() else "number", numbers.values
    if _mostly_numbers(cells, numbers):
        others = len(numbers.strays) - 1
        return fault(
            "number",
            int(numbers.strays[0]),
            f"is not a number{f' (nor are {others:,} more cells)' if others else ''}, but the "
            "rest of the column is. Mend it, declare it a gap with --missing, or leave the "
            "column out with --ignore. If the column holds categories, give --categorical.",
        )
    labels, merged = read_labels(cells, options.missing)
    if merged:
        table.notes.append(
            f"In {name!r}, {listing(list(merged))} was read as {listing(list(merged.values()))}."
        )
    return "text", labels


def _mostly_numbers(cells: pa.ChunkedArray, numbers: Numbers) -> bool:
    """Numbers fill half the cells, or vary far more than the words do ("<LOD" in most rows)."""
    found = numbers.values[np.isfinite(numbers.values)]
    if len(found) >= len(numbers.strays) or sources.is_native(cells):
        return True
    if len(found) < 5:
        return False
    return len(pd.unique(found)) >= 5 * pc.count_distinct(cells.take(numbers.strays)).as_py()
