"""Parts are the small, frozen values that configure a run: schedules, rules and controls."""

from typing import Annotated

from msgspec import Meta, Struct

Share = Annotated[float, Meta(gt=0, le=1)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]
Weight = Annotated[float, Meta(ge=0, le=1e300)]


class Part(Struct, frozen=True, tag_field="name", forbid_unknown_fields=True):
    """Its tag is its name in a study file. What it must remember goes in `generation.memory`."""
