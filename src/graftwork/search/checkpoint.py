"""A checkpoint file: versioned MessagePack that is only ever read as data."""

import hashlib
import os
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Raw, Struct

from graftwork.formula.files import write_atomically

FORMAT = "graftwork-checkpoint"
VERSION = 1

State = TypeVar("State")


class _File(Struct):
    format: str
    version: int
    seed: int = 0
    settings: dict[str, str] = {}
    digest: bytes = b""  # of the rest; kernels trust what they are given
    state: Raw = Raw()


def digest_of(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        digest.update(np.ravel(part, order="K").data if is_array else repr(part).encode())
    return digest.hexdigest()


class Checkpoint:
    """It belongs to one fit, and another may not resume from it or write over it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self._settings, self._seed = Path(path), dict[str, str](), 0
        self._earlier = self._read() if self.path.exists() else None

    def _read(self) -> _File:
        try:
            file = msgspec.msgpack.decode(self.path.read_bytes(), type=_File)
        except (ValueError, RecursionError):
            file = _File("", 0)
        if file.format != FORMAT:
            raise ValueError(f"checkpoint {self.path} is damaged, or is another kind of file.")
        if file.version > VERSION:
            raise ValueError(
                f"checkpoint {self.path} is from a newer graftwork. Upgrade to use it."
            )
        if file.digest != _digest(file):
            raise ValueError(f"checkpoint {self.path} is damaged.")
        return file

    def seed(self, wanted: int, is_stated: bool) -> int:
        """A fit without a stated seed goes on with the one that it drew at first."""
        self._seed = self._earlier.seed if self._earlier and not is_stated else wanted
        return self._seed

    def resumed(self, settings: dict[str, str], kind: type[State]) -> State | None:
        """The state that the fit with these settings left, if there is a file."""
        self._settings = settings = {"random_state": str(self._seed)} | settings
        if not self._earlier:
            return None
        for name, value in self._earlier.settings.items():
            if settings.get(name) != value:
                raise ValueError(
                    f"checkpoint {self.path} belongs to a fit that differs in its {name}. "
                    "Name another file, or delete this one to start afresh."
                )
        return msgspec.msgpack.decode(self._earlier.state, type=kind)

    def write(self, state: Any) -> None:
        file = _File(
            FORMAT, VERSION, self._seed, self._settings, state=Raw(msgspec.msgpack.encode(state))
        )
        file.digest = _digest(file)
        write_atomically(self.path, msgspec.msgpack.encode(file))


def _digest(file: _File) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode([file.seed, file.settings, file.state])).digest()
