"""A formula as one query, in the SQL that SQLite, DuckDB and PostgreSQL share."""

import re
from collections import defaultdict

from graftwork.formula.export.names import Names, step_name
from graftwork.formula.expression import Category, Column, Input, Missing
from graftwork.formula.formula import Formula, Label
from graftwork.formula.legend import program_notes
from graftwork.formula.printing import Printer, number_text

Stage = list[tuple[str, str]]  # columns that are computed together: expression and name


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(label: Label) -> str:
    is_text = isinstance(label, str | bool)
    return "'" + str(label).replace("'", "''") + "'" if is_text else str(label)


class _SqlPrinter(Printer):
    language = "sql"
    guard = "CASE WHEN {} < 0 THEN NULL ELSE {} END"
    # SQLite's parser has a stack of 100, and both it and DuckDB stop at a depth of 1,000.
    max_length = 2000
    max_nesting = 8

    def __init__(self, formula: Formula) -> None:
        self.names = Names([formula.table.target, *(c.name for c in formula.table.columns)])
        super().__init__(lambda index: self.names.fresh(step_name(index)))
        self.labels = {column.name: column.labels or () for column in formula.columns}

    def number(self, value: float) -> str:
        """With an exponent, since 2 is an integer and 2.5 is a decimal of fixed precision."""
        text = number_text(value)
        return text if "e" in text else text + "e0"

    def input(self, leaf: Input) -> str:
        column = "t." + _name(leaf.name)  # SQLite takes a bare, unknown "name" for a string
        value = f"CAST({column} AS DOUBLE PRECISION)"
        match leaf:
            case Category(name, label):
                test = f"= {_literal(label)}"
                if re.fullmatch(r"-?\d+", label) and f"{label}.0" not in self.labels[name]:
                    test = f"IN ('{label}', '{label}.0')"  # a code in a column of floats
                return f"CASE WHEN CAST({column} AS VARCHAR) {test} THEN 1e0 ELSE 0e0 END"
            case Missing():
                return f"CASE WHEN {column} IS NULL THEN 1e0 ELSE 0e0 END"
            case Column(_, float(fill)):
                return f"COALESCE({value}, {self.number(fill)})"
        return value


def to_sql(formula: Formula, table: str = "data") -> str:
    printer = _SqlPrinter(formula)
    scores = [printer.guarded(score, formula.domain) for score in formula.scores]
    levels: dict[int, Stage] = defaultdict(list)
    for step in printer.steps:
        levels[step.level].append((step.text, step.name))
    stages = [levels[level] for level in sorted(levels)] + _outputs(formula, scores, printer.names)

    queries, source = [], ".".join(map(_name, table.split(".")))
    tables, parts = Names([table]), []
    for number, stage in enumerate(stages, 1):
        columns = ",\n".join(f"    {text} AS {name}" for text, name in stage)
        queries.append(f"SELECT t.*,\n{columns}\nFROM {source} AS t")
        source = tables.fresh(f"stage{number}")
        # Without MATERIALIZED, a database may write each step out again wherever it is used.
        parts.append(f"{source} AS MATERIALIZED (\n{queries[-1]}\n)")
    notes = ["A formula found by graftwork. A gap must be NULL."]
    notes += program_notes(formula)
    earlier = ["WITH " + ", ".join(parts[:-1])] if len(parts) > 1 else []
    return "\n".join([*(f"-- {note}" for note in notes), *earlier, queries[-1] + ";", ""])


def _outputs(formula: Formula, scores: list[str], names: Names) -> list[Stage]:
    prediction = names.fresh("prediction")
    if formula.link == "identity":
        return [[(scores[0], prediction)]]
    labels = [_literal(label) for label in formula.classes]

    def by_class(prefix: str) -> list[str]:
        return [_name(names.fresh(f"{prefix}_{label}")) for label in formula.classes]

    def odds(difference: str) -> str:
        """Capped, since PostgreSQL takes both overflow and underflow for errors."""
        low, high = f"{difference} < -700 THEN -700", f"{difference} > 700 THEN 700"
        return f"EXP(CASE WHEN {low} WHEN {high} ELSE {difference} END)"

    if formula.link != "softmax":
        score = names.fresh("score")
        label = f"CASE WHEN {score} >= 0 THEN {labels[1]} WHEN {score} < 0 THEN {labels[0]} END"
        last = [(label, prediction)]
        if formula.link == "logistic":
            chances = [f"1e0/(1e0 + {odds(value)})" for value in (score, f"-{score}")]
            last += zip(chances, by_class("probability"), strict=True)
        return [[(scores[0], score)], last]

    own, best, total = by_class("score"), names.fresh("best_score"), names.fresh("total_odds")
    wins = [" AND ".join(f"{a} >= {b}" for b in own[k + 1 :]) for k, a in enumerate(own[:-1])]
    cases = " ".join(f"WHEN {win} THEN {a}" for win, a in zip(wins, own, strict=False))
    highest = f"CASE WHEN {' + '.join(own)} IS NULL THEN NULL {cases} ELSE {own[-1]} END"
    picks = " ".join(f"WHEN {a} THEN {label}" for a, label in zip(own, labels, strict=True))
    shares = [odds(f"{a} - {best}") for a in own]
    chances = [f"{share}/{total}" for share in shares]
    return [
        list(zip(scores, own, strict=True)),
        [(highest, best)],
        [(" + ".join(shares), total)],
        [
            (f"CASE {best} {picks} END", prediction),
            *zip(chances, by_class("probability"), strict=True),
        ],
    ]
