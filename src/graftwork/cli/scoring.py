"""`fit --test`: the formula's score on a file that had no part in the fit."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import r2_score

from graftwork.cli.predictions import cells_of
from graftwork.report import findings
from graftwork.tables import Dataset, NeededColumn, Table, match_columns, read_table


class TestScore(NamedTuple):
    source: str
    numbers: dict[str, Any]
    figures: list[findings.Figure]


class TestFile:
    """Read and matched before the search, so that a fault in it costs no time."""

    def __init__(self, path: str, training: Table, data: Dataset) -> None:
        table = read_table(path, replace(training.options, sheet=None))
        columns = {name: data.X[name] for name in data.X} | {data.target: data.y}
        needed = [
            NeededColumn(
                name,
                None if values.dtype.kind in "fi" else _labels(values),
                training.units.get(name),
            )
            for name, values in columns.items()
        ]
        frame = match_columns(table, needed, list(training.cells))
        self.source, self.target = table.source, data.target
        self.frame = frame[frame[data.target].notna()]
        if not len(self.frame):
            raise ValueError(f"{table.source} has no row with a value for {data.target!r}.")

    def score(self, model: Any) -> TestScore:
        formula, actual = model.formula_, self.frame[self.target].to_numpy()
        scores = formula.evaluate(cells_of(self.frame))
        known = np.isfinite(scores).all(axis=0)
        score = error = None
        if formula.classes:
            right = model.classes_[formula.class_indices(scores)] == actual
            score = float(np.mean(right & known))
        elif known.any():
            error = float(np.sqrt(np.mean((scores[0] - actual)[known] ** 2)))
            score = float(r2_score(actual[known], scores[0][known])) if known.sum() > 1 else None

        rows, lost = len(actual), int((~known).sum())
        fate = "count as wrong" if formula.classes else "are left out"
        remark = f"{lost:,} have no prediction and {fate}" if lost else ""
        figures = [
            findings.Figure(findings.score_name(formula), findings.score_text(formula, score))
        ]
        figures += [findings.Figure("RMSE", findings.rounded(error))] * (not formula.classes)
        figures.append(findings.Figure("Rows", f"{rows:,}", remark))
        numbers = {"rows": rows, "rows_without_prediction": lost, "score": score, "rmse": error}
        return TestScore(self.source, numbers, figures)


def _labels(values: Any) -> list[str]:
    return sorted(label for label in set(values) if isinstance(label, str))
