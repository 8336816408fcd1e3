import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import graftwork
from graftwork.study import load_study

ROOT = Path(__file__).parents[1]


def test_the_readmes_example_prints_a_formula_and_its_held_out_error(capsys):
    runpy.run_path(str(ROOT / "examples" / "diabetes.py"))
    printed = capsys.readouterr().out
    assert re.search(r"progression = .*bmi", printed)
    assert float(re.search(r"held-out rows: R2 ([\d.]+)", printed)[1]) > 0.2


def blocks_of(page, language="python"):
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(rf"```{language}\n(.*?)```", text, re.S)
    assert blocks
    return [block for block in blocks if "SLURMCluster" not in block]


def run(page, **names):
    for block in blocks_of(page):
        exec(block, names)
    return names


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["guide", "knowledge", "tree-gp"])
def test_a_pages_examples_run(page):
    run(f"docs/{page}.md")


def test_the_readmes_model_goes_through_the_report_and_the_model_file():
    X = np.random.default_rng(0).uniform(1, 4, (60, 2))
    model = run("README.md", X=X, y=(y := X[:, 0] / X[:, 1]))["model"]
    run("docs/report.md", model=model, X=X, y=y)
    assert Path("front.pdf").stat().st_size
    assert "<svg" in Path("report.html").read_text("utf-8")
    loaded = run("docs/model-file.md", model=model, graftwork=graftwork)["model"]
    assert str(loaded.formula_) == "x0/x1"


def test_the_example_of_reading_a_file():
    Path("air.csv").write_text(
        "Date,CO,C6H6(GT)\n2004-03-10,2.6,11.9\n2004-03-11,-200,9.4\n2004-03-12,2,9"
    )
    assert run("docs/files.md")["data"].X.CO.isna().tolist() == [False, True, False]


def test_the_examples_of_a_study():
    assert run("docs/studies.md")["results"].runs.failure.isna().all()
    Path("mine.toml").write_text(blocks_of("docs/studies.md", "toml")[0])
    assert [method.name for method in load_study("mine.toml").methods][:2] == ["plain", "parsimony"]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
