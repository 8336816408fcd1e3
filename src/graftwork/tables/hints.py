"""What a column's values suggest: the task, an identifier, a code for missing values."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd

Task = Literal["regression", "classification"]

MAX_NUMBERED_CLASSES = 10
CLASS_WORDS = {"class", "label", "category", "type", "species", "cultivar", "digit"}
AMOUNT_WORDS = {"score", "rating", "quality", "count", "number", "grade", "level", "age"}
ID_WORDS = {"id", "uid", "identifier", "rowid"}
COUNTER_WORDS = {"index", "idx", "row", "no", "nr", "num", "number", "serial", "sample", "obs"}
COUNTER_WORDS |= {"observation", "case", "record", "subject", "patient", "unnamed", "run", "#"}
_MEASURED = re.compile(r"[-+]?\d+([.,]\d+[^\d.,-]|\s?[°µμ±]|\s[^\d\s]{1,7}$)")


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower()))


def is_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all() and np.abs(values).max() < 2**53)


def guess_task(name: str, y: np.ndarray) -> tuple[Task, str]:
    """The task for a numeric target, and why.

    Scores and counts thin out towards their ends, while numbered classes are of like size.
    """
    levels, counts = np.unique(y, return_counts=True)
    n = len(levels)
    if n == 2 and len(y) > 2:
        return "classification", "the target has two values"
    if n < 3 or not is_whole(levels) or n * 3 > len(y):
        return "regression", "the target is a number"
    if words_of(name) & CLASS_WORDS and n <= 50:
        return "classification", f"the target has {n} whole values and is named like a class"
    if n > MAX_NUMBERED_CLASSES:
        return "regression", "the target is a number"
    numbered = levels[0] in (0, 1) and levels[-1] - levels[0] == n - 1
    balanced = counts.min() >= max(5, counts.max() / 3)
    if numbered and balanced and not words_of(name) & AMOUNT_WORDS:
        return "classification", f"the target numbers {n} groups of similar size"
    return "regression", f"the target's {n} whole values look like a score or a count"


def is_identifier(name: str, values: np.ndarray, unnamed_first: bool, has_header: bool) -> bool:
    """Whether numbers only tell rows apart. 1, 2, 3, ... alone is no proof: it may be a dose."""
    words = words_of(name)
    if not (unnamed_first or words & ID_WORDS or (words and words <= COUNTER_WORDS)):
        return False
    values = values[~np.isnan(values)]
    if len(values) < 3 or not is_whole(values):
        return False
    distinct = len(pd.unique(values)) / len(values)
    counts_rows = distinct == 1 and np.ptp(values) == len(values) - 1
    if words & ID_WORDS or (unnamed_first and has_header):
        return distinct > 0.9
    # Long serial numbers, but below the range of Unix timestamps.
    return bool(
        counts_rows
        or (
            unnamed_first and distinct > 0.9 and 1e5 < np.median(values) < 1e8 and len(values) >= 50
        )
    )


def annotated_numbers(labels: Any) -> str | None:
    """What to say of text such as 3.1 ± 0.2, or mixed units, which is no name or category."""
    first = pd.Series(labels).dropna().head(100).tolist()
    measured = [text for text in first if _MEASURED.match(text)]
    if len(measured) < 0.9 * len(first):
        return None
    return f"numbers with text, such as {measured[0][:40]!r}; leave only the number in each cell"


def suspected_code(values: np.ndarray) -> float | None:
    """A round extreme, such as -200 or 9999, that lies far from the rest of the column."""
    for code in (np.fmin.reduce(values), np.fmax.reduce(values)):
        if not re.fullmatch(r"-?99+(\.9+)?|-[1-9]00+|-[19]", f"{code:.10g}"):
            continue
        rest = values[np.isfinite(values) & (values != code)]
        if len(pd.unique(rest)) < 5:
            continue
        repeated = (values == code).sum() > 1
        distance = np.abs(rest - code).min()
        if code < 0 <= rest.min() and repeated:
            return float(code)
        if abs(code) >= 99 and distance > np.ptp(rest) * (1 if repeated else 3):
            return float(code)
    return None
