"""The files of a report. They are drafted apart, and replace an earlier report's all together."""

import os
import re
import shutil
from pathlib import Path

from graftwork.formula.files import put_in_place, write_atomically

KINDS = "tables", "figures"
_WRITTEN = ".written"  # lists the tables and figures that are ours to remove
_DRAFTS = ".drafts"


class ReportFiles:
    """Write into `folder`. Leaving the block without an error puts the files in place."""

    def __init__(self, home: Path) -> None:
        self.home, self.folder, self._stems = home, home / _DRAFTS, set[str]()

    def __enter__(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)  # left by a kill
        for kind in KINDS:
            (self.folder / kind).mkdir(parents=True)

    def __exit__(self, failure: type | None, *_: object) -> None:
        try:
            if not failure:
                self._publish()
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)

    def name(self, kind: str, title: str, suffixes: list[str]) -> list[str]:
        words = re.sub(r"[\W_]+", "-", title.lower()).strip("-")[:100]
        stem = f"{kind}/" + words.encode()[:200].decode(errors="ignore")
        while stem in self._stems:
            stem += "-2"
        self._stems.add(stem)
        return [f"{stem}.{suffix}" for suffix in suffixes]

    def _publish(self) -> None:
        new, listing = _names(self.folder), self.home / _WRITTEN
        listed = listing.read_text("utf-8", "replace").splitlines() if listing.exists() else []
        stale = (set(listed) & _names(self.home)) - new
        drafts = [path for path in self.folder.rglob("*") if path.is_file()]
        for draft in drafts:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        write_atomically(listing, "\n".join(sorted(new | stale)).encode())
        for draft in drafts:
            target = self.home / draft.relative_to(self.folder)
            target.parent.mkdir(exist_ok=True)
            put_in_place(draft, target)
        if self.folder / "generations.parquet" not in drafts:
            stale.add("generations.parquet")
        for name in stale:
            (self.home / name).unlink(missing_ok=True)
        write_atomically(listing, "\n".join(sorted(new)).encode())


def _names(folder: Path) -> set[str]:
    return {f"{kind}/{path.name}" for kind in KINDS for path in (folder / kind).glob("*")}
