"""The cells of CSV, TSV and space-separated text."""

import csv
import io
import json
import re
from array import array
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graftwork.tables.table import MAX_CELLS, MAX_COLUMNS, Grid, ReadOptions, TableError, check_size

SEPARATORS = "\t;|, "  # a tie goes to the first: commas and spaces also occur inside values
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
MAX_LINE_BYTES = 2**24
MAX_ODD_ROWS = 2_000_000  # with another number of fields than the rest
SAMPLE_ROWS, SAMPLE_BYTES = 100, 2**18
_BLANK = re.compile(rb"\s*")
# Two numbers in one cell, and not the groups of 1 234 567.
SPACED_NUMBERS = re.compile(r"(?!-?\d{1,3}( \d{3})+([.,]\d+)?$)[-+\d.eE?]+(\s+[-+\d.eE?]+)+")


def text_grid(data: bytes, options: ReadOptions) -> Grid:
    data, notes = _to_utf8(data, options.encoding)
    if b"\r" in data and b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    if not data.endswith(b"\n"):
        data += b"\n"
    separator = SEPARATOR_NAMES.get(options.separator or "", options.separator)
    if separator and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise TableError("--separator takes one character, 'tab' or 'space'.")
    if hint := re.match(rb'"?sep=([\t -~])"?(?=[,;\t]*\r?\n)', data, re.IGNORECASE):
        separator, data = separator or hint[1].decode(), data[hint.end() :]
    _refuse_vast_rows(_sample(data), separator)
    separator = separator or _find_separator(_sample(data))
    if separator == " ":
        data = _outside_quotes(data, _single_spaces)
    elif (padded := f'{separator} "'.encode()) in _sample(data):
        data = _outside_quotes(data, lambda text: text.replace(padded, padded[::2]))
    width = _usual_width(_split(_sample(data), separator))[0]
    check_size(data.count(b"\n") if len(data) * width > MAX_CELLS else 1, width)
    grid = _parse(data, separator, width)
    grid.notes += notes
    return grid


def _to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    notes = []
    # The standard library's test for byte-order marks and UTF-16 is not specific to JSON.
    codec = encoding or json.detect_encoding(data)
    if codec != "utf-8" or not data.isascii():
        try:
            text = data.decode(codec)
        except LookupError as error:
            raise TableError(f"--encoding {encoding!r} is not a known encoding.") from error
        except UnicodeError as error:
            text = data.decode("cp1252", "replace")
            # Western text has no long runs of accented letters; other scripts come out as such.
            if encoding or codec != "utf-8" or re.search("[\xa1-\xff]{4}|\ufffd", text):
                raise TableError(
                    f"it is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. If it is "
                    "a table, name its encoding with --encoding (cp1251, gbk, shift_jis, ...)."
                ) from error
            notes.append("Read as Windows-1252. If letters look wrong, give --encoding.")
        data = text.removeprefix("\ufeff").encode()
    if re.search(rb"[\x01-\x08]", data[:4096]):
        raise TableError("it is not a text table, a workbook or a Parquet file.")
    return data.removesuffix(b"\x1a").replace(b"\0", b""), notes


def _sample(data: bytes) -> bytes:
    """The first lines: a hundred, or fewer if they are long."""
    lines, size, end = list[bytes](), 0, 0
    while len(lines) < SAMPLE_ROWS and (filled := _BLANK.match(data, end).end()) < len(data):  # type: ignore[union-attr]
        start = data.rfind(b"\n", 0, filled) + 1
        end = data.find(b"\n", filled) + 1 or len(data)
        if end - start > MAX_LINE_BYTES:
            raise TableError(f"a line is longer than the limit of {MAX_LINE_BYTES // 2**20} MB.")
        lines.append(data[start:end])
        size += end - start
        if (size > SAMPLE_BYTES and len(lines) >= 12) or (size > MAX_LINE_BYTES and len(lines) > 1):
            break
    return b"".join(lines)


def _refuse_vast_rows(sample: bytes, separator: str | None) -> None:
    """Before they are split, which would take many times their size in memory."""
    if len(sample) > MAX_COLUMNS:
        lines = b"".join(sample.split(b'"')[::2]).splitlines() or [b""]
        marks = (separator or SEPARATORS).replace(" ", "").encode()
        fields = max((line.count(mark) + 1 for line in lines for mark in marks), default=1)
        check_size(1, fields)


