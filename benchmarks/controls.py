"""Each control's CPU time per child, as a multiple of plain tree GP's on the same rows.

python benchmarks/controls.py DATA   (a folder with the papers' seven tables)
"""

import argparse
import time
from pathlib import Path

from graftwork import TreeGPClassifier, TreeGPRegressor
from graftwork.controls import EarlyStopping
from graftwork.search.tree.controls import CONTROLS
from graftwork.search.tree.sampling import SCHEDULES, named_schedules
from graftwork.search.tree.validation import RULES
from graftwork.study import Split, datasets, splitting

GENERATIONS = 200
NEVER = {"patience": GENERATIONS, "canary": "correlation"}


def variants(task):
    yield "plain", {}
    for name in list(named_schedules(15))[1:]:
        yield name, {"sampling": name}
    for kind in SCHEDULES:
        yield kind.__struct_config__.tag, {"sampling": kind()}
    for kind in RULES:
        yield kind.__struct_config__.tag, {"validate": kind()}
    for kind in CONTROLS:
        control = kind(**NEVER) if kind is EarlyStopping else kind()
        if control.suits(task):
            yield kind.__struct_config__.tag, {"controls": [control]}


def seconds(data, settings, seed, generations=GENERATIONS):
    parts = splitting.split_rows(data, Split(), seed)
    kind = TreeGPRegressor if data.task == "regression" else TreeGPClassifier
    model = kind(1000, generations, random_state=seed, **settings)
    with model.start(*parts.train, X_val=parts.validation.X, y_val=parts.validation.y) as run:
        started = time.process_time()
        run.evolve()
        return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    tables = [datasets.load(source, arguments.data) for source in datasets.declared().values()]
    times = {}
    for data in tables:
        for name, settings in variants(data.task):
            seconds(data, settings, 0, generations=2)  # loads the kernels
            total = sum(seconds(data, settings, seed) for seed in range(arguments.seeds))
            times.setdefault(name, {})[data.name] = total
    plain, children = times.pop("plain"), arguments.seeds * 1000 * GENERATIONS
    print("| |", " | ".join(plain), "|\n|---|" + "--:|" * len(plain))
    print("| plain, µs |", " | ".join(f"{1e6 * t / children:.2f}" for t in plain.values()), "|")
    for name, row in times.items():
        cells = (f"{row[table] / plain[table]:.1f}" if table in row else "" for table in plain)
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
