"""What a search tells whoever watches it."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    done: float  # from 0 to 1
    error: float  # of the best model so far; NaN before there is one


# A callback stops the search, which keeps its best so far, by returning True.
Callback = Callable[[Progress], bool | None]
