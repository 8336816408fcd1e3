"""Run each export in the program that it is written for.

A runner takes cases, each a formula and a frame. For each it gives the predictions (NaN or None
where there is no value) and the probabilities, if the formula has them.
"""

import ctypes
import os
import shutil
import sqlite3
import subprocess

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
import sympy
import xlsxwriter
from python_calamine import CalamineWorkbook

from graftwork.formula.evaluation import Cells


def program(name):
    path = shutil.which(name)
    if not path and os.environ.get("CI") != "true":
        pytest.skip(f"{name} is not installed")
    assert path, f"{name} is not installed"
    return path


def has_chances(formula):
    return formula.link in ("logistic", "softmax")


def arrays(frame):
    def array(column):
        numeric = column.dtype.kind in "fiub"
        return column.to_numpy(float) if numeric else column.to_numpy(object, na_value=None)

    return {name: array(column) for name, column in frame.items()}


def from_scores(formula, scores):
    if formula.link == "identity":
        return scores[0], None
    labels = [formula.classes[k] for k in formula.class_indices(scores)]
    return labels, formula.probabilities(scores) if has_chances(formula) else None


def own(cases, folder=None):
    for formula, frame in cases:
        yield from_scores(formula, formula.evaluate(Cells(len(frame), arrays(frame).get)))


def python(cases, folder):
    for formula, frame in cases:
        module = {}
        exec(formula.to_python(), module)
        yield module["predict"](frame), module.get("predict_proba", lambda _: None)(frame)


def with_sympy(cases, folder):
    for formula, frame in cases:
        scores = formula.to_sympy(with_domain=True)
        scores = list(scores.values()) if isinstance(scores, dict) else [scores]
        symbols = [sympy.Symbol(name) for name in formula.variables]
        function = sympy.lambdify(symbols, scores, "numpy", docstring_limit=0)
        with np.errstate(all="ignore"):
            values = function(*map(arrays(frame).get, formula.variables))
        yield from_scores(formula, np.array([np.zeros(len(frame)) + value for value in values]))


def c(cases, folder):
    source = folder / "all.c"
    parts = (
        f"#define predict predict{n}\n{formula.to_c()}#undef predict\n"
        for n, (formula, _) in enumerate(cases)
    )
    source.write_text("".join(parts), encoding="utf-8")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run([program("gcc"), *flags, source, "-o", folder / "all.so", "-lm"], check=True)
    library = ctypes.CDLL(str(folder / "all.so"))
    for n, (formula, frame) in enumerate(cases):
        function, columns = library[f"predict{n}"], arrays(frame)
        function.restype = ctypes.c_char_p if formula.classes else ctypes.c_double
        results, chances = [], np.zeros((len(frame), len(formula.classes)))
        for row in range(len(frame)):
            cells = (columns[column.name][row] for column in formula.columns)
            given = [
                ctypes.c_double(v) if isinstance(v, float) else v and v.encode() for v in cells
            ]
            given += [ctypes.c_void_p(chances[row].ctypes.data)] * has_chances(formula)
            result = function(*given)
            results.append(result.decode() if isinstance(result, bytes) else result)
        yield results, chances if has_chances(formula) else None


def _from_query(formula, frame, cursor):
    result = pd.DataFrame(cursor.fetchall(), columns=[d[0] for d in cursor.description])
    added = result.iloc[:, frame.shape[1] :]
    chances = added.iloc[:, -len(formula.classes) :] if has_chances(formula) else None
    return added.filter(regex="^prediction").iloc[:, 0].tolist(), chances


def sqlite(cases, folder):
    for formula, frame in cases:
        connection = sqlite3.connect(":memory:")
        frame.to_sql("data", connection, index=False)
        yield _from_query(formula, frame, connection.execute(formula.to_sql()))
        connection.close()


def with_duckdb(cases, folder):
    with duckdb.connect(config={"threads": 1}) as connection:
        for formula, frame in cases:
            connection.register("rows", frame)
            yield _from_query(formula, frame, connection.execute(formula.to_sql("rows")))


def calculate(paths, folder):
    """The rows of each workbook's first sheets, as LibreOffice works them out."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    options = ["--headless", "--convert-to", "xlsx", "--outdir", folder / "done"]
    subprocess.run([program("soffice"), profile, *options, *paths], check=True, capture_output=True)
    for path in paths:
        book = CalamineWorkbook.from_path(folder / "done" / path.name)
        yield [
            book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in book.sheet_names
        ]


def _from_sheet(formula, rows, count, first):
    rows = [[*row[first:], *[""] * 200] for row in [*rows, *[[]] * count][1 : count + 1]]
    results = [None if row[0] == "" else row[0] for row in rows]  # an error is read as ""
    if formula.classes and type(formula.classes[0]) is not str:
        results = [type(formula.classes[0])(result) for result in results]
    chances = [row[1 : 1 + len(formula.classes)] for row in rows]
    return results, chances if has_chances(formula) else None


def excel(cases, folder):
    with xlsxwriter.Workbook(folder / "cells.xlsx") as book:
        for formula, frame in cases:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, [*range(frame.shape[1] + 1)])
            for row, cells in enumerate(frame.itertuples(index=False), 1):
                for place, cell in enumerate(cells):
                    if pd.notna(cell):
                        write = sheet.write_string if isinstance(cell, str) else sheet.write
                        write(row, place, cell)
                columns = None if formula.layout else list(frame)
                outputs = [None, *(formula.classes if has_chances(formula) else ())]
                for place, output in enumerate(outputs, len(cells)):
                    text = formula.to_excel(columns, row + 1, output)
                    sheet.write_formula(row, place, text, None, "")
    (sheets,) = calculate([folder / "cells.xlsx"], folder)
    for (formula, frame), rows in zip(cases, sheets, strict=True):
        yield _from_sheet(formula, rows, *frame.shape)


def workbook(cases, folder):
    """The first sheets are copied into one book without their stored results, so they are live."""
    merged = openpyxl.Workbook()
    for formula, frame in cases:
        formula.to_workbook(folder / "one.xlsx", frame)
        sheet = merged.create_sheet()
        for row in openpyxl.load_workbook(folder / "one.xlsx")["Predict"].rows:
            for cell in row:
                sheet.cell(cell.row, cell.column, cell.value).data_type = cell.data_type
    merged.save(folder / "books.xlsx")
    (sheets,) = calculate([folder / "books.xlsx"], folder)
    for (formula, frame), rows in zip(cases, sheets[1:], strict=True):
        yield _from_sheet(formula, rows, len(frame), len(formula.columns))


RUNNERS = {
    "python": python,
    "sympy": with_sympy,
    "c": c,
    "sqlite": sqlite,
    "duckdb": with_duckdb,
    "excel": excel,
    "workbook": workbook,
}


def assert_same(formula, got, expected):
    """To 1e-9 of the spread, with no number where the formula has none."""
    if formula.classes:
        assert list(map(str, got[0])) == list(map(str, expected[0]))
        assert (got[1] is None) == (expected[1] is None)
        if expected[1] is not None:
            np.testing.assert_allclose(np.array(got[1], float), expected[1], rtol=0, atol=1e-9)
        return
    values, wanted = np.array(got[0], float), np.array(expected[0])
    finite = np.isfinite(wanted)
    np.testing.assert_array_equal(np.isfinite(values), finite)
    spread = wanted[finite].std() or 1e-3
    np.testing.assert_allclose(values[finite], wanted[finite], rtol=0, atol=1e-9 * spread)
