"""From the options for what an expert knows to the default estimators' parameters."""

from collections.abc import Collection, Sequence
from typing import Any

import graftwork
from graftwork.cli.options import Knowledge
from graftwork.formula.parsing import names_written_in
from graftwork.tables import Dataset, Table
from graftwork.tables.judging import CONSTANT
from graftwork.tables.names import find_name, split_names


def operators_of(listed: str | None, knowledge: Knowledge, usual: str) -> str:
    return ";".join([usual if listed is None else listed, *knowledge.define])


def columns_in_formulas(knowledge: Knowledge, table: Table) -> list[str]:
    """One that was left out, as a constant one would be, would pass for a constant to fit."""
    named = set().union(*(names_written_in(text) for text in knowledge.formula))
    return [name for name in table.cells if name in named]


def parameters_of(knowledge: Knowledge, data: Dataset) -> dict[str, Any]:
    names = [record.name for record in data.columns]

    def checked(flag: str, found: Collection[str]) -> None:
        for record in data.columns:
            if record.name in found and record.name not in data.X:
                why = f"{record.status}: {record.reason}"
                raise ValueError(f"{flag} names {record.name!r}, which is no input ({why}).")

    def inputs(option: str) -> list[str]:
        listed = split_names(getattr(knowledge, option), names)
        checked(f"--{option}", found := [find_name(name, names, f"--{option}") for name in listed])
        return found

    for text in knowledge.formula:
        checked("--formula", names_written_in(text) - {data.target})
    units = {
        find_name(name, names, "--unit"): unit
        for name, unit in _pairs(knowledge.unit, "--unit", "mass=kg")
    }
    # A column that never varies is left out, and what it stood for is then a constant.
    fixed = [units[r.name] for r in data.columns if r.name in units and r.reason == CONSTANT]
    nesting = _pairs(knowledge.forbid_nesting, "--forbid-nesting", "sin=sin,cos")
    costs = _pairs(knowledge.cost, "--cost", "sin=3")
    constraints = {
        "costs": {name: int(cost) if cost.isdecimal() else cost for name, cost in costs},
        "forbidden_nesting": {
            outer: split_names([inner for own, inner in nesting if own == outer], ())
            for outer, _ in nesting
        },
        "required": inputs("require"),
        "increasing": inputs("increasing"),
        "decreasing": inputs("decreasing"),
        "bounds": (knowledge.lower, knowledge.upper),
        "units": {name: unit for name, unit in units.items() if name in data.X},
        "target_unit": units.get(data.target),
        "constant_units": [*knowledge.constant_unit, *fixed],
    }
    constraints = {
        key: value
        for key, value in constraints.items()
        if value not in (None, [], {}, (None, None))
    }
    parameters: dict[str, Any] = {
        "constraints": constraints or None,
        "formulas": knowledge.formula or None,
    }
    if knowledge.huber_delta is not None and knowledge.loss != "huber":
        raise ValueError("--huber-delta needs --loss huber.")
    if knowledge.loss and data.task == "classification":
        raise ValueError("--loss is for regression, and this is a classification.")
    if knowledge.loss:
        is_stated = knowledge.huber_delta is not None
        parameters["loss"] = graftwork.Huber(knowledge.huber_delta) if is_stated else knowledge.loss
    return parameters


def _pairs(items: Sequence[str], flag: str, example: str) -> list[tuple[str, str]]:
    for item in items:
        if "=" not in item:
            raise ValueError(f"{flag} is written like {example}, not {item!r}.")
    return [(name.strip(), value.strip()) for name, _, value in (i.rpartition("=") for i in items)]
