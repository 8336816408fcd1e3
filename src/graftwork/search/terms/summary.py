"""From a search's entries to its result: the front, the pick, and what to expect of them."""

from collections import Counter
from collections.abc import Container

import numpy as np

from graftwork.formula.expression import names_in
from graftwork.formula.formula import Formula, Label, Link
from graftwork.formula.results import (
    NOTHING_FOUND,
    Candidate,
    OutOfFold,
    SymbolicResult,
    guess_name,
)
from graftwork.search.knowledge.losses import poisson
from graftwork.search.terms.blocks import Blocks
from graftwork.search.terms.choice import SHORT, Judge
from graftwork.search.terms.estimates import Estimates
from graftwork.search.terms.finish import Finished
from graftwork.search.terms.folds import Entry, Folds
from graftwork.search.terms.models import Written
from graftwork.search.terms.search import Search
from graftwork.search.terms.task import Task

N_QUANTILES = 201
SHOWN_ROWS = 2000
FEWEST_BLOCKS = 8
CLEAR_LEAD = 1.0  # standard errors
WHOLE_FAVOUR = 0.015  # of the error, by which a law may trail a sum of its size and take its place
WORSE_THAN_THE_MEAN = (
    "The constraints rule that out, and this formula is worse. Under units, a constant with a unit "
    "may be missing."
)
NO_VALUE = "it has no value in some rows"


def _place(search: Search, entry: Entry) -> int:
    """The front has a place for each short size, and one for each step of the longer."""
    size = entry.model.size
    return size if size <= SHORT else next((step for step in search.sizes if step >= size), size)


def _misleads(search: Search, entry: Entry) -> bool:
    """Whether the folds found more at this size than the final path, whose error is then not it."""
    if not entry.style:
        return False
    undersized = any(entry.model.size <= size < entry.limit for size in search.sizes)
    return entry.model.size == search.sizes[0] or (undersized and entry.error < entry.model.loss)


def _front(search: Search, judge: Judge) -> tuple[dict[int, Finished], dict[int, str]]:
    """The best entry at each size and the user's own, smallest first; and why others are out."""
    kept: dict[int, Finished] = {}
    breaches: dict[int, str] = {}
    places, models, sizes = set(), set(), set()
    favoured = judge.merits * [1 - WHOLE_FAVOUR * entry.is_whole for entry in judge.entries]
    for index in favoured.argsort(kind="stable").tolist():
        entry = judge.entries[index]
        place = ("whole", index) if entry.is_whole else _place(search, entry)
        # Long linear formulas take long to write out, so only one that can win is.
        outclassed = entry.model.size > search.sizes[-1] and bool(kept) and not entry.is_whole
        if place in places or id(entry.model) in models or outclassed:
            continue
        if judge.merits[index] == np.inf or not search.allows(entry) or _misleads(search, entry):
            continue
        models.add(id(entry.model))
        finished = search.finish(entry.model)
        if not finished or finished.breach:
            breaches[index] = (finished and finished.breach) or NO_VALUE
            continue
        places.add(place)
        if finished.size not in sizes or entry.family == "given":
            sizes.add(finished.size)
            kept[index] = finished
    order = sorted(kept, key=lambda index: (kept[index].size, -favoured[index]))
    return {index: kept[index] for index in order}, breaches


def _residual_quantiles(folds: Folds, entry: Entry) -> tuple[float, ...]:
    if folds.task.n_classes:
        return ()
    n_rows = len(np.unique(folds.positions))
    levels = np.minimum(np.linspace(0, 1, N_QUANTILES) * (n_rows + 1) / n_rows, 1)  # as conformal
    misses = np.fmin(np.abs(entry.scores[0] - folds.target), 1e50) * folds.task.y_scale
    return tuple(np.quantile(misses, levels, weights=folds.weights, method="inverted_cdf").tolist())


