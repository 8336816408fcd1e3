"""Files and frames to typed columns.

`read_table` finds the cells (`sources`, `delimited`), the header (`layout`) and each column's type
(`numbers`, `units`, `dates`, `labels`). `prepare` then gives the columns their roles for a fit,
`match_columns` finds the ones that a saved model needs, and `writing` adds its predictions.
"""

from graftwork.tables.judging import ColumnRecord
from graftwork.tables.matching import NeededColumn, match_columns
from graftwork.tables.reading import read_table
from graftwork.tables.roles import Dataset, Roles, prepare
from graftwork.tables.table import ReadOptions, Table, TableError

__all__ = [
    "ColumnRecord",
    "Dataset",
    "NeededColumn",
    "ReadOptions",
    "Roles",
    "Table",
    "TableError",
    "match_columns",
    "prepare",
    "read_table",
]
