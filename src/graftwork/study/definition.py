"""What a study is. docs/studies.md describes each field."""

import math
import os
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from graftwork.estimators import checks
from graftwork.formula.files import read_within
from graftwork.study.datasets import Source, declared
from graftwork.tables import ReadOptions
from graftwork.tables.hints import Task

VERSION = 1
SHIPPED = Path(__file__).with_name("shipped")
MEAN = "mean"  # the baseline that every study gets
MAX_RUNS = 100_000
MAX_CELLS = 100_000  # data sets x settings x methods
MAX_FITS = 10_000_000  # cells x runs
MAX_BYTES = 10**7  # of a study file


class Method(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    estimator: Any = "tree"
    params: dict[str, Any] = {}
    task: Task | None = None  # run on such tables only
    pool: bool | None = None  # fit on training and validation rows; by default all but tree GP do


class Split(Struct, frozen=True, forbid_unknown_fields=True):
    """Shares of the rows. The rest are test rows."""

    train: float = 0.34
    validation: float = 0.33

    def __post_init__(self) -> None:
        if not (self.train > 0 and self.validation >= 0 and self.train + self.validation < 1):
            raise ValueError("split needs train above 0, and train plus validation below 1")


class Report(Struct, frozen=True, forbid_unknown_fields=True):
    references: tuple[str, ...] = ()  # what the others are tested against; the first by default
    alpha: Annotated[float, Meta(gt=0, lt=1)] = 0.05
    kruskal_omits: tuple[str, ...] = ()


class Study(Struct, frozen=True, forbid_unknown_fields=True):
    datasets: list[str | Source]
    methods: list[Method]
    title: str = "Study"
    runs: int = 30
    seed: int = 0
    split: Split = Split()
    settings: dict[str, list[Any]] = {}  # every combination is run
    tree: dict[str, Any] = {}  # parameters of every tree GP method
    budget: int | None = None  # of tree GP: evaluations of one individual on all training rows
    share_evolutions: bool = True
    report: Report = Report()
    version: int = VERSION

    def __post_init__(self) -> None:
        checks.whole("runs", self.runs, 1, MAX_RUNS)
        checks.whole("seed", self.seed, 0)
        if self.budget is not None:
            checks.whole("budget", self.budget, 1)
        _check_names("datasets", [source.name for source in self.sources()])
        _check_names("methods", [method.name for method in self.methods])
        for name in self.report.references + self.report.kruskal_omits:
            checks.one_of("A method that report names", name, [m.name for m in self.all_methods()])
        for name, values in self.settings.items():
            _check_names(f"settings.{name}", [str(value) for value in values])
        cells = len(self.datasets) * len(self.methods) * math.prod(map(len, self.settings.values()))
        if cells > MAX_CELLS or cells * self.runs > MAX_FITS:
            raise ValueError(
                f"data sets x settings x methods may come to {MAX_CELLS:,} at most, and to "
                f"{MAX_FITS:,} with their runs"
            )

    def sources(self) -> list[Source]:
        known = declared()
        return [
            known[checks.one_of("A data set without a file", entry, list(known))]
            if isinstance(entry, str)
            else entry
            for entry in self.datasets
        ]

    def all_methods(self) -> list[Method]:
        has_mean = any(method.name == MEAN for method in self.methods)
        return [*self.methods, *([] if has_mean else [Method(MEAN, "mean")])]

    def grid(self) -> dict[str, dict[str, Any]]:
        """Each combination of the settings, under its label."""
        points = [
            dict(zip(self.settings, p, strict=True)) for p in product(*self.settings.values())
        ]
        return {", ".join(f"{k}={v}" for k, v in point.items()): point for point in points}


def _check_names(field: str, names: list[str]) -> None:
    if not names:
        raise ValueError(f"{field} must not be empty")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{field} holds {name!r} twice")


def load_study(name_or_file: str | Path) -> Study:
    """A shipped study by name, or a TOML file. Its tables' paths start from its own folder."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    path = shipped.get(str(name_or_file), Path(name_or_file))
    if not path.suffix and not path.is_file():
        checks.one_of("A study, if not a TOML file,", str(name_or_file), list(shipped))
    try:
        with path.open("rb") as file:
            content = read_within(file, MAX_BYTES)
        if content is None:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES / 1e6:g} MB")
        fields = msgspec.toml.decode(content.decode("utf-8-sig"))
        if fields.get("version", VERSION) != VERSION:
            raise ValueError(f"it has version {fields['version']}; this release reads {VERSION}")
        study = msgspec.convert({"title": path.stem, **fields}, Study)
        for entry in fields["datasets"]:  # msgspec lets a dataclass's unknown fields pass
            for name in entry.get("read", ()) if isinstance(entry, dict) else ():
                checks.one_of("A field of read", name, list(vars(ReadOptions())))
    except RecursionError:
        raise ValueError(f"Cannot read the study {path}: it nests too deeply.") from None
    except (msgspec.MsgspecError, ValueError) as error:
        raise ValueError(f"Cannot read the study {path}: {str(error).rstrip('.')}.") from None

    def anchored(entry: str | Source) -> str | Source:
        if isinstance(entry, str) or entry.file is None:
            return entry
        return replace(entry, file=str(path.parent / os.path.expanduser(entry.file)))

    return replace(study, datasets=[anchored(entry) for entry in study.datasets])
