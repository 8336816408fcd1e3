"""Names that are safe in a program, whatever the columns are called."""

import re
import unicodedata
from collections.abc import Iterable


class Names:
    """Hands out names that differ from all earlier ones, in more than letter case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.casefold() for name in taken}
        self._copies: dict[str, int] = {}

    def fresh(self, wanted: str) -> str:
        name, copy = wanted, self._copies.get(wanted, 1)
        while name.casefold() in self._taken:
            copy += 1
            name = f"{wanted}_{copy}"
        self._taken.add(name.casefold())
        self._copies[wanted] = copy
        return name


def identifiers(columns: Iterable[str]) -> dict[str, str]:
    """The prefix keeps each clear of keywords, macros and the program's own names."""
    names = Names()

    def identifier(column: str) -> str:
        plain = unicodedata.normalize("NFKD", column).encode("ascii", "ignore").decode()
        return names.fresh("in_" + ("_".join(re.findall("[A-Za-z0-9]+", plain))[:40] or "column"))

    return {column: identifier(column) for column in columns}


def step_name(index: int) -> str:
    return f"step{index + 1}"
