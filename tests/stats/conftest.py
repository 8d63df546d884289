import pytest

from probjoin_cli.errors import DataError
from support import stats_in


@pytest.fixture
def table(write, tmp_path):
    """Read one stats file, for people who have these keys, with these entries of probjoin.toml."""

    def read(text, entries=None, keys=("zip", "sex", "age", "state")):
        write("stats/t.csv", text)
        write("stats/probjoin.toml", f'[[table]]\nfile = "t.csv"\n{entries}' if entries else "")
        stats = stats_in(tmp_path / "stats", keys)
        if stats.problems:
            raise DataError.of(stats.problems)
        (only,) = stats.tables
        return only

    return read