def _verdict(
    estimates: Estimates,
    pick: int,
    score: float,
    baselines: dict[str, int],
    searched: bool,
    kept: Container[int],
) -> str:
    def lead(name: str) -> float:
        return estimates.lead(pick, score, baselines[name])

    judge = estimates.judge
    guess = guess_name(not judge.is_regression)
    if judge.entries[0].error == 0:
        return "The target is the same in every row."
    if pick == 0 and not searched:
        return f"The search was stopped before it got beyond {guess}."
    if estimates.n_blocks < FEWEST_BLOCKS:
        return f"Too few rows or groups were validated to tell whether anything beats {guess}."
    if 0 not in kept and lead("mean") < -CLEAR_LEAD:
        return f"{NOTHING_FOUND.format(guess)} {WORSE_THAN_THE_MEAN}"
    if pick == 0 or lead("mean") <= CLEAR_LEAD:
        return NOTHING_FOUND.format(guess)
    if "linear" not in baselines:
        return f"The formula beats {guess}."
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
        if isinstance(model, Written):
            parts = [model.expression]
        else:
            parts = [
                folds.task.leaves.carrier or (),
                *(folds.task.leaves.expressions[leaf] for leaf in model.leaves),
            ]
        counts.update(sorted(set().union(*map(names_in, parts))))
    return {name: count / len(entry.fold_models) for name, count in counts.most_common()}


def _range_of_targets(task: Task) -> tuple[float | None, float | None]:
    """The formula's bounds, as far as the targets keep to them too. Counts keep to 0."""
    low, high = task.rules.bounds
    low = 0.0 if task.loss is poisson and task.y.min() < (low or 0.0) else low
    return (
        low if low is not None and task.y.min() >= low else None,
        high if high is not None and task.y.max() <= high else None,
    )


def summarise(
    search: Search,
    classes: tuple[Label, ...],
    groups: np.ndarray | None,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> SymbolicResult:
    folds, task = search.folds, search.task
    blocks = Blocks(folds, groups, rng)
    judge = Judge(folds, search.families.values(), blocks)
    estimates, entries = Estimates(folds, judge, blocks, weights, rng), judge.entries
    front, breaches = _front(search, judge)
    if not front:
        cause = next(iter(breaches.values()), "it is larger than max_size")
        raise ValueError(
            f"No formula was found that meets the constraints. Of the best one, {cause}."
        )
    link: Link = "identity" if not classes else "logistic" if len(classes) == 2 else "softmax"
    givens = dict(
        zip((i for i, e in enumerate(entries) if e.family == "given"), search.givens, strict=False)
    )
    pick = judge.default(list(front))
    allowed = [i for i, entry in enumerate(entries) if search.allows(entry)]
    reach = [max(entry.limit, entry.model.size) for entry in entries]

    def candidate(index: int, finished: Finished) -> Candidate:
        entry, given = entries[index], givens.get(index)
        rivals = [i for i in allowed if (index == pick and index) or reach[i] <= reach[index]]
        formula = Formula(finished.scores, link, classes, domain=finished.domain)
        return Candidate(
            formula,
            folds.train_error(entry),
            folds.validated_error(entry),
            estimates.corrected_score(index, np.array([index] if given else rivals)),
            estimates.score_spread(index),
            _residual_quantiles(folds, entry),
            finished.proven,
            folds.validated_loss(entry) if estimates.has_own_loss else None,
            given.text if given else None,
            given.named(finished.constants) if given else {},
        )

    candidates = tuple(candidate(*pair) for pair in front.items())
    position = list(front).index(pick)
    baselines = {"mean": 0}
    if linear := [i for i, entry in enumerate(entries) if entry.family == "linear"]:
        baselines["linear"] = min(linear, key=lambda index: entries[index].error)
    searched = any(entry.style and entry.limit >= min(SHORT, search.sizes[-1]) for entry in entries)
    verdict = _verdict(estimates, pick, candidates[position].cv_score, baselines, searched, front)
    for index, given in givens.items():
        if index not in front:
            verdict += f" {given.text} was left out: {breaches.get(index, NO_VALUE)}."
    return SymbolicResult(
        candidates,
        position,
        position,
        {name: estimates.plain_score(index) for name, index in baselines.items()},
        verdict,
        _out_of_fold(folds, entries[pick], candidates[position].formula),
        _variable_shares(folds, entries[pick]),
        _range_of_targets(task),
    )
