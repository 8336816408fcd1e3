"""Whether a column can be an input or the target, and why."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from graftwork.tables.hints import Task, annotated_numbers, guess_task, is_identifier, is_whole
from graftwork.tables.names import listing
from graftwork.tables.table import Table, TableError

MAX_CATEGORIES = 100
CONSTANT = "the same in every row"

Status = Literal["used", "encoded", "left out", "target", "groups", "weights", "time"]


@dataclass(frozen=True)
class ColumnRecord:
    name: str
    status: Status
    reason: str
    gaps: int = 0


def judge_input(table: Table, name: str, values: np.ndarray, insisted: bool) -> ColumnRecord:
    """Whether a column can be an input, and why."""
    gaps = int(pd.isna(values).sum())

    def left_out(reason: str) -> ColumnRecord:
        return ColumnRecord(name, "left out", reason, gaps)

    if gaps == len(values):
        return left_out("empty")
    if values.dtype == float:
        if np.fmin.reduce(values) == np.fmax.reduce(values) and not gaps and not insisted:
            return left_out(CONSTANT)
        if not insisted and _is_identifier(table, name, values):
            return left_out("an identifier (--keep uses it)")
        return ColumnRecord(name, "used", "numbers", gaps)
    distinct = pd.Series(values).nunique()
    if distinct == 1 and not gaps:
        return left_out(CONSTANT)
    if not insisted and distinct > 2 and distinct > 0.7 * (len(values) - gaps):
        reason = f"an identifier or free text ({distinct:,} different values)"
        if gaps * 2 > len(values):
            reason = f"text in only {len(values) - gaps:,} rows; fill it down if cells were merged"
        return left_out(annotated_numbers(values) or reason)
    if not insisted and distinct > MAX_CATEGORIES:
        reason = f"{distinct:,} categories (--keep uses more than {MAX_CATEGORIES})"
        return left_out(annotated_numbers(values) or reason)
    return ColumnRecord(name, "encoded", f"{distinct:,} categories", gaps)


def judge_target(
    table: Table, name: str, y: pd.Series, wanted: str | None, is_default: bool, insisted: bool
) -> tuple[np.ndarray, Task, str]:
    """The values to fit, the task (as `wanted`, if it is given), and why."""
    if wanted not in (None, "regression", "classification"):
        raise TableError("--task takes 'regression' or 'classification'.")

    def unsuitable(problem: str) -> TableError:
        names = list(table.cells)
        others = [
            other
            for other in dict.fromkeys([names[-1], *names[:1], *names[:-30:-1]])
            if other != name and table.kinds[other] == "number" and other not in table.faults
            if not _is_identifier(table, other, table.frame[other].to_numpy())
        ]
        hint = f", such as {listing(others[:3])}" if others else ""
        return TableError(f"The target {name!r} {problem}. Choose another with --target{hint}.")

    task: Task
    if y.dtype.kind == "M":
        raise unsuitable("holds dates")
    if y.dtype != float:
        if wanted == "regression":
            raise unsuitable(f"holds text, such as {y.iloc[0]!r}, but regression needs numbers")
        if is_default and not wanted and len(y) * 2 < len(table.lines):
            raise unsuitable(
                f"is the last column, but has text in only {len(y):,} rows, like remarks"
            )
        if y.nunique() * 2 > len(y) and (problem := annotated_numbers(y)):
            raise TableError(f"The target {name!r} holds {problem}.")
        values, task, why = y.to_numpy(object), "classification", "the target is text"
    else:
        values = y.to_numpy(copy=True)
        if not insisted and _is_identifier(table, name, values):
            raise unsuitable("looks like an identifier (--keep overrides this)")
        task, why = guess_task(name, values)
    if wanted:
        task, why = "regression" if wanted == "regression" else "classification", "--task"
    if task == "classification":
        classes = y.nunique()
        if classes < 2:
            raise unsuitable("has only one class")
        if classes > MAX_CATEGORIES or (classes > 2 and classes * 2 > len(y)):
            raise unsuitable(
                f"has {classes:,} different values in {len(y):,} rows: it looks like "
                f"{'a measurement' if y.dtype == float else 'an identifier'} rather than a class"
            )
        if y.dtype == float:  # scikit-learn takes fractions for a regression target
            whole = is_whole(values)
            values = values.astype(np.int64) if whole else values.astype(str).astype(object)
    return values, task, why


def _is_identifier(table: Table, name: str, values: np.ndarray) -> bool:
    first = name == next(iter(table.cells))
    if table.header is None:  # with few columns, a counter is more likely the x of y = f(x)
        return is_identifier("", values, first and len(table.cells) > 3, False)
    return is_identifier(name, values, first and not table.header[0].strip(), True)
