"""`graftwork export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from graftwork.cli.options import Flag
from graftwork.cli.saving import refuse_to_replace
from graftwork.cli.terminal import print_result, say

if TYPE_CHECKING:
    from graftwork.formula.formula import Formula

Language = Literal["text", "excel", "workbook", "python", "c", "sql", "latex"]


def export(
    model: Path,
    /,
    *,
    to: Language = "text",
    size: int | None = None,
    formula: str | None = None,
    out: Path | None = None,
    overwrite: Flag = False,
    probability: str | None = None,
    table: str | None = None,
) -> None:
    """Print a saved formula in another language.

    Parameters
    ----------
    model
        A model.json, or the folder that holds it.
    to
        excel is a formula for one cell; workbook is an .xlsx file, and needs --out.
    size
        Use the largest formula within this size.
    formula
        Use this one of those that fit was given.
    out
        A file to write instead of printing.
    overwrite
        Replace that file if it exists.
    probability
        For excel: give this class's probability instead of the predicted class.
    table
        For sql: the table to read. Default: data.
    """
    if probability is not None and to != "excel":
        raise ValueError("--probability is for --to excel. The other programs give all of them.")
    if table is not None and to != "sql":
        raise ValueError("--table is for --to sql.")
    if (to == "workbook") != (out is not None and out.suffix.lower() == ".xlsx"):
        raise ValueError("--to workbook and an --out that ends in .xlsx go together.")

    from graftwork.cli.models import model_path, open_model
    from graftwork.formula.files import write_atomically

    if out and out.exists():
        refuse_to_replace(out, overwrite, [model_path(model)])
    saved = open_model(model, size, formula)
    if out and to == "workbook":
        saved.formula.to_workbook(out)
    else:
        text = _written(saved.formula, to, probability, table).rstrip("\n") + "\n"
        if out:
            write_atomically(out, text.encode())
        else:
            print_result([text.encode()])
    if saved.source and to in ("python", "c", "sql"):
        if codes := ", ".join(saved.source.missing):
            say(f"The fit took {codes} for a gap. This program needs a real gap there.")
        for name in filter(saved.source.units.get, saved.formula.variables):
            say(f"This program needs {name} as a bare number, in {saved.source.units[name]}.")


def _written(formula: "Formula", to: Language, probability: str | None, table: str | None) -> str:
    from graftwork.formula.legend import domain_notes, equations, legend, operator_notes

    match to:
        case "text":
            return "\n".join([*equations(formula), *(f"# {note}" for note in legend(formula))])
        case "sql":
            return formula.to_sql(table or "data")
        case "excel":
            from graftwork.formula.export.excel import cell_key

            text = formula.to_excel(probability=probability)
            cells = ", ".join(f"{cell} is {name}" for name, cell in cell_key(formula).items())
            notes = [cells and f"{cells}.", *operator_notes(formula), *domain_notes(formula)]
            for note in filter(None, notes):
                say(note)
            return text
    return getattr(formula, f"to_{to}")()
