"""Reading a file within a limit, and writing one so that a failure leaves the old one whole."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_PIECE = 2**24


def read_within(file: BinaryIO, limit: int) -> bytes | None:
    """The content, or None if it has more than `limit` bytes."""
    with suppress(OSError):  # a stream in memory has no descriptor
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode):
            return file.read() if status.st_size <= limit else None
    pieces, size = [], 0
    while size <= limit and (piece := file.read(_PIECE)):
        pieces.append(piece)
        size += len(piece)
    return b"".join(pieces) if size <= limit else None


@contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """A failed write names no file, or only a draft that the user never heard of."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error


def write_atomically(path: str | os.PathLike[str], content: bytes | Iterable[bytes]) -> None:
    pieces = [content] if isinstance(content, bytes) else content
    with blaming(path):
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must stay one
            with open(path, "wb") as file:
                file.writelines(pieces)
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            with draft.open("xb") as file:
                _copy_mode(target, draft)
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        finally:
            if draft.exists():
                draft.unlink()


def put_in_place(draft: Path, target: Path) -> None:
    """Move a finished file. That takes no space, so a set of them can follow one another."""
    if target.is_symlink():  # perhaps to another disk
        write_atomically(target, draft.read_bytes())
        draft.unlink()
    else:
        _copy_mode(target, draft)
        os.replace(draft, target)


def _copy_mode(target: Path, draft: Path) -> None:
    if target.is_file():
        shutil.copymode(target, draft)
