import pytest

from support import records


@pytest.fixture
def scored(probjoin, write):
    """Score people with some tables. In each text, ` / ` separates lines. `toml` is probjoin.toml."""

    def run(people, *options, status=0, toml=None, **tables):
        for name, text in tables.items():
            write(f"stats/{name}.csv", text.replace(" / ", "\n") + "\n")
        if toml is not None:
            write("stats/probjoin.toml", toml)
        write("people.csv", people.replace(" / ", "\n") + "\n")
        done = probjoin("score", "people.csv", "--stats", "stats", *options, status=status)
        done.rows = records(done.stdout)
        done.scores = [float(row["probability"]) if row["probability"] else None for row in done.rows]
        return done

    return run


@pytest.fixture
def found(scored):
    """Each person's rate in one table, or None where it has none."""

    def run(table, people, *options, entries=None, top=""):
        toml = top + ("" if entries is None else f'\n[[table]]\nfile = "t.csv"\n{entries}')
        done = scored(people, "-e", "mixture", *options, toml=toml, t=table)
        return [
            s if row["tables_matched"] == "1" else None for s, row in zip(done.scores, done.rows, strict=True)
        ]

    return run
