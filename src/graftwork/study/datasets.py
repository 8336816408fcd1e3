"""Where a study's tables come from, and how they become matrices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pandas as pd
import platformdirs
from msgspec import Struct

from graftwork.tables import ReadOptions, Roles, prepare, read_table
from graftwork.tables.hints import Task, guess_task

TIMEOUT = 30  # seconds of silence from a server


class Download(Struct, frozen=True, forbid_unknown_fields=True):
    """A published file, and what turns it into the clean table."""

    url: str
    sha256: str
    header: bool | None = None
    drop: tuple[str | int, ...] = ()
    labels: dict[str, int | str] = {}
    # Significant ones, for a file that spells 9.07539 as 9.075389999...
    digits: Annotated[int, msgspec.Meta(ge=0, le=100)] | None = None
    note: str = ""


class Source(Struct, frozen=True, forbid_unknown_fields=True):
    """A table: a `file`, a `download`, or `X` and `y` from Python."""

    name: str
    file: str | None = None
    download: Download | None = None
    X: Any = None
    y: Any = None
    read: ReadOptions = ReadOptions()
    target: str | int | None = None
    task: Task | None = None
    drop: tuple[str | int, ...] = ()
    labels: dict[str, int | str] = {}
    fill: Literal["median", "none"] = "median"
    scale: Literal["none", "min-max", "standard"] = "none"
    n_inputs: int | None = None  # if given, every column but the dropped ones is used
    credit: str = ""


@dataclass(frozen=True, eq=False)
class Data:
    """A table as the workers get it. A text column holds a code for each label, NaN for a gap."""

    name: str
    X: np.ndarray
    y: np.ndarray  # numbers, or each class's position among the sorted classes
    columns: tuple[str, ...]
    categories: dict[int, tuple[str, ...]]  # the labels of each text column, by its position
    task: Task
    fill: str
    scale: str
    notes: tuple[str, ...] = ()


def declared() -> dict[str, Source]:
    text = Path(__file__).with_name("datasets.toml").read_bytes()
    sources = msgspec.toml.decode(text, type=dict[str, list[Source]])["datasets"]
    return {source.name: source for source in sources}


def load(source: Source, folder: Path | None = None) -> Data:
    """With `folder`, local copies stand in for downloads."""
    if source.X is not None:
        try:
            frame = pd.DataFrame(source.X)
            frame = frame if hasattr(source.X, "columns") else frame.add_prefix("x")
            return _as_data(source, frame.drop(columns=list(source.drop)), source.y, source.task)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"Cannot use X and y of {source.name!r}: {error}") from error
    if source.file is not None:
        return _read(source, Path(source.file))
    download = source.download
    if download is None:
        raise ValueError(f"The data set {source.name!r} needs a file, a download, or X and y.")
    if folder is not None:
        return _read(source, folder / f"{source.name}.csv")
    published = msgspec.structs.replace(
        source,
        read=replace(source.read, header=download.header),
        drop=source.drop + download.drop,
        labels=download.labels or source.labels,
    )
    data = _read(published, _fetch(source.name, download))
    if download.digits:
        rounded = np.vectorize(lambda value: float(f"{value:.{download.digits}g}"))
        y = rounded(data.y) if data.task == "regression" else data.y
        data = replace(data, X=rounded(data.X), y=y)
    return replace(data, notes=(*filter(None, [download.note]), *data.notes))


def _fetch(name: str, download: Download) -> Path:
    import pooch

    folder = platformdirs.user_cache_path("graftwork") / "tables"
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT)
    try:
        known = f"sha256:{download.sha256}"
        return Path(pooch.retrieve(download.url, known, path=folder, downloader=downloader))
    except (OSError, ValueError) as error:
        raise ValueError(
            f"Cannot download {name} from {download.url}: {error}\n"
            f"With --data FOLDER, a local {name}.csv is used instead."
        ) from error


def _read(source: Source, path: Path) -> Data:
    table = read_table(path, source.read)
    prepared = prepare(table, Roles(source.target, source.task, ignore=source.drop))
    frame, notes = prepared.X, []
    unused = [c for c in prepared.columns if c.status == "left out" and c.reason != "--ignore"]
    if source.n_inputs is None:
        notes = prepared.notes + [
            f"Left out {column.name!r}: {column.reason}." for column in unused
        ]
    else:  # the papers keep constant columns, and so the chance of drawing each variable
        wanted = {*frame, *(column.name for column in unused)}
        rows = np.searchsorted(table.lines, prepared.lines)
        frame = table.frame[[name for name in table.frame if name in wanted]].iloc[rows]
        if frame.shape[1] != source.n_inputs:
            raise ValueError(
                f"{path} has {frame.shape[1]} inputs, but {source.name} has {source.n_inputs}."
            )
    if source.download and table.header == [str(n) for n in range(len(table.cells))]:
        frame = frame.rename(columns=lambda position: f"x{int(position) + 1}")
    return _as_data(source, frame, prepared.y, prepared.task, notes)


def _as_data(
    source: Source, frame: pd.DataFrame, y: Any, task: Task | None, notes: Sequence[str] = ()
) -> Data:
    target = pd.Series(np.ravel(y))
    if len(target) != len(frame) or target.isna().any():
        raise ValueError(f"The data set {source.name!r} needs a value of y for each row of X.")
    if source.labels:
        spelt = target.astype(str)
        if strays := sorted(set(spelt) - set(source.labels)):
            raise ValueError(f"The labels of {source.name!r} do not map {strays[0]!r}.")
        target = spelt.map(source.labels)
    if task is None:
        is_number = target.dtype.kind in "iuf"
        task = guess_task("y", target.to_numpy(float))[0] if is_number else "classification"
    values = target.to_numpy(float) if task == "regression" else pd.factorize(target, sort=True)[0]
    X, categories = np.empty(frame.shape), {}
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "biuf":
            X[:, position] = column.to_numpy(float, na_value=np.nan)
        else:
            codes, labels = pd.factorize(column, sort=True)
            X[:, position] = np.where(codes < 0, np.nan, codes)
            categories[position] = tuple(map(str, labels))
    columns = tuple(map(str, frame.columns))
    return Data(
        source.name, X, values, columns, categories, task, source.fill, source.scale, tuple(notes)
    )
