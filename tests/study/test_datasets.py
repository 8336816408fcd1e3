import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import platformdirs
import pytest
from msgspec.structs import replace

from graftwork.study import Source, Split, datasets, splitting

RNG = np.random.default_rng(0)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves the folder `published` on loopback."""
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "published").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "published")
    with HTTPServer(("127.0.0.1", 0), handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


def publish(name, text, server, folder):
    """The shipped declaration, pointed at a made-up file in the published form."""
    (folder / "published" / name).write_bytes(text.encode())
    source, checksum = datasets.declared()[name], hashlib.sha256(text.encode()).hexdigest()
    return replace(
        source, download=replace(source.download, url=f"{server}/{name}", sha256=checksum)
    )


@pytest.mark.parametrize(
    ("name", "labels", "classes"),
    [("breast_cancer", [2, 4], [0, 1]), ("ionosphere", "gb", [1, 0]), ("heart", [3, 0], [1, 0])],
)
def test_both_routes_give_one_matrix(server, tmp_path, name, labels, classes):
    X = pd.DataFrame(RNG.integers(1, 9, (30, datasets.declared()[name].n_inputs)), dtype=float)
    X[1], X.loc[4, 2] = 0.0, np.nan
    clean = X.add_prefix("input ").assign(target=classes * 15)
    clean.to_csv(tmp_path / f"{name}.csv", index=False)
    raw = X.assign(label=list(labels) * 15)
    text = raw.to_csv(header=False, index=name == "breast_cancer", na_rep="?")
    source = publish(name, text, server, tmp_path)
    for data in datasets.load(source), datasets.load(source, tmp_path):
        np.testing.assert_array_equal(data.X, X)
        np.testing.assert_array_equal(data.y, clean.target)
    (tmp_path / "published" / name).unlink()
    np.testing.assert_array_equal(datasets.load(source).X, X)  # from the cache


def test_rounding_noise_in_a_published_file_is_removed(server, tmp_path):
    rows = [[9.075389999999999 * n] * 8 + [61.887365759999994 / n] for n in (1, 10, 100)]
    source = publish("concrete", pd.DataFrame(rows).to_csv(index=False), server, tmp_path)
    data = datasets.load(source)
    assert (data.X[0, 0], data.y[0], data.columns[0]) == (9.07539, 61.88736576, "x1")


def test_a_bad_download_is_refused_and_not_kept(server, tmp_path):
    source = publish("yacht", "1 2\n3 4\n", server, tmp_path)
    (tmp_path / "published/yacht").write_text("something else")
    with pytest.raises(ValueError, match=r"(?s)SHA256.*--data"):
        datasets.load(source)
    assert not list((tmp_path / "cache/tables").iterdir())
    (tmp_path / "published/yacht").unlink()
    with pytest.raises(ValueError, match="404"):
        datasets.load(source)


def test_a_local_copy_of_another_shape_is_refused(frame, tmp_path):
    frame.to_csv(tmp_path / "yacht.csv", index=False)
    with pytest.raises(ValueError, match="has 3 inputs, but yacht has 6"):
        datasets.load(datasets.declared()["yacht"], tmp_path)


def test_a_users_file_loses_its_identifier_and_gets_tests_for_its_labels(frame, tmp_path):
    table = frame.assign(id=range(1, 91), kind=["p", "q", None] * 30, a=frame.a.mask(frame.b > 1))
    table.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    data = datasets.load(
        Source("t", str(tmp_path / "t.csv"), target="y", drop=("c",), scale="standard")
    )
    assert "Left out 'id'" in " ".join(data.notes)
    parts = splitting.split_rows(data, Split(), 0)
    assert parts.columns == ["a", "b", '(kind == "p")', '(kind == "q")']
    np.testing.assert_allclose(parts.train.X[:, :2].std(axis=0), 1)
    assert sum(part.X[:, 2:].sum() for part in parts[:3]) == 60
