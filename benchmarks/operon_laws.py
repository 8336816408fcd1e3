"""pyoperon as the peer of laws.py: constants fitted, and every function that the laws use."""

import contextlib
import time

import numpy as np
import pyoperon.sklearn as operon

SYMBOLS = "add,sub,mul,div,sqrt,square,exp,log,sin,cos,tanh,asin,constant,variable"
ALGORITHM = operon.op.NSGA2Algorithm


def stopped_after(seconds):
    """Its own limit is on the wall clock, which would cheat it whenever other work runs."""

    class Timed:
        def __init__(self, *arguments):
            self.algorithm = ALGORITHM(*arguments)

        def __getattr__(self, name):
            return getattr(self.algorithm, name)

        def Run(self, rng, _, *rest):
            end = time.process_time() + seconds

            def after_generation():
                if time.process_time() > end:
                    raise TimeoutError  # the only way to end a run from outside

            with contextlib.suppress(TimeoutError):
                self.algorithm.Run(rng, after_generation, *rest)

    return Timed


def formulas(X, y, noise, seconds):
    """Its pick, then its whole front. The pick is by description length, told the true noise."""
    operon.op.NSGA2Algorithm = stopped_after(seconds)
    model = operon.SymbolicRegressor(
        allowed_symbols=SYMBOLS,
        objectives=["r2", "length"],
        optimizer_iterations=5,
        uncertainty=[max(noise, 1e-5) * float(np.sqrt(np.mean(y**2)))],
        generations=10**6,
        max_evaluations=10**12,
        random_state=0,
    ).fit(X.to_numpy(), y)
    trees = [model.model_, *(one["tree"] for one in model.pareto_front_)]
    names = [f"v{index}" for index in range(X.shape[1])]
    return list(dict.fromkeys(model.get_model_string(tree, 12, names) for tree in trees))
