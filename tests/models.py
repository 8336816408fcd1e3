"""Fitted models with known formulas, so that tests of what follows a fit need no search."""

import numpy as np
import pandas as pd

from graftwork.formula.expression import Category, Column, call, number
from graftwork.formula.formula import Formula
from graftwork.formula.layout import ColumnSummary
from graftwork.formula.model_file import Model
from graftwork.formula.results import Candidate, OutOfFold, SymbolicResult

DOSE, MASS, KIND = "dose", "mass (kg)", "<b>kind</b> $x$"
LABEL = "</style><script>&"
COLUMNS = (
    ColumnSummary(DOSE, False, 1.0, 9.0),
    ColumnSummary(MASS, True, 0.0, 5.0),
    ColumnSummary(KIND, False, labels=("1", LABEL)),
    ColumnSummary("unused", False, 0.0, 1.0),
)
SHORT = call("div", number(18), (Column(DOSE),))
LONG = call("add", call("add", SHORT, (Column(MASS, 2.0),)), (Category(KIND, LABEL),))


def frame(rows=60):
    rng = np.random.default_rng(0)
    values = rng.uniform(1, 9, rows), rng.uniform(0, 5, rows), rng.choice(["1", LABEL], rows), 0.5
    return pd.DataFrame(dict(zip((column.name for column in COLUMNS), values, strict=True)))


def symbolic(classes=()):
    """Sizes 1, 3 and 11, of which the last is selected: 18/dose + mass + (kind is LABEL)."""

    def candidate(score, error):
        link = {0: "identity", 2: "logistic"}.get(len(classes), "softmax")
        scores = (score, *[number(5)] * (len(classes) - 1)) if link == "softmax" else (score,)
        quantiles = () if classes else (0.0, error)
        formula = Formula(scores, link, classes, domain=((Column(DOSE),),) * (score == SHORT))
        return Candidate(formula, error / 2, error, 1 / error, 0.01, quantiles, score != SHORT)

    rng, count = np.random.default_rng(0), max(1, len(classes))
    held = OutOfFold(
        rng.integers(len(classes) or 9, size=50).astype(float).tolist(),
        rng.dirichlet(np.ones(count), 50).tolist(),
    )
    front = candidate(number(4), 8.0), candidate(SHORT, 4.0), candidate(LONG, 2.0)
    shares = {DOSE: 1.0, MASS: 0.2, "unused": 0.6}
    return Model(
        estimator="SymbolicClassifier" if classes else "SymbolicRegressor",
        parameters={},
        target="y",
        named_columns=True,
        columns=COLUMNS,
        result=SymbolicResult(front, 2, 2, {"mean": 0.0, "linear": 0.3}, "Better.", held, shares),
    )
