"""A formula typeset with plain HTML, which wraps on a narrow screen and needs no script or font."""

import re
from html import escape

from graftwork.formula.expression import Category, Column, Input, Missing
from graftwork.formula.printing import Printer, number_text


class HtmlPrinter(Printer):
    language = "html"
    minus = "&minus;"
    pi = "&pi;"
    typeset = names_own_operators = True

    def number(self, value: float) -> str:
        digits, _, exponent = number_text(value).partition("e")
        text = f"{digits}&times;10<sup>{int(exponent)}</sup>" if exponent else digits
        return text.replace("-", self.minus)

    def input(self, leaf: Input) -> str:
        kind = ' class="phrase"' if re.search(r"[-+*/^]", leaf.name) else ""  # not operators
        name = f"<var{kind}>{escape(leaf.name)}</var>"
        match leaf:
            case Category(_, label):
                return f"({name}&nbsp;==&nbsp;<q>{escape(label)}</q>)"
            case Missing():
                return f"missing({name})"
            case Column(_, float(fill)):
                return f"fill({name}, {self.number(fill)})"
        return name
