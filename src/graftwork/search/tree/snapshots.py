"""Tree GP's checkpoint: a run as plain data, just before a generation is scored."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from graftwork.core.operators import ARITIES
from graftwork.core.store import CONSTANT, INDEX, VARIABLE, Store
from graftwork.search.tree.evolution import Position
from graftwork.search.tree.keeper import Keeper, Kept


class Level(Struct):
    """The nodes of one height and one operator. Nodes are numbered on from the variables."""

    operator: str
    operands: list[int]  # node after node


class Snapshot(Struct):
    generation: int
    constants: list[float]
    levels: list[Level]
    roots: list[int]
    n_elites: int
    generators: list[str]  # NumPy's states, as JSON
    memory: dict[str, Any]
    kept: list[tuple[int, int, int]]
    error: float
    cost: int
    best: list[float]
    history: list[float]


class Snapshots:
    def __init__(
        self, store: Store, keeper: Keeper, codes: Mapping[str, int], parts: Sequence[Any]
    ) -> None:
        """`parts` are those that may keep something in the run's memory."""
        self.store, self.keeper, self.codes = store, keeper, codes
        self.keys: dict[str, Any] = {f"id of part {at}": id(part) for at, part in enumerate(parts)}
        self.keys |= {f"part {at}": part for at, part in enumerate(parts)}

    def taken(self, position: Position) -> Snapshot:
        store, keeper = self.store, self.keeper
        store.collect(position.roots)
        nodes, first = store.nodes[: store.used], store.n_variables
        made = np.flatnonzero(nodes["op"] >= CONSTANT)
        made = made[np.lexsort((nodes["op"][made], nodes["height"][made]))]
        numbers = np.arange(len(nodes))
        numbers[made] = first + np.arange(len(made))
        constants, inner = np.split(nodes[made], [np.count_nonzero(nodes["op"][made] == CONSTANT)])
        cuts = np.flatnonzero(np.diff(inner["height"]) | np.diff(inner["op"])) + 1
        names, levels = {code: name for name, code in self.codes.items()}, []
        for level in np.split(inner, cuts) if len(inner) else ():
            op = int(level["op"][0])
            operands = np.column_stack([level["left"], level["right"]])[:, : ARITIES[op]]
            levels.append(Level(names[op], numbers[operands].ravel().tolist()))
        return Snapshot(
            position.index,
            constants["value"].tolist(),
            levels,
            numbers[position.roots].tolist(),
            position.n_elites,
            [json.dumps(rng.bit_generator.state) for rng in position.generators],
            {self._name(key): _packed(value) for key, value in position.memory.items()},
            [(int(numbers[root]), *rest) for root, *rest in keeper.stages],  # type: ignore[misc]
            keeper.error,
            keeper.cost,
            list(keeper.best),
            keeper.records,
        )

    def restore(self, snapshot: Snapshot, position: Position) -> None:
        """Into a run that has not begun."""
        store, keeper = self.store, self.keeper
        constants = store.build([(CONSTANT, value) for value in snapshot.constants])
        nodes = np.r_[np.arange(store.n_variables), constants]
        for level in snapshot.levels:
            op = self.codes[level.operator]
            operands = nodes[level.operands].reshape(-1, ARITIES[op])
            steps = np.zeros((len(operands), ARITIES[op] + 1, 2))
            # To the store, a step for a variable is one for any node that it has.
            steps[:, :-1, 0], steps[:, :-1, 1], steps[:, -1, 0] = VARIABLE, operands, op
            nodes = np.r_[nodes, store.build(steps)]
        position.index, position.n_elites = snapshot.generation, snapshot.n_elites
        position.roots = nodes[snapshot.roots].astype(INDEX)
        for rng, state in zip(position.generators, snapshot.generators, strict=True):
            rng.bit_generator.state = json.loads(state)
        for name, value in snapshot.memory.items():
            position.memory[self.keys.get(name, name.removeprefix("key "))] = _unpacked(value)
        keeper.stages = [Kept(int(nodes[root]), *rest) for root, *rest in snapshot.kept]  # type: ignore[call-arg]
        for kept in keeper.stages:
            store.pin(kept.root)
        keeper.error, keeper.cost = snapshot.error, snapshot.cost
        keeper.best, keeper.records = tuple(snapshot.best), snapshot.history

    def _name(self, key: Any) -> str:
        names = (name for name, own in self.keys.items() if type(own) is type(key) and own == key)
        if (name := f"key {key}" if isinstance(key, str) else next(names, None)) is None:
            raise ValueError(
                f"checkpoint needs each key of memory to be text or a part, not {key!r}."
            )
        return name


_CONTAINERS = {"tuple": tuple, "list": list, "set": set}


def _packed(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return ["array", value.dtype.str, value.shape, value.tobytes()]
    if type(value) is dict:
        return ["dict", *map(_packed, value.items())]
    if type(value) in _CONTAINERS.values():
        return [type(value).__name__, *map(_packed, value)]
    if value is None or isinstance(value, int | float | str):
        return value
    raise ValueError(
        f"checkpoint holds numbers, text, arrays and containers of them, not {value!r}."
    )


def _unpacked(value: Any) -> Any:
    match value:
        case ["array", dtype, shape, data]:
            return np.frombuffer(data, dtype).reshape(shape).copy()[()]
        case [kind, *items]:
            return (dict if kind == "dict" else _CONTAINERS[kind])(map(_unpacked, items))
    return value