def _split(data: bytes, separator: str) -> list[list[str]]:
    text = io.StringIO(data.decode(), newline="")
    try:
        return list(csv.reader(text, delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a field of over 128 kB: this is not the separator
        return []


def _usual_width(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest number of fields, with ties going to later rows, and its share of the rows."""
    data = [row for row in rows if row and not row[0].startswith("```")]
    uncommented = [row for row in data if not row[0].startswith("#")]
    widths = Counter(map(len, reversed(uncommented if len(uncommented) > 1 else data)))
    # Titles have one field, and can outnumber the rows of a short table.
    several = [(width, count) for width, count in widths.most_common() if width > 1]
    if not several or (several[0][1] < 2 and widths[1]) or several[0][1] * 4 < widths[1]:
        return 1, 0.0
    return several[0][0], several[0][1] / widths.total()


def _find_separator(sample: bytes) -> str:
    """The separator that splits most lines into the same number of fields."""
    if re.fullmatch(rb"[^,;\t\d][^,;\t\n]*\n(-?\d+(,\d+)?\s*\n)+", sample):
        return ";"  # one named column, in which any comma is part of a number
    rows = {mark: _split(sample, mark) for mark in SEPARATORS[:-1]}
    rows[" "] = _split(_outside_quotes(sample, _single_spaces), " ")
    shares = {mark: _usual_width(split)[1] for mark, split in rows.items()}
    best = max(shares, key=shares.__getitem__)
    if not shares[best]:
        return ","
    if best == " ":  # spaces in titles and labels must not outvote a real separator
        rival = max(SEPARATORS[:-1], key=shares.__getitem__)
        numbers = any(re.fullmatch(r"[-+\d.,eE]*\d", cell) for r in rows[" "][-3:] for cell in r)
        return rival if shares[rival] and not numbers else best
    unsplit = any(
        SPACED_NUMBERS.fullmatch(cell) and ("." in cell or "-" not in cell[1:])
        for cell in rows[best][-1]
    )
    return " " if unsplit and shares[" "] == shares[best] else best


def _outside_quotes(data: bytes, change: Callable[[bytes], bytes]) -> bytes:
    parts = data.split(b'"')
    parts[::2] = change(b'"'.join(parts[::2]) + b'"').split(b'"')[:-1]
    return b'"'.join(parts)


def _single_spaces(text: bytes) -> bytes:
    text = text.replace(b"\t", b" ").replace(b"\r\n", b"\n")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text.replace(b"\n ", b"\n").replace(b" \n", b"\n").removeprefix(b" ")


def _read_with_arrow(
    data: bytes, separator: str, width: int, set_aside: Callable[[pyarrow.csv.InvalidRow], str]
) -> list[pa.ChunkedArray]:
    names = [str(position) for position in range(width)]

    def read(threads: bool, block_size: int) -> list[pa.ChunkedArray]:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=threads, block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,
                invalid_row_handler=None if threads else set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        ).columns

    if len(data) > MAX_LINE_BYTES:
        with suppress(pa.ArrowInvalid):  # Arrow numbers odd rows only when it works on one thread
            return read(threads=True, block_size=2**21 if width < 100 else MAX_LINE_BYTES)
    return read(threads=False, block_size=MAX_LINE_BYTES)


def _parse(data: bytes, separator: str, width: int) -> Grid:
    """Arrow splits the rows of the usual width; the others are padded and put back in place."""
    odd_rows, odd_texts = array("q"), list[str]()

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_rows.append(row.number - 1)
        odd_texts.append(row.text)
        return "skip" if len(odd_rows) <= MAX_ODD_ROWS else "error"

    try:
        columns = _read_with_arrow(data, separator, width, set_aside)
    except pa.ArrowInvalid as error:
        if len(odd_rows) > MAX_ODD_ROWS:
            raise TableError(
                f"over {MAX_ODD_ROWS:,} lines lack the {width} fields of the first ones, such as "
                f"line {odd_rows[0] + 1}. Mend them, or give --separator."
            ) from error
        raise TableError("a line is longer than 16 MB, or a quote is never closed.") from error
    odd = {}
    for row, text in zip(odd_rows, odd_texts, strict=True):
        if not (fields := _split(text.encode(), separator)):
            raise TableError(f"row {row + 1} has a cell of over 128 kB, or a quote left open.")
        odd[row] = fields[0]
    regular = len(columns[0])
    widths = np.full(regular + len(odd), width)
    widths[list(odd)] = [len(row) for row in odd.values()]
    check_size(len(widths), widths.max(initial=width))
    if odd:
        is_odd = np.zeros(len(widths), bool)
        is_odd[list(odd)] = True
        order = pa.array(np.where(is_odd, regular + is_odd.cumsum(), (~is_odd).cumsum()) - 1)
        columns += [pa.chunked_array([pa.repeat("", regular)])] * (widths.max() - width)
        for j, column in enumerate(columns):
            rest = pa.array([row[j] if j < len(row) else "" for row in odd.values()], pa.string())
            columns[j] = pa.chunked_array([*column.chunks, rest]).take(order)
    lines = np.arange(len(widths)) + 1
    if b'"' in data and data.count(b"\n") != len(lines):  # some cells span lines
        breaks = sum(pc.count_substring(column, "\n").to_numpy() for column in columns)
        lines += np.cumsum(breaks) - breaks
        if lines[-1] + np.asarray(breaks)[-1] > data.count(b"\n"):
            raise TableError(f"a quote opens on line {lines[-1]} and is never closed.")
    return Grid(columns, lines, widths, separator)
