"""How often the default estimator returns a known law, by SRBench's rule.

python benchmarks/laws.py feynman.csv [--noise 0,0.01,0.1] [--max-time 30] [--every 1]
A law is found when the formula equals it up to an added or multiplied constant, after rounding.
"""

import argparse
import time

import numpy as np
import pandas as pd
import sympy

from graftwork import SymbolicRegressor

FUNCTIONS = {"ln": sympy.log, "arcsin": sympy.asin}


def read_laws(path):
    for _, row in pd.read_csv(path).iterrows():
        names = row.filter(like="_name").dropna().tolist()
        symbols = [sympy.Symbol(name) for name in names]
        law = sympy.sympify(row.Formula, FUNCTIONS | dict(zip(names, symbols, strict=True)))
        ranges = [row.filter(like=end).dropna().to_numpy(float) for end in ("_low", "_high")]
        yield row.Filename, law, symbols, ranges


def draw(law, symbols, ranges, noise, rng):
    X = rng.uniform(*ranges, (1000, len(symbols)))
    y = sympy.lambdify(symbols, law)(*X.T)
    y = y + noise * np.sqrt(np.mean(y**2)) * rng.normal(size=len(y))
    return pd.DataFrame(X, columns=list(map(str, symbols))), y


def equals(found, law, symbols, ranges):
    """Decided on random points, with each constant as it is or at 3 decimals, as SRBench has it."""
    points = np.random.default_rng(0).uniform(*ranges, (200, len(symbols))).T
    expected = sympy.lambdify(symbols, law)(*points)
    rounded = {number: round(float(number), 3) for number in found.atoms(sympy.Float)}
    for candidate in (found, found.xreplace(rounded)):
        with np.errstate(all="ignore"):
            values = sympy.lambdify(symbols, candidate)(*points) + 0 * expected
            ratio, gap = values / expected, values - expected
            if ratio.std() < 1e-8 * abs(ratio.mean()) or gap.std() < 1e-8 * expected.std():
                return True
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("laws")
    parser.add_argument("--noise", default="0,0.01,0.1")
    parser.add_argument("--max-time", type=float)
    parser.add_argument("--every", type=int, default=1, help="use only every n-th law")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    laws = list(read_laws(arguments.laws))[:: arguments.every]
    for noise in map(float, arguments.noise.split(",")):
        hits, seconds = 0, []
        for name, law, symbols, ranges in laws:
            X, y = draw(law, symbols, ranges, noise, np.random.default_rng(arguments.seed))
            start = time.perf_counter()
            model = SymbolicRegressor(max_time=arguments.max_time, random_state=0).fit(X, y)
            seconds.append(time.perf_counter() - start)
            formula = model.formula_
            hit = formula.size < 80 and equals(formula.to_sympy(), law, symbols, ranges)
            hits += hit
            print(f"{name:10} {'found' if hit else 'missed':6} {str(formula)[:110]}", flush=True)
        print(f"noise {noise}: {hits} of {len(laws)}, median {np.median(seconds):.1f} s\n")


if __name__ == "__main__":
    main()
