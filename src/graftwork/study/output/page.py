"""Writes the report: one page, and each table and figure in files of its own."""

import base64
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from markupsafe import Markup

from graftwork.formula.files import blaming
from graftwork.report.plots import STYLE
from graftwork.study.definition import MEAN
from graftwork.study.output import figures, tables
from graftwork.study.output.analysis import Analysis
from graftwork.study.output.figures import Drawing
from graftwork.study.output.folder import ReportFiles
from graftwork.study.output.tables import Table
from graftwork.study.results import Results


def _contents(analysis: Analysis) -> Iterator[tuple[str, bool, Table | Drawing]]:
    """Each item with its section, and whether it starts unfolded."""
    yield "Set-up", True, tables.failures(analysis)
    yield "Set-up", True, tables.datasets(analysis)
    yield "Set-up", False, tables.methods(analysis)
    if not analysis.blocks:
        return
    for place, ranking in enumerate(analysis.rankings()):
        yield "Ranks", not place, figures.critical_difference(ranking)
        yield "Ranks", not place, tables.ranks(analysis, ranking)
    for place, table in enumerate(tables.medians(analysis)):
        yield "Medians", not place, table
    for drawing in figures.by_method(analysis):
        yield "By method", True, drawing
    for drawing in figures.by_generation(analysis):
        yield "By generation", True, drawing
    yield "Tests", True, tables.kruskal(analysis)
    for reference in dict.fromkeys([*analysis.references, MEAN]):
        for measure in ["test_error"] if reference == MEAN else ["test_error", "gap", "size"]:
            yield "Tests", False, tables.comparisons(analysis, reference, measure)
    for block in analysis.blocks:
        yield "Each table in full", False, tables.summary(analysis, block)


def write(results: Results) -> Path:
    """An earlier report stays whole until all of this one is written."""
    written = ReportFiles(results.folder)
    with blaming(results.folder), written:
        _write(results, written)
    return results.folder / "report.html"


def _write(results: Results, written: ReportFiles) -> None:
    sections: dict[str, list[dict[str, Any]]] = {}
    with mpl.rc_context(STYLE):
        for section, unfolded, item in _contents(Analysis(results)):
            if isinstance(item, Drawing):
                shown = _save_drawing(item, written)
            elif not item.values.empty:
                shown = _save_table(item, written)
            else:
                continue
            entry = {"title": item.title, "note": item.note, "open": unfolded, **shown}
            sections.setdefault(section, []).append(entry)
    _inert(results.runs).to_csv(written.folder / "runs.csv", index=False)
    _save_generations(results, written.folder / "generations.parquet")

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    page = template.render(
        manifest=results.manifest,
        sections=sections,
        finished=int(results.runs["failure"].isna().sum()),
        planned=len(results.cells) * results.manifest["runs"],
        seconds=results.runs["seconds"].sum(),
        versions=results.runs["versions"].dropna().unique(),
        style=Markup(files("graftwork.report").joinpath("page.css").read_text("utf-8")),
    )
    (written.folder / "report.html").write_bytes(page.encode())


def _save_table(table: Table, written: ReportFiles) -> dict[str, Any]:
    csv, tex = written.name("tables", table.name, ["csv", "tex"])
    flat = table.values.rename_axis(columns=None).reset_index()
    _inert(flat).to_csv(written.folder / csv, index=False)
    shown = table.shown().rename_axis(index=lambda _: None, columns=None)
    styler = shown.style.format(escape="latex")
    styler.format_index(escape="latex").format_index(escape="latex", axis="columns")
    layout = "l" * shown.index.nlevels + "r" * shown.shape[1]
    options = {"hrules": True, "multirow_align": "naive", "encoding": "utf-8"}
    styler.to_latex(written.folder / tex, column_format=layout, **options)
    return {"table": Markup(shown.to_html(border=0, escape=True)), "files": [csv, tex]}


def _save_drawing(drawing: Drawing, written: ReportFiles) -> dict[str, Any]:
    png, pdf = written.name("figures", drawing.name, ["png", "pdf"])
    drawing.figure.savefig(written.folder / png, dpi=100)
    drawing.figure.set_layout_engine("none")  # laying out is most of the cost of drawing
    drawing.figure.savefig(written.folder / pdf)
    image = base64.b64encode((written.folder / png).read_bytes()).decode()
    return {"image": image, "files": [png, pdf]}


def _inert(frame: pd.DataFrame) -> pd.DataFrame:
    """Marks text that a spreadsheet would run as a formula."""

    def marked(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    return frame.map(marked).rename(columns=marked)


def _save_generations(results: Results, path: Path) -> None:
    """Cell by cell: a large study's would not fit in memory at once."""
    writer = None
    for curves in results.curves():
        table = pa.Table.from_pandas(curves, preserve_index=False)
        if writer is None:
            counters = dict.fromkeys(["generation", "cost"], "DELTA_BINARY_PACKED")
            others = [name for name in curves if name not in counters]
            options = {"column_encoding": counters, "use_dictionary": others}
            writer = pq.ParquetWriter(path, table.schema, compression="zstd", **options)
        writer.write_table(table)
    if writer:
        writer.close()
