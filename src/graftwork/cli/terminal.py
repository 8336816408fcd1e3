"""What the commands share on a terminal: messages, tables and the progress bar."""

import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any


def printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def show(lines: Sequence[str]) -> None:
    print(printable("\n".join(lines)), flush=True)


def print_result(pieces: Iterable[bytes]) -> None:
    """UTF-8 text, which a pipe or a file gets exactly as it is."""
    is_watched = sys.stdout.isatty()
    for piece in pieces:
        sys.stdout.write(printable(piece.decode()) if is_watched else piece.decode())


def say(message: str) -> None:
    """Anything but the result goes to standard error, so that pipes stay clean."""
    print(printable(message), file=sys.stderr)


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """Rows as lines. `sides` holds < or > for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows]


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[Any], None] | None]:
    """A callback for an estimator, or None if nobody is watching."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn(title),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}"),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1.0)

        def show(state: Any) -> None:
            error = f"best error {state.error:.4g}" if math.isfinite(state.error) else ""
            bar.update(task, completed=state.done, description=error)

        yield show
