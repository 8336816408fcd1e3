"""Where the table is among the cells: titles, the header, units, the data rows and totals."""

import re
import unicodedata
from dataclasses import replace

import numpy as np
import pyarrow as pa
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
AVERAGE = re.compile(r"(mean|average|avg|median|mittelwert|moyenne)\W*", re.IGNORECASE)
# These may also name a row, as Max or SD do.
STATISTIC = re.compile(
    r"(r?sd|sem|std|(st|std|standard)\W*(dev|deviation|error)|min(imum)?|max(imum)?|count)\W*",
    re.IGNORECASE,
)


def find_table(grid: Grid, options: ReadOptions) -> tuple[list[str] | None, Grid]:
    """Return the header, if there is one, and the data rows."""
    grid = _without_blank_rows(grid)
    if not len(grid.lines):
        raise TableError("it is empty.")
    written = _rows(grid, slice(min(HEAD_ROWS, max(16, HEAD_CELLS // len(grid.columns)))))
    head = _Head(written, grid, options)
    top = head.first_after_titles()
    at = None if options.header is False else head.header_row(top, bool(options.header))
    start = top if at is None else at + 1
    header = None if at is None else written[at]
    if titles := start if at is None else at:
        grid.notes.append(f"Skipped {titles} title row(s) above the table.")
    if at is None:
        grid.notes.append(
            "No header was found, so the columns are named x1, x2, ... "
            "(--header takes the first row for names)."
        )
    else:
        if head.is_units(start):
            grid.notes.append(f"Skipped the row of units on line {grid.lines[start]}.")
            start += 1
        elif head.values[at].all():
            grid.notes.append("The first row numbers the columns (--no-header reads it as data).")
    header_width = 0 if at is None else int(grid.widths[at])
    grid = _without_footer(grid.select(slice(start, None)), head.numeric)
    if not len(grid.lines):
        raise TableError("it has a header but no data rows.")
    return _align(header, header_width, grid)


def _rows(grid: Grid, rows: slice) -> list[list[str]]:
    chunks = [chunk for column in grid.columns for chunk in column[rows].chunks]
    cells = pa.chunked_array(chunks, pa.string()).combine_chunks().to_numpy(zero_copy_only=False)
    return cells.reshape(len(grid.columns), -1).T.tolist()


def _filled(column: pa.ChunkedArray) -> np.ndarray:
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


class _Head:
    """The first rows, with each cell seen as a value, a word or a gap."""

    def __init__(self, written: list[list[str]], grid: Grid, options: ReadOptions) -> None:
        gaps = GAPS | {code.casefold() for code in options.missing if not VALUE.fullmatch(code)}
        self.cells = np.array(written, dtype=object)
        plain = pc.match_substring_regex(pa.array(self.cells.ravel()), r"^-?\d+([.,]\d+)?$")
        self.values = np.array(plain).reshape(self.cells.shape)  # most cells, and quickly
        self.words, rest = np.zeros_like(self.values), ~self.values
        cells = [unicodedata.normalize("NFKC", cell).strip() for cell in self.cells[rest]]
        self.cells[rest] = np.array(cells, object)
        self.values[rest] = [bool(VALUE.fullmatch(cell)) for cell in cells]
        self.words[rest] = [cell.casefold() not in gaps for cell in cells]
        self.words &= ~self.values
        self.fill = (self.cells != "").sum(axis=1)
        self.lines = grid.lines
        lower = slice(len(written) // 2, None)  # surely below any header
        self.usual_fill = np.median(self.fill[lower])
        widths = grid.widths[: len(written)]
        self.extra_fields = widths - np.median(widths[lower])
        self.numeric = self.values[lower].sum(axis=0) >= self.words[lower].sum(axis=0).clip(1)
        # Words above numbers mark a row of names.
        self.misfits = self.words[:, self.numeric].sum(axis=1)
        self.is_names = self.misfits > self.values[:, self.numeric].sum(axis=1)

    def first_after_titles(self) -> int:
        rows = np.arange(len(self.cells))
        opening = (self.cells != "").argmax(axis=1)
        opens_with_word = self.words[rows, opening]
        top = 0
        while top < rows[-1] and opens_with_word[top]:
            first, extra = self.cells[top, opening[top]], self.extra_fields[top]
            is_comment = first.startswith("#") and (
                extra not in (0, first == "#") or self.cells[top + 1, 0].startswith("#")
            )
            if not is_comment and self.fill[top] * 2 > self.usual_fill:
                break
            top += 1
        for row in rows[1:-1]:  # "key, value" details above a row of names
            if self.fill[row - 1] > 2 or not opens_with_word[row - 1]:
                break
            set_off = self.lines[row] > self.lines[row - 1] + 1 and self.misfits[row] > 1
            if self.is_names[row] and (set_off or self.fill[row] > 2):
                top = max(top, int(row))
        return top

    def header_row(self, top: int, insisted: bool) -> int | None:
        end = top
        while end < len(self.cells) and self.is_names[end]:
            end += 1
        if end > top:
            return max(range(top, end), key=self._likeness_to_names)
        if insisted or not self.numeric.any() or self._numbers_are_names(top):
            return top
        if top and self.is_names[top - 1] and self.fill[top - 1] > 1:
            is_comment = self.cells[top - 1, 0].startswith("#")
            if not is_comment:
                return top - 1  # a header that names only some of the columns
        if self.misfits[top]:
            word = self.cells[top][self.words[top] & self.numeric][0]
            raise self._doubt(top, f"holds numbers and also {word[:60]!r}")
        return None

    def _likeness_to_names(self, row: int) -> tuple[bool, int]:
        """Beside titles, group names and units, the names are the fullest and most varied row."""
        words = self.cells[row][self.words[row]]
        return not self.extra_fields[row], len(words) + len(set(words))

    def _doubt(self, row: int, why: str) -> TableError:
        return TableError(
            f"line {self.lines[row]} {why}, so it could be names or data. "
            "Give --header or --no-header."
        )

    def _numbers_are_names(self, row: int) -> bool:
        """Whether a row holds positions, years or wavelengths rather than measurements."""
        written, below = self.cells[row][self.values[row]], self.cells[row + 1 :, self.values[row]]
        steps = _steps(written)
        if not len(steps) or not len(below) or not ((steps > 0).all() or (steps < 0).all()):
            return False
        if self.misfits[row] and len(written) >= 4:
            return True
        if not _is_even(steps) or (len(steps) > 1 and _is_even(_steps(below[0]))):
            return False
        if len(written) >= 5 or all(re.fullmatch(r"(19|20)\d\d", cell) for cell in written):
            return len(written) > 2 or not any(len(cell) == 4 for cell in below[0])
        if list(written) != [str(position) for position in range(len(written))]:
            return False
        only_fractions = not any(cell.lstrip("-").isdecimal() for cell in below.flat)
        if len(written) == 2 and only_fractions:
            raise self._doubt(row, "holds 0 and 1")
        return only_fractions or len(written) == 4

    def is_units(self, row: int) -> bool:
        if row + 1 >= len(self.cells) or self.values[row].any():
            return False
        words = self.words[row] | (self.cells[row] == "-")  # a dash stands for "no unit"
        units = self.cells[row][words & self.numeric]
        repeats = self.cells[row + 1 :] == self.cells[row]
        if not len(units) or repeats[:, self.words[row]].any():
            return False
        return (
            len(set(units)) > 1 or units[0][0] in "([-:" or not self.words[row, ~self.numeric].any()
        )


def _steps(cells: np.ndarray) -> np.ndarray:
    try:
        return np.diff([float(cell.replace(",", ".")) for cell in cells])
    except ValueError:
        return np.array([])


def _is_even(steps: np.ndarray) -> bool:
    return bool(len(steps) and steps[0] and np.allclose(steps, steps[0]))


def _without_footer(grid: Grid, numeric: np.ndarray) -> Grid:
    """Drop totals and remarks below the data."""
    end = len(grid.lines)
    rows = _rows(grid, slice(max(1, end - FOOT_ROWS), None))
    labels = [next((j, cell.strip()) for j, cell in enumerate(row) if cell.strip()) for row in rows]
    has_average = any(AVERAGE.fullmatch(label) for _, label in labels)
    for row, (at, label) in zip(rows[::-1], labels[::-1], strict=True):
        set_off = grid.lines[end - 1] > grid.lines[end - 2] + 1
        is_statistic = STATISTIC.fullmatch(label) and (numeric[at] or set_off or has_average)
        if TOTAL.fullmatch(label) or AVERAGE.fullmatch(label) or is_statistic:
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
    return [header[j] for j in keep], replace(grid, columns=[columns[j] for j in keep], places=keep)
