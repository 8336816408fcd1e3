"""The file of a study's outcomes: SQLite, so that a killed study loses no finished task."""

import json
import operator
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from graftwork.study.stored import checked_manifest, checked_record

FILE = "results.sqlite"
VERSION = 1
MAX_GENERATIONS = 10**7  # of one run, which bounds what damaged curves can unpack to
CURVES = "cost", "validated", "mean_size", "train_error", "validation_error", "test_error", "size"

_SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS manifest (only INTEGER PRIMARY KEY, json TEXT);
CREATE TABLE IF NOT EXISTS outcomes (
    key TEXT, run INTEGER, record TEXT, failure TEXT, curves BLOB, PRIMARY KEY (key, run)
);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Outcome(NamedTuple):
    key: str  # of its cell
    run: int
    record: dict[str, Any]
    curves: bytes | None
    failure: str | None


def pack_curves(curves: Mapping[str, np.ndarray]) -> bytes:
    return zlib.compress(np.array([curves[name] for name in CURVES], "<f8").tobytes(), 1)


def _unpack_curves(packed: bytes) -> np.ndarray:
    unpacker = zlib.decompressobj()
    content = unpacker.decompress(packed, 8 * len(CURVES) * MAX_GENERATIONS)
    if not unpacker.eof or not content:
        raise ValueError("its curves are cut short, or too long")
    curves = np.frombuffer(content, "<f8").reshape(len(CURVES), -1)
    if not (np.abs(curves[:2]) < 2**63).all():
        raise ValueError("its counts are not finite")
    return curves


@contextmanager
def _reading(part: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, OverflowError, RecursionError, zlib.error) as error:
        raise sqlite3.DataError(f"{part} is damaged ({error})") from error


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def set_manifest(self, manifest: dict[str, Any]) -> None:
        """Say which study the folder now holds. Outcomes of cells outside it are never read."""
        with self._database:
            self._database.execute("REPLACE INTO manifest VALUES (1, ?)", [json.dumps(manifest)])

    def manifest(self) -> dict[str, Any]:
        row = self._database.execute("SELECT json FROM manifest").fetchone()
        if row is None:
            raise ValueError("No study has been started in this folder.")
        with _reading("the description of the study"):
            return checked_manifest(json.loads(row[0]))

    def add(self, outcomes: Sequence[Outcome]) -> None:
        rows = [(o.key, o.run, json.dumps(o.record), o.failure, o.curves) for o in outcomes]
        with self._database:
            self._database.executemany("REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?)", rows)

    def done(self) -> set[tuple[str, int]]:
        """Failed runs are not done: the next start tries them again."""
        return set(self._database.execute("SELECT key, run FROM outcomes WHERE failure IS NULL"))

    def records(self, key: str, runs: int) -> Iterator[dict[str, Any]]:
        query = "SELECT run, record, failure FROM outcomes WHERE key = ? AND run < ? ORDER BY run"
        for run, record, failure in self._database.execute(query, (key, runs)):
            with _reading(f"run {run!r}"):
                fields = checked_record(json.loads(record))
                msgspec.convert([run, failure], tuple[int, str | None])
            yield {"run": run, **fields, "failure": failure}

    def curves(self, key: str, runs: int) -> Iterator[tuple[int, np.ndarray]]:
        """For each run, a row for each of CURVES."""
        query = "SELECT run, curves FROM outcomes WHERE key = ? AND run < ? ORDER BY run"
        for run, packed in self._database.execute(query, (key, runs)):
            if packed:
                with _reading(f"run {run!r}"):
                    found = operator.index(run), _unpack_curves(packed)
                yield found


@contextmanager
def open_ledger(folder: Path, create: bool = False) -> Iterator[Ledger]:
    path = folder / FILE
    if not create and not path.is_file():
        raise ValueError(f"{folder} holds no study: it has no {FILE}.")
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise ValueError(
                    f"{path} is from a later release of graftwork. Upgrade to read it."
                )
            if not version and create:
                database.executescript(_SCHEMA)
            yield Ledger(database)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        raise ValueError(f"Cannot use {path}: {error}.") from error
