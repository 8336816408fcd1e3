"""From a search's entries to its result: the front, the pick, and what to expect of them."""

from collections import Counter

import numpy as np

from graftwork.core.store import VARIABLE
from graftwork.formula.formula import Formula, Label, Link
from graftwork.formula.results import Candidate, OutOfFold, SymbolicResult
from graftwork.search.terms.choice import SHORT, Judge
from graftwork.search.terms.estimates import Estimates
from graftwork.search.terms.folds import Entry, Folds
from graftwork.search.terms.search import Search
from graftwork.search.terms.units import Units

N_QUANTILES = 201
SHOWN_ROWS = 2000
FEWEST_UNITS = 8
CLEAR_LEAD = 1.0  # standard errors


def _place(search: Search, entry: Entry) -> int:
    """The front has a place for each short size, one for each step of the longer, and a law's."""
    size = entry.model.size
    if entry.family == "law":
        return 0
    return size if size <= SHORT else next((step for step in search.sizes if step >= size), size)


def _misleads(search: Search, entry: Entry) -> bool:
    """Whether the folds found more at this size than the final path, whose error is then not it."""
    if not entry.style:
        return False
    undersized = any(entry.model.size <= size < entry.limit for size in search.sizes)
    return entry.model.size == search.sizes[0] or (undersized and entry.error < entry.model.loss)


def _front(
    search: Search, judge: Judge, classes: tuple[Label, ...]
) -> dict[int, tuple[Formula, bool]]:
    """The best entry at each size, as printed and with whether it is proven; smallest first."""
    entries = judge.entries
    link: Link = "identity" if not classes else "logistic" if len(classes) == 2 else "softmax"
    largest = search.max_size or np.inf
    by_size: dict[int, tuple[int, tuple[Formula, bool]]] = {}
    places, models = set(), set()
    for index in judge.merits.argsort(kind="stable").tolist():
        entry = entries[index]
        place = _place(search, entry)
        # Long linear formulas take long to write out, so only one that can win is.
        outclassed = entry.model.size > search.sizes[-1] and bool(by_size)
        if place in places or id(entry.model) in models or (outclassed and entry.family != "law"):
            continue
        if judge.merits[index] == np.inf or not search.allows(entry) or _misleads(search, entry):
            continue
        models.add(id(entry.model))
        if not (written := search.finish(entry.model, is_law=entry.family == "law")):
            continue
        scores, domain, proven = written
        formula = Formula(scores, link, classes, domain=domain)
        if formula.size <= largest:
            places.add(place)
            by_size.setdefault(formula.size, (index, (formula, proven)))
    return dict(by_size[size] for size in sorted(by_size))


def _residual_quantiles(folds: Folds, entry: Entry) -> tuple[float, ...]:
    if folds.task.n_classes:
        return ()
    n_rows = len(np.unique(folds.positions))
    levels = np.minimum(np.linspace(0, 1, N_QUANTILES) * (n_rows + 1) / n_rows, 1)  # as conformal
    misses = np.sqrt(np.minimum(entry.losses, 1e100)) * folds.task.y_scale
    return tuple(np.quantile(misses, levels, weights=folds.weights, method="inverted_cdf").tolist())


def _verdict(
    estimates: Estimates, pick: int, score: float, baselines: dict[str, int], searched: bool
) -> str:
    def lead(name: str) -> float:
        gap = score - estimates.plain_score(baselines[name])
        return gap / (estimates.score_spread(pick, baselines[name]) + 0.002)

    judge = estimates.judge
    guess = "the mean" if judge.is_regression else "the commonest class"
    if judge.entries[0].error == 0:
        return "The target is the same in every row."
    if pick == 0 and not searched:
        return f"The search was stopped before it got beyond {guess}."
    if estimates.n_units < FEWEST_UNITS:
        return f"Too few rows or groups were validated to tell whether anything beats {guess}."
    if pick == 0 or lead("mean") <= CLEAR_LEAD:
        return f"Nothing was found: no formula clearly beats always predicting {guess}."
    if "linear" not in baselines:
        return f"The formula beats {guess}. There was no time to fit a linear model."
    if judge.entries[pick].family in ("linear", "clipped", "bounded"):
        return f"A linear model beats {guess}, and no other formula is clearly better."
    if lead("linear") > CLEAR_LEAD:
        return f"The formula beats both {guess} and a linear model."
    if lead("linear") < -CLEAR_LEAD:
        return f"The formula beats {guess}, but a linear model of all columns does better."
    return f"The formula beats {guess}, but does not clearly beat a linear model."


def _out_of_fold(folds: Folds, entry: Entry, formula: Formula) -> OutOfFold:
    firsts = np.unique(folds.positions, return_index=True)[1]
    shown = firsts[:: -(-len(firsts) // SHOWN_ROWS)]
    shown = shown[np.isfinite(entry.losses[shown])]
    task, scores = folds.task, entry.scores[:, shown]
    if task.n_classes:
        predicted = formula.probabilities(scores)
    else:
        predicted = scores.T * task.y_scale + task.y_level
    return OutOfFold(task.y[folds.positions[shown]].astype(float).tolist(), predicted.tolist())


def _variable_shares(folds: Folds, entry: Entry) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for model in entry.fold_models:
        leaves = np.concatenate([s.tape.values[s.tape.ops == VARIABLE] for s in model.sums])
        counts.update(sorted({folds.task.inputs[int(leaf)].name for leaf in leaves}))
    return {name: count / len(entry.fold_models) for name, count in counts.most_common()}


def summarise(
    search: Search,
    classes: tuple[Label, ...],
    groups: np.ndarray | None,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> SymbolicResult:
    folds, task = search.folds, search.task
    units = Units(folds, groups, rng)
    judge = Judge(folds, search.families.values(), units)
    estimates, entries = Estimates(folds, judge, units, weights, rng), judge.entries
    front = _front(search, judge, classes)
    pick = judge.default(list(front))
    allowed = [i for i, entry in enumerate(entries) if search.allows(entry)]
    reach = [max(entry.limit, entry.model.size) for entry in entries]

    def candidate(index: int, formula: Formula, proven: bool) -> Candidate:
        entry = entries[index]
        rivals = [i for i in allowed if (index == pick and index) or reach[i] <= reach[index]]
        return Candidate(
            formula,
            task.reported(entry.model.loss),
            task.reported(min(entry.error, 1e100)),
            estimates.corrected_score(index, np.array(rivals)),
            estimates.score_spread(index),
            _residual_quantiles(folds, entry),
            proven,
        )

    candidates = tuple(candidate(index, *written) for index, written in front.items())
    position = list(front).index(pick)
    baselines = {"mean": 0}
    if linear := [i for i, entry in enumerate(entries) if entry.family == "linear"]:
        baselines["linear"] = min(linear, key=lambda index: entries[index].error)
    searched = any(entry.style and entry.limit >= min(SHORT, search.sizes[-1]) for entry in entries)
    return SymbolicResult(
        candidates,
        position,
        position,
        {name: estimates.plain_score(index) for name, index in baselines.items()},
        _verdict(estimates, pick, candidates[position].cv_score, baselines, searched),
        _out_of_fold(folds, entries[pick], front[pick][0]),
        _variable_shares(folds, entries[pick]),
    )
