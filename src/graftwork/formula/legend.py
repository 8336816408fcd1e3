"""What a reader needs to know beside a formula, in plain words."""

import math

from graftwork.formula.expression import Category, Column, Custom, Missing
from graftwork.formula.formula import Formula
from graftwork.formula.text import TextPrinter, definition_text, quoted

MAX_LISTED = 15


def score_names(formula: Formula) -> list[str]:
    """The left-hand side of each score."""
    if formula.link == "softmax":
        return [f"score({label})" for label in formula.classes]
    return [formula.table.target if formula.link == "identity" else "score"]


def equations(formula: Formula, width: float = math.inf) -> list[str]:
    """As text. A sum that is wider than `width` takes a line for each term, or few."""
    lines = []
    for name, score in zip(score_names(formula), formula.scores, strict=True):
        (_, first), *rest = TextPrinter().terms(score)
        terms = [f"{sign} {term}" for sign, term in rest]
        lines.append(f"{name} = {first}")
        is_listed = len(" ".join([lines[-1], *terms])) > width and len(terms) <= MAX_LISTED
        for term in terms:
            if is_listed or len(lines[-1]) + 1 + len(term) > width:
                lines.append(" " * (len(name) if len(name) <= 24 else 1))
            lines[-1] += f" {term}"
    return lines


def decision(formula: Formula) -> list[str]:
    """How scores become a class."""
    if formula.link == "identity":
        return []
    if formula.link == "softmax":
        return [
            "The class is the one with the highest score.",
            "A class's probability is exp(its score) over the sum of exp(score) for all classes.",
        ]
    first, second = (quoted(str(label)) for label in formula.classes)
    rule = f"The class is {second} where the score is 0 or more, otherwise {first}."
    chance = f"The probability of {second} is 1/(1 + exp(-score))."
    return [rule, chance] if formula.link == "logistic" else [rule]


def operator_notes(formula: Formula) -> list[str]:
    return [operator.forms.meaning for operator in formula.operators if operator.forms.meaning]


def definitions(formula: Formula) -> list[str]:
    own = (token for score in formula.scores for token in score if isinstance(token, Custom))
    return [definition_text(token) for token in dict.fromkeys(own)]


def domain_text(formula: Formula) -> str:
    return " and ".join(TextPrinter().conditions(formula.domain, ">=", "<="))


def domain_notes(formula: Formula) -> list[str]:
    return [f"It has a value only where {domain_text(formula)}."] if formula.domain else []


def program_notes(formula: Formula) -> list[str]:
    """For comments, which a column's name could end."""
    guard = ["Each test for < 0 withholds the value outside the formula's domain."]
    return decision(formula) + operator_notes(formula) + guard * bool(formula.domain)


def legend(formula: Formula) -> list[str]:
    leaves = formula.inputs
    notes = {
        '(x == "a") is 1 where x is "a", otherwise 0.': Category in map(type, leaves),
        "fill(x, v) is x, or v where x has a gap.": any(
            isinstance(leaf, Column) and leaf.fill is not None for leaf in leaves
        ),
        "missing(x) is 1 where x has a gap, otherwise 0.": Missing in map(type, leaves),
    }
    keys = [*definitions(formula), *operator_notes(formula), *filter(notes.get, notes)]
    return [*domain_notes(formula), *decision(formula), *keys]
