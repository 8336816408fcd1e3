"""The model file: versioned JSON that is only ever read as data. See docs/model-file.md."""

import math
import os
from typing import Any, Literal

import msgspec
from msgspec import Struct

from graftwork.formula.files import read_within, write_atomically
from graftwork.formula.formula import Formula
from graftwork.formula.layout import ColumnSummary, Layout, Source
from graftwork.formula.model_checks import check_model
from graftwork.formula.results import SymbolicResult, TreeResult

FORMAT = "graftwork-model"
VERSION = 2  # each version so far only added to the one before
MAX_BYTES = 10**9

Estimator = Literal[
    "SymbolicRegressor", "SymbolicClassifier", "TreeGPRegressor", "TreeGPClassifier"
]


class Model(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    estimator: Estimator
    parameters: dict[str, Any]
    target: str
    named_columns: bool  # False if they were an array's x0, x1, ...
    columns: tuple[ColumnSummary, ...]
    source: Source | None = None
    result: SymbolicResult | TreeResult

    @property
    def formula(self) -> Formula:
        layout = Layout(self.target, self.columns, self.source)
        return msgspec.structs.replace(self.result.formula, layout=layout)


def write_model(path: str | os.PathLike[str], model: Model) -> None:
    fields = _spelling_out_infinities(msgspec.to_builtins(model, enc_hook=_from_numpy))
    lines = (b": ".join(map(msgspec.json.encode, field)) for field in fields.items())
    write_atomically(path, b"{\n" + b",\n".join(lines) + b"\n}\n")


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise ValueError(f"A model file cannot hold {value!r}.")
    return value.tolist()


def _spelling_out_infinities(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are written as strings."""
    if isinstance(value, dict):
        return {key: _spelling_out_infinities(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_spelling_out_infinities(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


class _Heading(Struct):
    format: Any = None
    version: Any = None


def read_model(path: str | os.PathLike[str]) -> Model:
    with open(path, "rb") as file:
        content = read_within(file, MAX_BYTES)
    if content is None:
        raise ValueError(f"{path} is over {MAX_BYTES / 1e9:g} GB, the limit for a model file.")
    content = content.removeprefix(b"\xef\xbb\xbf")
    foreign = ValueError(f"{path} is not a graftwork model file, such as the model.json of a fit.")
    try:
        heading = msgspec.json.decode(content, type=_Heading)
    except (ValueError, RecursionError) as error:
        if content.strip() and FORMAT.encode() not in content:
            raise foreign from error
        raise ValueError(f"{path} is damaged: {error}.") from error
    if heading.format != FORMAT:
        raise foreign
    if isinstance(heading.version, int) and heading.version > VERSION:
        raise ValueError(
            f"{path} was written by a newer graftwork (format {heading.version}; this one reads "
            f"up to {VERSION}). Upgrade graftwork to open it."
        )
    try:
        if heading.version not in range(1, VERSION + 1):
            raise ValueError("it has no valid version")
        model = msgspec.json.decode(content, type=Model, strict=False)
        check_model(model)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}.") from error
    return model
