"""The time that a search has, which also runs for the stages that a checkpoint recalls."""

import math
from collections.abc import Callable
from time import monotonic as now

from graftwork.search.terms.journal import Journal, Stage


class Clock:
    def __init__(self, seconds: float, journal: Journal) -> None:
        self.seconds, self.journal, self._started = seconds, journal, now()
        self.is_stopped = False
        self.may_run_out = False  # however short the time, the first term is worth waiting for

    @property
    def is_limited(self) -> bool:
        return self.seconds < math.inf

    def spent(self) -> float:
        return now() - self._started

    def is_late(self) -> bool:
        return self.is_stopped or (self.spent() > self.seconds and self.may_run_out)

    def alarm(self, share: float) -> Callable[[], bool]:
        """Says when this share of the time that is left now has passed."""
        due = (spent := self.spent()) + share * (self.seconds - spent)
        return lambda: self.is_stopped or self.spent() > due

    def staged(self, name: str, work: Callable[[], Stage]) -> Stage:
        """What the checkpoint recalls of a stage, or else its result, which then goes into it."""
        if stage := self.journal.recalled(name):
            self._started -= stage.seconds
            return stage
        before, stage = self.spent(), work()
        if not self.is_late():  # one that was cut short is done again
            self.journal.note(name, stage._replace(seconds=self.spent() - before))
        return stage
