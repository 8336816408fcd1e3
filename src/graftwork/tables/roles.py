"""From a table to what a fit needs: inputs, a target, and an account of every column."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from graftwork.tables.hints import Task, suspected_code
from graftwork.tables.judging import ColumnRecord, Status, judge_input, judge_target
from graftwork.tables.labels import read_labels
from graftwork.tables.names import find_name, listing
from graftwork.tables.table import Table, TableError, frame_of


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns. Each is a name, else a 1-based position."""

    target: str | int | None = None  # None: the last column
    task: str | None = None
    ignore: Sequence[str | int] = ()
    groups: str | int | None = None
    weights: str | int | None = None
    time: str | int | None = None
    categorical: Sequence[str | int] = ()  # --categorical: categories, whatever they look like
    keep: Sequence[str | int] = ()  # --keep: inputs, though they look like identifiers


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that have a target, in the file's order."""

    X: pd.DataFrame  # float64 and text columns; gaps are NaN
    y: np.ndarray  # float64, or class labels: integers or strings
    task: Task
    task_reason: str
    target: str
    groups: np.ndarray | None  # an integer for each group
    weights: np.ndarray | None
    time: np.ndarray | None  # float64; dates are seconds since 1970
    lines: np.ndarray  # each row's line in the file
    dropped_rows: int
    columns: list[ColumnRecord]  # one for each column of the file, in order
    notes: list[str]


def prepare(table: Table, roles: Roles = Roles()) -> Dataset:
    """Give each column its role, drop the rows without a target, and say what was done."""
    names = list(table.cells)
    ignored, categorical, kept = (
        {find_name(name, names, f"--{option}") for name in getattr(roles, option)}
        for option in ("ignore", "categorical", "keep")
    )
    special = _special_columns(table, roles, ignored)
    role_of = {name: role for role, name in special.items()}
    target = special["target"]
    as_classes = roles.task == "classification" and target in table.faults
    y = _column(table, target, target in categorical or (as_classes and _few_values(table, target)))
    rows = np.flatnonzero(y.notna())
    dropped, notes = len(y) - len(rows), list(table.notes)
    if _ends_in_lone_target(table, target):
        rows = rows[:-1]
        notes.append(
            f"Skipped line {table.lines[-1]}, which holds only the target, as a total does."
        )
    if len(rows) < 2:
        raise TableError(
            f"The target {target!r} has a value in {len(rows)} row(s); a fit needs at least 2. "
            "Choose another column with --target."
        )
    labels, task, why = judge_target(
        table, target, y.iloc[rows], roles.task, roles.target is None, target in kept
    )

    inputs, records, numbers = {}, [], table.numbers()
    for name in names:
        if name in role_of:
            role = role_of[name]
            records.append(ColumnRecord(name, role, why if name == target else f"--{role}"))
        elif name in ignored:
            records.append(ColumnRecord(name, "left out", "--ignore"))
        elif table.kinds[name] == "date" and name not in categorical:
            records.append(ColumnRecord(name, "left out", "dates"))
        else:
            values = None if name in categorical else numbers.get(name)
            values = _column(table, name, name in categorical).array if values is None else values
            values = values if len(rows) == len(values) else values[rows]
            records.append(judge_input(table, name, values, name in kept or name in categorical))
            if records[-1].status != "left out":
                inputs[name] = values
    if not inputs:
        reasons = "; ".join(f"{r.name!r}: {r.reason}" for r in records[:8] if r.name != target)
        raise TableError(
            f"{table.source} has no column to predict {target!r} from"
            + (f" ({reasons})." if reasons else ". If it has several, give --separator.")
        )

    if dropped:
        notes.append(f"Dropped {dropped:,} row(s) without a value for {target!r}.")
    notes += _code_notes(inputs | {target: labels})
    dates = [r.name for r in records if (r.status, r.reason) == ("left out", "dates")]
    if dates and "time" not in special:
        notes.append(
            f"{dates[0]!r} holds dates. If the rows are a time series, random folds flatter the "
            f'formula: --time "{dates[0]}" validates forward in time.'
        )
    extra = {
        role: _side_column(table, name, role, rows)
        for role, name in special.items()
        if role != "target"
    }
    return Dataset(
        X=frame_of(inputs),
        y=labels,
        task=task,
        task_reason=why,
        target=target,
        groups=extra.get("groups"),
        weights=extra.get("weights"),
        time=extra.get("time"),
        lines=table.lines[rows],
        dropped_rows=dropped,
        columns=records,
        notes=notes,
    )


def _special_columns(table: Table, roles: Roles, ignored: set[str]) -> dict[Status, str]:
    names = list(table.cells)
    special: dict[Status, str] = {}
    options: tuple[Status, ...] = ("target", "groups", "weights", "time")
    for role in options:
        if (wanted := getattr(roles, role)) is not None:
            name = find_name(wanted, names, f"--{role}")
            if name in special.values() or (role == "target" and name in ignored):
                raise TableError(f"--{role}: column {name!r} already has another role.")
            special[role] = name
    if "target" not in special:
        free = [name for name in names if name not in ignored and name not in special.values()]
        if not free:
            raise TableError("No column is left to be the target.")
        special["target"] = free[-1]
    return special


def _column(table: Table, name: str, as_text: bool = False) -> pd.Series:
    if as_text:
        return read_labels(table.cells[name], table.options.missing)[0]
    if name in table.faults:
        raise TableError(table.faults[name])
    return table.frame[name]


def _ends_in_lone_target(table: Table, target: str) -> bool:
    """Whether the last row, and no other, has a number for the target and nothing else."""
    others = (table.frame[name] for name in table.cells if name != target)
    if table.kinds[target] != "number" or any(pd.notna(column.iloc[-1]) for column in others):
        return False
    filled = table.frame.notna()
    alone = (filled[target] & (filled.sum(axis=1) == 1)).to_numpy()
    return bool(alone[-1] and alone.sum() == 1)


def _few_values(table: Table, name: str) -> bool:
    """Labels such as 1, 2, 3+ each recur; a stray word does not."""
    return bool(table.frame[name].value_counts().min() > 2)


def _side_column(table: Table, name: str, role: str, rows: np.ndarray) -> np.ndarray:
    """The groups, weights or times of the rows."""
    column = _column(table, name, role == "groups" and name in table.faults).iloc[rows]

    def refuse(wrong: pd.Series, problem: str) -> None:
        if wrong.any():
            raise TableError(f"{table.place(rows[wrong.argmax()], name)}: --{role} {problem}.")

    refuse(column.isna(), "needs a value in every row")
    if role == "groups":
        if column.nunique() < 2:
            raise TableError(f"--groups: column {name!r} holds only one group.")
        return pd.factorize(column)[0]
    if role == "time" and column.dtype.kind == "M":
        return (column - pd.Timestamp(0).as_unit("s")).dt.total_seconds().to_numpy(copy=True)
    if column.dtype != float:
        refuse(column.notna(), "needs numbers" + (" or dates" if role == "time" else ""))
    if role == "weights":
        refuse(column < 0, "cannot be negative")
        if not column.any():
            raise TableError(f"--weights: every weight in column {name!r} is zero.")
    return column.to_numpy(copy=True)


def _code_notes(columns: dict[str, np.ndarray]) -> list[str]:
    holders = defaultdict(list)
    for name, values in columns.items():
        if values.dtype == float and (code := suspected_code(values)) is not None:
            holders[code].append(name)
    return [
        f"{code:.10g} lies far from the other values in {listing(names, 4)}. "
        f"If it marks a missing value, give --missing={code:.10g}."
        for code, names in holders.items()
    ]
