"""Text to an expression. The text is only ever matched against patterns, never executed."""

import json
import math
import re
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple, NoReturn

from graftwork.core.operators import OPERATORS
from graftwork.formula.expression import (
    Category,
    Column,
    Custom,
    Expression,
    Missing,
    Number,
    arity,
    call,
    expanded_length,
    fold,
    number,
    substituted,
)

MAX_LENGTH = 10_000
MAX_NESTING = 50

# Functions that are read as the built-in operators that they come to.
SHORTHANDS = {
    "ln": "log(a)",
    "log2": f"log(a)/{math.log(2)}",
    "log10": f"log(a)/{math.log(10)}",
    "log1p": "log(1 + a)",
    "expm1": "exp(a) - 1",
    "arcsin": "asin(a)",
    "tan": "sin(a)/cos(a)",
    "sinh": "(exp(a) - exp(-a))/2",
    "cosh": "(exp(a) + exp(-a))/2",
}
_SIGNS = {"**": "^", "\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "*", "·": "*", "÷": "/"}
_BINARY = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_WORD = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>[^\W\d]\w*)
      | `(?P<column>(?:[^`]|``)*)`
      | (?P<label>"(?:[^"\\]|\\.)*")
      | (?P<sign>\*\*|==|\S)""",
    re.VERBOSE,
)


class Word(NamedTuple):
    kind: str
    text: str
    at: int


def parse(
    text: str, operators: Mapping[str, Custom] | None = None, columns: Collection[str] = ()
) -> Expression:
    """Every name becomes a `Column`, except `pi`, and `e` before ^, unless among `columns`."""
    return without_shorthands(parse_as_typed(text, operators or {}, columns))


def parse_as_typed(
    text: str, operators: Mapping[str, Custom], columns: Collection[str]
) -> Expression:
    """With each shorthand as a `Custom` token."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"A formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    expression = _Parser(text, operators, columns).whole()
    if expanded_length(expression) > MAX_LENGTH:  # a definition may repeat its operand
        raise ValueError(f"Cannot read a formula that has more than {MAX_LENGTH:,} nodes.")
    return expression


def names_written_in(text: str) -> set[str]:
    """Of columns, constants and functions alike, whether or not the text makes sense."""
    words = (word for word in _WORD.finditer(text) if word.lastgroup in ("name", "column"))
    return {word["name"] or word["column"].replace("``", "`") for word in words}


@cache
def _shorthand(name: str) -> Custom:
    return Custom(name, ("a",), parse(SHORTHANDS[name]))  # type: ignore[arg-type]


def without_shorthands(expression: Expression) -> Expression:
    def written_out(own: Custom, operands: list[Expression]) -> Expression:
        if own.operator in SHORTHANDS and own == _shorthand(own.operator):
            return substituted(own.body, {Column("a"): operands[0]})
        return call(own, *operands)

    return fold(
        expression, lambda leaf: (leaf,), lambda name, parts: call(name, *parts), written_out
    )


def applied(name: str, *operands: Expression) -> Expression:
    """A built-in operator or a shorthand."""
    if name == "pow" and operands[1] == number(2):
        return call("square", operands[0])
    return call(_shorthand(name) if name in SHORTHANDS else name, *operands)


