"""Which columns a law should be made of, as the best sum of terms so far suggests."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from graftwork.formula.expression import Expression, call
from graftwork.search.terms.leaves import are_tests
from graftwork.search.terms.models import Model, View
from graftwork.search.terms.task import Task

MAX_COLUMNS = 12
ROWS = 256
COVERED = 0.9  # of all that moves the sum, which a law must be able to use
IDLE = 0.05  # of the sum's error: a column that moves it by less
LOPSIDED = 0.25  # how much less a pair may move it together than against each other, or the reverse


class Columns(NamedTuple):
    expressions: list[Expression]
    mixing: np.ndarray  # makes them of the task's scaled leaves


def column_sets(task: Task, guide: Model, rows: View) -> list[Columns]:
    """Those that matter, and the same with pairs as differences or sums. Last come all, if few."""
    slopes, spreads = _slopes(guide, rows)
    effects = np.sqrt((slopes**2).mean(axis=1)) * spreads
    is_number = ~are_tests(task.leaves.expressions)
    order = np.arange(len(effects)) if task.rules.units else (-effects).argsort(kind="stable")
    usable = _independent([place for place in order.tolist() if is_number[place]], task, rows)
    if not task.rules.units and (effects[usable] ** 2).sum() < COVERED * (effects**2).sum():
        return []

    def plain(places: list[int]) -> Columns:
        mixing = (np.arange(len(effects)) == np.array(places)[:, None]) * task.leaves.scales
        return Columns([task.leaves.expressions[place] for place in places], mixing)

    is_needed = effects > IDLE * np.sqrt(guide.loss)
    if guard := task.leaves.space.guard:
        is_needed |= guard.holders.any(axis=1)
    needed = [place for place in usable if is_needed[place] or task.rules.units] or usable
    if not needed:
        return []
    sets = [plain(needed)]
    if paired := _paired(sets[0], slopes[needed] / task.leaves.scales[needed, None]):
        sets.append(paired)
    return sets + [plain(usable)] * (len(usable) > len(needed))


def _slopes(guide: Model, rows: View) -> tuple[np.ndarray, np.ndarray]:
    """Of the sum by each leaf, over a stretch that smooths its wiggles; and each leaf's spread."""
    columns = rows.columns[:, : min(ROWS, rows.width)].copy()
    columns[:] = rows.columns[:, np.linspace(0, rows.count - 1, columns.shape[1]).astype(int)]
    slopes, spreads = np.zeros(columns.shape), columns.std(axis=1)
    for place in guide.leaves:
        middle = columns[place].copy()
        ends = [
            np.clip(middle + side * spreads[place], middle.min(), middle.max())
            for side in (0.3, -0.3)
        ]
        scores = []
        for end in ends:
            columns[place] = end
            scores.append(guide.sums[0].scores(columns))
        columns[place] = middle
        slopes[place] = np.nan_to_num(
            (scores[0] - scores[1]) / (ends[0] - ends[1]), posinf=0, neginf=0
        )
    return slopes, spreads


def _independent(places: list[int], task: Task, rows: View) -> list[int]:
    """The first few of which none is a power product of the others."""
    chosen, basis = list[int](), [np.ones(rows.count) / np.sqrt(rows.count)]
    for place in places[: 4 * MAX_COLUMNS]:
        logs = np.log(np.abs(rows.columns[place, : rows.count]) + 1e-40)
        rest = logs - (np.array(basis) @ logs) @ np.array(basis)
        if len(chosen) < MAX_COLUMNS and (norm := np.linalg.norm(rest)) > 1e-6:
            chosen.append(place)
            basis.append(rest / norm)
    return sorted(chosen)


def _paired(columns: Columns, slopes: np.ndarray) -> Columns | None:
    """Where two slopes are everywhere opposite, or equal, only a difference or a sum matters."""
    offers = []
    for first, second in combinations(range(len(slopes)), 2):
        apart, together = (np.linalg.norm(slopes[first] + s * slopes[second]) for s in (-1, 1))
        if min(apart, together) < LOPSIDED * max(apart, together):
            offers.append(
                (min(apart, together) / max(apart, together), first, second, together > apart)
            )
    expressions, mixing = list(columns.expressions), columns.mixing.copy()
    taken, kept = set[int](), np.ones(len(slopes), bool)
    for _, first, second, is_sum in sorted(offers):
        if not taken & {first, second}:
            taken |= {first, second}
            expressions[first] = call(
                "add" if is_sum else "sub", expressions[first], expressions[second]
            )
            mixing[first] += mixing[second] if is_sum else -mixing[second]
            kept[second] = False
    return (
        Columns([e for e, keep in zip(expressions, kept, strict=True) if keep], mixing[kept])
        if taken
        else None
    )
