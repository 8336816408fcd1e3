"""One run's rows. Every method gets the same ones, and only training rows inform preparation."""

import warnings
import zlib
from typing import NamedTuple

import numpy as np

from graftwork.search.splits import spread_order
from graftwork.study.datasets import Data
from graftwork.study.definition import Split


class Part(NamedTuple):
    X: np.ndarray
    y: np.ndarray


class Parts(NamedTuple):
    train: Part
    validation: Part
    test: Part
    columns: list[str]


def seeds(study_seed: int, dataset: str, run: int) -> tuple[int, int]:
    """For the split and for the estimators. Neither depends on the rest of the study."""
    sequence = np.random.SeedSequence([study_seed, zlib.crc32(dataset.encode()), run])
    for_split, for_models = sequence.generate_state(2).tolist()
    return for_split, for_models


def counts(data: Data, split: Split) -> tuple[int, int, int]:
    n_rows = len(data.y)
    train, validation = round(split.train * n_rows), round(split.validation * n_rows)
    if train < 2 or train + validation >= n_rows or (split.validation and not validation):
        raise ValueError(f"{data.name} has {n_rows} rows, too few for this split.")
    return train, validation, n_rows - train - validation


def split_rows(data: Data, split: Split, seed: int) -> Parts:
    strata = data.y if data.task == "classification" else np.zeros(len(data.y))
    order = spread_order(strata, np.random.default_rng(seed))
    rows = [np.sort(part) for part in np.split(order, np.cumsum(counts(data, split))[:2])]
    X, columns = _prepared(data, rows[0])
    train, validation, test = (Part(X[part], data.y[part]) for part in rows)
    return Parts(train, validation, test, columns)


def _prepared(data: Data, train: np.ndarray) -> tuple[np.ndarray, list[str]]:
    numeric = [position for position in range(len(data.columns)) if position not in data.categories]
    X, columns = data.X[:, numeric], [data.columns[position] for position in numeric]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a column with no training value
        if data.fill == "median" and np.isnan(X).any():
            X = np.where(np.isnan(X), np.nan_to_num(np.nanmedian(X[train], axis=0)), X)
        if data.scale == "min-max":
            offset = np.nanmin(X[train], axis=0)
            spread = np.nanmax(X[train], axis=0) - offset
        elif data.scale == "standard":
            offset, spread = np.nanmean(X[train], axis=0), np.nanstd(X[train], axis=0)
    if data.scale != "none":
        X = (X - offset) / np.where(spread > 0, spread, 1)
    blocks = [X]
    for position, labels in data.categories.items():
        codes = data.X[:, position]
        seen = np.unique(codes[train][~np.isnan(codes[train])])
        blocks.append(codes[:, None] == seen)
        columns += [f'({data.columns[position]} == "{labels[int(code)]}")' for code in seen]
    return np.hstack(blocks), columns
