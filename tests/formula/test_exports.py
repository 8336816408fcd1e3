import dataclasses
import re
import sqlite3

import numpy as np
import openpyxl
import pandas as pd
import pytest
import runners
import sympy

from graftwork.core.operators import TABLE
from graftwork.formula.defining import define
from graftwork.formula.export.excel import MAX_LENGTH
from graftwork.formula.export.html import HtmlPrinter
from graftwork.formula.export.sympy import Label
from graftwork.formula.expression import Category, Column, Missing, call, number
from graftwork.formula.formula import Formula
from graftwork.formula.layout import ColumnSummary, Layout
from graftwork.formula.legend import legend
from graftwork.formula.parsing import parse

A, B = (Column("a"),), (Column("b"),)
RNG = np.random.default_rng(0)
EDGES = pd.DataFrame(
    {"a": [-1, 0, 1e-4, 0, 2, -0.5, 3, 0.7, -2], "b": [0, 0, 1, 2, -1, 3, 0, 0.5, 2.0]}
)
SMOOTH = pd.DataFrame(RNG.uniform(0.5, 2, (6, 2)), columns=["a", "b"])
ODD = ["it's", 'say "x"', "=1+1", "*/ ??/ \\", "é☃", "SORT(x)", "a\tb", "$A", "long" * 80, "yes"]
ODD_NAMES = ["E", "I", "lambda", "mass (kg)", "température", "Fly Ash", "Fly_Ash", "x10", "x1"]
ODD_NAMES += ["np", "step1", "prediction", 'a"; DROP TABLE data; --', "*/\nx", "=A1", "温度", "t"]
BOUNDED = Formula((call("div", A, call("sub", B, A)),), domain=(call("sub", B, A), call("neg", A)))


def weighted(leaves):
    expression = number(1)
    for weight, leaf in enumerate(leaves, 1):
        expression += call("add", call("mul", number(weight + 0.25), (leaf,)))
    return expression


def nested_guards(levels, inner=A):
    for level in range(levels):
        inner = call("pdiv", number(level + 1.5), call("add", inner, B))
    return inner


def mixed():
    frame = pd.DataFrame(
        {
            "n": [1.5, np.nan, -2, np.nan, *range(9)],
            "k": [*ODD, "YES", "unseen", None],
            "code": ["1", "2", "10", None, *"121212121"],
            "only": [None, "x"] * 6 + ["y"],
        }
    )
    columns = [ColumnSummary(name, True, labels=None if name == "n" else ()) for name in frame]
    leaves = [Column("n", -0.5), Missing("n"), Missing("k"), Missing("only"), Category("code", "1")]
    expression = weighted([*leaves, *(Category("k", label) for label in ODD)])
    return Formula((expression,), layout=Layout("y", tuple(columns))), frame


SWISH = define("swish(x) = x/(1 + exp(-x))", {})


def cases():
    found = {op.name: (call(op.name, *(A, B)[: op.arity]), EDGES) for op in TABLE}
    signs = [op for op in TABLE if op.name in ("sub", "mul", "div", "pdiv", "neg", "square", "pow")]
    for outer in signs:  # every way in which brackets can matter, in one sum for each operator
        total = number(0)
        for inner in signs:
            part = call(inner.name, *(A, B)[: inner.arity])
            right = (number(-2), part) if outer.name != "pow" else (B, part)
            for operands in [(part, number(-2)), right][: outer.arity]:
                total += call("add", call(outer.name, *operands[: outer.arity]))
        found[f"inside {outer.name}"] = total, SMOOTH
    names = pd.DataFrame(RNG.normal(size=(3, len(ODD_NAMES))), columns=ODD_NAMES)
    found |= {
        "constant": (number(7.5), EDGES),
        "pi": (parse("a/(4*pi) - abs(b)^(1/3)"), SMOOTH),
        "own operator": (parse("swish(a - swish(2*b))/2", {"swish": SWISH}), SMOOTH),
        "integers": (call("div", A, B), pd.DataFrame({"a": [1, 7], "b": [2, 2]})),
        "whole constants": (call("mul", call("div", number(1), number(2)), A), EDGES),
        "extreme constants": (
            call("mul", number(1.234567890123456e-200), call("mul", number(1e200), A)),
            EDGES,
        ),
        "offset": (
            call("mul", number(0.1), call("sub", A, number(1e9 + 0.5))),
            SMOOTH.round(3) * 9e3 // 1 + 1e9,
        ),
        "shifted exp": (call("exp", call("sub", A, number(800.5))), SMOOTH + 800),
        "gap without a fill": (call("add", A, B), pd.DataFrame({"a": [1, np.nan, 2], "b": 1.0})),
        "nested guards": (nested_guards(14), EDGES),
        "names": (weighted(map(Column, ODD_NAMES)), names),
    }
    formulas = {name: (Formula((score,)), frame) for name, (score, frame) in found.items()}
    far = call("mul", number(900), A)
    return formulas | {
        "gaps and categories": mixed(),
        "domain": (BOUNDED, EDGES),
        "threshold": (Formula((call("pdiv", A, B),), "threshold", (2, 4)), EDGES),
        "booleans": (Formula((A,), "threshold", (False, True)), EDGES),
        "logistic": (Formula((far,), "logistic", tuple(ODD[:2])), EDGES),
        "softmax": (Formula((A, number(0), B, far), "softmax", tuple(ODD[2:6])), EDGES),
        "constant classes": (
            Formula((number(0), number(1), number(1)), "softmax", (1, 2, 3)),
            EDGES,
        ),
    }


