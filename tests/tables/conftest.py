import pytest

from graftwork.tables import ReadOptions, read_table


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as if they were a user's file."""

    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return read
