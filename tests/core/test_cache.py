import os
import shutil
import subprocess
import sys
from pathlib import Path

import graftwork

SMALL_KERNEL = "from graftwork.core.store import Store; Store(1)"


def run(source, cache):
    environment = {**os.environ, "PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-B", "-c", SMALL_KERNEL]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_the_cache_is_used_until_any_kernel_file_changes(tmp_path):
    package = shutil.copytree(Path(graftwork.__file__).parent, tmp_path / "src" / "graftwork")
    installed = set(package.rglob("*"))
    assert "compiling" in run(package.parent, tmp_path / "cache").stderr
    assert "compiling" not in run(package.parent, tmp_path / "cache").stderr
    with (package / "core" / "vectormath.py").open("a") as other_file:
        other_file.write("# changed\n")
    assert "compiling" in run(package.parent, tmp_path / "cache").stderr
    assert set(package.rglob("*")) == installed  # so a read-only install works


def test_runs_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    result = run(Path(graftwork.__file__).parents[1], tmp_path / "file" / "cache")
    assert "NUMBA_CACHE_DIR" in result.stderr
