"""The default search's checkpoint: what each finished stage found.

A stage depends only on the seed and on those before it, so a search that recalls them goes on
exactly as if it had never stopped.
"""

import math
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Raw, Struct

from graftwork.core.tape import Tape
from graftwork.formula.expression import Expression
from graftwork.search.checkpoint import Checkpoint
from graftwork.search.knowledge.rules import Rules
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.models import Model, Written

_LEAVES = {"constant": -1, "variable": -2}


class Stage(NamedTuple):
    models: list[list[Model | Written]]  # for each entry: on each fold, and on all rows
    shortest: float = math.inf  # of the descriptions of laws, afterwards
    seconds: float = 0.0


class _Sum(Struct):
    steps: list[tuple[str, float]]
    weights: list[float]
    intercept: float


class _Model(Struct):
    size: int
    loss: float
    proven: bool
    sums: list[_Sum] = []
    expression: Expression = ()
    constants: tuple[float, ...] | None = None


class _Stage(Struct):
    name: str
    models: list[list[_Model]]
    shortest: float
    seconds: float


class Journal:
    def __init__(
        self, checkpoint: Checkpoint | None, settings: dict[str, str], rules: Rules
    ) -> None:
        self.checkpoint, self.codes = checkpoint, rules.codes | _LEAVES
        self.names = {code: name for name, code in self.codes.items()}
        self._stages = (checkpoint and checkpoint.resumed(settings, list[Raw])) or []
        self._count = 0  # of the stages that this search has passed
        if checkpoint and not self._stages:  # a path that cannot be written fails at once
            checkpoint.write(self._stages)

    def recalled(self, name: str) -> Stage | None:
        if self._count == len(self._stages):
            return None
        stage = msgspec.msgpack.decode(self._stages[self._count], type=_Stage)
        if stage.name != name:  # with another max_time, the search takes another turn
            del self._stages[self._count :]
            return None
        self._count += 1
        models = [list(map(self._restored, own)) for own in stage.models]
        return Stage(models, stage.shortest, stage.seconds)

    def note(self, name: str, stage: Stage) -> None:
        if self.checkpoint:
            models = [list(map(self._stored, own)) for own in stage.models]
            stored = _Stage(name, models, float(stage.shortest), stage.seconds)
            self._stages.append(Raw(msgspec.msgpack.encode(stored)))
            self._count += 1
            self.checkpoint.write(self._stages)

    def _stored(self, model: Model | Written) -> _Model:
        stored = _Model(int(model.size), float(model.loss), bool(model.proven))
        if isinstance(model, Written):
            stored.expression, stored.constants = model.expression, model.constants
            return stored
        for tape, weights, intercept in model.sums:
            steps = [(self.names[int(op)], value) for op, value in tape.steps().tolist()]
            stored.sums.append(_Sum(steps, weights.tolist(), float(intercept)))
        return stored

    def _restored(self, stored: _Model) -> Model | Written:
        facts = stored.size, stored.loss, stored.proven
        if stored.expression:
            return Written(stored.expression, *facts, stored.constants)
        sums = []
        for total in stored.sums:
            tape = Tape.from_steps([(self.codes[name], value) for name, value in total.steps])
            sums.append(Sum(tape, np.array(total.weights), total.intercept))
        return Model(tuple(sums), *facts)
