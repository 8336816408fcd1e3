"""An expression as readable text."""

import json

from graftwork.formula.expression import Category, Column, Custom, Expression, Input, Missing
from graftwork.formula.printing import Printer, number_text


def name_text(name: str) -> str:
    return name if name.isidentifier() and name != "pi" else "`" + name.replace("`", "``") + "`"


def quoted(text: str) -> str:
    """On one line and in double quotes, which also makes it safe in a line comment."""
    return json.dumps(text, ensure_ascii=False)


class TextPrinter(Printer):
    language = "text"
    pi = "pi"
    names_own_operators = True

    def input(self, leaf: Input) -> str:
        match leaf:
            case Category(name, label):
                return f"({name_text(name)} == {quoted(label)})"
            case Missing(name):
                return f"missing({name_text(name)})"
            case Column(name, float(fill)):
                return f"fill({name_text(name)}, {number_text(fill)})"
        return name_text(leaf.name)


def to_text(expression: Expression) -> str:
    return TextPrinter().whole(expression)


def definition_text(own: Custom) -> str:
    return f"{own.operator}({', '.join(map(name_text, own.parameters))}) = {to_text(own.body)}"
