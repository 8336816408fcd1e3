"""Text to numbers, with either decimal mark."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graftwork.tables.table import text_buffers

PROBE_ROWS, PIECE_ROWS = 200, 2**16

# Gaps in any column, as spelled here. "None", "Na" and "-" can be real labels.
TEXT_GAPS = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "#N/A", "\\N")
# Gaps among numbers and dates, in any letter case.
GAPS = frozenset(code.casefold() for code in TEXT_GAPS) | {
    *("none", "missing", "nat", "n.a.", ".", "-", "--", "\u2013", "\u2014"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
}
_COMMON_GAPS, _ALL_GAPS = pa.array(TEXT_GAPS), pa.array(sorted(GAPS))
_NULL = pa.scalar(None, pa.string())


def _pattern(mark: str) -> str:
    group = "[, '\u2019]" if mark == "." else "[. '\u2019]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d\d\d)+|[1-9]\d?({group}\d\d)+{group}\d\d\d)"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?$"


PATTERNS = {mark: _pattern(mark) for mark in ".,"}
# Other ways to write a number, each with its plain form.
SPELLINGS = (
    (r"^[\x{2212}\x{2013}]", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([^-]+)-$", r"-\1"),
    (r"^(-?)[$€£¥] ?| ?[$€£¥%]$", r"\1"),
    (r"(\d)d([-+]\d+)$", r"\1e\2"),
)


@dataclass(frozen=True)
class Numbers:
    """An attempt to read a column as numbers."""

    values: np.ndarray
    strays: np.ndarray  # rows that hold neither a number nor a gap
    ambiguous: int | None = None  # a row whose value depends on the decimal mark
    odd_percent: int | None = None  # a row that differs from most in having a percent sign or not
    unit: str | None = None  # that every number was written with


class NumberReader:
    """Reads the columns of one file, so that its clear cells settle its doubtful ones."""

    def __init__(
        self,
        decimal: str | None,
        evident: str | None,
        separator: str | None,
        missing: Sequence[str],
    ) -> None:
        self.given, self.missing = decimal, missing
        self.mark = decimal or evident
        self.doubts_points = separator == ";"  # where 1.234 is often a thousand and more
        codes = pa.array([code.strip().lower() for code in missing], pa.string())
        self.gaps = pa.concat_arrays([_ALL_GAPS, codes])
        self.codes = _parse(codes, ".", ",")

    def read(self, cells: pa.ChunkedArray) -> Numbers:
        plain = self._read_plain(cells) if pa.types.is_string(cells.type) else _floats(cells)
        if plain is None:
            return self._read_spelled(cells)
        return self._numbers(plain, np.isinf(plain))

    def read_together(self, columns: Sequence[pa.ChunkedArray]) -> list[Numbers] | None:
        """Short columns of bare numbers, in one go. None if any holds something else."""
        if not all(pa.types.is_string(column.type) for column in columns):
            return None
        plain = self._read_plain(pa.chunked_array([c for each in columns for c in each.chunks]))
        if plain is None:
            return None
        whole = self._numbers(plain, np.zeros(0, bool))
        return [Numbers(values, whole.strays) for values in whole.values.reshape(len(columns), -1)]

    def _numbers(self, values: np.ndarray, stray: np.ndarray) -> Numbers:
        if len(self.codes):
            values = np.where(np.isin(values, self.codes), np.nan, values)
        return Numbers(values, np.flatnonzero(stray))

    def _read_plain(self, cells: pa.ChunkedArray) -> np.ndarray | None:
        """The fast way, for columns of bare numbers and common gaps."""
        no_points = self.mark == "," or (self.mark is None and self.doubts_points)
        parts = []
        # A failing cast is slow, so text is turned away on its first cells.
        for start, end in pairwise([0, *range(PROBE_ROWS, len(cells), PIECE_ROWS), len(cells)]):
            written = cells[start:end].combine_chunks()
            offsets, text = text_buffers(written)
            if no_points and (text == ord(".")).any():
                return None
            if self.mark == ",":
                text = text + (text == ord(",")) * np.uint8(ord(".") - ord(","))
            filled = np.packbits(offsets[1:] > offsets[:-1], bitorder="little")
            chunk = pa.StringArray.from_buffers(
                len(written), *map(pa.py_buffer, (offsets, text, filled))
            )
            try:
                parts.append(_cast_with_gaps(chunk))
            except pa.ArrowInvalid:
                return None
        values = np.concatenate(parts)
        return None if np.isinf(values).any() else values

    def _read_spelled(self, cells: pa.ChunkedArray) -> Numbers:
        encoded = cells.combine_chunks().dictionary_encode()
        rows, text = encoded.indices.to_numpy(), encoded.dictionary
        if not pc.all(pc.string_is_ascii(text)).as_py():
            text = pc.utf8_normalize(text, "NFKC")
        text = pc.utf8_lower(pc.utf8_trim_whitespace(text))
        gap = _mask(pc.is_in(text, self.gaps))
        scale = np.where(_mask(pc.ends_with(text, "%")), 100, 1)
        if pc.any(pc.match_substring_regex(text, r"[\x{2212}\x{2013}($€£¥%]|-$|\dd")).as_py():
            for pattern, plain in SPELLINGS:
                text = pc.replace_substring_regex(text, pattern, plain)
        first = self.mark or "."
        values, ambiguous = _parse(text, first), None
        if not self.given:
            other = _parse(text, "," if first == "." else ".")
            surplus = np.isfinite(other[rows]).sum() - np.isfinite(values[rows]).sum()
            if surplus > 0:
                values = other
            elif surplus == 0 and self.mark is None:
                differ = np.isfinite(values) & np.isfinite(other) & (values != other)
                differ &= self.doubts_points | _mask(pc.match_substring(text, ","))
                ambiguous = int(differ[rows].argmax()) if differ.any() else None
        stray = ~gap & ~np.isfinite(values)
        numbers = self._numbers(np.where(gap, np.nan, values / scale)[rows], stray[rows])
        # A bare 45 beside 12% may mean either; a bare 0.45 beside it is a share.
        signed, bare = (scale > 1)[rows], (scale == 1)[rows] & (np.abs(numbers.values) > 1)
        odd = min(bare, signed, key=np.sum)
        odd_percent = int(odd.argmax()) if odd.any() else None
        return replace(numbers, ambiguous=ambiguous, odd_percent=odd_percent)


def evident_mark(columns: Sequence[pa.ChunkedArray]) -> str | None:
    """The decimal mark, if the first cells show one and never the other."""
    rows = max(5, 20_000 // len(columns))
    chunks = [chunk for column in columns for chunk in column[:rows].chunks]
    sample = pc.utf8_trim_whitespace(pa.chunked_array(chunks, pa.string()).combine_chunks())
    point, comma = (
        _mask(pc.match_substring_regex(sample, PATTERNS[mark], ignore_case=True)) for mark in ".,"
    )
    has_point, has_comma = (point & ~comma).any(), (comma & ~point).any()
    return None if has_point == has_comma else "." if has_point else ","


def _cast_with_gaps(cells: pa.Array) -> np.ndarray:
    with suppress(pa.ArrowInvalid):
        return _floats(cells)
    cells = pc.ascii_trim_whitespace(cells)
    return _floats(pc.if_else(pc.is_in(cells, _COMMON_GAPS), _NULL, cells))


def _parse(text: pa.Array, *marks: str) -> np.ndarray:
    """The value of each cell under each mark in turn, or NaN."""
    parts = []
    for mark in marks:
        valid = pc.if_else(pc.match_substring_regex(text, PATTERNS[mark]), text, _NULL)
        bare = pc.replace_substring_regex(valid, rf"[^-+\de{mark}]", "")
        parts.append(_floats(pc.replace_substring(bare, ",", ".")))
    return np.concatenate(parts)


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)
