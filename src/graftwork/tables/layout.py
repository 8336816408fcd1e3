"""Where the table is among the cells: titles, the header, units, the data rows and totals."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from graftwork.tables.numbers import GAPS
from graftwork.tables.table import Grid, ReadOptions, TableError

HEAD_ROWS, HEAD_CELLS, FOOT_ROWS = 120, 60_000, 10
# Anything like a number, a date or a time of day.
VALUE = re.compile(
    r"[-+\u2212(]?[$€£¥]?\s?[.,]?\d[-\d.,:/'\sT+Z]*([eEdD][-+]?\d+)?\s?([%$€£¥)]|[AP]M)?"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
)
TOTAL = re.compile(r"((grand |sub)?totals?|totale|sum|summe|gesamt)\W*", re.IGNORECASE)
SUMMARY = re.compile(r"(mean|average|avg|median|sd|std|stdev|min|max|count)\W*", re.IGNORECASE)


def find_table(grid: Grid, options: ReadOptions) -> tuple[list[str] | None, Grid]:
    """Return the header, if there is one, and the data rows."""
    grid = _without_blank_rows(grid)
    if not len(grid.lines):
        raise TableError("it is empty.")
    written = _rows(grid, slice(min(HEAD_ROWS, max(16, HEAD_CELLS // len(grid.columns)))))
    gaps = GAPS | {code.casefold() for code in options.missing if not VALUE.fullmatch(code)}
    head = np.array([[cell.strip() for cell in row] for row in written], dtype=object)
    values = np.array([[bool(VALUE.fullmatch(cell)) for cell in row] for row in head])
    words = ~values & np.array([[cell.casefold() not in gaps for cell in row] for row in head])
    lower = slice(len(head) // 2, None)
    numeric = values[lower].any(axis=0) & (values[lower].sum(axis=0) >= words[lower].sum(axis=0))

    at, start = _find_header(head, values, words, numeric, grid.lines, options.header)
    header = None if at is None else written[at]
    if titles := start if at is None else at:
        grid.notes.append(f"Skipped {titles} title row(s) above the table.")
    if at is None:
        grid.notes.append(
            "No header was found, so the columns are named x1, x2, ... "
            "(--header takes the first row for names)."
        )
    else:
        if start < len(head) and _is_units(head[start:], values[start], words[start], numeric):
            grid.notes.append(f"Skipped the row of units on line {grid.lines[start]}.")
            start += 1
        elif values[at].all():
            grid.notes.append("The first row numbers the columns (--no-header reads it as data).")
    header_width = 0 if at is None else int(grid.widths[at])
    grid = _without_footer(grid.select(slice(start, None)), numeric)
    if not len(grid.lines):
        raise TableError("it has a header but no data rows.")
    return _align(header, header_width, grid)


def _rows(grid: Grid, rows: slice) -> list[list[str]]:
    columns = [column[rows].to_pylist() for column in grid.columns]
    return [list(row) for row in zip(*columns, strict=True)]


def _filled(column: object) -> np.ndarray:
    return pc.binary_length(pc.utf8_trim_whitespace(column)).to_numpy() > 0


def _without_blank_rows(grid: Grid) -> Grid:
    blank = np.arange(len(grid.lines))
    for column in grid.columns:
        blank = blank[~_filled(column if len(blank) == len(column) else column.take(blank))]
        if not len(blank):
            return grid
    keep = np.ones(len(grid.lines), bool)
    keep[blank] = False
    return grid.select(slice(int(blank[0])) if not keep[blank[0] :].any() else keep)


def _find_header(
    head: np.ndarray,
    values: np.ndarray,
    words: np.ndarray,
    numeric: np.ndarray,
    lines: np.ndarray,
    wanted: bool | None,
) -> tuple[int | None, int]:
    """The header's row, if any, and the first row below it. Words above numbers mark a header."""
    filled = head != ""
    fill = filled.sum(axis=1)
    opening = filled.argmax(axis=1)
    opens_with_word = words[np.arange(len(head)), opening]
    n_words, n_values = words[:, numeric].sum(axis=1), values[:, numeric].sum(axis=1)
    is_names = (n_words > 0) & (n_words >= n_values)

    top = 0  # the first row that is not a title
    while top < len(head) - 1 and opens_with_word[top]:
        is_comment = head[top, opening[top]].startswith(("# ", "```")) and fill[top] < fill[-1]
        if not is_comment and fill[top] * 2 > np.median(fill[len(fill) // 2 :]):
            break
        top += 1
    for row in range(1, len(head) - 1):  # "key, value" details, set off by an empty line
        if fill[row - 1] > 2 or not opens_with_word[row - 1]:
            break
        if lines[row] > lines[row - 1] + 1 and n_words[row] == numeric.sum() > 1:
            top = max(top, row)
    if wanted is False:
        return None, top

    end = top
    while end < len(head) and (
        is_names[end]
        or (
            fill[end] <= 2 < fill[-1]
            and not n_words[end]
            and is_names[end : end + 8].any()
            and not is_names[top:end].any()
        )
    ):
        end += 1
    if end > top:  # of group names, names and units, the names are the fullest and most varied
        at = max(range(top, end), key=lambda row: fill[row] + len(set(head[row]) - {""}))
        return at, at + 1
    if wanted or not numeric.any() or _numbers_are_names(head[top:], values[top], n_words[top]):
        return top, top + 1
    if n_words[top]:
        word = head[top][words[top] & numeric][0]
        raise TableError(
            f"line {lines[top]} holds numbers and also {word!r}, so it could be names or data. "
            "Give --header or --no-header."
        )
    if top and is_names[top - 1] and fill[top - 1] > 1:  # a header that names only some columns
        return top - 1, top
    return None, top


def _numbers_are_names(rows: np.ndarray, values: np.ndarray, words: int) -> bool:
    """Whether the first row holds positions, years or wavelengths rather than measurements."""
    try:
        first = np.array([float(cell.replace(",", ".")) for cell in rows[0][values]])
    except ValueError:
        return False
    steps = np.diff(first)
    if words:
        return bool((steps > 0).all() or (steps < 0).all())
    if len(rows) < 2 or not len(steps) or not steps[0] or not np.allclose(steps, steps[0]):
        return False
    below = rows[1:, values]
    if all(cell.isdecimal() for cell in below[0]) and len(set(np.diff(below[0].astype(float)))) < 2:
        return False  # the next row is just as regular
    if len(first) >= 5 or (steps[0] == 1 and 1900 <= first[0] <= 2100):
        return True
    if list(rows[0][values]) != [str(position) for position in range(len(first))]:
        return False
    if len(first) == 4 or not any(cell.isdecimal() for cell in below[:, 1:].flat):
        if len(first) > 2:
            return True
        raise TableError(
            "its first row, 0 and 1, could be names or data. Give --header or --no-header."
        )
    return False


def _is_units(rows: np.ndarray, values: np.ndarray, words: np.ndarray, numeric: np.ndarray) -> bool:
    units = rows[0][words & numeric]
    if len(rows) < 2 or values.any() or not len(units) or (rows[1:] == rows[0])[:, words].any():
        return False
    return len(units) > 1 or units[0][0] in "([" or not words[~numeric].any()


def _without_footer(grid: Grid, numeric: np.ndarray) -> Grid:
    """Drop totals and remarks below the data."""
    end = len(grid.lines)
    for row in reversed(_rows(grid, slice(max(1, end - FOOT_ROWS), None))):
        at, label = next((j, cell.strip()) for j, cell in enumerate(row) if cell.strip())
        set_off = grid.lines[end - 1] > grid.lines[end - 2] + 1
        if TOTAL.fullmatch(label) or (SUMMARY.fullmatch(label) and (numeric[at] or set_off)):
            if pc.sum(pc.equal(grid.columns[at], row[at])).as_py() > 1:
                break  # an ordinary category
        elif not (
            sum(bool(cell.strip()) for cell in row) == 1 < len(row)
            and not VALUE.match(label)
            and label.casefold() not in GAPS
            and (numeric[at] or set_off or grid.widths[end - 1] < grid.widths[0])
        ):
            break
        end -= 1
        grid.notes.append(f"Skipped line {grid.lines[end]} below the data ({label[:40]!r}).")
    return grid if end == len(grid.lines) else grid.select(slice(end))


def _align(header: list[str] | None, width: int, grid: Grid) -> tuple[list[str] | None, Grid]:
    """Drop the empty columns that have no name, and refuse rows that do not fit the rest."""
    columns = grid.columns
    used = len(columns)
    while used > 1 and not (header and header[used - 1].strip()):
        if _filled(columns[used - 1]).any():
            break
        used -= 1
    if header and grid.separator and width == used - 1 and (grid.widths == used).all():
        first = columns[0]
        if pc.count_distinct(first).as_py() == len(first):  # R gives its row names no header
            header, width = ["", *header[:-1]], used
    elif header and grid.separator == " " and header[0] == "#":  # as NumPy writes it
        header, width, used = [*header[1:], ""], width - 1, used - 1
    width = width or int(np.bincount(grid.widths).argmax())
    wrong = grid.widths < min(width, used)
    for column in columns[width:used]:
        wrong |= _filled(column)
    if wrong.any():
        row = wrong.argmax()
        raise TableError(
            f"line {grid.lines[row]} has {grid.widths[row]} field(s) where {width} are expected. "
            f"Mend that line, or give --separator if it is not {grid.separator!r}."
        )
    if header is None:
        return None, replace(grid, columns=columns[:used])
    keep = [j for j in range(used) if header[j].strip() or _filled(columns[j]).any()]
    return [header[j] for j in keep], replace(grid, columns=[columns[j] for j in keep])
