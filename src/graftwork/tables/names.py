"""Column names: making them unique, and finding the one that a user means."""

import difflib
import re
import unicodedata
from collections.abc import Container, Sequence

from graftwork.tables.table import TableError


def unique_names(header: Sequence[str]) -> tuple[list[str], list[str]]:
    """Tidy the header's names, and number blank and repeated ones. Returns names and notes."""
    written = [" ".join(unicodedata.normalize("NFC", name).split()) for name in header]
    taken, copies = set(written), dict[str, int]()
    names, renamed = [], []
    for position, name in enumerate(written, 1):
        stem = name or f"x{position}"
        if not name or name in copies:
            name = stem
            while name in taken:
                copies[stem] = copies.get(stem, 1) + 1
                name = f"{stem}_{copies[stem]}"
            if name != stem:
                renamed.append(name)
            taken.add(name)
        copies.setdefault(name, 1)
        names.append(name)
    return names, [f"Repeated column names were numbered: {listing(renamed)}."] if renamed else []


def loose(name: str) -> str:
    """A name without its letter case and spacing."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def find_name(wanted: str | int, names: Sequence[str], option: str, noun: str = "column") -> str:
    """Look up a name, else a 1-based position, else a name in other letter case or spacing."""
    text = str(wanted)
    if isinstance(wanted, str) and wanted in names:
        return wanted
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return names[int(text) - 1]
    alike = [name for name in names if loose(name) == loose(text)]
    if len(alike) == 1:
        return alike[0]
    hint = suggestion(text, names) or f"The {len(names)} {noun}s are {listing(names)}."
    raise TableError(f"{option}: there is no {noun} {text!r}. {hint}")


def split_names(given: Sequence[str], names: Container[str]) -> list[str]:
    """Each item is one of `names`, or a list with commas."""
    lists = ([item] if item in names else item.split(",") for item in given)
    return [name.strip() for items in lists for name in items if name.strip()]


def suggestion(wanted: str, names: Sequence[str]) -> str:
    key = loose(wanted)
    close = set(difflib.get_close_matches(key, [loose(name) for name in names], n=2, cutoff=0.7))
    found = [n for n in names if loose(n) in close or (len(key) > 2 and key in loose(n))]
    return f"Did you mean {' or '.join(map(repr, found[:3]))}?" if found else ""


def listing(items: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(repr(item[:60]) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
