"""An estimator's messages name its parameters, but the user typed options."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from graftwork.cli.options import Knowledge, Search, Tree

_OPTIONS = {
    "population_size": "population",
    "random_state": "seed",
    "n_jobs": "jobs",
    "cv": "folds",
    "formulas": "formula",
    "costs": "cost",
    "forbidden_nesting": "forbid_nesting",
    "units": "unit",
    "target_unit": "unit for the target",
    "constant_units": "constant_unit",
}
# The first word, and any that could be nothing but a parameter.
_PARAMETER = re.compile(
    r"^((?:Each of |each of |the cost of )?)(\w+)|()(?<!['`])\b(constant_units|max_size)\b"
)


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _as_option(match: re.Match[str]) -> str:
    name = match[2] or match[4]
    is_option = name in _OPTIONS or any(hasattr(group, name) for group in (Search, Knowledge, Tree))
    return (match[1] or "") + flag(_OPTIONS.get(name, name)) if is_option else match[0]


@contextmanager
def naming_options() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        message = _PARAMETER.sub(_as_option, str(error).removeprefix("constraints: "))
        raise ValueError(message.replace("column of X", "input column")) from error
