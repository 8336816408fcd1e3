"""A study's tables."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graftwork.study.definition import MEAN
from graftwork.study.output import statistics
from graftwork.study.output.analysis import BLOCK, LABELS, Analysis, Block, Ranking


class Table(NamedTuple):
    name: str  # of its files
    title: str
    values: pd.DataFrame
    note: str = ""

    def shown(self) -> pd.DataFrame:
        return self.values.astype(object).map(short)


def short(value: Any) -> str:
    if isinstance(value, str):
        return value
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def datasets(analysis: Analysis) -> Table:
    frame = pd.DataFrame(analysis.results.manifest["datasets"]).set_index("dataset")
    frame["split"] = ["/".join(map(str, counts)) for counts in frame["split"]]
    note = "The split counts training, validation and test rows. Training rows set fill and scale."
    return Table("datasets", "Data sets", frame.loc[:, (frame != "").any()], note)


def methods(analysis: Analysis) -> Table:
    """What all tree GP methods have in common, then each method's own parameters."""
    cells = analysis.results.cells.drop_duplicates("method").set_index("method")
    settings = next(iter(analysis.results.manifest["settings"].values()))
    hidden = {"random_state", "max_cost" if analysis.results.manifest["budget"] else "", *settings}
    spelt = {
        method: [f"{k}={_spelt(v)}" for k, v in state.items() if k not in hidden]
        for method, found in cells["estimator"].items()
        for state in [found["state"] if isinstance(found["state"], dict) else {}]
    }
    trees = [name for name, found in cells["estimator"].items() if ".TreeGP" in found["type"]]
    lists = [spelt[name] for name in trees]
    common = [item for item in lists[0] if all(item in own for own in lists)] if lists else []
    rows = {"(all tree GP)": ("", "", ", ".join(common))} if common else {}
    for name, cell in cells.iterrows():
        kind = "tree GP" if name in trees else _class_name(cell["estimator"])
        own = [item for item in spelt[name] if name not in trees or item not in common]
        rows[str(name)] = kind, "pooled" if cell["pool"] else "apart", ", ".join(own)
    columns = ["Estimator", "Validation rows", "Parameters"]
    frame = pd.DataFrame.from_dict(rows, orient="index", columns=columns)
    return Table("methods", "Methods", frame, "As on the first table that each ran on.")


def _class_name(described: dict[str, Any]) -> str:
    return str(described["type"]).partition(" ")[0].rpartition(".")[2]


def _spelt(value: Any) -> str:
    """A parameter from the manifest, where an object is a dict of its type and state."""
    if isinstance(value, list):
        return f"[{', '.join(map(_spelt, value))}]"
    if isinstance(value, dict) and value.keys() == {"type", "state"}:
        return f"{_class_name(value)}({_spelt(value['state']).strip('{}')})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}={_spelt(item)}" for key, item in value.items()) + "}"
    return short(value) if isinstance(value, float) else str(value)


def ranks(analysis: Analysis, ranking: Ranking) -> Table:
    runs = analysis.runs
    if ranking.name in analysis.tasks.values():
        runs = runs[runs["dataset"].map(analysis.tasks) == ranking.name]
    measures = ["test_error", "overfitting", "size", "seconds"]
    medians = runs.groupby([*BLOCK, "method"])[measures].median()
    frame = pd.DataFrame({"Mean rank": ranking.ranks, "Rank by table": ranking.by_table})
    if MEAN in ranking.ranks:
        baseline = medians["test_error"].xs(MEAN, level="method")
        relative = medians[measures[:2]].div(baseline.reindex(medians.index.droplevel(-1)).array, 0)
        frame[["Test error", "Overfitting"]] = relative.groupby("method").mean()
    frame[["Size", "CPU seconds"]] = medians[measures[2:]].groupby("method").mean()
    note = (
        f"Mean rank of test error over {ranking.n_splits} runs; the critical difference is "
        f"{ranking.difference:.2f}, and speaks of these tables only. Rank by table ranks each "
        f"table's medians; its critical difference is {ranking.table_difference:.2f}. The other "
        "columns average the tables' medians, with errors as shares of the mean's test error."
    )
    frame = frame.loc[ranking.ranks.index]
    return Table(f"ranks {ranking.name}", f"Ranks, {ranking.name}", frame, note)


