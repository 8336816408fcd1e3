"""Groups of options. Their docstrings are the help text."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

File = Annotated[str, Parameter(allow_leading_hyphen=True)]
Flag = Annotated[bool, Parameter(show_default=False)]
Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]


@Parameter(name="*", group=Group("Columns (by name, or by position from 1)", sort_key=1))
@dataclass(frozen=True)
class Columns:
    """
    Parameters
    ----------
    target
        The column to predict. Default: the last one.
    task
        Default: judged from the target's values.
    ignore
        Columns to leave out. Repeat the option, or separate them with commas.
    categorical
        Columns whose numbers are only codes for categories.
    keep
        Columns to use although they look like identifiers.
    groups
        Rows that share a value here, such as a batch, are held out together.
    weights
        How much each row counts.
    time
        Validate on later rows than those fitted.
    """

    target: str | None = None
    task: Literal["regression", "classification"] | None = None
    ignore: Repeated = ()
    categorical: Repeated = ()
    keep: Repeated = ()
    groups: str | None = None
    weights: str | None = None
    time: str | None = None


@Parameter(name="*", group=Group("Search", sort_key=2))
@dataclass(frozen=True)
class Search:
    """
    Parameters
    ----------
    method
        terms: a cross-validated sum of evolved terms. tree: classic tree GP.
    max_size
        The most operators, variables and constants that the formula may have.
    max_time
        Seconds for the search.
    operators
        Such as add,sub,mul,div,sqrt,log.
    seed
        The same seed gives the same formula.
    jobs
        Threads; -1 is every core. They do not change the formula.
    folds
        Folds of the cross-validation.
    balance
        Give each class the same total weight.
    checkpoint
        A file that keeps the search's progress. The same command goes on from it.
    """

    method: Literal["terms", "tree"] = "terms"
    max_size: int | None = None
    max_time: float | None = None
    operators: str | None = None
    seed: int = 0
    jobs: int = -1
    folds: int | None = None
    balance: Flag = False
    checkpoint: str | None = None


@Parameter(name="*", group=Group("What you know", sort_key=3))
@dataclass(frozen=True)
class Knowledge:
    """
    Parameters
    ----------
    formula
        Your own, such as "Vmax*S/(Km + S)", to fit and validate beside the search's. Repeatable.
    define
        An operator of your own, such as "bell(x) = exp(-x^2)". Repeatable.
    loss
        absolute and huber resist outliers, relative suits errors in percent, poisson counts.
    huber_delta
        The miss past which huber is linear. Default: from the noise.
    require
        Columns that the formula must read.
    increasing
        Columns that the formula must never fall with.
    decreasing
        Columns that the formula must never rise with.
    lower
        The least that the formula may give.
    upper
        The most that the formula may give.
    cost
        Such as sin=3: what an operator counts for against --max-size. Repeatable.
    forbid_nesting
        Such as sin=sin,cos: what may not stand inside an operator. Repeatable.
    unit
        Such as speed=m/s, once for the target and for each column of numbers.
    constant_unit
        A unit that constants may have. Repeatable.
    """

    formula: Annotated[Repeated, Parameter(allow_leading_hyphen=True)] = ()
    define: Repeated = ()
    loss: Literal["absolute", "huber", "relative", "poisson"] | None = None
    huber_delta: float | None = None
    require: Repeated = ()
    increasing: Repeated = ()
    decreasing: Repeated = ()
    lower: float | None = None
    upper: float | None = None
    cost: Repeated = ()
    forbid_nesting: Repeated = ()
    unit: Repeated = ()
    constant_unit: Repeated = ()


@Parameter(name="*", group=Group("Tree GP (with --method tree)", sort_key=5))
@dataclass(frozen=True)
class Tree:
    """
    Parameters
    ----------
    population
        Default: 1000.
    generations
        Default: 1000.
    max_depth
        Default: 9.
    tournament_size
        Default: 2.
    crossover_rate
        Default: 0.95.
    mutation_rate
        Default: 0.04.
    validate
        The share (0.1, the default) or count (25) of each generation to validate; 0 for none.
    validation_fraction
        The share of the rows to validate on. Default: 0.5.
    sampling
        all (the default), interleaved-point, interleaved-random or interleaved-size.
    """

    population: int | None = None
    generations: int | None = None
    max_depth: int | None = None
    tournament_size: int | None = None
    crossover_rate: float | None = None
    mutation_rate: float | None = None
    validate: str | None = None
    validation_fraction: float | None = None
    sampling: str | None = None


@Parameter(name="*", group=Group("Reading (worked out unless given)", sort_key=4))
@dataclass(frozen=True)
class Reading:
    """
    Parameters
    ----------
    sheet
        A workbook's sheet, by name or position.
    missing
        A code that means a gap, such as -200. Repeat the option for more.
    decimal
        The decimal mark: . or ,
    header
        Whether the first row holds names.
    separator
        One character, tab or space.
    encoding
        Such as shift_jis.
    day_first
        Whether 01/02/2024 is in February.
    """

    sheet: str | None = None
    missing: Repeated = ()
    decimal: str | None = None
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    separator: str | None = None
    encoding: str | None = None
    day_first: Annotated[bool | None, Parameter(negative="--no-day-first")] = None
