"""What the ledger's JSON must hold. Reading checks it, so that damage gets one clear message."""

from typing import Annotated, Any, TypedDict

import msgspec
from msgspec import Meta

from graftwork.study.definition import MAX_RUNS, Report
from graftwork.tables.hints import Task

Count = Annotated[int, Meta(ge=0, lt=2**63 - 1)]


class _Dataset(TypedDict):
    dataset: str
    task: Task
    rows: Count
    inputs: Count
    split: tuple[Count, Count, Count]
    fill: str
    scale: str
    notes: str
    credit: str


class _Described(TypedDict):
    type: str
    state: Any


class _Cell(TypedDict):
    dataset: str
    setting: str
    method: str
    key: str
    pool: bool
    evolution: str
    validated_share: Annotated[float, Meta(ge=0)] | None
    estimator: _Described


class _Manifest(TypedDict):
    title: str
    runs: Annotated[int, Meta(ge=1, le=MAX_RUNS)]
    seed: int
    budget: int | None
    report: Report
    settings: Annotated[dict[str, dict[str, Any]], Meta(min_length=1)]
    methods: Annotated[list[str], Meta(min_length=1)]
    datasets: list[_Dataset]
    cells: Annotated[list[_Cell], Meta(min_length=1)]


class _Measures(TypedDict, total=False):
    train_error: float
    validation_error: float | None
    test_error: float
    size: float
    generation: float
    cost: float
    generations: float
    total_cost: float
    mean_size: float
    mean_validated: float
    seconds: float
    node_rows: float


class _Record(_Measures, total=False):
    shared_by: int
    seed: int
    formula: str
    versions: str


MEASURES = list(_Measures.__annotations__)
DETAILS = [name for name in _Record.__annotations__ if name not in MEASURES]


def checked_manifest(fields: Any) -> dict[str, Any]:
    manifest = msgspec.convert(fields, _Manifest)
    datasets, methods = [entry["dataset"] for entry in manifest["datasets"]], manifest["methods"]
    cells = [(cell["dataset"], cell["setting"], cell["method"]) for cell in manifest["cells"]]
    known = set(datasets), set(manifest["settings"]), set(methods)
    if any(len(set(names)) < len(names) for names in (datasets, methods, cells)):
        raise ValueError("a name is listed twice")
    if not all(set(used) <= own for used, own in zip(zip(*cells, strict=True), known, strict=True)):
        raise ValueError("a cell lies outside the study")
    report = msgspec.json.decode(msgspec.json.encode(manifest["report"]))
    return {**fields, "report": report}


def checked_record(fields: Any) -> dict[str, Any]:
    return dict(msgspec.convert(fields, _Record))
