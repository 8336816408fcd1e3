"""A damaged study file or ledger either works or gives a ValueError."""

import json
import os
import random
import sqlite3
import zlib
from contextlib import closing, suppress

import pytest
from mutations import VALUES, garbled, mutated

from graftwork.study import Results, ledger, load_study, run_study

ROUNDS = int(os.environ.get("GRAFTWORK_FUZZ_ROUNDS", 40))
STUDY = {
    "version": 1,
    "title": "Trial",
    "runs": 2,
    "seed": 1,
    "budget": 50,
    "share_evolutions": True,
    "split": {"train": 0.5, "validation": 0.2},
    "datasets": [
        {"name": "t", "file": "t.csv", "target": "y", "drop": ["c"], "scale": "standard"}
        | {"read": {"missing": ["-200"], "separator": ",", "encoding": "utf-8"}, "n_inputs": 2},
        {"name": "u", "X": [[n] for n in range(12)], "y": [0, 1] * 6, "labels": {"0": 1, "1": 0}},
    ],
    "methods": [
        {"name": "a", "params": {"validate": 0.5, "controls": ["parsimony"], "sampling": "all"}},
        {"name": "b", "estimator": "mean", "task": "regression", "pool": False},
    ],
    "settings": {"population_size": [8]},
    "tree": {"generations": 2, "operators": ["add", "mul"]},
    "report": {"references": ["a"], "alpha": 0.1, "kruskal_omits": ["b"]},
}


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {as_toml(item)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return "2024-01-05" if value is None else json.dumps(value)


def study_text(fields):
    return "".join(f"{key} = {as_toml(value)}\n" for key, value in fields.items()).encode()


@pytest.fixture
def path(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "study.toml").write_bytes(study_text(STUDY))
    return tmp_path / "study.toml"


def test_a_damaged_study_file_runs_or_is_refused(path, tmp_path):
    rng, ran = random.Random(0), 0
    for turn in range(ROUNDS):
        text = study_text(mutated(STUDY, rng)) if turn % 8 else garbled(study_text(STUDY), rng)
        path.write_bytes(text)
        try:
            results = run_study(path, tmp_path / "out", jobs=1, runs=1)
        except ValueError:
            continue
        ran += 1
        assert len(results.runs) == len(results.cells)  # what was stored can be read
    assert 0 < ran < ROUNDS


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"settings": {f"s{n}": [0, 1] for n in range(60)}}, "100,000 at most"),
        ({"datasets": [{"name": "t", "file": "t.csv", "read": {"mising": []}}]}, "'missing'"),
    ],
    ids=["vast grid", "misspelt option"],
)
def test_what_would_hang_or_pass_unseen_is_refused(path, fields, message):
    path.write_bytes(study_text(STUDY | fields))
    with pytest.raises(ValueError, match=message):
        load_study(path)


def damage(file, rng):
    with closing(sqlite3.connect(file)) as database, database:
        places = [("manifest", "json"), ("outcomes", "record")] * 3
        table, field = rng.choice(places + [("outcomes", f) for f in ("run", "failure", "curves")])
        row, value = rng.choice(database.execute(f"SELECT rowid, {field} FROM {table}").fetchall())
        if field in ("json", "record"):
            value = json.dumps(mutated(json.loads(value), rng))
        elif field == "curves" and value:
            unpacked = garbled(zlib.decompress(value), rng)
            value = rng.choice([garbled(value, rng), zlib.compress(unpacked)])
        else:
            value = rng.choice([v for v in VALUES if isinstance(v, str | float)] + [b"\xff", -1])
        with suppress(sqlite3.IntegrityError):
            database.execute(f"UPDATE {table} SET {field} = ? WHERE rowid = ?", (value, row))


def test_a_damaged_ledger_is_read_or_refused(path, tmp_path):
    file = run_study(path, tmp_path / "out", jobs=1).folder / ledger.FILE
    content, rng, read = file.read_bytes(), random.Random(0), 0
    for turn in range(ROUNDS):
        file.write_bytes(content if turn % 4 else garbled(content, rng))
        if turn % 4:
            damage(file, rng)
        try:
            results = Results(file.parent)
            results.runs, results.generations()
        except ValueError as error:
            message = str(error)
        else:
            read += 1
            continue
        assert ledger.FILE in message or "No study" in message
    assert 0 < read < ROUNDS
