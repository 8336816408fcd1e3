"""What Python and C share: a variable for each column, and for each step."""

from graftwork.formula.export.names import identifiers, step_name
from graftwork.formula.formula import Formula
from graftwork.formula.printing import Printer


class ProgramPrinter(Printer):
    max_length = 1000
    max_nesting = 30

    def __init__(self, formula: Formula) -> None:
        super().__init__(step_name)
        self.names = identifiers(column.name for column in formula.columns)
        self.texts = {column.name for column in formula.columns if column.labels is not None}

    def number(self, value: float) -> str:
        return repr(value)  # never an integer, so that 1/2 is not 0
