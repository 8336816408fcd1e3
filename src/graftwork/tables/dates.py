"""Text to dates."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from graftwork.tables.numbers import GAPS

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# A clock time such as 18.00.00 is no date, so dates with points need the whole year.
_DAY_AND_MONTH = r"\d\d?[-/]\d\d?[-/](?:\d{4}|\d\d)|\d\d?\.\d\d?\.\d{4}"
DATE = re.compile(
    rf"(?:(?P<either>{_DAY_AND_MONTH})|\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d-[01]\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[T ,]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)


def looks_like_dates(cells: pa.ChunkedArray) -> bool:
    sample = [cell.strip() for cell in cells[:1000].unique().to_pylist()]
    sample = [cell for cell in sample if cell.casefold() not in GAPS][:50]
    return sum(bool(DATE.fullmatch(cell)) for cell in sample) * 2 > len(sample)


def serial_dates(name: str, days: np.ndarray) -> pd.Series | None:
    """A spreadsheet's day numbers for 1954 to 2064, in a column that is named as a date."""
    if not re.search(r"(?<![a-z])(date|datum|fecha)(?![a-z])", name.lower()):
        return None
    if not 20_000 <= np.fmin.reduce(days) <= np.fmax.reduce(days) <= 60_000:
        return None
    return pd.Series(pd.to_datetime(days, unit="D", origin="1899-12-30").round("ms"))


def read_dates(
    cells: pa.ChunkedArray, day_first: bool | None, missing: Sequence[str]
) -> tuple[pd.Series, tuple[int, str] | None]:
    """The dates (in UTC, if they name a zone), and the first row in doubt with its problem."""
    rows, distinct = pd.factorize(cells.to_pandas().str.strip())
    gap = distinct.str.lower().isin([*GAPS, *(code.lower() for code in missing)])
    text = distinct.where(~gap)
    first = next(filter(None, map(DATE.fullmatch, text.dropna())), None)
    doubt = None
    if first and first["either"]:
        orders = [True, False] if day_first is None else [day_first]
        readings = [_numbered_dates(text, order) for order in orders]
        dates = min(readings, key=lambda reading: reading.isna().sum())
        differ = readings[0].notna() & (readings[0] != readings[-1])
        if differ.any() and readings[0].isna().sum() == readings[-1].isna().sum():
            problem = "could have the day or the month first. Give --day-first or --no-day-first."
            doubt = int(differ[rows].argmax()), problem
    else:
        iso = first and first[0][:4].isdecimal()
        dates = pd.to_datetime(
            text, format="ISO8601" if iso else "mixed", errors="coerce", utc=True
        )
    if (stray := dates.isna() & ~gap).any():
        doubt = int(stray[rows].argmax()), "is not a date like the others. Mend that cell."
    return pd.Series(dates.tz_localize(None)[rows]), doubt


def _numbered_dates(text: pd.Index, day_first: bool) -> pd.DatetimeIndex:
    """Rewrite as year-month-day, since pandas would swap a day and month that do not fit."""
    text = text.astype("string[pyarrow]")
    for year, century in (("69|[7-9]\\d", "19"), ("\\d\\d", "20")):
        text = text.str.replace(rf"^(\d+[-/]\d+[-/])({year})\b", rf"\1 {century}\2", regex=True)
    order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    text = text.str.replace(r"^(\d+)[-/.](\d+)[-/.] ?(\d{4}),?", order, regex=True)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    for clock in ("%I:%M:%S %p", "%I:%M %p"):
        if dates.isna().any():
            twelve = pd.to_datetime(text, format=f"%Y-%m-%d {clock}", errors="coerce", utc=True)
            dates = dates.where(dates.notna(), twelve)
    return dates
