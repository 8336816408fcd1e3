"""Numbers that all carry the same unit, such as 25 °C or 3.2kg."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from graftwork.tables.numbers import GAPS

_MEASURE = re.compile(
    r"[-+\u2212]?[.,]?\d(?:[\d.,']|\s(?=\d))*(?:[eE][-+]?\d+)?(?P<space>\s*)"
    r"(?P<unit>° [CF]|(?:[^\W\d_]|[°℃℉‰])[\w°/·^*%.\u207b-]{0,11})"
)
# Without a space, 2B, 3rd and 5f3a are names rather than amounts.
_NAME = re.compile(r"[A-Za-z]|(?i:st|nd|rd|th)|.*[a-zA-Z]\d.+|.*_.*")


def split_unit(
    cells: pa.ChunkedArray, row: int, missing: Sequence[str]
) -> tuple[pa.ChunkedArray, str] | None:
    """The cells without their unit, and the unit, if all but the gaps have that of this row."""
    if not (first := _MEASURE.fullmatch(cells[row].as_py().strip()[:100])):
        return None
    text, unit = pc.utf8_trim_whitespace(cells), first["unit"]
    codes = pa.array([*GAPS, *(code.strip().lower() for code in missing)])
    is_gap = pc.is_in(pc.utf8_lower(text), codes)
    ending = rf"[\d.,][\s\pZ]*\Q{unit}\E$"
    if not pc.all(pc.or_(is_gap, pc.match_substring_regex(text, ending))).as_py():
        return None
    is_name = not first["space"] and _NAME.fullmatch(unit) and unit not in set("gmshV")
    if is_name and not pc.any(pc.match_substring_regex(text, r"\d[.,]\d")).as_py():
        return None
    return without_unit(pc.if_else(is_gap, "", text), unit), unit


def without_unit(cells: pa.ChunkedArray, unit: str) -> pa.ChunkedArray:
    text = pc.utf8_trim_whitespace(cells)
    bare = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(text, 0, -len(unit)))
    return pc.if_else(pc.ends_with(text, unit), bare, text)
