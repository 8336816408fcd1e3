"""What `fit` prints, for people and for scripts."""

import shutil
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from graftwork.cli.scoring import TestScore
from graftwork.cli.terminal import aligned
from graftwork.cli.training import Trained
from graftwork.formula.formula import Formula
from graftwork.formula.legend import equations, legend
from graftwork.formula.printing import number_text
from graftwork.formula.results import SymbolicResult
from graftwork.report import findings
from graftwork.tables import Dataset, Table

MAX_NAMES = 20  # in one list; the report and --json have them all
MAX_LINES = 80  # of a formula
INTERRUPTED = "The search was interrupted. This is the best formula that it had found."


class Outcome(NamedTuple):
    source: str
    data: Dataset
    trained: Trained
    test: TestScore | None


def _width() -> int:
    return min(120, max(60, shutil.get_terminal_size((100, 0)).columns - 1))


def _paragraph(text: str, lead: str = "") -> list[str]:
    first = f"  {lead:<10}" if lead else "  "
    indents = {"initial_indent": first, "subsequent_indent": " " * len(first)}
    return textwrap.wrap(text, _width(), break_on_hyphens=False, **indents)  # type: ignore[arg-type]


def _some(names: Sequence[str]) -> str:
    more = len(names) - MAX_NAMES
    return ", ".join(names[:MAX_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def what_was_read(table: Table, data: Dataset) -> list[str]:
    lines = [f"Read {table.source}: {len(data.y):,} rows"]
    lines += _paragraph(f"{data.target} ({data.task}: {data.task_reason})", "Target")
    by_status, by_reason = defaultdict(list), defaultdict(list)
    for record in data.columns:
        details = [record.reason] * (record.status == "encoded")
        details += [f"{record.gaps:,} missing"] * (record.gaps > 0)
        if record.status == "left out":
            by_reason[record.reason].append(record.name)
        else:
            by_status[record.status].append(
                record.name + f" ({', '.join(details)})" * bool(details)
            )
    for status in ("used", "encoded", "groups", "weights", "time"):
        lines += _paragraph(_some(by_status[status]), status.capitalize())
    for reason, names in by_reason.items():
        lines += _paragraph(f"{_some(names)}: {reason}", "Left out")
    return lines + [line for note in data.notes for line in _paragraph(note, "Note")]


def _warnings(trained: Trained) -> list[str]:
    return findings.warnings(trained.model.result_) + [INTERRUPTED] * trained.interrupted


def what_was_found(outcome: Outcome) -> list[str]:
    trained = outcome.trained
    result, formula = trained.model.result_, trained.model.formula_
    lines = ["", f"Formula (size {formula.size:,})", ""]
    written = equations(formula, _width() - 2)
    if len(written) > MAX_LINES:
        written = [
            *written[:10],
            f"... and {len(written) - 10:,} more lines: graftwork export prints them",
        ]
    lines += [f"  {line}" for line in written]
    if notes := legend(formula):
        lines += ["", *(line for note in notes for line in _paragraph(note))]
    for warning in _warnings(trained):
        lines += ["", *_paragraph(warning, "Warning")]

    figures, score = findings.figures(result), findings.score_name(formula)
    others = findings.baselines(formula, trained.baselines)
    figures[1:1] = [other._replace(name=f"  {other.name}") for other in others]
    figures[0] = figures[0]._replace(name=f"{score} of this formula") if others else figures[0]
    lines += ["", f"{findings.heading(result)}, {trained.validation}", *_table(figures, "<><")]
    lines += _paragraph(findings.verdict(result))
    if outcome.test:
        lines += ["", f"On {outcome.test.source}", *_table(outcome.test.figures, "<><")]
    return lines + _alternatives(result, formula)


def _table(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    return [f"  {line}" for line in aligned(rows, sides)]


def _alternatives(result: findings.Result, formula: Formula) -> list[str]:
    others = findings.alternatives(result)
    if len(others) < 2:
        return []
    rows = [["", "Size", findings.score_name(formula), findings.error_name(formula), "Formula"]]
    short = findings.short_names(formula)
    for other in others:
        mark = ">" * other.is_selected + "*" * other.is_given + "!" * (not other.is_proven)
        text = str(findings.abridged(other.formula, short)).replace("\n", "; ")
        rows.append([mark, str(other.size), other.score, other.error, text])
    width = _width()
    lines = [
        row if len(row) <= width else row[: width - 3] + "..." for row in _table(rows, "<>>><")
    ]
    if not all(other.is_proven for other in others):
        lines.append("  ! may have a pole near the data")
    for candidate in result.front if isinstance(result, SymbolicResult) else ():
        if candidate.given:
            values = (f"{name} = {number_text(v)}" for name, v in candidate.constants.items())
            lines += _paragraph(", ".join([f"* yours: {candidate.given}", *values]))
    return ["", "Shorter and longer formulas (give --size to predict or export)", *lines]


def what_was_saved(files: Sequence[Path]) -> list[str]:
    uses = [
        "for graftwork predict and export",
        "open it in a browser",
        "the formula, live in Excel",
    ]
    return ["", "Saved", *_table(list(zip(map(str, files), uses, strict=False)), "<<")]


def as_json(outcome: Outcome, files: Sequence[Path]) -> str:
    data, trained = outcome.data, outcome.trained
    result, formula = trained.model.result_, trained.model.formula_
    fields: dict[str, Any] = {
        "formula": str(formula),
        "size": formula.size,
        "legend": legend(formula),
        "task": data.task,
        "target": data.target,
        "classes": formula.classes or None,
        "rows": len(data.y),
        "dropped_rows": data.dropped_rows,
        "features": list(data.X.columns),
        "variables": formula.variables,
        "validation": trained.validation,
        **_scores(result),
        "baseline_scores": trained.baselines,
        "verdict": findings.verdict(result),
        "test": outcome.test and outcome.test.numbers,
        "warnings": _warnings(trained),
        "notes": data.notes,
        "columns": [asdict(record) for record in data.columns],
        "files": {path.stem.replace("formula", "workbook"): str(path) for path in files},
    }
    return msgspec.json.format(msgspec.json.encode(fields, enc_hook=lambda v: v.item())).decode()


def _scores(result: findings.Result) -> dict[str, Any]:
    if not isinstance(result, SymbolicResult):
        names = ["validation_score", "validation_error", "train_error", "generation"]
        return {"cv_score": None, **{name: getattr(result, name) for name in names}}
    names = ["cv_score", "cv_score_std", "validated_error", "train_error", "proven"]
    names += ["validated_loss", "given", "constants"]
    scores = [{name: getattr(candidate, name) for name in names} for candidate in result.front]
    front = [
        {"size": candidate.formula.size, "formula": str(candidate.formula), **own}
        for candidate, own in zip(result.front, scores, strict=True)
    ]
    return {**scores[result.selected], "front": front}
