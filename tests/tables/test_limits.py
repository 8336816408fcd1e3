"""Input past each limit is refused within a cap on memory and CPU time, in a process of its own."""

import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

SCRIPT = """
import resource, sys
import pyarrow as pa, pyarrow.parquet, python_calamine
from graftwork.tables import TableError, read_table

pa.set_memory_pool(pa.system_memory_pool())  # the default one reserves addresses by the gigabyte
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        print(read_table(path).frame.shape)
    except TableError as error:
        print(error)
"""


def write_files(folder):
    """Each file's name, with what its message must say."""
    with open(folder / "large.csv", "wb") as file:
        file.truncate(2 * 10**9 + 1)
    (folder / "wide.csv").write_bytes((b"1," * 2_000_000 + b"1\n") * 3)
    (folder / "line.csv").write_bytes(b"1," * 2**24)
    (folder / "cells.csv").write_bytes((b"1," * 9999 + b"1\n") * 20 + b"1\n" * 20_000)
    (folder / "ragged.csv").write_bytes(b"1,2\n" * 10_000 + b"," * 50_000 + b"\n")
    with zipfile.ZipFile(folder / "packed.xlsx", "w") as book:
        book.writestr("sheet.xml", "x")
        book.filelist[0].file_size = 10**9 + 1
    with xlsxwriter.Workbook(folder / "sparse.xlsx") as book:
        sheet = book.add_worksheet()
        for corner in "A1", "XFD1048576":
            sheet.write(corner, 1)
    pq.write_table(pa.table({f"c{j}": np.zeros(1) for j in range(2)}), folder / "small.parquet")
    return {
        "large.csv": "limit of 2 GB",
        "wide.csv": "2,000,001 columns; the limit is 100,000",
        "line.csv": "limit of 16 MB",
        "cells.csv": "cells; the limit is 200,000,000",
        "ragged.csv": "cells; the limit is 200,000,000",
        "packed.xlsx": "limit of 1 GB",
        "sparse.xlsx": "cells",
        "small.parquet": "(1, 2)",  # the cap leaves room to read
    }


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
def test_input_past_a_limit_is_refused_in_little_memory(tmp_path):
    expected = write_files(tmp_path)
    command = [sys.executable, "-c", SCRIPT, *(tmp_path / name for name in expected)]
    messages = subprocess.check_output(command, encoding="utf-8").splitlines()
    for message, part in zip(messages, expected.values(), strict=True):
        assert part in message
