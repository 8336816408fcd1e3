"""The default search without one of its mechanisms, to measure what each contributes."""

from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from unittest.mock import patch

from graftwork.search.terms import choice, folds, growth, paths, search


@contextmanager
def changed(*changes):
    with ExitStack() as stack:
        for owner, name, value in changes:
            stack.enter_context(patch.object(owner, name, value, create=name == "guests"))
        yield


def restyled(**settings):
    names = "CAUTIOUS", "BOLD", "UNPROVEN"
    return [(search, name, replace(getattr(search, name), **settings)) for name in names]


def skipping(skipped):
    grow = search.Search._grow

    def unless_skipped(self, style, *progress):
        return None if style is skipped else grow(self, style, *progress)

    return [(search.Search, "_grow", unless_skipped)]


def nothing(*_):
    return None


CHANGES = {
    "nothing": [],
    "cautious-style": skipping(search.CAUTIOUS),
    "bold-style": skipping(search.BOLD),
    "clipped-linear": [(search, "has_long_tails", nothing)],
    "ridge": restyled(ridge=1e-6),
    "tuning": restyled(tuning=0),
    "shrinking": [(paths.Path, "shrink", nothing)],
    "borrowing": [
        (paths.Path, "guests", property(lambda _: [], nothing)),
        (paths.Path, "adopt", nothing),
    ],
    "sampling": [(growth, "SAMPLE_ROWS", 10**9)],
    "repeated-folds": [(folds, "REPEAT_BELOW", 0)],
    "smoothing": [(choice, "SMOOTHING", 0.0)],
    "tolerance": [(choice, "TOLERANCE", 0.0), (choice, "NEGLIGIBLE", 0.0)],
}
ABLATIONS = {name: partial(changed, *changes) for name, changes in CHANGES.items()}
