"""One printer for every language. Brackets keep the order of evaluation, and so the rounding."""

import math
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import ClassVar, NamedTuple

from graftwork.core.operators import ATOM, OPERATORS, POWER, PRODUCT, Operator
from graftwork.formula.expression import Apply, Custom, Expression, Input, Number, arity, fold

_SLOT = re.compile(r"\$([abAB])")


class Printed(NamedTuple):
    text: str
    binding: int = ATOM
    nesting: int = 0  # of brackets and calls, inside the text
    is_leaf: bool = False  # or a step's name: as cheap to repeat as it can be
    level: int = 0  # the longest chain of steps that it waits for
    number: float | None = None


class Step(NamedTuple):
    """A part of a formula that is computed first, under a name."""

    name: str
    text: str
    level: int  # from 1; a step reads only those of lower levels


def number_text(value: float) -> str:
    """The fewest digits that give the same number back."""
    return repr(value).removesuffix(".0")


class Printer:
    """A language says how it writes numbers and inputs; the operator table says the rest.

    With `name_step`, a part that would be written twice, or pass a limit, becomes a step. The
    output then grows in line with the formula, however the formula nests.
    """

    language: ClassVar[str]  # a field of `Forms`
    brackets: ClassVar[str] = "({})"
    # No value where the first text is negative, otherwise the second.
    guard: ClassVar[str]
    minus: ClassVar[str] = "-"
    pi: ClassVar[str] = ""  # without a name, it is written as any number is
    names_own_operators: ClassVar[bool] = False  # or else writes out what they stand for
    typeset: ClassVar[bool] = False  # for eyes only, so a*(b*c) may lose its brackets
    max_length: ClassVar[float] = math.inf
    max_nesting: ClassVar[float] = math.inf

    def __init__(self, name_step: Callable[[int], str] | None = None) -> None:
        self._name_step = name_step
        self._steps: dict[str, Step] = {}

    @property
    def steps(self) -> list[Step]:
        return list(self._steps.values())

    def number(self, value: float) -> str:
        return number_text(value)

    def input(self, leaf: Input) -> str:
        """Text that holds together like a name."""
        raise NotImplementedError

    def form(self, operator: Operator, operands: Sequence[Printed]) -> str:
        return getattr(operator.forms, self.language)

    def print(self, expression: Expression) -> Printed:
        by_name = _by_name if self.names_own_operators else None
        return fold(expression, self._leaf, self.apply, by_name)

    def whole(self, expression: Expression) -> str:
        """The same text, without copying a long sum once for each of its terms."""
        return " ".join(part for term in self.terms(expression) for part in term if part)

    def guarded(self, score: Expression, domain: Sequence[Expression]) -> str:
        """The score, for a program: without a value outside the domain."""
        printed = self.print(score)
        for condition in map(self.print, domain):
            level = max(printed.level, condition.level)
            printed = Printed(self.guard.format(condition.text, printed.text), level=level)
            if self._name_step:
                printed = self.as_step(printed)
        return printed.text

    def conditions(self, domain: Sequence[Expression], at_least: str, at_most: str) -> list[str]:
        """The domain, for a reader."""
        return [
            f"{self.print(condition[:-1]).text} {at_most} 0"
            if condition[-1] == Apply("neg")
            else f"{self.print(condition).text} {at_least} 0"
            for condition in domain
        ]

    def terms(self, expression: Expression) -> list[tuple[str, str]]:
        """The outermost sum, to break into lines: each term's sign ("" at first) and its text."""
        (_, first), *rest = summands(expression)
        signs, add = {"add": "+", "sub": self.minus}, OPERATORS["add"]
        others = ((signs[name], self._operand(add, 1, self.print(term))) for name, term in rest)
        return [("", self.print(first).text), *others]

    def _leaf(self, token: Number | Input) -> Printed:
        if not isinstance(token, Number):
            return Printed(self.input(token), is_leaf=True)
        text = self.pi if self.pi and token.value == math.pi else self.number(token.value)
        is_product = text.startswith(self.minus) or (self.typeset and "e" in repr(token.value))
        return Printed(text, PRODUCT if is_product else ATOM, is_leaf=True, number=token.value)

    def apply(self, name: str, operands: list[Printed]) -> Printed:
        operator = OPERATORS[name]
        parts, slots, is_open = _parts_of(self.form(operator, operands))
        if self._name_step:
            for position, operand in enumerate(operands):
                repeated = "".join(slots).lower().count("ab"[position]) > 1
                large = len(operand.text) > self.max_length or operand.nesting >= self.max_nesting
                if (repeated or large) and not operand.is_leaf:
                    operands[position] = self.as_step(operand)

        texts, nesting = {}, 0
        for slot in set(slots):
            position = "ab".index(slot.lower())
            operand = operands[position]
            text = operand.text if slot.isupper() else self._operand(operator, position, operand)
            texts[slot] = text
            nesting = max(nesting, operand.nesting + (not is_open) + (text != operand.text))
        text = "".join([texts[part] if at % 2 else part for at, part in enumerate(parts)])
        binding = operator.binding if is_open else ATOM
        return Printed(text, binding, nesting, level=max(operand.level for operand in operands))

    def _operand(self, operator: Operator, position: int, operand: Printed) -> str:
        if position == 0 and operator.arity == 2 and operator.binding != POWER:
            bare = operand.binding >= operator.binding
        else:
            relaxed = self.typeset and operator.binding == operand.binding == PRODUCT
            bare = operand.binding > operator.binding or relaxed
            bare = bare and not operand.text.startswith(self.minus)
        return operand.text if bare else self.brackets.format(operand.text)

    def as_step(self, part: Printed) -> Printed:
        assert self._name_step
        if part.text not in self._steps:
            name = self._name_step(len(self._steps))
            self._steps[part.text] = Step(name, part.text, part.level + 1)
        step = self._steps[part.text]
        return Printed(step.name, is_leaf=True, level=step.level)


def _by_name(own: Custom, operands: list[Printed]) -> Printed:
    return Printed(f"{own.operator}({', '.join(operand.text for operand in operands)})")


@cache
def _parts_of(form: str) -> tuple[list[str], list[str], bool]:
    """Its text and slots in turn, the slots alone, and whether it may need brackets."""
    parts = _SLOT.split(form)
    return parts, parts[1::2], form.startswith(("$", "-")) or not form.endswith((")", "END"))


def summands(expression: Expression) -> list[tuple[str, Expression]]:
    """The terms of the outermost sum, each after "add" or "sub"."""
    starts, terms, end = _starts(expression), [], len(expression) - 1
    while isinstance(token := expression[end], Apply) and token.operator in ("add", "sub"):
        terms.append((token.operator, expression[starts[end - 1] : end]))
        end = starts[end - 1] - 1
    return [("add", expression[: end + 1]), *reversed(terms)]


def _starts(expression: Expression) -> list[int]:
    """Where the part that ends at each token begins."""
    starts: list[int] = []
    for position, token in enumerate(expression):
        start = position
        for _ in range(arity(token)):
            start = starts[start - 1]
        starts.append(start)
    return starts
