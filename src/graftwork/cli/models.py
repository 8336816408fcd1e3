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


def open_model(path: Path, size: int | None, given: str | None) -> Model:
    model = read_model(model_path(path))
    if size is not None and given is not None:
        raise ValueError("--size and --formula each pick a formula. Give one.")
    if isinstance(result := model.result, TreeResult):
        if size is not None or given is not None:
            option = "--formula" if size is None else "--size"
            raise ValueError(f"{option} does not apply: a tree GP model holds one formula.")
    elif given is not None:
        model = structs.replace(model, result=result.with_given(given))
    elif size is not None:
        model = structs.replace(model, result=result.within(size))
        if model.result.formula.size != size:
            say(f"Using size {model.result.formula.size}, the largest within {size}.")
    for warning in findings.warnings(model.result):
        say(f"Warning: {warning}")
    return model
