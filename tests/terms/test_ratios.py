from itertools import combinations

import numpy as np
import pytest
from naive import run_text

from graftwork.core.operators import CODES
from graftwork.search.laws.beam import best_ratios
from graftwork.search.laws.building import applied, product
from graftwork.search.laws.law import Data
from graftwork.search.laws.snapping import snapped
from graftwork.search.laws.subsets import Terms, best_subsets

COLUMNS = dict(zip("abc", np.random.default_rng(0).uniform(0.5, 3, (3, 200)), strict=True))


def data_of(text):
    columns = np.array([values for name, values in COLUMNS.items() if f"{name} " in f"{text} "])
    return Data(columns, run_text(text, COLUMNS), np.ones(200))


@np.errstate(all="ignore")
def found(data, codes=CODES):
    generations = best_ratios(data, codes, 2, np.random.default_rng(0), lambda: False)
    return [law for laws in generations for law in laws]


@pytest.mark.parametrize(
    ("text", "most_free"),
    [
        ("1.8*a /(0.7 + a + a ^2/4.3)", 3),
        ("exp(-(a - 1.2)^2/0.7)", 3),
        ("4.7*exp(-2.3*a ) - exp(-0.3*a )", 3),
        ("-sqrt(a ^2 + b ^2 - 2*a *b *cos(c ))", 0),
        ("(1 + a )^b", 0),
    ],
)
def test_an_exact_ratio_is_found_with_few_numbers(text, most_free):
    best = found(data_of(text))[0]
    assert best.error < 1e-22
    assert best.free.sum() <= most_free


def test_only_the_users_operators_are_used():
    codes = {name: CODES[name] for name in ("add", "mul", "div", "pow")}
    laws = found(data_of("exp(-a ) + log(a )"), codes)
    assert laws
    assert {op for law in laws for op in law.ops if op >= 0} <= set(codes.values())


@pytest.mark.parametrize("seed", range(6))
def test_odd_columns_and_targets_give_finite_laws_or_none(seed):
    rng = np.random.default_rng(seed)
    kinds = (
        rng.integers(2, size=24),
        rng.normal(size=24) * 1e150,
        1e9 + np.arange(24),
        np.eye(24)[0],
    )
    columns = np.array(kinds, float)[rng.permutation(4)[: 1 + seed % 2]]
    y = (kinds[seed % 4] + (seed > 3) * rng.normal(size=24)).astype(float)
    with np.errstate(all="ignore"):
        assert all(np.isfinite(law.error) for law in found(Data(columns, y, np.ones(24))))


def test_the_best_pair_is_that_of_trying_every_pair():
    values, z = np.random.default_rng(0).normal(size=(2, 9, 30))
    terms = Terms(np.vstack([values, 0 * values[:1]]), np.zeros(10), np.arange(10), n_above=9)
    with np.errstate(all="ignore"):
        _, (best, *_), *_ = best_subsets(terms, z[0], np.ones(30))
    fits = {pair: np.linalg.lstsq(values[[*pair]].T, z[0]) for pair in combinations(range(9), 2)}
    pair = min(fits, key=lambda pair: fits[pair][1])
    assert tuple(best.terms) == pair
    np.testing.assert_allclose(best.weights, fits[pair][0])


@np.errstate(all="ignore")
def test_exponents_that_only_make_up_for_each_other_snap_in_an_exact_fit():
    data = data_of("a /(a + b )")
    a, b, shift = np.array([[1.0, 0.0], [0.0, 1.0], [0.137, -0.219]])
    above, *below = (product(exponents + shift, data, 1.3) for exponents in (a, a, b))
    law = data.fitted(applied("div", above, applied("add", *below)).released(), 0)
    assert not snapped(law, data).free.any()
