"""One timed pyoperon fit, in a process of its own so that any version can be the peer.

Usage: python operon_run.py ROWS.npy SETTINGS_JSON. Prints seconds, children and mean tree size.
"""

import json
import sys
import time
import warnings

import numpy as np
import pyoperon.sklearn as operon


def mean_size(X, y, settings):
    """Over all generations, from a second, untimed run with the same seed."""
    real, sizes = operon.op.GeneticProgrammingAlgorithm, []

    class Watched:
        def __init__(self, *arguments):
            self.algorithm = real(*arguments)

        def __getattr__(self, name):
            return getattr(self.algorithm, name)

        def Run(self, rng, _, *rest):
            def note():
                if self.Generation % max(1, settings["generations"] // 50) == 0:
                    sizes.append(np.mean([one.Genotype.Length for one in self.Individuals]))

            self.algorithm.Run(rng, note, *rest)

    operon.op.GeneticProgrammingAlgorithm = Watched
    operon.SymbolicRegressor(**settings).fit(X, y)
    return float(np.mean(sizes[1:]))


def main():
    warnings.simplefilter("ignore")
    table, settings = np.load(sys.argv[1]), json.loads(sys.argv[2])
    X, y = np.asfortranarray(table[:, :-1]), table[:, -1].copy()
    wants_size = settings.pop("wants_size")
    model = operon.SymbolicRegressor(**settings)
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    size = mean_size(X, y, settings) if wants_size else float("nan")
    print(json.dumps([seconds, model.stats_["evaluation_count"], size]))


if __name__ == "__main__":
    main()
