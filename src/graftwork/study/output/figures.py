"""A study's figures. Most have a panel for each block."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from graftwork.report.plots import ACCENT, GREY, MAIN, PALETTE
from graftwork.study.definition import MEAN
from graftwork.study.output import statistics
from graftwork.study.output.analysis import LABELS, Analysis, Block, Ranking

MAX_PANELS = 36  # in one figure
FEW = 5  # methods, which can each have a colour

Panel = Callable[[Axes, Analysis, Block], None]


class Drawing(NamedTuple):
    name: str  # of its files
    title: str
    figure: Figure
    note: str = ""


def by_method(analysis: Analysis) -> Iterator[Drawing]:
    is_sweep = analysis.shares is not None
    note = "Solid or filled: median. Dashed or hollow: mean, which outliers may push out of view."
    measures = ["test_error", "overfitting", "generation", "cost", "equal_cost_error", "size"]
    for measure in measures if is_sweep else [*measures[:2], "size", "mean_size", "seconds"]:
        if analysis.has(measure):
            panel = partial(_sweep if is_sweep else _dots, measure=measure)
            yield from _grids(analysis, measure, LABELS[measure], note, panel, listed=not is_sweep)
    note = "Whiskers reach 1.5 times the box's width, and runs beyond them are not drawn."
    yield from _grids(analysis, "boxes", "Spread of the test error", note, _boxes, listed=True)


def by_generation(analysis: Analysis) -> Iterator[Drawing]:
    titles = {
        "test_error": "Test error as the run goes on",
        "train_error": "Training error as the run goes on",
        "vanneschi": "Overfitting as the run goes on (Vanneschi's measure)",
    }
    note = (
        "Medians over runs, for the model that would be returned at that point. Among many "
        "methods the references and the other one with the least final test error are coloured."
    )
    for measure, title in titles.items() if analysis.median_curves else ():
        panel = partial(_curves, measure=measure)
        yield from _grids(analysis, f"curves {measure}", title, note, panel, listed=False)


def critical_difference(ranking: Ranking) -> Drawing:
    ranks, rows = ranking.ranks.to_numpy(), np.arange(len(ranking.ranks))
    figure = Figure((7.5, 1.2 + 0.23 * len(ranks)), layout="constrained")
    axes, bars = figure.subplots(1, 2, sharey=True, width_ratios=[5, 1])
    half = ranking.difference / 2
    axes.hlines(rows, ranks - half, ranks + half, GREY, linewidth=1.2)
    axes.plot(ranks, rows, "o", color=MAIN, markersize=5)
    axes.set_yticks(rows, ranking.ranks.index)
    axes.set(ylim=(len(ranks) - 0.4, -0.6), xlabel=f"Mean rank, {ranking.name} (1 is best)")
    axes.grid(axis="y", color="#eef1f2")
    cliques = statistics.cliques(ranks, ranking.difference)
    for place, (first, last) in enumerate(cliques):
        bars.plot([place, place], [first, last], color=ACCENT, linewidth=2.5)
    bars.set_xlim(-1, max(len(cliques), 4))
    bars.axis("off")
    note = (
        f"Each grey line is as long as Nemenyi's critical difference, {ranking.difference:.2f}. "
        "An orange bar joins methods that do not differ significantly."
    )
    title = f"Critical differences, {ranking.name}"
    return Drawing(f"ranks {ranking.name}", title, figure, note)


def _grids(
    analysis: Analysis, name: str, title: str, note: str, panel: Panel, listed: bool
) -> Iterator[Drawing]:
    """`listed` panels have a row for each method."""
    n_settings = len({block.setting for block in analysis.blocks})
    columns = n_settings if 2 <= n_settings <= 4 else min(len(analysis.blocks), 4 if listed else 3)
    height = 0.9 + 0.17 * len(analysis.methods) if listed else 2.2
    for first in range(0, len(analysis.blocks), MAX_PANELS):
        blocks = analysis.blocks[first : first + MAX_PANELS]
        rows = -(-len(blocks) // columns)
        figure = Figure((min(11, 1 + 4.6 * columns), rows * height), layout="constrained")
        grid = figure.subplots(rows, columns, squeeze=False, sharey=listed).ravel()
        for axes, block in zip(grid, blocks, strict=False):
            axes.set_title(block.title, fontsize=10, loc="left")
            panel(axes, analysis, block)
            axes.tick_params(labelsize=8)
            if listed:
                axes.set_yticks(range(len(analysis.methods)), analysis.methods)
                axes.set_ylim(len(analysis.methods) - 0.4, -0.6)
                axes.xaxis.set_major_locator(MaxNLocator(4))
        for axes in grid[len(blocks) :]:
            axes.remove()
        (figure.supxlabel if listed else figure.supylabel)(title, fontsize=10)
        yield Drawing(f"{name} {first or ''}", title, figure, note)


def _span(essential: np.ndarray, optional: np.ndarray) -> tuple[float, float]:
    """Limits around the essential values, and those of the others that would not flatten them."""
    values = essential[np.isfinite(essential)]
    if not len(values):
        return 0.0, 1.0
    low, high = values.min(), values.max()
    reach = 1.5 * (high - low) or 0.1 * abs(high) or 1.0
    values = np.append(values, optional[(optional > low - reach) & (optional < high + reach)])
    margin = 0.08 * (np.ptp(values) or reach)
    return values.min() - margin, values.max() + margin


def _sweep(axes: Axes, analysis: Analysis, block: Block, measure: str) -> None:
    assert analysis.shares is not None
    shares = analysis.shares.to_dict()
    found = block.runs.groupby("method")[measure].agg(["median", "mean"])
    found["share"] = [shares.get((block.dataset, block.setting, name)) for name in found.index]
    swept, level = found[found["share"] > 0].sort_values("share"), found[found["share"] == 0]
    for statistic, style in ("median", "-"), ("mean", "--"):
        stopped = f"{analysis.references[0]}, stopped at the cost of validating this share"
        label = {"median": stopped if measure == "equal_cost_error" else "validated"}.get(statistic)
        axes.plot(100 * swept["share"], swept[statistic], f".{style}", color=MAIN, label=label)
        for name, value in level[statistic].items():
            axes.axhline(value, color=ACCENT, linestyle=style, label=label and name)
    if measure in ("test_error", "equal_cost_error") and MEAN in found.index:
        baseline = block.runs.loc[block.runs["method"] == MEAN, "test_error"].median()
        found.loc[MEAN, "mean"] = baseline
        found.loc[MEAN, "median"] = baseline if block.task == "regression" else np.nan
        axes.axhline(baseline, color=GREY, linestyle=":", label="predicting the mean")
    else:
        found = found.drop(index=MEAN, errors="ignore")
    axes.set_ylim(_span(found["median"].to_numpy(), found["mean"].to_numpy()))
    axes.set_xlabel("Population validated (%)", fontsize=8)
    if block is analysis.blocks[0]:
        axes.figure.legend(loc="outside upper center", ncols=3)


def _dots(axes: Axes, analysis: Analysis, block: Block, measure: str) -> None:
    found = block.runs.groupby("method")[measure].agg(["median", "mean"]).reindex(analysis.methods)
    rows = np.arange(len(found))
    axes.plot(found["mean"], rows, "o", color=GREY, markerfacecolor="none", markersize=5)
    axes.plot(found["median"], rows, "o", color=MAIN, markersize=4)
    axes.set_xlim(_span(found["median"].to_numpy(), found["mean"].to_numpy()))
    axes.grid(axis="y", color="#eef1f2")


def _boxes(axes: Axes, analysis: Analysis, block: Block) -> None:
    groups = block.runs[np.isfinite(block.runs["test_error"])].groupby("method")["test_error"]
    if len(groups):
        axes.boxplot(
            [errors for _, errors in groups],
            positions=[analysis.methods.index(name) for name, _ in groups],
            orientation="horizontal",
            widths=0.6,
            showfliers=False,
            showcaps=False,
            manage_ticks=False,
            boxprops={"color": MAIN},
            whiskerprops={"color": GREY},
            medianprops={"color": ACCENT, "linewidth": 1.6},
        )


def _curves(axes: Axes, analysis: Analysis, block: Block, measure: str) -> None:
    curves = analysis.median_curves.get((block.dataset, block.setting), {})
    if not curves:
        return
    coloured = list(curves)
    if len(curves) > FEW:
        others = [method for method in curves if method not in analysis.references] or coloured
        best = min(others, key=lambda method: curves[method]["test_error"].iloc[-1])
        coloured = list(dict.fromkeys([*analysis.references, best]))[:FEW]
    by_cost = bool(analysis.results.manifest["budget"])
    for method, curve in curves.items():
        x = curve["cost"] if by_cost else curve.index
        if method in coloured:
            colour = [ACCENT, MAIN, *PALETTE[2:]][coloured.index(method)]
            axes.plot(x, curve[measure], color=colour, linewidth=1.3, label=method, zorder=3)
        else:
            axes.plot(x, curve[measure], color="#c9d0d4", linewidth=0.7)
    late = [curve[measure].to_numpy()[len(curve) // 20 :] for curve in curves.values()]
    early = [curve[measure].to_numpy() for curve in curves.values()]
    axes.set_ylim(_span(np.concatenate(late), np.concatenate(early)))
    axes.set_xlabel("Rows evaluated" if by_cost else "Generation", fontsize=8)
    if len(curves) > FEW or block is analysis.blocks[0]:
        axes.legend(fontsize=8)
