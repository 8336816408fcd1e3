"""The report's figures, for any fitted estimator. Each returns what it drew on.

Those that compare predictions with the truth show the search's out-of-fold rows. Given `X` and
`y`, as they must be for tree GP, they show those rows instead.
"""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NamedTuple, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, PercentFormatter

from graftwork.formula.formula import Formula
from graftwork.formula.results import SymbolicResult, TreeResult
from graftwork.report import findings
from graftwork.report.effects import Effect, responses
from graftwork.report.effects import effects as find_effects

MAX_POINTS = 2000
MAX_CLASSES = 12  # with a line or a count of their own
MAIN, ACCENT, GREY = "#17657d", "#d9632b", "#8a959c"
PALETTE = [MAIN, ACCENT, "#5b9a3c", "#8c5fb0", "#c9a227", "#c2477d", "#4aa8d8", "#7a5540"]
PALETTE += ["#2f3a40", "#3fb59b", "#e08fa0", GREY]
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a column may be called "$ per kg ($)"
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b4bdc2",
    "axes.labelcolor": "#39444a",
    "xtick.color": "#b4bdc2",
    "ytick.color": "#b4bdc2",
    "xtick.labelcolor": "#55626a",
    "ytick.labelcolor": "#55626a",
    "legend.frameon": False,
    "legend.fontsize": 9,
}

Arguments = ParamSpec("Arguments")


