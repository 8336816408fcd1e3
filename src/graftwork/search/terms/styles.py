"""How daring a search is. Validation chooses among a few styles."""

from dataclasses import dataclass, replace

from graftwork.core.operators import N_BUILT_IN


@dataclass(frozen=True)
class Style:
    name: str
    ridge: float  # on each term's reach over the box, relative to the noise
    surcharge: float  # what a node inside a term costs, where a node of a plain term costs 1
    candidates: int  # new terms in each round
    rounds: int  # of evolving terms, before each move
    tuning: int  # iterations on the inner constants, after each move
    handicap: float  # standard errors by which it must validate better than the cautious style
    likeness: float = 1.0  # the most that two terms may correlate
    operators: frozenset[str] | None = None  # a subset of the user's
    needs_proof: bool = True
    effort: int = 1  # multiplies rounds and steps

    def allows(self, name: str, code: int) -> bool:
        """Whoever defines an operator expects it to be tried."""
        return self.operators is None or name in self.operators or code >= N_BUILT_IN


_TAME = frozenset({"add", "sub", "mul", "tanh", "min", "max", "sqrt", "log"})

CAUTIOUS = Style(
    "cautious",
    1.0,
    2.0,
    candidates=200,
    rounds=1,
    tuning=1,
    handicap=0.0,
    likeness=0.98,
    operators=_TAME,
)
BOLD = Style("bold", 0.05, 1.0, candidates=300, rounds=3, tuning=3, handicap=1.0)
UNPROVEN = replace(BOLD, name="unproven", needs_proof=False)
