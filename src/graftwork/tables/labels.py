"""Text to category labels, with one spelling for each."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graftwork.tables.numbers import TEXT_GAPS
from graftwork.tables.table import as_text

MAX_TIDIED = 10_000  # a column with more distinct values is free text, and is only trimmed
_WHOLE = re.compile(r"-?\d+[.,]0*")


def read_labels(
    cells: pa.ChunkedArray, missing: Sequence[str], known: Sequence[str] = ()
) -> tuple[pd.Series, dict[str, str]]:
    """The labels, and the spellings that gave way to a known or a commoner one."""
    text = pc.utf8_trim_whitespace(as_text(cells))
    gaps = [code.strip() for code in (*TEXT_GAPS, *missing) if code not in known]
    text = pc.if_else(pc.is_in(text, pa.array(gaps)), pa.scalar(None, pa.string()), text)
    labels = text.to_pandas()
    rows, distinct = pd.factorize(labels)
    if len(distinct) > MAX_TIDIED:
        return labels, {}
    counts = np.bincount(rows[rows >= 0], minlength=len(distinct))
    written = distinct[np.argsort(-counts, kind="stable")].tolist()
    spelling: dict[str, str] = {}
    for label in (*known, *(unicodedata.normalize("NFC", label) for label in written)):
        is_code = _WHOLE.fullmatch(label) and label not in known  # 3.0 is 3, however it was saved
        spelling.setdefault(_key(label), _key(label) if is_code else label)
    exact = set(known)
    tidy = {label: label if label in exact else spelling[_key(label)] for label in written}
    changed = {old: new for old, new in tidy.items() if old != new}
    merged = {
        old: new
        for old, new in changed.items()
        if unicodedata.normalize("NFC", old) != new and not _WHOLE.fullmatch(old)
    }
    return labels.map(tidy) if changed else labels, merged


def other_spellings(cells: pa.ChunkedArray, missing: Sequence[str]) -> list[tuple[str, str | None]]:
    """Each text that was not read as it stands, with its label or None for a gap."""
    written = as_text(cells).to_pandas().drop_duplicates()
    labels = read_labels(cells, missing)[0][written.index].to_numpy(object, na_value=None)
    pairs = zip(written, labels, strict=True)
    return [(text, label) for text, label in pairs if text and text != label]


def _key(label: str) -> str:
    key = " ".join(unicodedata.normalize("NFKC", label).split())
    if _WHOLE.fullmatch(key):
        return re.split("[.,]", key)[0]
    folded = key.casefold().removesuffix(".")
    # Letter case carries meaning in short codes and formulas: Aa and aa, Co and CO, AaBb.
    is_word = len(folded) > 3 and (
        key.isupper() or all(w[1:] == w[1:].lower() for w in key.split())
    )
    return folded if is_word or folded in ("yes", "no") else key
