"""The table that a formula was fitted on, as far as predicting and exporting need it."""

from msgspec import Struct


class ColumnSummary(Struct, frozen=True):
    """A column as the training rows had it."""

    name: str
    has_gaps: bool
    low: float | None = None  # None for text, and for a column with no value at all
    high: float | None = None
    labels: tuple[str, ...] | None = None  # None for numbers


class Spelling(Struct, frozen=True):
    """How a file wrote a label, or a gap, in another way than the formula does."""

    column: str
    written: str
    label: str | None


class Source(Struct, frozen=True):
    """The file that the command line trained on: what it takes to read it, or another like it."""

    columns: tuple[str, ...]  # all of them, in order
    places: tuple[int, ...]  # of each in the sheet, from 0
    first_row: int  # of the data, from 1
    missing: tuple[str, ...] = ()  # the codes that were declared to be gaps
    spellings: tuple[Spelling, ...] = ()
    units: dict[str, str] = {}  # of the columns whose numbers were written as 25 °C


class Layout(Struct, frozen=True):
    target: str
    columns: tuple[ColumnSummary, ...]  # the inputs, in order
    source: Source | None = None

    @property
    def sheet(self) -> Source:
        """Without a file, the inputs stand side by side under one row of names."""
        names = tuple(column.name for column in self.columns)
        return self.source or Source(names, tuple(range(len(names))), 2)
