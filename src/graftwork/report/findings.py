"""What a fit found, in the words that the terminal and the page share."""

import math
import re
from collections import Counter
from typing import NamedTuple

from msgspec import structs

from graftwork.formula.expression import Input, Token
from graftwork.formula.formula import Formula
from graftwork.formula.results import SymbolicResult, TreeResult

Result = SymbolicResult | TreeResult

LEVEL = 0.9
LONG_NAME = 24
POLE_WARNING = (
    "This formula may divide by zero or leave a function's domain close to the training data, "
    "and could give wild values there. Check predictions for unusual rows."
)


class Figure(NamedTuple):
    """One headline number."""

    name: str
    value: str
    remark: str = ""


class Alternative(NamedTuple):
    size: int
    score: str
    error: str
    formula: Formula
    is_selected: bool
    is_proven: bool
    is_given: bool


def rounded(value: float | None, digits: int = 3) -> str:
    """To significant digits, without an exponent where people would not write one."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if value and not 1e-4 <= abs(value) < 1e9:
        return f"{value:.{digits}g}"
    return f"{float(f'{value:.{digits}g}'):,.10f}".rstrip("0").rstrip(".")


def score_name(formula: Formula) -> str:
    return "Accuracy" if formula.classes else "R²"


def error_name(formula: Formula) -> str:
    return {"identity": "RMSE", "threshold": "Error rate"}.get(formula.link, "Log loss")


def score_text(formula: Formula, score: float | None) -> str:
    if score is None or not math.isfinite(score):
        return "n/a"
    if formula.classes:
        return f"{score:.1%}"
    digits = 5 if 0.9995 <= score < 1 else 3
    return f"{score:z.{digits}f}" if abs(score) < 100 else f"{score:.2g}"


def short_names(formula: Formula) -> dict[str, str]:
    """For long names that end in bracketed units or remarks: the part before, if it is unique."""
    names = [formula.table.target, *(column.name for column in formula.table.columns)]
    stems = {name: re.split(r"[(\[]", name)[0].strip() for name in names}
    counts = Counter(stems.values())
    return {
        name: stem
        for name, stem in stems.items()
        if len(name) > LONG_NAME and stem not in ("", name) and counts[stem] == 1
    }


def abridged(formula: Formula, short: dict[str, str]) -> Formula:
    """The formula under shorter names, only to be looked at."""

    def renamed(token: Token) -> Token:
        if isinstance(token, Input) and token.name in short:
            return structs.replace(token, name=short[token.name])
        return token

    scores = tuple(tuple(map(renamed, score)) for score in formula.scores)
    return Formula(scores, formula.link, formula.classes)


def heading(result: Result) -> str:
    if isinstance(result, SymbolicResult):
        return "Expected on new rows"
    return "Training error" if result.validation_error is None else "Validation score"


def figures(result: Result) -> list[Figure]:
    formula = result.formula
    score, error = score_name(formula), error_name(formula)
    if isinstance(result, TreeResult):
        training = rounded(result.train_error)
        if result.validation_error is None:
            return [Figure(error, training)]
        return [
            Figure(score, score_text(formula, result.validation_score)),
            Figure(error, rounded(result.validation_error), f"{training} on the training rows"),
        ]
    pick = result.front[result.selected]
    spread = f"± {score_text(formula, pick.cv_score_std)} (standard error)"
    found = [
        Figure(score, score_text(formula, pick.cv_score), spread),
        Figure(
            error if formula.classes else f"Typical error ({error})",
            rounded(pick.validated_error),
            f"{rounded(pick.train_error)} on the training rows",
        ),
    ]
    if pick.validated_loss is not None:
        found.append(Figure("Mean of your loss", rounded(pick.validated_loss)))
    if pick.residual_quantiles:
        found.append(Figure(f"{LEVEL:.0%} of rows within", f"± {rounded(pick.margin(LEVEL))}"))
    return found


def baselines(formula: Formula, scores: dict[str, float]) -> list[Figure]:
    guess = "Always the commonest class" if formula.classes else "Always the mean"
    names = {"linear": "Linear model", "mean": guess}
    return [Figure(names[key], score_text(formula, scores[key])) for key in names if key in scores]


def verdict(result: Result) -> str:
    if isinstance(result, SymbolicResult):
        own = f"At the search's own size, {result.front[result.default].formula.size}: "
        return own * (result.selected != result.default) + result.verdict
    return result.verdict


def warnings(result: Result) -> list[str]:
    doubtful = isinstance(result, SymbolicResult) and not result.front[result.selected].proven
    return [POLE_WARNING] * doubtful


def alternatives(result: Result) -> list[Alternative]:
    if isinstance(result, TreeResult):
        return []
    return [
        Alternative(
            candidate.formula.size,
            score_text(candidate.formula, candidate.cv_score),
            rounded(candidate.validated_error),
            candidate.formula,
            position == result.selected,
            candidate.proven,
            candidate.given is not None,
        )
        for position, candidate in enumerate(result.front)
    ]
