import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_readmes_example_prints_a_formula_and_its_held_out_error(capsys):
    runpy.run_path(str(ROOT / "examples" / "diabetes.py"))
    printed = capsys.readouterr().out
    assert re.search(r"progression = .*bmi", printed)
    assert float(re.search(r"held-out rows: R2 ([\d.]+)", printed)[1]) > 0.2


@pytest.mark.parametrize("page", ["guide", "knowledge", "tree-gp"])
def test_a_pages_examples_run(page):
    text, names = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8"), {}
    blocks = re.findall(r"```python\n(.*?)```", text, re.S)
    assert blocks
    for block in blocks:
        exec(block, names)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
