"""The tables of one outcome, read and made to agree in their names, classes and places."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from probjoin_cli.core.tables import MEAN, YES_NO, Table
from probjoin_cli.errors import Assumption, DataError, Problem
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.stats.config import add_specs
from probjoin_cli.stats.files import UNREAD_DATA
from probjoin_cli.stats.folder import CONFIG, Catalogue, Entry, noting
from probjoin_cli.stats.means import as_rates
from probjoin_cli.stats.nesting import nested
from probjoin_cli.stats.outcomes import refuse_mixed
from probjoin_cli.stats.reading import Reading, read_table
from probjoin_cli.stats.spec import Spec


@dataclass
class Stats:
    readings: list[Reading] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    ignored: dict[str, str] = field(default_factory=dict)
    """The files that were not read, and why."""
    undescribed: set[Path] = field(default_factory=set)
    """The tables that probjoin.toml says nothing about."""

    @property
    def tables(self) -> tuple[Table, ...]:
        return tuple(reading.table for reading in self.readings)

    @property
    def warnings(self) -> list[Assumption]:
        unread = [file for file, reason in self.ignored.items() if reason == UNREAD_DATA]
        remedy = "save it as CSV, or list it under ignore in probjoin.toml"
        found = [Assumption(f"{file} may be a table, but {UNREAD_DATA}", remedy) for file in unread]
        return found + [warning for reading in self.readings for warning in reading.account.warnings]


def read_stats(
    catalogue: Catalogue, outcome: str | None, people: ListKeys | None, classes: Sequence[str] | None
) -> Stats:
    """Every table that can be read, sorted by name, and what is wrong with the others."""
    stats = Stats([], list(catalogue.problems), catalogue.ignored, catalogue.undescribed)
    entries = catalogue.about(outcome)
    specs = (entry.spec for entry in entries if entry.spec.classes)
    classes = classes or next(
        ([*(spec.classes or ()), *filter(None, [spec.remainder])] for spec in specs), []
    )
    readings: list[Reading] = []
    # A crosswalk gives the people a key that any later table may use.
    for entry in sorted(entries, key=lambda each: not each.spec.crosswalk):
        with noting(stats.problems, str(entry.path)):
            readings.append(read_entry(catalogue, entry, people, classes))
    if any(each.table.classes == YES_NO for each in readings):
        with noting(stats.problems):
            readings = [_as_fractions(each, catalogue, people) for each in readings]
    order = tuple(classes) or max((each.table.classes for each in readings), key=len, default=YES_NO)
    for reading in sorted(_named(readings), key=lambda reading: reading.table.name):
        with noting(stats.problems):
            stats.readings.append(replace(reading, table=in_order(reading.table, order)))
    if order == MEAN and stats.readings:
        stats.readings = as_rates(stats.readings)
    with noting(stats.problems):
        refuse_mixed(stats.readings)
        tables = nested(stats.tables)
        stats.readings = [
            replace(each, table=table) for each, table in zip(stats.readings, tables, strict=True)
        ]
    return stats


def read_entry(
    catalogue: Catalogue, entry: Entry, people: ListKeys | None, classes: Sequence[str]
) -> Reading:
    with catalogue.opened(entry) as file:
        return read_table(file, entry.spec, entry.folder, people, classes)


def _as_fractions(reading: Reading, catalogue: Catalogue, people: ListKeys | None) -> Reading:
    """Beside tables of rates, a column that is only called `mean` holds the means of yes and no."""
    table = reading.table
    if table.classes != MEAN or "mean" not in reading.account.reasons or (table.rates < 0).any():
        return reading
    entry = next(each for each in catalogue.entries if each.path == reading.folder / reading.spec.file)
    return read_entry(catalogue, replace(entry, spec=replace(reading.spec, scale="fraction")), people, ())


def write_specs(stats: Stats) -> list[str]:
    """Add the spec of each table that has none to its folder's probjoin.toml, and return those files' names."""
    new: dict[Path, list[Spec]] = {}
    for reading in stats.readings:
        if reading.folder / reading.spec.file in stats.undescribed:
            new.setdefault(reading.folder / CONFIG, []).append(reading.spec)
    for path, specs in new.items():
        add_specs(path, specs)
    return list(map(str, new))


def _named(readings: Sequence[Reading]) -> Iterator[Reading]:
    """A table is called after its file, and also after its keys or a number if it must be."""

    def stem(reading: Reading) -> str:
        own = Path(re.sub(r"(?i)\.gz$", "", reading.spec.file)).stem
        # A file's name need not be UTF-8, but a column's must.
        return reading.spec.name or own.encode(errors="replace").decode().replace("?", "_")

    stems = Counter(map(stem, readings))
    taken: set[str] = set()
    for reading in readings:
        name = stem(reading)
        if stems[name] > 1 and not reading.spec.name and name != "_".join(reading.table.keys):
            name = "_".join([name, *reading.table.keys])
        if name in taken:
            name += f"_{sum(other.startswith(name) for other in taken) + 1}"
        while name in taken:
            name += "_"
        taken.add(name)
        yield replace(reading, table=reading.table.throughout(name=name))


def in_order(table: Table, classes: tuple[str, ...]) -> Table:
    if table.classes == classes:
        return table
    if MEAN in (table.classes, classes):
        own_kind, theirs = ("means", "rates") if table.classes == MEAN else ("rates", "means")
        raise DataError(
            f"{table.file} has {own_kind}, and the outcome's other tables have {theirs}",
            "if it is about something else, give each table its outcome in probjoin.toml",
        )
    own, wanted = ([name.casefold() for name in names] for names in (table.classes, classes))
    if sorted(own) != sorted(wanted):
        has = "one rate" if table.classes == YES_NO else f"the classes {', '.join(table.classes)}"
        raise DataError(
            f"{table.file} has {has}, and every table must have the classes {', '.join(classes)}",
            'give its columns those names with classes = { name = "column", ... }',
        )
    rates = table.rates[:, [own.index(name) for name in wanted]]
    return replace(
        table, classes=classes, rates=rates, margins=tuple(in_order(each, classes) for each in table.margins)
    )
