from html.parser import HTMLParser

import matplotlib
import models
import numpy as np
import pytest
import runners
from matplotlib import pyplot

import graftwork
from graftwork.formula.evaluation import Cells
from graftwork.formula.expression import Column, call, number
from graftwork.formula.formula import Formula
from graftwork.formula.model_file import write_model
from graftwork.report import plots, write_report
from graftwork.report.effects import effects

matplotlib.use("agg")
X = models.frame()


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def loaded(tmp_path):
    def model(classes=()):
        write_model(tmp_path / "model.json", models.symbolic(classes))
        return graftwork.load(tmp_path / "model.json")

    yield model
    pyplot.close("all")


@pytest.mark.parametrize(
    ("classes", "chart"),
    [((), "Residuals"), (("a", models.LABEL), "Calibration"), (("$a$", "_b", "温度"), "confused")],
)
def test_the_page_is_self_contained_and_keeps_text_as_text(loaded, tmp_path, classes, chart):
    model = loaded(classes)
    write_report(model, X, model.predict(X), tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert page.tags.count("svg") == 6
    assert "script" not in page.tags
    assert all(link.startswith("#") for link in page.links)
    for part in (chart, models.KIND, models.LABEL, "chosen in 20% of folds", "unused (60%)"):
        assert part in page.text


def test_tree_gp_shows_its_curves_and_explains_its_guard(tmp_path):
    y = X.dose / (1 + X[models.MASS]) > 1
    model = graftwork.TreeGPClassifier(50, 5, operators=["div"], random_state=0).fit(X, y)
    write_report(model, X, y, tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert "Error by generation" in text
    assert "1 where b is exactly 0" in text
    curve = plots.history(model).lines[1].get_ydata()
    np.testing.assert_array_equal(curve, model.history_.validation_error)
    with pytest.raises(ValueError, match="Pass both X and y"):
        plots.confusion(model)


def test_plots_draw_the_models_numbers(loaded):
    model = loaded()
    assert plots.front(model).lines[2].get_xydata().tolist() == [[11, 2]]
    np.testing.assert_allclose(
        plots.residuals(model, X, model.predict(X) + 2).lines[1].get_ydata(), 2
    )
    assert sorted(plots.predicted(model).lines[1].get_xdata()) == sorted(
        model.result_.out_of_fold.actual
    )
    assert [bar.get_width() for bar in plots.steadiness(model).patches] == [1, 0.6, 0.2, 0]
    assert [ax.get_xlabel() for ax in plots.effects(model, X, 2).axes] == ["dose", models.MASS]
    binary = loaded(("no", "yes"))  # its score is always positive
    actual = ["no"] * 20 + ["yes"] * 40
    assert [text.get_text() for text in plots.confusion(binary, X, actual).texts] == [
        "0",
        "20",
        "0",
        "40",
    ]
    assert plots.calibration(binary, X, actual).lines[1].get_ydata() == pytest.approx([2 / 3])


def test_an_effect_is_the_mean_prediction_as_one_variable_moves():
    columns = runners.arrays(X)
    dose, mass, kind = effects(Formula((models.LONG,)), Cells(len(X), columns.get), 9)
    rest = (X[models.MASS] + (X[models.KIND] == models.LABEL)).mean()
    np.testing.assert_allclose(dose.curves[:, 0], 18 / dose.grid + rest)
    assert (mass.swing, kind.swing) == pytest.approx((np.ptp(mass.grid), 1))


def test_the_strongest_of_hundreds_of_variables_is_found():
    columns = dict(enumerate(np.random.default_rng(0).normal(size=(250, 80))))
    score = number(0)
    for index in columns:
        score += call("add", call("mul", number(9 if index == 217 else 1), (Column(str(index)),)))
    (top,) = effects(Formula((score,)), Cells(80, lambda name: columns[int(name)]), 1)
    assert top.name == "217"
