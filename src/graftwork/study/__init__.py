"""Studies: data sets x settings x methods x runs.

`definition` says what a study is, and `datasets` finds its tables. `plan` cuts it into tasks,
`executors` hand those to `work`, and the `ledger` stores each outcome. `results` reads them back,
as `stored` describes them, and `output` turns them into statistics, tables, figures and a page.
"""

from graftwork.study.datasets import Download, Source
from graftwork.study.definition import Method, Report, Split, Study, load_study
from graftwork.study.results import Results
from graftwork.study.runner import run_study

__all__ = [
    "Download",
    "Method",
    "Report",
    "Results",
    "Source",
    "Split",
    "Study",
    "load_study",
    "run_study",
]
