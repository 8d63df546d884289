"""Stats folders: which files are tables, and what probjoin.toml says about them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from os.path import realpath
from pathlib import Path
from typing import Any

from probjoin_cli.errors import DataError, ProbjoinError, Problem, UsageError
from probjoin_cli.io.people import People
from probjoin_cli.io.text import read_text
from probjoin_cli.options import Settings
from probjoin_cli.stats.config import LARGEST_CONFIG, Config, as_entries, read_config
from probjoin_cli.stats.files import (
    has_a_tables_name,
    is_parquet_folder,
    open_table,
    why_no_table,
)
from probjoin_cli.stats.spec import ENTRIES, Spec
from probjoin_cli.stats.table_file import TableFile

CONFIG = "probjoin.toml"


@dataclass(frozen=True)
class Given:
    """A table that is in memory."""

    columns: People
    spec: Spec


Sources = Sequence[str | Given]


@dataclass(frozen=True)
class Entry:
    folder: Path
    spec: Spec
    columns: People | None = None
    """Where the table is in memory."""

    @property
    def path(self) -> Path:
        return self.folder / self.spec.file


class Catalogue:
    """The tables that some sources hold, not yet read. Files that are `apart` serve another purpose."""

    def __init__(self, sources: Sources, apart: Iterable[Path] = ()) -> None:
        self.entries: list[Entry] = []
        self.problems: list[Problem] = []
        self.ignored: dict[str, str] = {}
        """The files that are not read, and why."""
        self.undescribed: set[Path] = set()
        """The tables that probjoin.toml says nothing about."""
        for source in dict.fromkeys(sources) if all(isinstance(each, str) for each in sources) else sources:
            with noting(self.problems):
                if isinstance(source, Given):
                    self.entries.append(Entry(Path(), source.spec, source.columns))
                else:
                    self.entries += self._entries_in(Path(source))
        others = set(map(realpath, apart))
        if others and (kept := [each for each in self.entries if realpath(each.path) not in others]):
            self.entries = kept
        self._open: dict[Path, tuple[TableFile, ExitStack]] = {}
        self._uses: Counter[Path] = Counter()

    @property
    def outcomes(self) -> list[str]:
        """In the order, and the spelling, in which each is first named."""
        names: dict[str, str] = {}
        for name in filter(None, (entry.spec.outcome for entry in self.entries)):
            names.setdefault(name.casefold(), name)
        return list(names.values())

    def about(self, outcome: str | None) -> list[Entry]:
        """Where tables name one outcome, those that name none are about it too."""
        if outcome is None or len(self.outcomes) < 2:
            return self.entries
        if unnamed := [entry for entry in self.entries if entry.spec.outcome is None]:
            what = f"this table does not say which of {', '.join(self.outcomes)} it is about"
            raise DataError.at(unnamed[0].path, what, "give it an outcome in probjoin.toml")
        return [entry for entry in self.entries if str(entry.spec.outcome).casefold() == outcome.casefold()]

    @contextmanager
    def reading(self, outcomes: Collection[str | None]) -> Iterator[None]:
        """Within this, a file stays open and in memory until the last of these outcomes' tables is read from it."""
        names = {outcome.casefold() for outcome in outcomes if outcome}
        wanted = (
            each for each in self.entries if not each.spec.outcome or each.spec.outcome.casefold() in names
        )
        self._uses = Counter(entry.path for entry in wanted)
        try:
            yield
        finally:
            while self._open:
                self._open.popitem()[1][1].close()

    @contextmanager
    def opened(self, entry: Entry) -> Iterator[TableFile]:
        if entry.columns is not None:
            yield TableFile(entry.columns)
            return
        if entry.path not in self._open:
            with ExitStack() as closing:
                self._open[entry.path] = (
                    TableFile(closing.enter_context(open_table(entry.path))),
                    closing.pop_all(),
                )
        file, closing = self._open[entry.path]
        self._uses[entry.path] -= 1
        if self._uses[entry.path] > 0:
            yield file
            return
        del self._open[entry.path]
        with closing:
            yield file

    def _entries_in(self, path: Path) -> list[Entry]:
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
                    self.ignored[str(file)] = reason
        if not specs and not new:
            raise DataError.at(
                path,
                "there are no tables here; their names end in .csv, .tsv, .txt, .xlsx, .json or .parquet",
            )
        self.undescribed.update(new)
        return [Entry(folder, spec) for spec in (*specs, *(Spec(file.name) for file in new))]


@contextmanager
def noting(problems: list[Problem], path: str | None = None) -> Iterator[None]:
    """How a table's file is read is said in its spec, and not by the options of the same names."""
    try:
        yield
    except UsageError as error:
        problems += [as_entries(problem, ENTRIES) for problem in error.but(place=path).problems]
    except DataError as error:
        problems += [as_entries(problem, ENTRIES) for problem in error.problems]
    except OSError as error:
        problems.append(Problem(str(error.strerror), place=str(error.filename or path)))


def read_defaults(sources: Sources) -> dict[str | None, Settings]:
    """The options in each probjoin.toml: by outcome, and under None those at the top."""
    found: dict[str | None, dict[str, Any]] = {None: {}}
    for path in dict.fromkeys(_config_path(Path(source)) for source in sources if isinstance(source, str)):
        config = _config(path)
        for outcome, settings in [(None, config.defaults), *config.by_outcome.items()]:
            defaults = found.setdefault(outcome, {})
            for name, value in vars(settings).items():
                if value is not None and defaults.setdefault(name, value) != value:
                    raise DataError.at(
                        path, f"{name} differs from that in another folder", "keep one of them"
                    )
    return {outcome: Settings(**defaults) for outcome, defaults in found.items()}


def files_read(sources: Sequence[str]) -> Iterator[Path]:
    """All that a run may read, and the Parquet folders. What is wrong with them is left for the run to say."""
    for path in map(Path, sources):
        yield (config_path := _config_path(path))
        with suppress(ProbjoinError, OSError):
            yield from (config_path.parent / file for file in _config(config_path).files)
            yield from (entry.path for entry in Catalogue([str(path)]).entries)
            yield from (
                Path(each.calibrate) for each in read_defaults([str(path)]).values() if each.calibrate
            )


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
