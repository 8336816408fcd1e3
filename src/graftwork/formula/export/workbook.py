"""A workbook whose cells compute the formula, however large it is."""

import io
from typing import Any

import numpy as np
import xlsxwriter

from graftwork.formula.evaluation import Cells, label_text
from graftwork.formula.export import excel
from graftwork.formula.formula import Formula
from graftwork.formula.layout import ColumnSummary
from graftwork.formula.legend import equations, legend, score_names

MAX_ROWS = 1_048_575
MAX_TEXT = 32_767
_ROW = "\0"  # stands for the row's number; no label reaches a formula with it


def cells_of(formula: Formula, rows: Any) -> Cells:
    """The columns that the formula reads, from a frame or an array. None gives one example."""
    if rows is None:
        return Cells(1, {c.name: _example(c) for c in formula.columns}.__getitem__)
    if isinstance(rows, np.ndarray):
        names = [column.name for column in formula.table.columns]
        if rows.shape[1:] != (len(names),):
            raise ValueError(f"rows has shape {rows.shape}, but training had {len(names)} columns.")
        count, rows = len(rows), dict(zip(names, rows.T, strict=True))
    else:
        count = len(rows[next(iter(rows))])

    def typed(column: ColumnSummary) -> np.ndarray:
        if column.name not in rows:
            raise ValueError(f"rows lacks the column {column.name!r}, which the formula needs.")
        if column.labels is None:
            return np.asarray(rows[column.name], float)
        return np.array([label_text(cell) for cell in rows[column.name]], object)

    return Cells(count, {column.name: typed(column) for column in formula.columns}.__getitem__)


def _example(column: ColumnSummary) -> np.ndarray:
    if column.labels is not None:
        return np.array([next(iter(column.labels), None)], object)
    return np.array([(column.low or 0.0) / 2 + (column.high or 0.0) / 2])


def to_workbook(formula: Formula, cells: Cells) -> bytes:
    if cells.n_rows > MAX_ROWS:
        raise ValueError(f"A sheet holds {MAX_ROWS:,} rows of data, not {cells.n_rows:,}.")
    computed, values = _computed_columns(formula), _stored_values(formula, cells)
    if any(len(text.replace(_ROW, str(MAX_ROWS))) > excel.MAX_LENGTH for _, text in computed):
        raise excel.TooLargeError("The labels are too long for a formula in Excel.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        heading = {"bold": True, "bottom": 1, "text_wrap": True, "valign": "bottom"}
        result, helper = {"bg_color": "#E3F0F4"}, {"font_color": "#777777"}
        sheet = book.add_worksheet("Predict")
        sheet.freeze_panes(1, 0)
        plain = book.add_format(heading)
        looks = [(book.add_format(heading | k), book.add_format(k)) for k in (result, helper)]
        for place, column in enumerate(formula.columns):
            sheet.write_string(0, place, column.name, plain)
            sheet.set_column(place, place, min(30, max(12, len(column.name) + 2)))
            for row, cell in enumerate(cells.column(column.name).tolist(), 1):
                if isinstance(cell, str):
                    sheet.write_string(row, place, cell)
                elif cell is not None and np.isfinite(cell):
                    sheet.write_number(row, place, cell)
        for index, (title, text) in enumerate(computed):
            place, (top, style) = len(formula.columns) + index, looks[index >= len(values)]
            sheet.write_string(0, place, title, top)
            sheet.set_column(place, place, min(30, max(12, len(title) + 2)))
            for row in range(1, cells.n_rows + 1):
                stored = values[index][row - 1] if index < len(values) else ""
                sheet.write_formula(row, place, text.replace(_ROW, str(row + 1)), style, stored)
        _describe(book, formula)
    return content.getvalue()


def _computed_columns(formula: Formula) -> list[tuple[str, str]]:
    """The title and the formula of each column after the inputs: results, scores, then steps."""
    classes = formula.classes if formula.link in ("logistic", "softmax") else ()
    n_scores = 0 if formula.link == "identity" else len(formula.scores)
    first_score = len(formula.columns) + 1 + len(classes)
    places = {column.name: place for place, column in enumerate(formula.columns)}
    printer: excel.ExcelPrinter = excel.ExcelPrinter(
        formula, places, _ROW, lambda index: printer.cell(first_score + n_scores + index)
    )
    scores = [printer.unless_absent(printer.guarded(s, formula.domain)) for s in formula.scores]
    steps = [(f"step {number}", step.text) for number, step in enumerate(printer.steps, 1)]
    title = f"predicted {formula.table.target}"
    if formula.link == "identity":
        return [(title, scores[0]), *steps]

    cells = [printer.cell(first_score + k) for k in range(n_scores)]
    label = excel.label_of(formula, cells)
    chances = [excel.probability_of(formula, cells, k) for k in range(len(classes))]
    if formula.link == "softmax":  # in a range, which keeps a hundred classes short and flat
        span, labels = f"{cells[0]}:{cells[-1]}", ",".join(map(excel.literal, classes))
        label = f"CHOOSE(MATCH(MAX({span}),{span},0),{labels})"
        chances = [f"EXP({c}-MAX({span}))/SUMPRODUCT(EXP({span}-MAX({span})))" for c in cells]
    return [
        (title, label),
        *((f"probability of {label}", text) for label, text in zip(classes, chances, strict=True)),
        *zip(score_names(formula), scores, strict=True),
        *steps,
    ]


@np.errstate(all="ignore")
def _stored_values(formula: Formula, cells: Cells) -> list[list[Any]]:
    """The results as they stand, for viewers that do not calculate."""
    scores = formula.evaluate(cells)
    results = [scores[0].tolist()]
    if formula.link != "identity":
        results = [[formula.classes[k] for k in formula.class_indices(scores)]]
    if formula.link in ("logistic", "softmax"):
        results += formula.probabilities(scores).T.tolist()
    finite = np.isfinite(scores).all(axis=0)
    return [[v if ok else "#N/A" for v, ok in zip(row, finite, strict=True)] for row in results]


def _describe(book: Any, formula: Formula) -> None:
    ranges = [
        f"{column.name}: " + ", ".join(column.labels or [f"{column.low:g} to {column.high:g}"])
        for column in formula.columns
        if column.labels or column.low is not None
    ]
    sections = {
        "How to use it": [
            "Type or paste values into the unshaded columns of the sheet Predict. For more rows, "
            "copy the last row down, with any grey helper columns.",
            "#N/A means that a number which the formula needs is missing"
            + (", or that the row is outside the formula's domain." if formula.domain else "."),
        ],
        "Formula": [*equations(formula), *legend(formula)],
        "Values seen in training (beyond them, the formula is untested)": ranges,
    }
    sheet, row = book.add_worksheet("About"), 0
    sheet.set_column(0, 0, 110, book.add_format({"text_wrap": True, "valign": "top"}))
    for title, lines in filter(lambda section: section[1], sections.items()):
        sheet.write_string(row, 0, title, book.add_format({"bold": True}))
        pieces = [
            line[at : at + MAX_TEXT] for line in lines for at in range(0, len(line), MAX_TEXT)
        ]
        for offset, piece in enumerate(pieces, 1):
            sheet.write_string(row + offset, 0, piece)
        row += len(pieces) + 2
