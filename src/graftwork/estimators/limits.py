"""The largest tables that a fit takes. Each is checked before the work that it would cause."""

MAX_ROWS = 100_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 1_000_000_000
MAX_LABELS = 100_000  # of one text column
MAX_INPUTS = 200_000  # columns, once text and gaps have become tests
MAX_ENCODED_CELLS = 500_000_000  # rows that the search holds, times inputs
MAX_CLASSES = 100


def _check(count: int, limit: int, problem: str, advice: str) -> None:
    if count > limit:
        raise ValueError(
            f"{problem.replace('#', f'{count:,}', 1)}; the limit is {limit:,}. {advice}"
        )


def check_shape(n_rows: int, n_columns: int) -> None:
    _check(n_rows, MAX_ROWS, "X has # rows", "Fit a sample of them.")
    _check(n_columns, MAX_COLUMNS, "X has # columns", "Select some first.")
    _check(n_rows * n_columns, MAX_CELLS, "X has # cells", "Fit a sample of its rows.")


def check_labels(name: str, count: int) -> None:
    _check(
        count, MAX_LABELS, f"There are # different texts in column {name!r}", "Drop an identifier."
    )


def check_inputs(count: int) -> None:
    _check(count, MAX_INPUTS, "X's columns and categories come to # inputs", "Select some first.")


def check_encoded(n_rows: int, n_inputs: int) -> None:
    problem = "With a column for each category, the rows to fit have # cells"
    _check(n_rows * n_inputs, MAX_ENCODED_CELLS, problem, "Fit a sample of them.")


def check_classes(count: int) -> None:
    _check(count, MAX_CLASSES, "y has # classes", "If they are amounts, use a regressor.")