def medians(analysis: Analysis) -> Iterator[Table]:
    """For each measure, methods against blocks."""
    shared = "Methods that shared an evolution each have an equal part of it."
    for measure in (
        "test_error",
        "overfitting",
        "gap",
        "size",
        "mean_size",
        "total_cost",
        "node_rows",
        "seconds",
    ):
        if analysis.has(measure):
            by_block = {
                _short_title(block): block.runs.groupby("method")[measure].median()
                for block in analysis.blocks
            }
            frame = pd.DataFrame(by_block).reindex(analysis.methods).dropna(how="all")
            is_split = measure in ("node_rows", "seconds") and analysis.runs["shared_by"].max() > 1
            note = shared if is_split else ""
            yield Table(f"median {measure}", f"{LABELS[measure]}, median", frame, note)


def _short_title(block: Block) -> str:
    is_single = block.setting.count("=") == 1
    return f"{block.dataset} {block.setting.partition('=')[2]}" if is_single else block.title


@np.errstate(all="ignore")
def summary(analysis: Analysis, block: Block) -> Table:
    """Median, mean and standard deviation of every measure."""
    measures = [name for name in LABELS if block.runs[name].notna().any()]
    grouped = block.runs.groupby("method", sort=False)
    frame = grouped[measures].agg(["median", "mean", "std"]).T
    frame.index = [f"{LABELS[name]}, {statistic}" for name, statistic in frame.index]
    frame.loc["Runs"] = grouped.size()
    return Table(f"summary {block.title}", block.title, frame)


def kruskal(analysis: Analysis) -> Table:
    omitted = [MEAN, *analysis.results.manifest["report"]["kruskal_omits"]]
    rows = {}
    for block in analysis.blocks:
        kept = block.runs[~block.runs["method"].isin(omitted)]
        groups = [errors.to_numpy() for _, errors in kept.groupby("method")["test_error"]]
        if len(groups) > 1:
            rows[block.title] = len(groups), *statistics.kruskal(groups)
    columns = ["Groups", "Sum of squares", "Chi-square", "p"]
    note = (
        f"On test error, without {' and '.join(omitted)}. It treats the groups as independent, "
        "though they share their splits; the paired tests do not."
    )
    frame = pd.DataFrame.from_dict(rows, orient="index", columns=columns)
    return Table("kruskal-wallis", "Kruskal-Wallis", frame, note)


def comparisons(analysis: Analysis, reference: str, measure: str) -> Table:
    rows = []
    for block in analysis.blocks:
        values = block.runs.pivot(index="run", columns="method", values=measure)
        family = []
        for method in analysis.methods:
            if method != reference and {method, reference} <= set(values):
                pairs = values[[method, reference]].dropna().to_numpy()
                if len(pairs):
                    family.append((method, statistics.compare(*pairs.T)))
        adjusted = statistics.holm(np.array([found.wilcoxon_p for _, found in family]))
        for (method, found), p in zip(family, adjusted, strict=True):
            side = "lower" if found.rank_biserial < 0 else "higher"
            rows.append((block.title, method, side if p < analysis.alpha else "", p, *found))
    columns = ["Table", "Method", "Verdict", "Holm p", "Pairs", "Median difference"]
    columns += ["Rank-biserial r", "Wilcoxon p", "A12", "Mann-Whitney p"]
    note = (
        f"The verdict is Wilcoxon's signed-rank test at {analysis.alpha:g}, with Holm's correction "
        "within each table. r is -1 if the method is lower in every pair. A12 is the chance that "
        "a run of it is lower than a run of the reference. Mann-Whitney U is unpaired, uncorrected."
    )
    frame = pd.DataFrame(rows, columns=columns).set_index(columns[:2])
    title = f"{LABELS[measure]}, against {reference}"
    return Table(f"tests {measure} against {reference}", title, frame, note)


def failures(analysis: Analysis) -> Table:
    runs = analysis.results.runs.dropna(subset="failure")
    counts = runs.groupby([*BLOCK, "method", "failure"], sort=False).size().to_frame("Runs")
    note = "Nothing on this page counts these runs. The same command tries them again."
    return Table("failures", "Failed runs", counts, note)
