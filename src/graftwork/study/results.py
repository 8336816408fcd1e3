"""A study's results as tidy tables."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from graftwork.study.ledger import CURVES, open_ledger
from graftwork.study.stored import DETAILS, MEASURES

CELL = ["dataset", "setting", "method"]


class Results:
    """The study that was last started in a folder, as far as it has got."""

    FILES = "report.html", "runs.csv", "generations.parquet", "tables", "figures"

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        with open_ledger(self.folder) as ledger:
            self.manifest = ledger.manifest()
        self.cells = pd.DataFrame(self.manifest["cells"])

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run. A failed one has its message under `failure`, and no measures."""
        settings = {
            label: {f"{k}_setting" if k in MEASURES else k: v for k, v in setting.items()}
            for label, setting in self.manifest["settings"].items()
        }
        with open_ledger(self.folder) as ledger:
            rows = [
                {name: cell[name] for name in CELL} | settings[cell["setting"]] | record
                for cell in self.manifest["cells"]
                for record in ledger.records(cell["key"], self.manifest["runs"])
            ]
        columns = [*CELL, *next(iter(settings.values())), "run", *MEASURES, *DETAILS, "failure"]
        runs = pd.DataFrame(rows, columns=list(dict.fromkeys(columns)))
        runs = runs.astype(dict.fromkeys(MEASURES, float))
        overfitting = runs["test_error"] - runs["train_error"]
        runs.insert(list(runs).index("test_error") + 1, "overfitting", overfitting)
        return runs

    def curves(self, **only: str) -> Iterator[pd.DataFrame]:
        """For one cell of tree GP after another, a row for each run and generation.

        Errors and `size` are those of the model that the run would have returned by then.
        """
        with open_ledger(self.folder) as ledger:
            for cell in self.manifest["cells"]:
                if any(cell[name] != value for name, value in only.items()):
                    continue
                found = dict(ledger.curves(cell["key"], self.manifest["runs"]))
                if not found:
                    continue
                lengths = [values.shape[1] for values in found.values()]
                same = np.zeros(sum(lengths), np.int8)
                yield pd.DataFrame(
                    {name: pd.Categorical.from_codes(same, [cell[name]]) for name in CELL}
                    | {"run": np.repeat(list(found), lengths)}
                    | {"generation": np.concatenate([np.arange(length) for length in lengths])}
                    | dict(zip(CURVES, np.hstack(list(found.values())), strict=True))
                ).astype({"cost": np.int64, "validated": np.int64})

    def generations(self, **only: str) -> pd.DataFrame:
        """The `curves` in one table. Narrow it by `dataset`, `setting` or `method`."""
        found = list(self.curves(**only))
        empty = pd.DataFrame(columns=[*CELL, "run", "generation", *CURVES])
        return pd.concat(found, ignore_index=True) if found else empty

    def write_report(self) -> Path:
        """Write the page, tables and figures beside the results, and return the page's path."""
        from graftwork.study.output.page import write

        return write(self)
