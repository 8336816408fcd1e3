"""The report: one HTML file with nothing to fetch."""

import io
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import matplotlib as mpl
from markupsafe import Markup
from matplotlib.figure import Figure

from graftwork.formula.export import excel
from graftwork.formula.export.html import HtmlPrinter
from graftwork.formula.files import write_atomically
from graftwork.formula.formula import Formula
from graftwork.formula.legend import domain_notes, legend, score_names
from graftwork.formula.results import SymbolicResult
from graftwork.report import findings, plots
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


class Chart(NamedTuple):
    title: str
    caption: str
    svg: Markup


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
    with mpl.rc_context(_SVG_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        charts = _charts(model, X, y, X_val, y_val)
        found = effects(result.formula, cells, MAX_EFFECTS)
        draw = partial(plots.draw_effect, among=found, is_share=bool(formula.classes))
        panels = [(effect, _svg(partial(draw, effect=effect), _PANEL)) for effect in found]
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
        charts=charts,
        panels=panels,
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


def _charts(model: Any, X: Any, y: Any, X_val: Any, y_val: Any) -> list[Chart]:
    def chart(title: str, caption: str, plot: Callable[..., Any], *rows: Any) -> Chart:
        return Chart(title, caption, _svg(lambda ax: plot(model, *rows, ax=ax), _CHART))

    result = model.result_
    if isinstance(result, SymbolicResult):
        rows, which = (None, None), "Each row was predicted by a search that had not seen it."
        if result.selected != result.default:
            which += f" That was at the default size, {result.front[result.default].formula.size}."
        advice = "Once the held-out error stops falling, a longer formula only fits noise."
        first = chart("Size against error", advice, plots.front)
    else:
        rows, which = (X_val, y_val), "These are the validation rows."
        if X_val is None:
            rows, which = (X, y), "These rows include those fitted, so new ones will do worse."
        advice = "The least error in each generation. A widening gap is overfitting."
        first = chart("Error by generation", advice, plots.history)
    if not result.formula.classes:
        scatter = "An even band around zero is good. A curve or a funnel is something missed."
        return [
            chart("Predicted against actual", which, plots.predicted, *rows),
            chart("Residuals", scatter, plots.residuals, *rows),
            first,
        ]
    charts = [chart("Which classes get confused", which, plots.confusion, *rows)]
    if result.formula.link != "threshold":
        honest = "On the line, probabilities mean what they say. Larger dots hold more rows."
        charts.append(chart("Calibration", honest, plots.calibration, *rows))
    return [*charts, first]


_CHART, _PANEL = (3.9, 3.2), (3.7, 2.3)
_SVG_STYLE = {
    **{key: mpl.rcParamsDefault[key] for key in mpl.rcParamsDefault if key != "backend"},
    **plots.STYLE,
    "svg.fonttype": "none",
    "svg.hashsalt": "graftwork",
    "font.sans-serif": ["DejaVu Sans"],
}


def _svg(draw: Callable[[Any], Any], size: tuple[float, float]) -> Markup:
    """Margins come from the lengths of the labels: a layout engine would draw everything twice."""
    figure = Figure(size, frameon=False)
    ax = figure.add_axes((0, 0, 1, 1), facecolor="none")
    draw(ax)
    widest = max(
        map(len, ax.yaxis.get_major_formatter().format_ticks(list(ax.get_yticks()))), default=0
    )
    left = 0.16 + 0.085 * widest + 0.22 * bool(ax.get_ylabel())
    is_slanted = any(tick.label1.get_rotation() for tick in ax.xaxis.majorTicks[:1])
    bottom = 0.45 if size == _PANEL else 0.8 if is_slanted else 0.54
    width, height = size
    box = left / width, bottom / height, 1 - (left + 0.2) / width, 1 - (bottom + 0.18) / height
    ax.set_position(box)
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
