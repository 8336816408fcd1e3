import math

import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graftwork.core.operators import TABLE
from graftwork.formula.expression import Category, Column, Missing, call, number, size
from graftwork.formula.parsing import parse
from graftwork.formula.text import to_text

NAMES = st.text(max_size=4) | st.sampled_from(["a", "pi", "sin", "lambda", "m²", "e5", "fill"])
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.just(math.pi)
LEAVES = st.one_of(
    NUMBERS.map(number),
    st.tuples(st.builds(Column, NAMES, st.none() | NUMBERS)),
    st.tuples(st.builds(Category, NAMES, NAMES) | st.builds(Missing, NAMES)),
)
EXPRESSIONS = st.recursive(
    LEAVES,
    lambda parts: st.builds(
        lambda op, a, b: call(op.name, *(a, b)[: op.arity]), st.sampled_from(TABLE), parts, parts
    ),
    max_leaves=8,
)
WORDS = [*'()+-*/^,`"=. ', "**", "==", "sin", "max", "fill", "tan", "a", "2", "1e999", "pi", "\\"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(EXPRESSIONS)
def test_any_printed_formula_reads_back(expression):
    text = to_text(parse(to_text(expression)))
    assert to_text(parse(text)) == text
    assert abs(size(parse(text)) - size(expression)) <= len(expression)
    leaves = [{t for t in e if hasattr(t, "name")} for e in (parse(text), expression)]
    assert leaves[0] == leaves[1]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text(max_size=20) | st.lists(st.sampled_from(WORDS), max_size=12).map("".join))
def test_any_text_is_read_or_refused_in_words(text):
    try:
        outcome = to_text(parse(text))
    except ValueError as error:
        outcome = str(error)
        is_refusal = outcome.startswith("Cannot read")
    else:
        is_refusal = False
    assert is_refusal or to_text(parse(outcome)) == outcome


@pytest.mark.parametrize(
    "text", ["-a^2", "2^-a", "a^b^2", "a - b - 1", "a/b/2*3", "-2^2 + a", "--a", "1e-3*.5 + a**3."]
)
def test_precedence_is_that_of_mathematics(text):
    columns = {"a": np.array([1.5, 2.0]), "b": np.array([0.3, 3.0])}
    np.testing.assert_allclose(
        naive.run_text(to_text(parse(text)), columns), naive.run_text(text, columns)
    )


def test_shorthands_and_typeset_signs():
    a = np.array([0.3, 1.2])
    text = to_text(parse("ln(a) \N{MINUS SIGN} 2·π\N{MULTIPLICATION SIGN}tan(a) + log10(cosh(a))"))
    expected = np.log(a) - 2 * np.pi * np.tan(a) + np.log10(np.cosh(a))
    np.testing.assert_allclose(naive.run_text(text, {"a": a}), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a+" * 6000 + "a", "the limit is 10,000"),
        ("(" * 200 + "a" + ")" * 200, "nests more than 50"),
        ("-" * 200 + "a", "nests more than 50"),
        ("tan(" * 40 + "a" + ")" * 40, "more than 10,000 nodes"),
        ("sine(a)", "did you mean sin"),
        ("max(a)", "takes 2 operands"),
        ("a²", "write a power with"),
        ("a.__class__", "expected"),
    ],
    ids=["length", "brackets", "signs", "growth", "function", "operands", "superscript", "code"],
)
def test_what_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        parse(text)