def _styled(plot: Callable[Arguments, Any]) -> Callable[Arguments, Any]:
    @wraps(plot)
    def styled(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Any:
        with mpl.rc_context(STYLE):
            return plot(*arguments, **keywords)

    return styled


def _new_figure(**options: Any) -> Any:
    from matplotlib import pyplot  # so that it shows in a notebook

    return pyplot.subplots(layout="constrained", **options)


def _axes(ax: Axes | None, x: str, y: str) -> Axes:
    ax = ax or _new_figure(figsize=(5.5, 4))[1]
    ax.set(xlabel=_short(x, 44), ylabel=_short(y, 38))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.ticklabel_format(scilimits=(-3, 5))
    return ax


def _short(text: object, most: int) -> str:
    text = " ".join(str(text).split())
    return text if len(text) <= most else text[: most - 1] + "…"


def _named(kind: str, model: Any) -> str:
    return f"{kind} {model.target_name_}" if len(model.target_name_) <= 30 else kind


def _log_if_wide(ax: Axes, axis: str, values: np.ndarray) -> None:
    values = values[np.isfinite(values)]
    if len(values) and values.min() > 0 and values.max() > 30 * values.min():
        ax.set(**{f"{axis}scale": "log"})
        ruler = getattr(ax, f"{axis}axis")
        ruler.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ruler.set_minor_formatter(NullFormatter())


def _result(model: Any, kind: type, plot: str) -> Any:
    if not isinstance(model.result_, kind):
        owners = "tree GP" if kind is TreeResult else "SymbolicRegressor and SymbolicClassifier"
        raise ValueError(f"The {plot} plot is only for {owners}.")
    return model.result_


class _Outcomes(NamedTuple):
    actual: np.ndarray  # values, or positions among the classes
    predicted: np.ndarray  # values, or a column of probabilities for each class


def _outcomes(model: Any, X: Any, y: Any, of_classes: bool) -> _Outcomes:
    formula: Formula = model.result_.formula
    if bool(formula.classes) != of_classes:
        raise ValueError(f"This plot is for {'classifiers' if of_classes else 'regressors'}.")
    if X is None and y is None and isinstance(model.result_, SymbolicResult):
        held = model.result_.out_of_fold
        actual, predicted = np.array(held.actual), np.array(held.predicted, float)
    elif X is None or y is None:
        raise ValueError("Pass both X and y: the rows to compare predictions on.")
    else:
        sample = model._sample(X, y)
        actual, predicted = sample.y, responses(formula, sample.cells)
        if of_classes and formula.link != "softmax":
            predicted = np.hstack([1 - predicted, predicted])
    predicted = predicted.reshape(len(actual), len(formula.classes) or 1)
    rows = np.flatnonzero(np.isfinite(predicted).all(axis=1))
    if of_classes:
        return _Outcomes(actual[rows].astype(int), predicted[rows])
    rows = np.random.default_rng(0).permutation(rows)[:MAX_POINTS]
    return _Outcomes(actual[rows], predicted[rows, 0])


def _dots(ax: Axes, x: np.ndarray, y: np.ndarray) -> None:
    alpha = float(np.clip(12 / math.sqrt(len(x) + 1), 0.3, 0.85))
    ax.plot(x, y, "o", color=MAIN, alpha=alpha, markersize=3.6 if len(x) > 300 else 5, mew=0)


@_styled
def front(model: Any, *, ax: Axes | None = None) -> Axes:
    """Size against error, with the selected formula marked."""
    result = _result(model, SymbolicResult, "size")
    sizes, trained, validated = np.array(
        [(c.formula.size, c.train_error, c.validated_error) for c in result.front]
    ).T
    ax = _axes(ax, "Size of the formula", findings.error_name(result.formula))
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    ax.plot(sizes, trained, "o--", color=GREY, markersize=3, lw=1, label="Training rows")
    ax.plot(sizes, validated, "o-", color=MAIN, markersize=4, label="Held-out rows")
    pick = sizes[result.selected], validated[result.selected]
    ax.plot(*pick, "o", mfc="none", mec=ACCENT, mew=2, markersize=12, label="This formula")
    ax.margins(0.07)
    if sizes.max() > 200:
        _log_if_wide(ax, "x", sizes)
    _log_if_wide(ax, "y", np.append(trained, validated))
    ax.legend(loc="upper right")
    return ax


@_styled
def history(model: Any, *, ax: Axes | None = None) -> Axes:
    """Tree GP's best training and validation errors in each generation."""
    result = _result(model, TreeResult, "history")
    names = "generation", "train_error", "validation_error"
    if not set(names) <= set(result.history):
        raise ValueError("This model holds no history of its errors.")
    table = {name: np.array(result.history[name], float) for name in names}
    ax = _axes(ax, "Generation", findings.error_name(result.formula))
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    curves = [("train_error", GREY, "Training rows"), ("validation_error", MAIN, "Validation rows")]
    for name, colour, label in curves:
        if (known := np.isfinite(table[name])).any():
            ax.plot(table["generation"][known], table[name][known], c=colour, lw=1.2, label=label)
    error = result.train_error if result.validation_error is None else result.validation_error
    ax.plot(
        result.generation, error, "o", mfc="none", mec=ACCENT, mew=2, ms=12, label="This formula"
    )
    _log_if_wide(ax, "y", np.append(table["train_error"], table["validation_error"]))
    ax.legend(loc="upper right")
    return ax


@_styled
def predicted(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Predicted against actual values."""
    actual, values = _outcomes(model, X, y, of_classes=False)
    ax = _axes(ax, _named("Actual", model), "Predicted")
    if len(actual):
        ends = [actual.min(), actual.max()]
        ax.plot(ends, ends, color=ACCENT, lw=1.2, zorder=3)
    _dots(ax, actual, values)
    return ax


@_styled
def residuals(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Actual minus predicted, against predicted values."""
    actual, values = _outcomes(model, X, y, of_classes=False)
    ax = _axes(ax, _named("Predicted", model), "Actual minus predicted")
    ax.axhline(0, color=ACCENT, lw=1.2, zorder=3)
    _dots(ax, values, actual - values)
    return ax


@_styled
def confusion(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """How often each class was taken for each. The shade is the share of the actual class."""
    actual, chances = _outcomes(model, X, y, of_classes=True)
    n = chances.shape[1]
    counts = np.bincount(actual * n + chances.argmax(axis=1), minlength=n * n).reshape(n, n)
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    ax = _axes(ax, "Predicted", "Actual")
    shades = LinearSegmentedColormap.from_list("", ["#f3f7f8", MAIN])
    edges = np.arange(n + 1) - 0.5
    ax.pcolormesh(edges, edges, shares, cmap=shades, vmin=0, vmax=1, ec="white", lw=8 / n**2)
    shown = range(0, n, math.ceil(n / MAX_CLASSES))
    labels = [_short(model.classes_[k], 12) for k in shown]
    slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(shown, labels, **(slanted if len(labels) * max(map(len, labels)) > 36 else {}))
    ax.set_yticks(shown, labels)
    ax.invert_yaxis()
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    for row, column in np.argwhere((counts > 0) | (n <= 4)) if n <= MAX_CLASSES else ():
        colour = "white" if shares[row, column] > 0.55 else "#22303a"
        look: dict[str, Any] = {"ha": "center", "va": "center", "size": 12 if n <= 4 else 8}
        ax.text(column, row, f"{counts[row, column]:,}", color=colour, **look)
    return ax


@_styled
def calibration(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Stated probabilities against what happened: of the second class, or of the likeliest."""
    if model.result_.formula.link == "threshold":
        raise ValueError("Tree GP gives no probabilities to calibrate.")
    actual, chances = _outcomes(model, X, y, of_classes=True)
    if chances.shape[1] == 2:
        stated, happened = chances[:, 1], actual == 1
        ax = _axes(
            ax, f"Stated probability of {model.classes_[1]}", f"Share that were {model.classes_[1]}"
        )
    else:
        stated, happened = chances.max(axis=1), chances.argmax(axis=1) == actual
        ax = _axes(ax, "Stated probability of the predicted class", "Share that were right")
    n_bins = 10 if len(stated) >= 1500 else 5
    bins = np.minimum((stated * n_bins).astype(int), n_bins - 1)
    counts = np.bincount(bins)
    x, shares = (np.bincount(bins, v)[counts > 0] / counts[counts > 0] for v in (stated, happened))
    ax.plot([0, 1], [0, 1], color=ACCENT, lw=1.2)
    ax.plot(x, shares, color=MAIN, lw=1)
    ax.scatter(x, shares, 12 + 260 * counts[counts > 0] / len(stated), MAIN, zorder=3)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def response_name(model: Any) -> str:
    formula = model.result_.formula
    if formula.link in ("identity", "softmax"):
        return "Probability" if formula.classes else model.target_name_
    lead = "Probability of" if formula.link == "logistic" else "Share predicted"
    return f"{lead} {formula.classes[1]}"


def draw_effect(ax: Axes, effect: Effect, among: Sequence[Effect], is_share: bool) -> None:
    """On the same vertical scale as those that it stands `among`."""
    _axes(ax, "", "")
    is_text = effect.grid.dtype == object
    x = np.arange(len(effect.grid)) if is_text else effect.grid
    look = "o" if is_text else "o-" if len(x) <= 24 else "-"
    for curve, colour in zip(effect.curves.T, PALETTE, strict=False):
        ax.plot(x, curve, look, color=colour, lw=2, markersize=7 if is_text else 3.5)
    if is_text:
        labels = ["(gap)" if label is None else _short(label, 11) for label in effect.grid]
        crowded = len(labels) * max(map(len, labels)) > 26
        slant: dict[str, Any] = {"rotation": 30, "ha": "right", "size": 8} if crowded else {}
        ax.set_xticks(x, labels, **slant)
        ax.set_xlim(-0.5, len(x) - 0.5)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        seen = np.unique(effect.seen[(effect.seen >= x[0]) & (effect.seen <= x[-1])])
        foot = ax.get_xaxis_transform()
        ax.plot(seen, np.full(len(seen), 0.02), "|", color=GREY, ms=5, mew=0.5, transform=foot)
    values = np.concatenate([other.curves.ravel() for other in among])
    values = np.append(values[np.isfinite(values)], [0, 1] if is_share else [])
    if len(values) and (span := np.ptp(values)) > 1e-12 * np.abs(values).max():
        ax.set_ylim(values.min() - 0.09 * span, values.max() + 0.06 * span)
    if is_share:
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.grid(axis="y", color="#e9edef")


@_styled
def effects(model: Any, X: Any, most: int = 9) -> Any:
    """A figure of the mean prediction on X as each of the `most` strongest variables moves."""
    found = find_effects(model.result_.formula, model._cells(X), most)
    if not found:
        raise ValueError("The formula is a constant: no variable has an effect.")
    across = min(3, len(found))
    down = math.ceil(len(found) / across)
    figure, grid = _new_figure(
        nrows=down, ncols=across, figsize=(3.3 * across, 2.6 * down), squeeze=False
    )
    classes = model.result_.formula.classes
    for ax, effect in zip(grid.flat, found, strict=False):
        draw_effect(ax, effect, found, bool(classes))
        ax.set_xlabel(_short(effect.name, 36))
    for ax in grid.flat[len(found) :]:
        ax.remove()
    figure.supylabel(response_name(model), size=10)
    if len(classes) > 2:
        labels = [str(label) for label in classes[:MAX_CLASSES]]
        figure.legend(grid.flat[0].lines[: len(labels)], labels, loc="outside right upper")
    return figure


@_styled
def steadiness(model: Any, most: int = 15, *, ax: Axes | None = None) -> Axes:
    """The share of folds whose own formula used each variable. Grey ones are not in this one."""
    result = _result(model, SymbolicResult, "steadiness")
    used = set(result.formula.variables)
    shares = dict.fromkeys(result.formula.variables, 0.0) | result.variable_shares
    names = [name for name in shares if shares[name] or name in used]
    names = sorted(names, key=lambda name: (-shares[name], name not in used))[:most]
    ax = _axes(ax, "Share of folds that chose it", "")
    if not names:
        ax.text(0.5, 0.5, "No fold chose a variable", ha="center", transform=ax.transAxes)
    colours = [MAIN if name in used else GREY for name in names]
    ax.barh(range(len(names)), [shares[name] for name in names], 0.6, color=colours)
    ax.set_yticks(range(len(names)), [_short(name, 24) for name in names])
    ax.set(xlim=(0, 1), ylim=(max(1, len(names)) - 0.4, -0.6))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax
