import pickle

import numpy as np
import pytest

from graftwork import Huber, load
from graftwork.search.knowledge.losses import NAMED
from graftwork.search.terms.objectives import Frame, Shaped


@pytest.mark.parametrize("loss", ["absolute", "huber", Huber(0.2)], ids=str)
def test_a_robust_loss_ignores_outliers(X, noise, fit, loss):
    truth = X.eval("2*a*b + c")
    y = truth + 0.1 * noise + 80 * (np.arange(300) % 10 == 0)
    assert fit(y, max_size=15).score(X, truth) < 0.5
    model = fit(y, max_size=15, loss=loss)
    assert model.score(X, truth) > 0.999
    assert not model.verdict_.startswith("Nothing")
    assert model.cv_score_ == pytest.approx(model.score(X, y), abs=0.02)


@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_one_wild_row_does_not_drown_the_rest(X, noise, fit, loss):
    truth = X.eval("sin(2*a)")
    model = fit((truth + 0.1 * noise).where(X.index != 7, 99_999), max_size=12, loss=loss)
    assert model.score(X, truth) > 0.98
    assert "beats both" in model.verdict_


def test_an_own_loss_may_need_positive_predictions(X, noise, fit):
    with np.errstate(all="ignore"):
        model = fit(
            np.exp(1.5 * X.a + 0.2 * noise), max_size=12, loss=lambda y, p: y / p + np.log(p)
        )
    assert np.abs(np.log(model.predict(X)) - 1.5 * X.a).mean() < 0.15


def test_the_relative_loss_fits_small_targets_too(X, noise, fit):
    truth = X.eval("a**5*exp(b) + 9*c")
    model = fit(truth * (1 + 0.05 * noise), loss="relative")
    assert np.abs(model.predict(X) / truth - 1).max() < 0.1
    assert model.front_.validated_loss.min() == pytest.approx(0.05**2, rel=0.3)


def test_the_poisson_loss_gives_a_positive_mean(X, fit):
    mean = X.eval("0.2*a**2*b")
    model = fit(np.random.default_rng(0).poisson(mean), max_size=14, loss="poisson")
    assert np.abs(model.predict(X) / mean - 1).max() < 0.15
    assert model.predict(X * 0).min() > 0 == model.predict_interval(X).min()


def test_an_own_loss_is_needed_only_to_fit(X, noise, fit, tmp_path):
    y = X.a + 0.3 * X.b * noise
    model = fit(y, max_size=12, loss=lambda y, p: np.maximum(0.9 * (y - p), 0.1 * (p - y)))
    assert (y < model.predict(X)).mean() == pytest.approx(0.9, abs=0.03)
    model.save(tmp_path / "model.json")
    for stored in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert (stored.predict(X) == model.predict(X)).all()
        with pytest.raises(ValueError, match="Set it again"):
            stored.fit(X, y)


@pytest.mark.parametrize("name", ["absolute", "relative", "poisson"])
def test_the_working_problem_has_the_slope_of_the_loss(name):
    y, scores, carrier = np.random.default_rng(0).uniform(1, 3, (3, 40))
    objective = Shaped(y, np.full(40, 1 / 40), NAMED[name], Frame(carrier))
    weights, target = objective.working(scores)
    slopes = [
        (objective.loss(scores + h) - objective.loss(scores - h)) / 2e-7 for h in 1e-7 * np.eye(40)
    ]
    np.testing.assert_allclose(2 * weights * (scores - target), slopes, rtol=1e-3)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("Poisson", "Did you mean 'poisson'"),
        ("poisson", "must not be negative"),
        ("relative", "0 in row 1"),
        (Huber(-1), "delta must be a number above 0"),
        (lambda y, p: np.mean((y - p) ** 2), "one number for each row"),
        (lambda y, p: y - p, "least where the prediction equals y"),
    ],
    ids=["name", "counts", "zero", "delta", "mean", "signed"],
)
def test_a_loss_that_cannot_work_is_refused(fit, loss, message):
    with pytest.raises(ValueError, match=message):
        fit(np.arange(300.0) - 1, loss=loss)
