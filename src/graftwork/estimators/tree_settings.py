"""Tree GP's parameters, checked and turned into the parts of a search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import msgspec
import numpy as np

from graftwork.core.breeding import Breeder, Rates
from graftwork.core.operators import CODES
from graftwork.core.store import SIZE_LIMIT
from graftwork.core.variation import Grammar
from graftwork.estimators import checks
from graftwork.formula.expression import Operation, code
from graftwork.search.tree.controls import CONTROLS, Control
from graftwork.search.tree.evolution import Evolution
from graftwork.search.tree.generation import Generation
from graftwork.search.tree.parts import Part
from graftwork.search.tree.sampling import SCHEDULES, Sampling, named_schedules
from graftwork.search.tree.validation import AUTO, RULES, TrainingBest, ValidationRule, share_of

MAX_POPULATION = 1_000_000
MAX_DEPTH = 100
MAX_INITIAL_DEPTH = 10


def evolution(model: Any, operators: Mapping[str, Operation], task: str) -> Evolution:
    max_size = SIZE_LIMIT if model.max_size is None else model.max_size
    grammar = Grammar(
        np.array(
            [CODES["pdiv"] if name == "div" else code(own) for name, own in operators.items()]
        ),
        checks.whole("max_depth", model.max_depth, 1, MAX_DEPTH),
        checks.whole("max_size", max_size, 1, SIZE_LIMIT),
        checks.whole("initial_depth", model.initial_depth, 1, MAX_INITIAL_DEPTH),
    )
    rate_names = "crossover_rate", "mutation_rate", "point_mutation_rate"
    rates = Rates(*(checks.real(name, getattr(model, name), 0, 1) for name in rate_names))
    tournament_size = checks.whole("tournament_size", model.tournament_size, 1, MAX_POPULATION)
    population_size = checks.whole("population_size", model.population_size, 2, MAX_POPULATION)
    return Evolution(
        population_size,
        checks.whole("generations", model.generations, 1),
        checks.whole("n_elites", model.n_elites, 0, population_size - 1),
        Breeder(grammar, rates, tournament_size),
        _sampling(model.sampling, checks.whole("target_size", model.target_size, 1)),
        _controls(model.controls, task),
    )


def validation_rule(validate: Any, population_size: int) -> ValidationRule | None:
    rule: Any
    if isinstance(validate, Integral):
        rule = checks.whole("validate, as a count,", validate, 0, population_size)
    elif isinstance(validate, Real):
        share = checks.real("validate, as a share,", validate, 0, 1)
        rule = share_of(population_size, share) if share else 0
    elif callable(validate) and not isinstance(validate, (Part, type)):
        return _UsersRule(validate)
    else:
        named = {"none": 0, "best": 1, "all": population_size, "auto": AUTO}
        rule = _part("validate, if no count or share,", validate, RULES, named)
    if isinstance(rule, int):
        return TrainingBest(rule) if rule else None
    return rule


def _sampling(sampling: Any, target_size: int) -> Sampling:
    if callable(sampling) and not isinstance(sampling, (Part, type)):
        return sampling
    return _part("sampling", sampling, SCHEDULES, named_schedules(target_size))


def _controls(controls: Any, task: str) -> tuple[Control, ...]:
    listed = controls if isinstance(controls, (list, tuple)) else [controls] * bool(controls)
    parts = tuple(
        part
        if isinstance(part, Control) and type(part) not in CONTROLS
        else _part("Each of controls", part, CONTROLS, {})
        for part in listed
    )
    for part in parts:
        if not part.suits(task):
            raise ValueError(f"controls holds {part!r}, which is not for {task}.")
    if sum(part.replaces_error for part in parts) > 1:
        raise ValueError("controls holds more than one part that replaces the error.")
    return parts


def _part(name: str, value: Any, kinds: Sequence[type[Part]], named: Mapping[str, Any]) -> Any:
    """A checked part, from itself, its name, or a dict of `name` and settings."""
    by_name = {str(kind.__struct_config__.tag): kind for kind in kinds}
    settings = dict(value) if isinstance(value, Mapping) else {"name": value}
    if type(value) in kinds:
        settings = {"name": value.__struct_config__.tag, **msgspec.structs.asdict(value)}
    tag = checks.one_of(name, settings.get("name"), [*named, *by_name])
    if tag in named:
        if len(settings) > 1:
            raise ValueError(f"{name} {tag!r} has no settings of its own.")
        return named[tag]
    plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in settings.items()}
    try:
        return msgspec.convert(plain, by_name[tag])
    except msgspec.ValidationError as error:
        known = ", ".join(by_name[tag].__struct_fields__) or "no settings"
        raise ValueError(f"{name} {tag!r} (which takes {known}): {error}.") from None


@dataclass(frozen=True)
class _UsersRule:
    """Lets a rule return positions in any form that indexes an array, and checks them."""

    rule: ValidationRule

    def __call__(self, generation: Generation) -> np.ndarray:
        chosen, everyone = np.asarray(self.rule(generation)), np.arange(len(generation.roots))
        try:
            return everyone[chosen].reshape(-1) if chosen.size else everyone[:0]
        except IndexError as error:
            raise ValueError(f"validate must return positions of individuals: {error}.") from None
