"""A formula as LaTeX, for math mode with amsmath."""

import re

from graftwork.formula.expression import Apply, Category, Column, Input, Missing
from graftwork.formula.formula import Formula
from graftwork.formula.legend import score_names
from graftwork.formula.printing import Printer, number_text

LINE_LENGTH = 70  # in characters that show, roughly

# Set in math mode, where LaTeX, MathJax and KaTeX agree on them; in \text they do not.
_SYMBOLS = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "<>|"},
    "\\": r"\backslash ",
    "^": r"\hat{\ }",
    "~": r"{\sim}",
    "`": r"\grave{\ }",
}
_SYMBOL = re.compile(f"([{re.escape(''.join(_SYMBOLS))}])")
_PDIV = (
    r"\operatorname{pdiv}(a, b) &= \begin{cases} 1 & \text{if } b = 0 \\ "
    r"a/b & \text{otherwise} \end{cases}"
)


def _text(text: str) -> str:
    pieces = _SYMBOL.split(re.sub(r"[\x00-\x1f]", " ", text))
    return "".join(_SYMBOLS.get(piece, rf"\text{{{piece}}}") for piece in pieces if piece)


class _LatexPrinter(Printer):
    language = "latex"
    brackets = r"\left({}\right)"
    pi = r"\pi"
    typeset = True

    def number(self, value: float) -> str:
        digits, _, exponent = number_text(value).partition("e")
        return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits

    def input(self, leaf: Input) -> str:
        name = _text(leaf.name)
        match leaf:
            case Category(_, label):
                return rf"\left[{name} = {_text(label)}\right]"
            case Missing():
                return rf"\operatorname{{missing}}\left({name}\right)"
            case Column(_, float(fill)):
                return rf"\operatorname{{fill}}\left({name}, {self.number(fill)}\right)"
        return name if leaf.name.isidentifier() else rf"\left({name}\right)"


def to_latex(formula: Formula) -> str:
    printer, lines = _LatexPrinter(), []
    for name, score in zip(score_names(formula), formula.scores, strict=True):
        lines.append(f"{_text(name)} &=")
        for sign, term in printer.terms(score):
            if sign and len(re.sub(r"\\[a-z]+|[{} ]", "", lines[-1] + term)) > LINE_LENGTH:
                lines.append(r"&\quad")
            lines[-1] += f" {sign} {term}" if sign else f" {term}"
    conditions = printer.conditions(formula.domain, r"\ge", r"\le")
    lines += [rf"&\text{{where }} {condition}" for condition in conditions]
    lines += _decision(formula)
    if any(Apply("pdiv") in score for score in formula.scores):
        lines.append(_PDIV)
    if len(lines) == 1:
        return lines[0].replace(" &= ", " = ", 1)
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def _decision(formula: Formula) -> list[str]:
    if formula.link == "identity":
        return []
    target, score = _text(formula.table.target), r"\text{score}"
    if formula.link == "softmax":
        return [
            rf"{target} &= \arg\max_k {score}(k)",
            rf"P(k) &= \exp({score}(k)) / \textstyle\sum_j \exp({score}(j))",
        ]
    first, second = (_text(str(label)) for label in formula.classes)
    rule = rf"{second} & \text{{if }} {score} \ge 0 \\ {first} & \text{{otherwise}}"
    chance = [rf"P({second}) &= 1/(1 + \exp(-{score}))"] * (formula.link == "logistic")
    return [rf"{target} &= \begin{{cases}} {rule} \end{{cases}}", *chance]
