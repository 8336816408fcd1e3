"""Proving that a formula only rises, or only falls, with a column."""

import numpy as np

from graftwork.core.operators import OPERATORS
from graftwork.formula.algebra import Algebra, Linear, Product
from graftwork.formula.expression import Column, Expression, expanded, inputs_of
from graftwork.search.table import Table

MAX_BOXES = 3000


def is_monotonic(score: Expression, name: str, direction: int, table: Table) -> bool:
    """While every column stays in its training range. False if no proof is found."""
    columns = [leaf for leaf in inputs_of(score) if isinstance(leaf, Column) and leaf.name == name]
    if len(columns) != 1:  # with two fills, its parts could move against each other
        return not columns
    column = columns[0]
    algebra = Algebra(OPERATORS)
    terms = algebra.linear(expanded(score)).terms
    terms = {
        product: value for product, value in terms.items() if any(column in f for f, _ in product)
    }

    def is_term_monotonic(product: Product, value: float) -> bool:
        """A factor of one sign that lacks the column would only blur the intervals."""
        kept = []
        for factor in product:
            tape, places = table.tape([algebra.write(Linear(0.0, {(factor,): 1.0}))])
            low, high = tape.bounds(table.box[places])[0]
            if column in factor[0] or not (low >= 0 or high <= 0):
                kept.append(factor)
            elif low < 0:
                value = -value
        return _is_proven(
            algebra.write(Linear(0.0, {tuple(kept): value})), column, direction, table
        )

    if all(is_term_monotonic(*term) for term in terms.items()):
        return True
    return _is_proven(algebra.write(Linear(0.0, terms)), column, direction, table)


def _is_proven(expression: Expression, column: Column, direction: int, table: Table) -> bool:
    """Intervals overstate the range of a slope, so the box is halved until each part is decided."""
    tape, places = table.tape([expression])
    whole, variable = table.box[places], places.index(table.places[column])
    open_boxes, spans = [whole], np.ptp(whole, axis=1) + 1e-300
    for _ in range(MAX_BOXES):
        if not open_boxes:
            return True
        box = open_boxes.pop()
        slopes = direction * tape.slope_bounds(box, variable)[0]
        widths = np.ptp(box, axis=1) / spans
        if (slopes >= 0).all():
            continue
        if (slopes < 0).all() or widths.max() < 1e-6:
            return False
        for side in range(2):
            open_boxes.append(half := box.copy())
            half[widths.argmax(), side] = box[widths.argmax()].mean()
    return False
