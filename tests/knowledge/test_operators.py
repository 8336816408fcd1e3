import math

import naive
import numpy as np
import pytest

from graftwork import TreeGPRegressor, load
from graftwork.core.store import CONSTANT
from graftwork.core.tape import Tape
from graftwork.formula.defining import define
from graftwork.formula.expression import Column, expanded, to_steps
from graftwork.formula.legend import legend
from graftwork.formula.parsing import parse

SIGMOID = "sigmoid(x) = 1/(1 + exp(-x))"


def aq(a, b):
    return a / np.sqrt(1 + b**2)


@pytest.fixture(scope="module")
def models(X, noise, fit):
    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    y = 3 * sigmoid(4 * X.a - 9) + X.b + 0.01 * noise
    tree = TreeGPRegressor(200, 20, operators=["add", "mul", aq], validate=0, random_state=0)
    return fit(y, max_size=15, operators=["add", "mul", sigmoid]), tree.fit(X, aq(X.a, X.b))


def test_text_and_tracing_give_the_same_operator():
    assert define(aq, {}) == define("aq(a, b) = a/sqrt(1 + b^2)", {})


def test_an_own_operator_is_found_and_printed_by_name(models):
    default, tree = models
    assert default.cv_score_ > 0.9999
    assert "sigmoid(" in str(default.formula_)
    assert SIGMOID in legend(default.formula_)
    assert str(tree.formula_) == "aq(a, b)"


def test_it_is_compiled_to_what_its_definition_gives():
    own = {token.operator: token for token in (define(SIGMOID, {}), define(aq, {}))}
    expression, leaves = parse("aq(1.5*a, sigmoid(a - 2*b)) + 3", own), [Column("a"), Column("b")]
    whole, parts = (
        Tape.from_steps(to_steps(e, leaves)) for e in (expression, expanded(expression))
    )
    columns, box = np.random.default_rng(0).uniform(-2, 2, (2, 64)), np.array([[-2.0, 2], [-2, 2]])
    outputs = parts.outputs(columns, (parts.ops == CONSTANT).sum())
    typed = np.isin(parts.values[parts.ops == CONSTANT], [1.5, 2, 3])
    np.testing.assert_allclose(whole.outputs(columns, 3), outputs[np.r_[True, typed]])
    np.testing.assert_allclose(whole.bounds(box), parts.bounds(box))
    (low, high), (outer_low, outer_high) = (
        whole.slope_bounds(box, 1)[0],
        parts.slope_bounds(box, 1)[0],
    )
    assert outer_low - 1e-9 <= low < 0 < high <= outer_high + 1e-9


def test_it_is_saved_as_its_definition(X, models, tmp_path):
    for model in models:
        model.save(tmp_path / "model.json")
        loaded = load(tmp_path / "model.json")
        assert (loaded.predict(X) == model.predict(X)).all()
        assert any("=" in operator for operator in loaded.operators)


def test_the_printed_formula_and_its_legend_recompute_the_model(X, models):
    columns = dict(X.items()) | {"sigmoid": lambda x: 1 / (1 + np.exp(-x)), "aq": aq}
    for model in models:
        np.testing.assert_allclose(naive.run_text(str(model.formula_), columns), model.predict(X))


def branching(x):
    return x if x > 0 else 0


def scalar(x):
    return math.exp(x)


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        (branching, "minimum, maximum or abs in place of a branch"),
        (scalar, "cannot be traced.*NumPy's functions"),
        (lambda x: x, "has no name"),
        ("sin(x) = x", "not built in"),
        ("f(x) = x + k", "must read x, and no other name"),
        ("f(x, y, z) = x + y + z", "one operand, or two"),
        ("f = x", "is defined like"),
        ("f(x) = " + "+".join("x" * 30), "59 nodes; the limit is 40"),
    ],
    ids=["branch", "math", "lambda", "taken", "free", "three", "head", "long"],
)
def test_a_bad_definition_is_refused(X, fit, operator, message):
    with pytest.raises(ValueError, match=message):
        fit(X.a, operators=["add", operator])