class _Parser:
    def __init__(
        self, text: str, operators: Mapping[str, Custom], columns: Collection[str]
    ) -> None:
        self.text, self.operators, self.columns, self.depth = text, operators, columns, 0
        words = [Word(kind := str(m.lastgroup), m[kind], m.start()) for m in _WORD.finditer(text)]
        words = [
            w._replace(text=_SIGNS.get(w.text, w.text)) if w.kind == "sign" else w for w in words
        ]
        self.unread = [Word("end", "", len(text)), *reversed(words)]

    def whole(self) -> Expression:
        expression = self._sum()
        if self.unread[-1].kind != "end":
            self._fail(self.unread[-1], "expected + - * / or ^")
        return expression

    def _fail(self, word: Word, problem: str) -> NoReturn:
        place = "the end" if word.kind == "end" else repr(self.text[word.at : word.at + 20])
        shown = self.text if len(self.text) <= 60 else self.text[:57] + "..."
        raise ValueError(f"Cannot read {shown!r} at {place}: {problem}.")

    def _takes(self, *signs: str) -> str:
        word = self.unread[-1]
        return self.unread.pop().text if word.kind == "sign" and word.text in signs else ""

    def _expect(self, sign: str) -> None:
        if not self._takes(sign):
            self._fail(self.unread[-1], f"expected {sign}")

    def _chain(self, operand: Callable[[], Expression], *signs: str) -> Expression:
        expression = operand()
        while sign := self._takes(*signs):
            expression += call(_BINARY[sign], operand())
        return expression

    def _sum(self) -> Expression:
        return self._chain(lambda: self._chain(self._signed, "*", "/"), "+", "-")

    def _signed(self) -> Expression:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self._fail(self.unread[-1], f"it nests more than {MAX_NESTING} levels deep")
        if sign := self._takes("-", "+"):
            part = self._signed()
            if sign == "-":
                is_digits = (
                    len(part) == 1 and isinstance(part[0], Number) and part != number(math.pi)
                )
                part = number(-part[0].value) if is_digits else call("neg", part)  # type: ignore[union-attr]
        else:
            part = self._atom()
            part = applied("pow", part, self._signed()) if self._takes("^") else part
        self.depth -= 1
        return part

    def _atom(self) -> Expression:
        if self._takes("("):
            inside = self._sum()
            self._expect(")")
            return inside
        word = self.unread[-1]
        if word.kind not in ("number", "name", "column"):
            self._fail(word, "expected a number, a name or (")
        self.unread.pop()
        if word.kind == "number":
            if math.isinf(float(word.text)):
                self._fail(word, "the number is too large")
            return number(float(word.text))
        if word.kind == "column":
            return self._column(word.text.replace("``", "`"))
        if self._takes("("):
            return self._call(word)
        if word.text in ("pi", "π") and word.text not in self.columns:
            return number(math.pi)
        if word.text == "e" and self.columns and "e" not in self.columns and self._takes("^"):
            return call("exp", self._signed())
        if not word.text.isidentifier():
            self._fail(word, "write a power with ^, and an odd name in `backticks`")
        return self._column(word.text)

    def _column(self, name: str) -> Expression:
        if not self._takes("=="):
            return (Column(name),)
        word = self.unread[-1]
        try:
            label = json.loads(word.text if word.kind == "label" else "")
        except ValueError:
            self._fail(word, 'expected a label in "double quotes"')
        self.unread.pop()
        return (Category(name, label),)

    def _call(self, word: Word) -> Expression:
        name, operands = word.text, [self._sum()]
        while self._takes(","):
            operands.append(self._sum())
        self._expect(")")
        match name, operands:
            case "missing", [(Column(column, None),)]:
                return (Missing(column),)
            case "fill", [(Column(column, None),), (Number(value),)]:
                return (Column(column, value),)
            case "missing" | "fill", _:
                self._fail(word, "expected missing(column) or fill(column, number)")
        counts = {
            **{name: operator.arity for name, operator in OPERATORS.items()},
            **dict.fromkeys(SHORTHANDS, 1),
            **{name: arity(own) for name, own in self.operators.items()},
        }
        if name not in counts:
            close = get_close_matches(name.lower(), counts, n=1)
            hint = f"did you mean {close[0]}" if close else "write a product with *"
            self._fail(word, f"there is no such function; {hint}")
        if len(operands) != counts[name]:
            self._fail(word, f"{name} takes {counts[name]} operand{'s' * (counts[name] > 1)}")
        own = self.operators.get(name)
        return call(own, *operands) if own else applied(name, *operands)
