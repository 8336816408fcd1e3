from typing import NamedTuple

import pytest

from graftwork.cli import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        code = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return Ran(code, out, "".join(s for s in err.splitlines(True) if "compiling" not in s))

    return command


@pytest.fixture
def refused(run):
    """The one message of a command that must fail."""

    def command(*arguments):
        ran = run(*arguments)
        assert ran.code in (1, 2)
        assert ran.err.startswith("graftwork: ")
        assert ran.err.count("\n") == 1
        return ran.err

    return command
