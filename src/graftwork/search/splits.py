"""Random splits of rows."""

import numpy as np


def spread_order(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random order of rows, in any stretch of which each stratum has its fair share."""
    place = np.empty(len(strata))
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        place[members] = (rng.permutation(len(members)) + rng.random()) / len(members)
    return place.argsort(kind="stable")


def hold_out(
    strata: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the rows kept and of those held out; at least one of each."""
    count = min(max(1, round(share * len(strata))), len(strata) - 1)
    order = spread_order(strata, rng)
    return np.sort(order[count:]), np.sort(order[:count])
