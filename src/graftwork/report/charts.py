"""Which plots the page shows, with their captions, as SVG."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.figure import Figure

from graftwork.formula.results import SymbolicResult
from graftwork.report import plots
from graftwork.report.effects import Effect

_CHART, _PANEL = (3.9, 3.2), (3.7, 2.3)
_SVG_STYLE = {
    **{key: mpl.rcParamsDefault[key] for key in mpl.rcParamsDefault if key != "backend"},
    **plots.STYLE,
    "svg.fonttype": "none",
    "svg.hashsalt": "graftwork",
    "font.sans-serif": ["DejaVu Sans"],
}


class Chart(NamedTuple):
    title: str
    caption: str
    svg: Markup


@contextmanager
def _drawing() -> Iterator[None]:
    with mpl.rc_context(_SVG_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        yield


@_drawing()
def effect_panels(found: Sequence[Effect], is_share: bool) -> list[tuple[Effect, Markup]]:
    draw = partial(plots.draw_effect, among=found, is_share=is_share)
    return [(effect, _svg(partial(draw, effect=effect), _PANEL)) for effect in found]


@_drawing()
def charts_of(model: Any, X: Any, y: Any, X_val: Any, y_val: Any) -> list[Chart]:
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
