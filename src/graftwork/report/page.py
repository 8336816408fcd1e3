"""The report: one HTML file with nothing to fetch."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from graftwork.formula.export import excel
from graftwork.formula.export.html import HtmlPrinter
from graftwork.formula.files import write_atomically
from graftwork.formula.formula import Formula
from graftwork.formula.legend import domain_notes, legend, score_names
from graftwork.formula.results import SymbolicResult
from graftwork.report import findings, plots
from graftwork.report.charts import charts_of, effect_panels
from graftwork.report.effects import effects
from graftwork.tables import ColumnRecord

MAX_EFFECTS = 9
MAX_ALTERNATIVE_SIZE = 400  # larger ones are listed, but not written out


@dataclass(frozen=True)
class Context:
    """What the command line knows about a fit, beyond the model."""

    source: str = ""
    validation: str = ""
    columns: Sequence[ColumnRecord] = ()
    notes: Sequence[str] = ()
    baselines: dict[str, float] = field(default_factory=dict)
    test: Sequence[findings.Figure] = ()
    test_source: str = ""


def write_report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    X_val: Any = None,
    y_val: Any = None,
    context: Context = Context(),
) -> None:
    """Write the report of a model that was fitted on X and y.

    Tree GP keeps no held-out predictions, so its plots show `X_val` or, without it, X.
    """
    result, formula, cells = model.result_, model.formula_, model._cells(X)
    is_symbolic = isinstance(result, SymbolicResult)
    found = effects(result.formula, cells, MAX_EFFECTS)
    shares = result.variable_shares if is_symbolic else {}
    varying = [c.name for c in model.columns_ if c.labels or c.low != c.high]
    is_unanimous = len(varying) > 1 and all(shares.get(name) == 1 for name in varying)
    short = findings.short_names(formula)
    shown = {effect.name for effect in found}
    page = _template().render(
        formula=formula,
        result=result,
        method=type(model).__name__,
        rows=cells.n_rows,
        context=context,
        findings=findings,
        baselines=_baselines(result, context),
        legend=legend(formula),
        short=short,
        domain_notes=domain_notes,
        equations=partial(_equations, score_names(formula), short),
        largest_written=MAX_ALTERNATIVE_SIZE,
        charts=charts_of(model, X, y, X_val, y_val),
        panels=effect_panels(found, bool(formula.classes)),
        response=plots.response_name(model),
        colours=list(zip(formula.classes, plots.PALETTE, strict=False)),
        shares={} if is_unanimous else shares,
        is_unanimous=is_unanimous,
        unplotted=[name for name in formula.variables if name not in shown],
        passed_over=[] if is_unanimous else _passed_over(shares, formula),
        columns=_columns(model, context),
        excel=_for_excel(formula),
    )
    write_atomically(path, page.encode())


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    folder = files(__package__)
    style = Markup(folder.joinpath("page.css").read_text("utf-8"))
    return environment.from_string(
        folder.joinpath("page.html").read_text("utf-8"), {"style": style}
    )


def _equations(
    names: list[str], short: dict[str, str], formula: Formula
) -> list[tuple[str, list[tuple[Markup, Markup]]]]:
    """Each score's name and terms. The printer has escaped the user's text."""
    terms = (HtmlPrinter().terms(score) for score in findings.abridged(formula, short).scores)
    marked = ([(Markup(sign), Markup(text)) for sign, text in each] for each in terms)
    return list(zip((short.get(name, name) for name in names), marked, strict=True))


def _baselines(result: findings.Result, context: Context) -> list[tuple[findings.Figure, float]]:
    """This formula and each baseline, with the length of its bar."""
    if isinstance(result, SymbolicResult):
        own, scores = result.front[result.selected].cv_score, result.baseline_scores
    else:
        own, scores = result.validation_score or 0.0, context.baselines
    figures = findings.baselines(result.formula, scores)
    lengths = [own, *(scores[key] for key in ("linear", "mean") if key in scores)]
    first = findings.Figure("This formula", findings.score_text(result.formula, own))
    return [(f, max(0.0, v)) for f, v in zip([first, *figures], lengths, strict=True) if figures]


def _passed_over(shares: dict[str, float], formula: Formula) -> list[str]:
    used = set(formula.variables)
    often = [name for name, share in shares.items() if share >= 0.4 and name not in used]
    return sorted(often, key=lambda name: -shares[name])[:12]


def _columns(model: Any, context: Context) -> list[tuple[str, str, str]]:
    """Each column's name, its role and what it held. Those in the formula come first."""
    used, rows = set(model.formula_.variables), []
    gaps = {record.name: record.gaps for record in context.columns}
    for column in sorted(model.columns_, key=lambda column: column.name not in used):
        if column.labels is None:
            held = f"{findings.rounded(column.low, 6)} to {findings.rounded(column.high, 6)}"
        else:
            more = len(column.labels) - 6
            held = ", ".join(column.labels[:6]) + (f" and {more:,} more" if more > 0 else "")
        if column.has_gaps:
            held += (
                f"; {gaps[column.name]:,} missing" if gaps.get(column.name) else "; some missing"
            )
        rows.append((column.name, "in the formula" if column.name in used else "not chosen", held))
    others = [r for r in context.columns if r.status not in ("used", "encoded")]
    rows[len(used) : len(used)] = [(r.name, r.status, r.reason) for r in others]
    return rows


def _for_excel(formula: Formula) -> dict[str, Any] | None:
    try:
        text = formula.to_excel()
    except excel.TooLargeError:
        return None
    return {"text": text, "cells": excel.cell_key(formula), "row": formula.table.sheet.first_row}
