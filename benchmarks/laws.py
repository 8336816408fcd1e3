"""How often a known law comes back, by SRBench's rule.

python benchmarks/laws.py LAWS.csv [--method graftwork|operon] [--noise 0,0.01,0.1] [--out FILE]
LAWS is feynman.csv, or other_laws.csv from this folder. A law is found when the formula equals it
up to an added or multiplied constant, after rounding. With --out, a stopped run can go on.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import sympy

FUNCTIONS = {"ln": sympy.log, "arcsin": sympy.asin}


def read_laws(path):
    for _, row in pd.read_csv(path).iterrows():
        if "Ranges" in row:
            names, *ranges = zip(*map(str.split, row.Ranges.split(";")), strict=True)
        else:
            names, *ranges = (row.filter(like=end).dropna() for end in ("_name", "_low", "_high"))
        symbols = [sympy.Symbol(name) for name in names]
        law = sympy.sympify(row.Formula, FUNCTIONS | dict(zip(names, symbols, strict=True)))
        yield row.Filename, law, symbols, np.array(ranges, float)


def draw(law, symbols, ranges, noise, rng):
    X = rng.uniform(*ranges, (1000, len(symbols)))
    y = sympy.lambdify(symbols, law)(*X.T)
    y = y + noise * np.sqrt(np.mean(y**2)) * rng.normal(size=len(y))
    return pd.DataFrame(X, columns=list(map(str, symbols))), y


def rounded(expression):
    """As SRBench does: to 3 decimals, and so to nothing if tiny."""
    numbers = expression.atoms(sympy.Float)
    return expression.xreplace(
        {n: sympy.nsimplify(round(float(n), 3), rational=True) for n in numbers}
    )


def equals(found, law, symbols, ranges):
    """On random points, for the formula as it is, rounded, or multiplied out and rounded."""
    # Also beyond the data, where a close approximation parts from the law.
    low, high = ranges
    points = np.random.default_rng(0).uniform(low, high + (high - low) / 2, (400, len(symbols))).T
    with np.errstate(all="ignore"):
        expected = sympy.lambdify(symbols, law)(*points)
    points, expected = points[:, np.isfinite(expected)], expected[np.isfinite(expected)]

    def misfit(candidate):
        if candidate.has(sympy.zoo, sympy.nan):
            return np.inf
        with np.errstate(all="ignore"):
            values = sympy.lambdify(symbols, candidate)(*points) + 0 * expected
            ratio, gap = values / expected, values - expected
            return np.fmin(ratio.std() / abs(ratio.mean()), gap.std() / expected.std())

    if not misfit(found) < 0.1:
        return False
    forms = [found, *[sympy.expand_mul(found)] * (sympy.count_ops(found) < 40)]
    longest = 3 * sympy.count_ops(law) + 12  # a long formula can come that close to any law
    candidates = (
        form for form in (found, *map(rounded, forms)) if sympy.count_ops(form) <= longest
    )
    return any(misfit(candidate) < 1e-8 for candidate in candidates)


def graftwork_formulas(X, y, noise, seconds):
    from graftwork import SymbolicRegressor

    names = [f"v{index}" for index in range(X.shape[1])]
    model = SymbolicRegressor(max_time=seconds or None, random_state=0)
    return [str(model.fit(X.set_axis(names, axis=1), y).formula_)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("laws")
    parser.add_argument("--method", choices=["graftwork", "operon"], default="graftwork")
    parser.add_argument("--noise", default="0,0.01,0.1")
    parser.add_argument("--max-time", type=float, default=30, help="0 for graftwork's default")
    parser.add_argument("--every", type=int, default=1, help="use only every n-th law")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a line of JSON for each fit")
    arguments = parser.parse_args()
    formulas = graftwork_formulas
    if arguments.method == "operon":
        from operon_laws import formulas

    lines = (
        arguments.out.read_text().splitlines() if arguments.out and arguments.out.exists() else []
    )
    done = {(run["law"], run["noise"]): run for run in map(json.loads, lines)}
    laws = list(read_laws(arguments.laws))[:: arguments.every]
    for noise in map(float, arguments.noise.split(",")):
        picked, anywhere, seconds = 0, 0, []
        for name, law, symbols, ranges in laws:
            if not (run := done.get((name, noise))):
                X, y = draw(law, symbols, ranges, noise, np.random.default_rng(arguments.seed))
                start, texts = time.process_time(), formulas(X, y, noise, arguments.max_time)
                run = {"law": name, "noise": noise, "seconds": time.process_time() - start}
                run["formulas"] = texts
                if arguments.out:
                    with arguments.out.open("a") as file:
                        print(json.dumps(run), file=file)
            names = {f"v{index}": symbol for index, symbol in enumerate(symbols)}
            names |= {"min": sympy.Min, "max": sympy.Max}
            found = [sympy.sympify(text, names) for text in run["formulas"]]
            hits = [equals(formula, law, symbols, ranges) for formula in found]
            picked, anywhere = picked + hits[0], anywhere + any(hits)
            seconds.append(run["seconds"])
            verdict = "found" if hits[0] else "missed"
            print(f"{name:22} {verdict:6} {seconds[-1]:5.1f} s  {str(found[0])[:100]}", flush=True)
        print(f"noise {noise}: {picked} of {len(laws)}", end=", ")
        print(f"{anywhere} among all formulas listed, median {np.median(seconds):.1f} s\n")


if __name__ == "__main__":
    main()
