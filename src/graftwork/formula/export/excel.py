"""A formula for one cell of a spreadsheet."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

from xlsxwriter.utility import xl_col_to_name

from graftwork.core.operators import Operator
from graftwork.formula.expression import Category, Column, Input, Missing
from graftwork.formula.formula import Formula, Label
from graftwork.formula.printing import Printed, Printer, number_text

# Excel's limits
MAX_LENGTH = 8192
MAX_NESTING = 64
MAX_COLUMNS = 16_384

_RANGES = 30  # in one COUNT
_TOO_LARGE = (
    f"This formula does not fit in one Excel cell, which takes {MAX_LENGTH:,} characters and "
    f"{MAX_NESTING} levels. Export a workbook, which spreads it over cells, or pick a smaller size."
)


class TooLargeError(ValueError):
    pass


def literal(label: Label) -> str:
    """A string holds 255 characters at most, and cannot show control characters."""
    if not isinstance(label, str):
        return str(label).upper()
    pieces = [
        f"CHAR({ord(piece)})" if piece < " " else '"' + piece.replace('"', '""') + '"'
        for piece in re.findall(r"[\x00-\x1f]|[^\x00-\x1f][^\x00-\x1f(]{0,119}", label)
    ]
    # Only a long or odd label stays in pieces. XlsxWriter would take "SORT(" for a function.
    whole = re.fullmatch(r"[^\x00-\x1f]{0,120}", label) and not re.search(r"[A-Z]{3}\(", label)
    return '"' + label.replace('"', '""') + '"' if whole else "&".join(pieces)


def _as_number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"[-+]?\d+([.,]\d*)?", text) else None


class ExcelPrinter(Printer):
    language = "excel"
    pi = "PI()"
    guard = "IF({}<0,NA(),{})"
    max_length = 1000  # of an operand in a workbook, where row numbers add to it
    max_nesting = 40

    def __init__(
        self,
        formula: Formula,
        places: Mapping[str, int],
        row: str,
        name_step: Callable[[int], str] | None = None,
        catch_errors: bool = False,
    ) -> None:
        super().__init__(name_step)
        self.formula, self.places, self.row, self.catch_errors = formula, places, row, catch_errors
        self.labels = {c.name: c.labels for c in formula.columns if c.labels is not None}
        self.sheet = formula.table.sheet
        self.units = {k: unit for k, unit in self.sheet.units.items() if k not in self.labels}
        codes = map(_as_number, self.sheet.missing)
        self.gap_codes = [self.number(code) for code in codes if code is not None]

    def cell(self, place: int) -> str:
        if place >= MAX_COLUMNS:
            raise TooLargeError(f"This needs more than Excel's {MAX_COLUMNS:,} columns.")
        return xl_col_to_name(place) + self.row

    def number(self, value: float) -> str:
        return super().number(value).upper()

    def input(self, leaf: Input) -> str:
        cell = self.cell(self.places[leaf.name])
        if leaf.name in self.units:
            bare = f'TRIM(SUBSTITUTE({cell},{literal(self.units[leaf.name])},""))'
            cell = f"IF(ISNUMBER({cell}),{cell},VALUE({bare}))"
        match leaf:
            case Category(name, label):
                return f"IF({self._holds(name, label)},1,0)"
            case Missing(name) if name in self.labels:
                return f"IF({self._holds(name, None)},1,0)"
            case Missing():
                return f"IF({self._has_number(cell)},0,1)"
            case Column(_, float(fill)):
                return f"IF({self._has_number(cell)},{cell},{self.number(fill)})"
            case Column(name) if name in self.units:
                return f"IF({self._has_number(cell)},{cell},NA())"
        return cell

    def _has_number(self, cell: str) -> str:
        tests = "".join(f",{cell}<>{code}" for code in self.gap_codes)
        if tests and self.units:  # AND would pass on the error of a cell that holds no number
            return f"IF(ISNUMBER({cell}),AND({tests[1:]}),FALSE)"
        return f"AND(ISNUMBER({cell}){tests})" if tests else f"ISNUMBER({cell})"

    def _holds(self, name: str, label: str | None) -> str:
        """Whether the cell holds the label or a gap, as typed or as Excel converts it."""
        cell, others = self.cell(self.places[name]), set(self.labels[name]) - {label}
        written = [s.written for s in self.sheet.spellings if (s.column, s.label) == (name, label)]
        # EXACT, since = ignores letter case.
        tests = [f"EXACT({cell},{literal(text)})" for text in [label or "", *written]]
        if label in ("True", "true", "False", "false") and label.upper() not in others:
            tests.append(f"AND(ISLOGICAL({cell}),{cell}={label.upper()})")
        elif label and (value := _as_number(label)) is not None:
            is_plain = label == number_text(value) and value.is_integer()
            if not is_plain and value not in map(_as_number, others):
                tests.append(f"AND(ISNUMBER({cell}),{cell}={self.number(value)})")
        return f"OR({','.join(tests)})" if len(tests) > 1 else tests[0]

    def form(self, operator: Operator, operands: Sequence[Printed]) -> str:
        form = operator.forms.excel
        if not operator.forms.excel_one_at_zero or operands[-1].number:
            return form
        return f"IFERROR({form},1)" if self.catch_errors else f"IF($B=0,1,{form})"

    def apply(self, name: str, operands: list[Printed]) -> Printed:
        printed = super().apply(name, operands)
        if len(printed.text) > MAX_LENGTH:  # at once, before nested guards double it again
            raise TooLargeError(_TOO_LARGE)
        return printed

    def unless_absent(self, text: str) -> str:
        """Excel would take an empty cell for 0, and give a wrong number without a sign."""
        needed = [leaf for leaf in self.formula.inputs if leaf == Column(leaf.name)]
        places = sorted(self.places[leaf.name] for leaf in needed if leaf.name not in self.units)
        ranges = []
        for _, pairs in groupby(enumerate(places), lambda pair: pair[1] - pair[0]):
            run = [place for _, place in pairs]
            ranges.append(":".join(map(self.cell, sorted({run[0], run[-1]}))))

        def count(spans: list[str]) -> str:
            coded = (f"-COUNTIF({span},{code})" for span in spans for code in self.gap_codes)
            return f"COUNT({','.join(spans)}){''.join(coded)}"

        counts = [count(ranges[at : at + _RANGES]) for at in range(0, len(ranges), _RANGES)]
        if self._name_step and len(counts) > 1:
            counts = [self.as_step(Printed(part)).text for part in counts]
        return f"IF({'+'.join(counts)}<{len(places)},NA(),{text})" if places else text


def label_of(formula: Formula, scores: Sequence[str]) -> str:
    labels = [literal(label) for label in formula.classes]
    if formula.link != "softmax":
        return f"IF({scores[0]}>=0,{labels[1]},{labels[0]})"
    text = labels[-1]
    for k in reversed(range(len(scores) - 1)):
        text = f"IF({scores[k]}>=MAX({','.join(scores[k + 1 :])}),{labels[k]},{text})"
    return text


def probability_of(formula: Formula, scores: Sequence[str], k: int) -> str:
    if formula.link == "logistic":
        leads = [f"-({scores[0]})" if k else scores[0]]
    else:
        leads = [f"{other}-({scores[k]})" for j, other in enumerate(scores) if j != k]
    return "1/(1+" + "+".join(f"EXP(MIN(700,{lead}))" for lead in leads) + ")"


def sheet_places(formula: Formula, columns: Sequence[str] | None = None) -> dict[str, int]:
    """The sheet's column, from 0, for each one that the formula reads."""
    sheet = formula.table.sheet
    found = dict(zip(sheet.columns, sheet.places, strict=True))
    if columns is not None:
        found = {name: place for place, name in enumerate(columns)}
    if absent := [name for name in formula.variables if name not in found]:
        raise ValueError(f"columns lacks {absent[0]!r}, which the formula needs.")
    return {column.name: found[column.name] for column in formula.columns}


