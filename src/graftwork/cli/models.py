"""Opening a saved model, without the cost of importing scikit-learn."""

from pathlib import Path

from msgspec import structs

from graftwork.cli.saving import MODEL
from graftwork.cli.terminal import say
from graftwork.formula.model_file import Model, read_model
from graftwork.formula.results import TreeResult
from graftwork.report import findings


def model_path(path: Path) -> Path:
    return path / MODEL if path.is_dir() else path


def open_model(path: Path, size: int | None) -> Model:
    model = read_model(model_path(path))
    if size is not None:
        if isinstance(model.result, TreeResult):
            raise ValueError("--size does not apply: a tree GP model holds one formula.")
        model = structs.replace(model, result=model.result.within(size))
        if model.result.formula.size != size:
            say(f"Using size {model.result.formula.size}, the largest within {size}.")
    for warning in findings.warnings(model.result):
        say(f"Warning: {warning}")
    return model
