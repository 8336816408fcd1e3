"""The table that a formula was fitted on, as far as predicting and exporting need it."""

from msgspec import Struct


class ColumnSummary(Struct, frozen=True):
    """A column as the training rows had it."""

    name: str
    has_gaps: bool
    low: float | None = None  # None for text, and for a column with no value at all
    high: float | None = None
    labels: tuple[str, ...] | None = None  # None for numbers


class Layout(Struct, frozen=True):
    target: str
    columns: tuple[ColumnSummary, ...]  # the inputs, in order
    places: tuple[int, ...] = ()  # each input's column in a sheet, from 0; empty: side by side
    first_row: int = 2  # of the data in that sheet, from 1
