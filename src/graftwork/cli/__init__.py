"""Arguments and terminal output.

A command's module imports only Cyclopts at its top, so that `--help` answers at once. Commands
report bad input by raising `ValueError` or `OSError`, which `main` prints as one message.
"""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from graftwork.cli.export import export
from graftwork.cli.fit import fit
from graftwork.cli.predict import predict
from graftwork.cli.study import study
from graftwork.cli.terminal import say

app = App(
    name="graftwork",
    help="Turn a table into a short formula that still holds on new data.",
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(fit, sort_key=1)
app.command(predict, sort_key=2)
app.command(export, sort_key=3)
app.command(study, sort_key=4)


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # the process is ours, and imports make many objects but no garbage
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would pick a code page for a pipe
    try:
        app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        _drop_output()
        sys.exit(141)
    except CycloptsError as error:
        _fail(str(error), 2)
    except OSError as error:
        _fail(_described(error), 1)
    except ValueError as error:
        _fail(str(error), 1)
    except MemoryError:
        _fail("There is not enough memory for this.", 1)
    except KeyboardInterrupt:
        _fail("Interrupted.", 130)


def _described(error: OSError) -> str:
    if error.filename:
        return f"{error.filename}: {error.strerror}."
    return f"{error.strerror}." if error.strerror else str(error)


def _drop_output() -> None:
    """Or the flush at exit would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, code: int) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:
        _drop_output()
    say(f"graftwork: {message}")
    sys.exit(code)
