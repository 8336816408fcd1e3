"""A formula as Python source that needs only NumPy."""

from graftwork.formula.export.program import ProgramPrinter
from graftwork.formula.expression import Category, Column, Input, Missing
from graftwork.formula.formula import Formula
from graftwork.formula.legend import program_notes

_LABELS = '''
def _labels(values):
    """Text as it is, numbers as they are written (3.0 as "3"), and None for a gap."""

    def label(value):
        if value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>")):
            return None
        return str(value).removesuffix(".0") if isinstance(value, float) else str(value)

    return np.vectorize(label, otypes=[object])(np.asarray(values, dtype=object))
'''
_CHECKED = """
def _checked_scores(data):
    values = scores(data)
    if not np.isfinite(values).all():
        row = np.isfinite(values).all(axis=-1).argmin()
        raise ValueError(f"The formula has no value in row {row}.")
    return values
"""
_PREDICT = '''
def predict(data):
    """The class of each row."""
    return np.array(CLASSES)[{}]
'''
_PROBABILITIES = '''
def predict_proba(data):
    """For each row, the probability of each of CLASSES."""
    values = {}
    odds = np.exp(values - values.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
'''


class _PythonPrinter(ProgramPrinter):
    language = "python"
    pi = "np.pi"
    guard = "np.where({} < 0, np.nan, {})"

    def input(self, leaf: Input) -> str:
        name = self.names[leaf.name]
        match leaf:
            case Category(_, label):
                return f"np.where({name} == {label!r}, 1.0, 0.0)"
            case Missing():
                gap = f"np.equal({name}, None)" if leaf.name in self.texts else f"np.isnan({name})"
                return f"np.where({gap}, 1.0, 0.0)"
            case Column(_, float(fill)):
                return f"np.where(np.isnan({name}), {fill!r}, {name})"
        return name


def to_python(formula: Formula) -> str:
    printer = _PythonPrinter(formula)
    scores = [printer.guarded(score, formula.domain) for score in formula.scores]
    body = ['"""`data` is a data frame, or a dict from column names to values or arrays."""']
    trained = [column.name for column in formula.table.columns]
    if trained == [f"x{index}" for index in range(len(trained))]:
        body.append("if isinstance(data, np.ndarray):")
        body.append('    data = {f"x{index}": column for index, column in enumerate(data.T)}')
    for column, name in printer.names.items():
        reader = "_labels({})" if column in printer.texts else "np.asarray({}, dtype=float)"
        body.append(f"{name} = " + reader.format(f"data[{column!r}]"))
    body += [f"{step.name} = {step.text}" for step in printer.steps]
    if not formula.columns:  # a constant still needs a value for each row
        body.append("rows = np.zeros(np.shape(next((data[name] for name in data), 0)))")
        scores = [f"rows + ({text})" for text in scores]
    if formula.link == "identity":
        body.append(f"return {scores[0]}")
    else:
        body += ["values = [", *(f"    {text}," for text in scores), "]"]
        body.append("return np.stack(np.broadcast_arrays(*values), axis=-1)")

    notes = ["A formula found by graftwork.", "", *program_notes(formula)]
    parts = ["\n".join(f"# {note}".rstrip() for note in notes) + "\nimport numpy as np"]
    if formula.classes:
        parts[0] += f"\n\nCLASSES = {list(formula.classes)!r}"
    name = "predict" if formula.link == "identity" else "scores"
    lines = "\n".join(f"    {line}" for line in body)
    parts.append(f'@np.errstate(all="ignore")\ndef {name}(data):\n{lines}')
    parts += _class_functions(formula) + [_LABELS] * bool(printer.texts)
    return "\n\n\n".join(part.strip() for part in parts) + "\n"


def _class_functions(formula: Formula) -> list[str]:
    if formula.link == "identity":
        return []
    scores = "_checked_scores(data)"
    if formula.link == "softmax":
        return [
            _PREDICT.format(f"{scores}.argmax(axis=-1)"),
            _PROBABILITIES.format(scores),
            _CHECKED,
        ]
    chances = [_PROBABILITIES.format(f"{scores} * [0.0, 1.0]")] * (formula.link == "logistic")
    return [_PREDICT.format(f"np.where({scores}[..., 0] >= 0, 1, 0)"), *chances, _CHECKED]
