import json
import math
import os

import models
import numpy as np
import pytest
from msgspec import structs

import graftwork
from graftwork.formula.model_file import read_model, write_model


@pytest.fixture
def path(tmp_path):
    write_model(tmp_path / "model.json", models.symbolic())
    return tmp_path / "model.json"


@pytest.mark.parametrize("classes", [(), ("1", "nan"), (False, True), (1, 2, 3), (1.0, 2.0)])
def test_a_model_comes_back_the_same(path, classes):
    write_model(path, models.symbolic(classes))
    assert repr(read_model(path).formula.classes) == repr(classes)
    assert read_model(path) == models.symbolic(classes)


def test_infinities_survive_as_valid_json(path):
    model = models.symbolic()
    result = structs.replace(model.result, baseline_scores={"mean": math.nan, "linear": -math.inf})
    write_model(path, structs.replace(model, result=result))
    json.loads(path.read_bytes(), parse_constant=pytest.fail)
    assert str(read_model(path).result.baseline_scores) == "{'mean': nan, 'linear': -inf}"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "newer graftwork"),
        ('"version": 2', '"version": null', "damaged"),
        ("graftwork-model", "other", "not a graftwork model"),
        ("}\n}", "", "damaged"),
        ("SymbolicRegressor", "load", "damaged"),
        ("SymbolicRegressor", "TreeGPRegressor", "another estimator"),
        ("SymbolicRegressor", "SymbolicClassifier", "link"),
        ('"operator":"div"', '"operator":"__import__"', "not an operator"),
        ('"operator":"div"', '"operator":"sin"', "incomplete"),
        ('{"type":"number","value":18.0},', "", "lacks operands"),
        ('"value":18.0', '"value":"inf"', "not finite"),
        ('"column","name":"dose"', '"column","name":"other"', "not listed"),
        ('"column","name":"dose"', '"category","label":"x","name":"dose"', "wrong kind"),
        ('"domain":[[', '"domain":[[{"type":"number","value":1},', "incomplete"),
        ('"selected":2', '"selected":3', "pick"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(path, old, new, message):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        graftwork.load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left on device: .*model\.json"):
        write_model(path, models.symbolic(("a", "b")))
    assert read_model(path) == models.symbolic()
    assert list(path.parent.iterdir()) == [path]


def test_version_1_stays_readable(path):
    """Never edit this text: it stands for the files that users have."""
    path.write_text("""{"format": "graftwork-model", "version": 1, "estimator": "TreeGPRegressor",
    "parameters": {"generations": 5}, "target": "y", "named_columns": false, "source": null,
    "columns": [{"name": "x0", "has_gaps": true, "low": 0, "high": 1, "labels": null}],
    "result": {"type": "tree", "formula": {"scores": [[{"type": "number", "value": 3},
      {"type": "column", "name": "x0", "fill": 2}, {"type": "apply", "operator": "pdiv"}]]},
      "train_error": 0.1, "validation_error": null, "validation_score": null,
      "generation": 0, "cost": 9, "history": {}}}""")
    assert graftwork.load(path).predict([[0], [np.nan], [6]]).tolist() == [1, 1.5, 0.5]