def cell_key(formula: Formula) -> dict[str, str]:
    """The cell that `to_excel` reads for each column, by default."""
    row = formula.table.sheet.first_row
    return {name: f"{xl_col_to_name(at)}{row}" for name, at in sheet_places(formula).items()}


def to_excel(
    formula: Formula,
    columns: Sequence[str] | None = None,
    row: int | None = None,
    probability: Label | None = None,
) -> str:
    places, at = sheet_places(formula, columns), str(row or formula.table.sheet.first_row)
    try:
        return _one_cell(ExcelPrinter(formula, places, at), probability)
    except TooLargeError:
        # IFERROR writes a divisor once, and is exact if a zero divisor is the only possible error.
        if any(operator.can_fail for operator in formula.operators):
            raise
        return _one_cell(ExcelPrinter(formula, places, at, catch_errors=True), probability)


def _one_cell(printer: ExcelPrinter, probability: Label | None) -> str:
    formula = printer.formula
    scores = [printer.guarded(score, formula.domain) for score in formula.scores]
    if probability is None:
        text = scores[0] if formula.link == "identity" else label_of(formula, scores)
    elif formula.link not in ("logistic", "softmax"):
        raise ValueError("This model gives no probabilities.")
    elif str(probability) not in (labels := [str(label) for label in formula.classes]):
        raise ValueError(f"There is no class {probability!r}. They are: {', '.join(labels)}.")
    else:
        text = probability_of(formula, scores, labels.index(str(probability)))
    text = "=" + printer.unless_absent(text)
    if len(text) > MAX_LENGTH or _nesting(text) > MAX_NESTING:
        raise TooLargeError(_TOO_LARGE)
    return text


def _nesting(text: str) -> int:
    depth = deepest = 0
    for bracket in re.findall(r'"[^"]*"|([()])', text):
        depth += (bracket == "(") - (bracket == ")")
        deepest = max(deepest, depth)
    return deepest
