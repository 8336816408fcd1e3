"""A formula as a C99 function."""

from graftwork.formula.export.program import ProgramPrinter
from graftwork.formula.expression import Category, Column, Input, Missing
from graftwork.formula.formula import Formula
from graftwork.formula.legend import program_notes
from graftwork.formula.text import quoted


def _string(text: str) -> str:
    """UTF-8, with octal escapes for all that is not plain. A ? could start a trigraph."""
    plain = (32 <= byte < 127 and chr(byte) not in '"\\?' for byte in text.encode())
    pairs = zip(text.encode(), plain, strict=True)
    return '"' + "".join(chr(byte) if bare else f"\\{byte:03o}" for byte, bare in pairs) + '"'


class _CPrinter(ProgramPrinter):
    language = "c"
    guard = "({} < 0 ? NAN : {})"

    def input(self, leaf: Input) -> str:
        name = self.names[leaf.name]
        match leaf:
            case Category(_, label):
                return f"({name} && strcmp({name}, {_string(label)}) == 0 ? 1.0 : 0.0)"
            case Missing():
                return (
                    f"({f'!{name}' if leaf.name in self.texts else f'isnan({name})'} ? 1.0 : 0.0)"
                )
            case Column(_, float(fill)):
                return f"(isnan({name}) ? {fill!r} : {name})"
        return name


def to_c(formula: Formula) -> str:
    printer = _CPrinter(formula)
    scores = [printer.guarded(score, formula.domain) for score in formula.scores]
    notes = ["A formula found by graftwork. Pass NAN for a missing number, NULL for missing text."]
    notes += program_notes(formula)
    parameters = [
        (f"const char *{name}" if column in printer.texts else f"double {name}", quoted(column))
        for column, name in printer.names.items()
    ]
    body = [f"const double {step.name} = {step.text};" for step in printer.steps]
    if formula.link == "identity":
        body.append(f"return {scores[0]};")
    else:
        notes.append("Returns the class, or NULL where the formula has no value.")
        body += _classifying(formula, scores)
    if formula.link in ("logistic", "softmax"):
        order = ", ".join(quoted(str(label)) for label in formula.classes)
        room = f"NULL, or room for those of {order}"
        parameters.append(("double *probabilities", room))

    returned = "double " if formula.link == "identity" else "const char *"
    commas = [","] * (len(parameters) - 1) + [""]
    listed = "".join(
        f"\n    {parameter}{comma}  // {note}"
        for (parameter, note), comma in zip(parameters, commas, strict=False)
    )
    lines = [f"// {note}" for note in notes] + ["#include <math.h>", "#include <string.h>", ""]
    lines.append(f"{returned}predict({listed}\n) {{" if listed else f"{returned}predict(void) {{")
    return "\n".join([*lines, *(f"    {line}" for line in body), "}", ""])


def _classifying(formula: Formula, scores: list[str]) -> list[str]:
    labels = ", ".join(_string(str(label)) for label in formula.classes)
    lines = [f"static const char *const classes[] = {{{labels}}};"]
    if formula.link != "softmax":
        lines += [f"const double score = {scores[0]};", "if (!isfinite(score)) return NULL;"]
        if formula.link == "logistic":
            lines += [
                "if (probabilities) {",
                "    probabilities[0] = 1.0/(1.0 + exp(score));",
                "    probabilities[1] = 1.0/(1.0 + exp(-score));",
                "}",
            ]
        return [*lines, "return classes[score >= 0];"]
    each = f"for (int k = 0; k < {len(scores)}; k++)"
    return [
        *lines,
        "const double scores[] = {",
        *(f"    {score}," for score in scores),
        "};",
        "int best = 0;",
        f"{each} {{",
        "    if (!isfinite(scores[k])) return NULL;",
        "    if (scores[k] > scores[best]) best = k;",
        "}",
        "if (probabilities) {",
        "    double total = 0.0;",
        f"    {each} total += probabilities[k] = exp(scores[k] - scores[best]);",
        f"    {each} probabilities[k] /= total;",
        "}",
        "return classes[best];",
    ]
