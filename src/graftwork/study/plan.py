"""Cuts a study into cells, and the runs that those still lack into tasks."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from importlib import metadata
from typing import Any, NamedTuple

from graftwork.estimators import tree_settings
from graftwork.estimators.tree import TreeGP
from graftwork.study import models, splitting
from graftwork.study.datasets import Data
from graftwork.study.definition import Split, Study
from graftwork.study.fingerprint import describe, digest


class Cell(NamedTuple):
    """One method on one table in one setting."""

    dataset: str
    setting: str
    method: str
    model: Any
    pool: bool
    key: str  # equal only for cells whose runs are equal
    evolution: str  # equal for cells that can follow one evolution


class Task(NamedTuple):
    cells: tuple[Cell, ...]
    run: int
    split: Split
    seed: int


def version_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "unknown"


def cells(study: Study, tables: Mapping[str, Data]) -> list[Cell]:
    found = [cell for data in tables.values() for cell in _cells_of(study, data)]
    for name in study.settings:
        if not any(name in cell.model.get_params() for cell in found):
            raise ValueError(f"settings holds {name!r}, which no method has as a parameter.")
    return found


def _cells_of(study: Study, data: Data) -> Iterator[Cell]:
    n_train, n_validation, _ = splitting.counts(data, study.split)
    rows = data.name, data.X, data.y, data.columns, data.categories, data.task
    context = digest([rows, data.fill, data.scale, study.split, study.seed, study.share_evolutions])
    context += version_of("graftwork")
    for label, setting in study.grid().items():
        for method in study.all_methods():
            model = models.build(study, method, setting, data.task)
            if model is None:
                continue
            is_tree = isinstance(model, TreeGP)
            pool = not is_tree if method.pool is None else method.pool
            if is_tree and study.budget and model.max_cost is None:
                model.max_cost = study.budget * n_train
            described = describe(model)
            evolution = key = digest([context, pool, described])
            if is_tree and study.share_evolutions:
                # Without validation rows, a method that validates gives up training rows.
                rule = tree_settings.validation_rule(model.validate, model.population_size)
                described["state"]["validate"] = bool(rule) and (pool or not n_validation)
                evolution = digest([context, pool, described])
            yield Cell(data.name, label, method.name, model, pool, key, evolution)


def tasks(study: Study, cells: Sequence[Cell], done: Container[tuple[str, int]]) -> list[Task]:
    """Run by run, so that the pace is even and a study that is cut short is balanced."""
    groups: dict[tuple[int, str], dict[str, Cell]] = defaultdict(dict)
    for run in range(study.runs):
        for cell in cells:
            if (cell.key, run) not in done:
                groups[run, cell.evolution][cell.key] = cell
    return [
        Task(tuple(group.values()), run, study.split, study.seed)
        for (run, _), group in groups.items()
    ]
