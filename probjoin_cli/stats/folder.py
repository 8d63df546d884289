"""Stats folders: which files are tables, and what probjoin.toml says about them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from os.path import realpath
from pathlib import Path
from typing import Any

from probjoin_cli.core.tables import YES_NO, Table
from probjoin_cli.errors import Assumption, DataError, ProbjoinError, Problem, UsageError
from probjoin_cli.io.people import People
from probjoin_cli.io.text import read_text
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.options import Settings
from probjoin_cli.stats.config import LARGEST_CONFIG, Config, add_specs, as_entries, read_config
from probjoin_cli.stats.files import (
    UNREAD_DATA,
    has_a_tables_name,
    is_parquet_folder,
    open_table,
    why_no_table,
)
from probjoin_cli.stats.nesting import nested
from probjoin_cli.stats.outcomes import is_wanted, refuse_mixed
from probjoin_cli.stats.reading import Reading, read_table
from probjoin_cli.stats.spec import ENTRIES, Spec

CONFIG = "probjoin.toml"


@dataclass(frozen=True)
class Given:
    """A table that is in memory."""

    columns: People
    spec: Spec


Sources = Sequence[str | Given]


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

    @contextmanager
    def noting_problems(self, path: str | None = None) -> Iterator[None]:
        """How a table's file is read is said in its spec, and not by the options of the same names."""
        try:
            yield
        except UsageError as error:
            self.problems += [as_entries(problem, ENTRIES) for problem in error.but(place=path).problems]
        except DataError as error:
            self.problems += [as_entries(problem, ENTRIES) for problem in error.problems]
        except OSError as error:
            self.problems.append(Problem(str(error.strerror), place=str(error.filename or path)))


def read_defaults(sources: Sources) -> Settings:
    """The top-level entries of each probjoin.toml."""
    defaults: dict[str, Any] = {}
    for path in dict.fromkeys(_config_path(Path(source)) for source in sources if isinstance(source, str)):
        for name, value in vars(_config(path).defaults).items():
            if value is not None and defaults.setdefault(name, value) != value:
                raise DataError.at(path, f"{name} differs from that in another folder", "keep one of them")
    return Settings(**defaults)


def read_stats(
    sources: Sources, people: ListKeys | None, classes: Sequence[str] | None, outcome: str | None = None
) -> Stats:
    """Every table that can be read, sorted by name, and what is wrong with the others."""
    stats = Stats()
    found: list[tuple[Path, Spec, People | None]] = []
    for source in dict.fromkeys(sources) if all(isinstance(each, str) for each in sources) else sources:
        with stats.noting_problems():
            if isinstance(source, Given):
                found.append((Path(), source.spec, source.columns))
            else:
                found += [(folder, spec, None) for folder, spec in _specs(Path(source), stats)]
    specs = [spec for _, spec, _ in found]
    found = [each for each in found if is_wanted(each[1], specs, outcome)]
    described = next(
        ([*spec.classes, *filter(None, [spec.remainder])] for _, spec, _ in found if spec.classes), []
    )
    # A crosswalk gives the people a key that any later table may use.
    for folder, spec, columns in sorted(found, key=lambda each: not each[1].crosswalk):
        path = folder / spec.file
        with (
            stats.noting_problems(str(path)),
            open_table(path) if columns is None else nullcontext(columns) as table,
        ):
            stats.readings.append(read_table(table, spec, folder, people, classes or described))
    readings = sorted(_named(stats.readings), key=lambda reading: reading.table.name)
    order = tuple(classes or described) or max(
        (each.table.classes for each in readings), key=len, default=YES_NO
    )
    stats.readings = []
    for reading in readings:
        with stats.noting_problems():
            stats.readings.append(replace(reading, table=_in_order(reading.table, order)))
    with stats.noting_problems():
        refuse_mixed(stats.readings)
        tables = nested(stats.tables)
        stats.readings = [
            replace(each, table=table) for each, table in zip(stats.readings, tables, strict=True)
        ]
    return stats


def files_read(sources: Sequence[str]) -> Iterator[Path]:
    """All that a run may read, and the Parquet folders. What is wrong with them is left for the run to say."""
    for path in map(Path, sources):
        yield (config_path := _config_path(path))
        with suppress(ProbjoinError, OSError):
            yield from (config_path.parent / file for file in _config(config_path).files)
            yield from (folder / spec.file for folder, spec in _specs(path, Stats()))


def would_be_read(file: Path, sources: Sequence[str]) -> bool:
    """Whether a new file of this name would be taken for a table."""
    for config_path in (
        _config_path(path) for path in map(Path, sources) if path.is_dir() or path.name == CONFIG
    ):
        if realpath(config_path.parent) == realpath(file.parent):
            return file.name == CONFIG or (
                has_a_tables_name(file, _config(config_path).ignore) and file.suffix != ".json"
            )
    return False


def _config_path(path: Path) -> Path:
    return (
        path if path.suffix.lower() == ".toml" else (path if _is_stats_folder(path) else path.parent) / CONFIG
    )


def _is_stats_folder(path: Path) -> bool:
    return path.is_dir() and not is_parquet_folder(path)


def _config(path: Path) -> Config:
    return read_config(read_text(str(path), LARGEST_CONFIG), str(path)) if path.is_file() else Config()


def _specs(path: Path, stats: Stats) -> Iterator[tuple[Path, Spec]]:
    if not path.exists():
        raise DataError.at(path, "there is no such folder or file")
    config_path = _config_path(path)
    config, folder = _config(config_path), config_path.parent
    specs, new = list(config.specs), []
    if path != config_path and not _is_stats_folder(path):
        specs = [spec for spec in specs if realpath(folder / spec.file) == realpath(path)]
        new = [] if specs else [path]
    elif config_path.name == CONFIG:
        named = {realpath(folder / file) for file in config.files}
        for file in sorted(
            file for file in folder.iterdir() if realpath(file) not in named and file != config_path
        ):
            if (reason := why_no_table(file, config.ignore)) is None:
                new.append(file)
            elif not file.name.startswith("."):
                stats.ignored[str(file)] = reason
    if not specs and not new:
        raise DataError.at(
            path, "there are no tables here; their names end in .csv, .tsv, .txt, .xlsx, .json or .parquet"
        )
    stats.undescribed.update(new)
    return ((folder, spec) for spec in (*specs, *(Spec(file.name) for file in new)))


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


def _in_order(table: Table, classes: tuple[str, ...]) -> Table:
    if table.classes == classes:
        return table
    own, wanted = ([name.casefold() for name in names] for names in (table.classes, classes))
    if sorted(own) != sorted(wanted):
        has = "one rate" if table.classes == YES_NO else f"the classes {', '.join(table.classes)}"
        raise DataError(
            f"{table.file} has {has}, and every table must have the classes {', '.join(classes)}",
            'give its columns those names with classes = { name = "column", ... }',
        )
    rates = table.rates[:, [own.index(name) for name in wanted]]
    return replace(
        table, classes=classes, rates=rates, margins=tuple(_in_order(each, classes) for each in table.margins)
    )
