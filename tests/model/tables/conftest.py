import pytest

from model.tables.reader import read_table


@pytest.fixture
def read(tmp_path):
    """Reads a table given as text or bytes."""

    def read(content, *arguments, **options):
        path = tmp_path / "report"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, *arguments, **options)

    return read
