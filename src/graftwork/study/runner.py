"""Runs whatever a study still lacks."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from graftwork.estimators import checks, tree_settings
from graftwork.estimators.tree import TreeGP
from graftwork.search.tree.validation import TrainingBest
from graftwork.study import datasets, executors, plan, splitting
from graftwork.study.datasets import Data
from graftwork.study.definition import Study, load_study
from graftwork.study.fingerprint import describe
from graftwork.study.ledger import FILE, open_ledger
from graftwork.study.plan import Cell
from graftwork.study.results import Results


def run_study(
    study: Study | str | Path,
    out: str | Path,
    *,
    data: str | Path | None = None,
    runs: int | None = None,
    seed: int | None = None,
    jobs: int = -1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Results:
    """Run a study into the folder `out`, or resume it there.

    `data` is a folder of local copies of the tables. `progress` is told how many tasks are done,
    and how many there were to do.
    """
    study = study if isinstance(study, Study) else load_study(study)
    given = {name: value for name, value in [("runs", runs), ("seed", seed)] if value is not None}
    study = msgspec.structs.replace(study, **given)
    workers, folder = checks.thread_count(jobs), Path(out)
    if not (folder / FILE).exists() and any((folder / name).exists() for name in Results.FILES):
        raise ValueError(f"{folder} holds files that a study would overwrite. Choose another.")
    copies = None if data is None else Path(data)
    tables = {source.name: datasets.load(source, copies) for source in study.sources()}
    cells = plan.cells(study, tables)
    folder.mkdir(parents=True, exist_ok=True)
    with open_ledger(folder, create=True) as ledger:
        ledger.set_manifest(_manifest(study, tables, cells))
        tasks = plan.tasks(study, cells, ledger.done())
        if scheduler and tasks:
            outcomes = executors.on_cluster(tasks, tables, scheduler)
        elif workers > 1:
            outcomes = executors.in_processes(tasks, tables, min(workers, len(tasks)))
        else:
            outcomes = executors.in_this_process(tasks, tables)
        tell = progress or (lambda done, total: None)
        tell(0, len(tasks))
        with closing(outcomes):
            for done, finished in enumerate(outcomes, 1):
                ledger.add(finished)
                tell(done, len(tasks))
    return Results(folder)


def _manifest(study: Study, tables: Mapping[str, Data], cells: Sequence[Cell]) -> dict[str, Any]:
    """All that reading the results needs, as plain data."""
    credits = {source.name: source.credit for source in study.sources()}
    return {
        "title": study.title,
        "runs": study.runs,
        "seed": study.seed,
        "budget": study.budget,
        "report": msgspec.to_builtins(study.report),
        "settings": describe(study.grid()),
        "methods": [method.name for method in study.all_methods()],
        "datasets": [
            {
                "dataset": name,
                "task": data.task,
                "rows": len(data.y),
                "inputs": len(data.columns),
                "split": splitting.counts(data, study.split),
                "fill": data.fill,
                "scale": data.scale,
                "notes": " ".join(data.notes),
                "credit": credits[name],
            }
            for name, data in tables.items()
        ],
        "cells": [
            {
                **{name: getattr(cell, name) for name in ("dataset", "setting", "method", "key")},
                "pool": cell.pool,
                "evolution": cell.evolution,
                "validated_share": _validated_share(cell.model),
                "estimator": describe(cell.model),
            }
            for cell in cells
        ],
    }


def _validated_share(model: Any) -> float | None:
    """The share of the population that is validated, if it is fixed."""
    if not isinstance(model, TreeGP):
        return None
    rule = tree_settings.validation_rule(model.validate, model.population_size)
    if isinstance(rule, TrainingBest):
        return rule.count / model.population_size
    return None if rule else 0.0