def large_cases():
    wide = pd.DataFrame(RNG.normal(size=(2, 1000))).add_prefix("v")
    leaves = [Column(name, 0.5 if index % 3 else None) for index, name in enumerate(wide)]
    return {
        "1,000 terms": (Formula((weighted(leaves),)), wide),
        "100 levels": (Formula((nested_guards(100, call("sqrt", A)),)), SMOOTH),
    }


CASES, LARGE = cases(), large_cases()


@pytest.mark.parametrize("language", runners.RUNNERS)
def test_an_export_gives_what_the_formula_gives(language, tmp_path):
    chosen = CASES | ({} if language in ("excel", "sympy") else LARGE)
    pairs = list(chosen.values())
    results = zip(runners.RUNNERS[language](pairs, tmp_path), runners.own(pairs), strict=True)
    for (name, (formula, _)), (got, expected) in zip(chosen.items(), results, strict=True):
        try:
            runners.assert_same(formula, got, expected)
        except AssertionError as error:
            pytest.fail(f"{name}: {error}")


@pytest.mark.parametrize("operator", TABLE, ids=lambda operator: operator.name)
def test_every_language_writes_every_operand_of_every_operator(operator):
    assert operator.name in CASES
    forms = dataclasses.asdict(operator.forms)
    for language in ("text", "latex", "html", "python", "c", "sql", "excel"):
        slots = set(re.findall(r"\$([ab])", forms[language].lower()))
        assert slots == set("ab"[: operator.arity]), language
    formula = CASES[operator.name][0]
    latex = formula.to_latex()
    assert (latex.count("{"), latex.count(r"\left")) == (latex.count("}"), latex.count(r"\right"))
    assert "<var>a</var>" in HtmlPrinter().print(formula.scores[0]).text


def test_nested_guards_grow_in_line_with_the_formula():
    small, large = (Formula((nested_guards(levels),)) for levels in (10, 20))
    for export in (Formula.to_sql, Formula.to_c, Formula.to_python, Formula.to_excel):
        assert len(export(large)) < 2.3 * len(export(small))


def test_what_does_not_fit_a_cell_is_sent_to_the_workbook(tmp_path):
    deep = Formula((A + call("sin") * 70,))
    for formula in (deep, *(formula for formula, _ in LARGE.values())):
        with pytest.raises(ValueError, match="Export a workbook"):
            formula.to_excel()
        formula.to_workbook(tmp_path / "large.xlsx")
        cells = openpyxl.load_workbook(tmp_path / "large.xlsx")["Predict"][2]
        texts = [cell.value for cell in cells if cell.data_type == "f"]
        assert len(texts) > 1
        assert max(map(len, texts)) <= MAX_LENGTH


def test_the_guard_shows_and_is_explained():
    formula = CASES["pdiv"][0]
    assert formula.to_excel() == "=IF(COUNT(A2:B2)<2,NA(),IF(B2=0,1,A2/B2))"
    assert r"\text{if } b = 0" in formula.to_latex()
    for text in (formula.to_python(), formula.to_c(), formula.to_sql(), *legend(formula)):
        assert "1 where b is exactly 0" in text


def test_a_workbook_stores_results_and_keeps_text_as_text(tmp_path):
    formula, frame = mixed()
    formula.to_workbook(tmp_path / "book.xlsx", frame)
    rows = list(openpyxl.load_workbook(tmp_path / "book.xlsx", data_only=True)["Predict"].values)
    assert rows[3][1] == "=1+1"
    np.testing.assert_allclose([row[4] for row in rows[1:]], next(runners.own([mixed()]))[0])


def test_sql_refuses_a_table_without_the_column():
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE data AS SELECT 1 AS other")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        connection.execute(Formula((A,)).to_sql())
    connection.close()


def test_python_takes_single_values():
    module = {}
    exec(mixed()[0].to_python(), module)
    got = module["predict"]({"n": None, "k": "yes", "code": 1.0, "only": "x"})
    assert got == 1 - 0.5 * 1.25 + 2.25 + 5.25 + 15.25


def test_sympy_keeps_names_and_substitutes():
    assert {s.name for s in CASES["names"][0].to_sympy().free_symbols} == set(ODD_NAMES)
    a, b = sympy.symbols("a b")
    guarded = CASES["pdiv"][0].to_sympy()
    assert (guarded.subs({a: 3, b: 0}), guarded.subs({a: 3, b: 2}).evalf()) == (1, 1.5)
    assert guarded.diff(a) == 1 / b
    expression = Formula((weighted([Column("a", 2.0), Category("b", "u")]),)).to_sympy()
    assert expression.subs({a: sympy.nan, b: Label("u")}) == 1 + 2.5 + 2.25


def test_latex_keeps_names_as_text():
    latex = Formula((call("div", (Column("a_1 $}%\\"),), number(-1.5e-7)),))._repr_latex_()
    name = r"\left(\text{a}\_\text{1 }\$\}\%\backslash \right)"
    assert latex == rf"$$\text{{y}} = \frac{{{name}}}{{-1.5 \times 10^{{-7}}}}$$"


def test_a_domain_is_stated_for_readers():
    assert legend(BOUNDED) == ["It has a value only where b - a >= 0 and a <= 0."]
    assert r"\text{where } \text{a} \le 0" in BOUNDED.to_latex()
