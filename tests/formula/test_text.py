import re

import naive
import numpy as np
import pytest

from graftwork.core.breeding import Breeder, Rates
from graftwork.core.operators import CODES
from graftwork.core.store import Store
from graftwork.core.variation import Grammar
from graftwork.formula.evaluation import Cells
from graftwork.formula.expression import Category, Column, Missing, Number, call, from_steps, number
from graftwork.formula.formula import Formula
from graftwork.formula.simplify import simplify_exactly

A, B = (Column("a"),), (Column("b"),)
COLUMNS = dict(zip("ab", np.random.default_rng(0).integers(-3, 4, (2, 50)) / 3, strict=True))


def random_expressions(*names):
    store = Store(2)
    grammar = Grammar(np.array([CODES[name] for name in names]), 5, 99, 5)
    roots = Breeder(grammar, Rates(0.0, 0.0, 0.0), 1).random_trees(
        store, 200, np.random.default_rng(0)
    )
    for root in roots:
        tokens = from_steps(store.postfix(root), [A, B])
        yield tuple(Number(t.value - 0.5) if isinstance(t, Number) else t for t in tokens)


def values(expression):
    return Formula((expression,)).evaluate(Cells(50, COLUMNS.get))[0]


def test_the_text_recomputes_the_formula_and_has_its_size():
    for expression in random_expressions("add", "sub", "mul", "pdiv", "neg", "square", "max"):
        formula = Formula((expression,))
        np.testing.assert_allclose(naive.run_text(str(formula), COLUMNS), values(expression))
        if "neg" not in str(expression):
            symbols = re.findall(
                r"(?:(?<![ \w)])-|(?<=, )-)?\d[\d.]*(?:e-\d+)?|\w+|[-+*^]", str(formula)
            )
            assert len(symbols) == formula.size


def test_exact_simplification_changes_no_value():
    saved = 0
    for expression in random_expressions("add", "sub", "mul", "pdiv", "min", "sin"):
        simple = simplify_exactly(expression)
        np.testing.assert_array_equal(values(simple), values(expression))
        saved += len(expression) - len(simple)
    assert saved > 100


@pytest.mark.parametrize(
    ("expression", "text", "size"),
    [
        (call("sub", A, call("sub", B, number(-2))), "a - (b - (-2))", 5),
        (call("div", A, call("mul", A, B)), "a/(a*b)", 5),
        (call("pow", number(-2), call("pow", A, B)), "(-2)^(a^b)", 5),
        (call("neg", call("square", A)), "-a^2", 4),
        (call("mul", call("add", number(-1), A), B), "(-1 + a)*b", 5),
        ((Column("mass (kg)", 2.5),), "fill(`mass (kg)`, 2.5)", 3),
        ((Category("température", 'a"b'),), '(température == "a\\"b")', 3),
        ((Missing("a`b"),), "missing(`a``b`)", 2),
    ],
)
def test_printed_forms(expression, text, size):
    assert (str(Formula((expression,))), Formula((expression,)).size) == (text, size)


def test_a_sum_of_thousands_of_terms_needs_no_recursion():
    expression = A + call("add", B) * 5000
    assert Formula((expression,)).size == 10_001
    np.testing.assert_allclose(values(expression), COLUMNS["a"] + 5000 * COLUMNS["b"], atol=1e-6)
