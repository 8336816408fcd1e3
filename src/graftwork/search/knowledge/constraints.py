"""Constraints as the user states them."""

from collections.abc import Sequence

from msgspec import Struct


class Constraints(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What must hold in the printed formula; docs/knowledge.md describes each."""

    costs: dict[str, int] = {}  # what an operator counts for against max_size
    forbidden_nesting: dict[str, Sequence[str]] = {}  # an operator, and those it may not hold
    required: Sequence[str] = ()
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()
    bounds: tuple[float | None, float | None] = (None, None)
    units: dict[str, str] = {}  # of each column of numbers
    target_unit: str | None = None
    constant_units: Sequence[str] = ()  # that constants may have, besides none
