"""One table, from its file and its spec."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.tables import MEAN, YES_NO, Table
from probjoin_cli.errors import DataError, Option
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.names import key_name
from probjoin_cli.stats.account import Account
from probjoin_cli.stats.across import Places, columns_across, keys_across, stacked
from probjoin_cli.stats.cells import CellMaker
from probjoin_cli.stats.crosswalk import CrosswalkFile, Route
from probjoin_cli.stats.detection import Detector, expected_names, free_columns
from probjoin_cli.stats.groups import is_another_occasion
from probjoin_cli.stats.head_counts import Facts, HeadCounts, is_named_for_people
from probjoin_cli.stats.kernel import smoothed
from probjoin_cli.stats.key_finder import KeyFinder
from probjoin_cli.stats.key_labels import LEFT_OUT, TOTAL, KeyLabels, respelled
from probjoin_cli.stats.labels import kept_by_where, with_labels_completed
from probjoin_cli.stats.persons import refuse_people, refuse_personal_keys
from probjoin_cli.stats.pivot import pivot_columns, pivoted
from probjoin_cli.stats.places import named_by_values, suited_to_prefixes, with_wider_margins
from probjoin_cli.stats.pooling import Repeats
from probjoin_cli.stats.precision import deviation_after, found_precision
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import MEANS, MEASURES, PRECISIONS, Spec, listed
from probjoin_cli.stats.table_file import TableFile
from probjoin_cli.stats.table_keys import described, usable_keys, with_routes
from probjoin_cli.stats.totals import Totals
from probjoin_cli.stats.values import ValueReader, Values
from probjoin_cli.stats.whole import with_whole_figures


@dataclass(frozen=True)
class Reading:
    table: Table
    spec: Spec
    """With everything that was detected."""
    account: Account
    folder: Path
    missing_count: int
    missing: list[str] = field(default_factory=list)
    """The first few cells that have no rate."""
    left_out: list[str] = field(default_factory=list)
    """Labels of rows that are not of their key: blanks, or races in a column of sexes."""
    pooled_over: list[str] = field(default_factory=list)
    suppressed_from: str | None = None
    has_errors: bool = False
    """Of a table of means: whether it states their precision."""
    deviation: float | None = None
    """Likewise: the standard deviation among people, if it shows that."""


def read_table(
    file: TableFile, spec: Spec, folder: Path, people: ListKeys | None, classes: Sequence[str]
) -> Reading:
    """`people` is None where there is no person table."""
    return _Reader(file, spec, folder, people, classes).read()


class _Reader:
    """Each step leaves the sheet nearer to one row for each cell, and the spec more complete."""

    def __init__(
        self,
        file: TableFile,
        spec: Spec,
        folder: Path,
        people: ListKeys | None,
        classes: Sequence[str],
    ) -> None:
        self._spec, self._folder, self._people, self._classes = spec, folder, people, classes
        sheet, self._account = file.sheet(spec, expected_names(spec, people, classes))
        self._sha256 = file.sha256
        if spec.keys is None:
            refuse_people(sheet)
        self._crosswalk = CrosswalkFile(spec, folder) if spec.crosswalk else None
        if (lines := sheet.header.lines) != [1]:
            self._spec = replace(spec, header_row=lines if len(lines) > 1 else lines[0])
        self._sheet: Sheet = kept_by_where(with_labels_completed(sheet, spec), spec, self._account)
        self._left_out: list[str] = []

    def read(self) -> Reading:
        self._find_rate_and_keys()
        columns, places = self._lay_out()
        if self._spec.kernel:
            reader = self._value_reader(places)
            values = self._values(reader, reader.read_rates(), {})
            table, spec, unusable = smoothed(self._blank(reader), self._sheet, self._spec, columns, values)
            return Reading(table, spec, self._account, self._folder, unusable)

        keys, route = self._read_keys(columns, places)
        keys = self._without_left_out(keys, places)
        reader = self._value_reader(places)
        rates = reader.read_rates()
        totals = Totals(self._sheet, keys, self._people, self._account)
        totals.by_labels(rates[:, 0], self._likely_people(places))
        values = self._values(reader, rates, totals.keys)
        totals.without_subtotals(values.rates[:, 0], values.counts, reader.rounding)
        totals.by_sums(
            values.rates[:, 0], values.counts, reader.rounding, free_columns(self._sheet, self._spec)
        )
        totals.without_summaries()
        self._note_left_out(totals.keys, places)

        repeats = Repeats(
            self._sheet, self._spec, totals.keys, set(listed(places)), self._people, self._account
        )
        cells = CellMaker(self._sheet, totals.keys, values, repeats).make(
            self._blank(reader), reader.withheld
        )
        table = with_wider_margins(
            with_routes(with_whole_figures(cells.table, self._spec), totals.keys, route)
        )
        table = described(suited_to_prefixes(table, self._people), self._sheet, self._spec, totals.keys)
        found = cells.missing_count, cells.missing, self._left_out, repeats.pooled_over, cells.suppressed_from
        return Reading(
            table, self._spec, self._account, self._folder, *found, reader.has_errors, reader.deviation
        )

    def _detector(self) -> Detector:
        promised = self._crosswalk.likely_keys if self._crosswalk else ()
        return Detector(
            self._sheet, self._spec, KeyFinder(self._sheet, self._people, promised), self._account
        )

    def _find_rate_and_keys(self) -> None:
        if self._spec.pivot:
            self._spec = self._detector().with_keys(apart=pivot_columns(self._sheet, self._spec))
            if self._classes and not (self._spec.rate or self._spec.numerator or self._spec.classes):
                self._spec = replace(self._spec, classes={each: each for each in self._classes})
            self._sheet = pivoted(self._sheet, self._spec, self._account)
        self._spec = self._detector().with_rate(self._classes)
        are_guessed = self._spec.keys is None
        self._spec = self._detector().with_keys()
        if are_guessed:
            refuse_personal_keys(self._sheet, self._spec.keys or {}, self._people)

    def _lay_out(self) -> tuple[dict[str, int], Places]:
        """The column of each key, and the columns of each measure, with any keys in the headers made columns."""
        sheet, spec, across = self._sheet, self._spec, keys_across(self._spec)
        columns = {key_name(key): sheet.place(name, "keys") for key, name in (spec.keys or {}).items()}
        if len({*columns, *across} - {""}) < len(spec.keys or {}) + len(across):
            what = "two of the keys have the same meaning, or one has no name"
            raise DataError.at(sheet.file, what, "keep one of each")
        labels, places = columns_across(sheet, spec) if across else ([], _places(sheet, spec))
        if all(getattr(spec, entry) is None for entry in PRECISIONS) or (
            "numerator_margin" in places and not spec.denominator_margin
        ):
            self._add_precision(places)
        if spec.scale == MEANS and not across and spec.standard_deviation is None:
            self._add_deviation(places)
        if across:
            years = [column for column in sheet.named if is_another_occasion(sheet, column)]
            kept = [*columns.values(), *(column for column in years if column not in listed(places))]
            self._sheet, places, new = stacked(sheet, labels, places, kept)
            columns |= zip(across, new, strict=True)
        return columns, places

    def _add_precision(self, places: Places) -> None:
        sheet = self._sheet
        free = [column for column in sheet.named if column not in listed(places)]
        found, reason = found_precision(sheet, places, free)
        for entry, sums in found.items():
            if places.setdefault(entry, sums) is sums:
                names = [sheet.header.name(column) for column in sums[0]]
                self._account.reasons[entry] = reason
                if not self._spec.across:
                    self._spec = replace(self._spec, **{entry: names if len(names) > 1 else names[0]})  # type: ignore[arg-type]

    def _add_deviation(self, places: Places) -> None:
        if (column := deviation_after(self._sheet, places["rate"][0][0])) is not None:
            places["standard_deviation"] = [[column]]
            self._spec = replace(self._spec, standard_deviation=self._sheet.header.name(column))
            self._account.reasons["standard_deviation"] = "it follows the mean"

    def _read_keys(
        self, columns: dict[str, int], places: Places
    ) -> tuple[dict[str, KeyLabels], Route | None]:
        people, route = self._people, None
        self._sheet = respelled(self._sheet, self._spec, columns)
        columns = named_by_values(self._sheet, columns, people)
        if self._crosswalk:
            route = self._crosswalk.route(self._spec, list(columns), people)
            columns = {
                route.crosswalk.end if key == route.key else key: each for key, each in columns.items()
            }
            self._spec = replace(self._spec, crosswalk=route.entries)
            if people and route.crosswalk.start != route.crosswalk.end:
                people.crosswalks.append(route.crosswalk)
        keys, dropped = usable_keys(self._sheet, self._spec, columns, set(listed(places)), people)
        for key in dropped:
            remedy = (
                "name their column with ",
                Option("columns", {key: ...}),
                ", or leave it out of keys in probjoin.toml",
            )
            self._account.warn(
                f"is also by {key}, which the people lack, so it was read by {' and '.join(keys)} alone",
                remedy,
            )
        return keys, route

    def _without_left_out(self, keys: dict[str, KeyLabels], places: Places) -> dict[str, KeyLabels]:
        """Rows that are about something else may hold anything, so they go before the figures are read."""
        self._note_left_out(keys, places)
        kept = np.all([key.codes != LEFT_OUT for key in keys.values()], axis=0)
        if not kept.any():
            raise DataError.at(self._sheet.file, "no row has both a key and a rate")
        self._sheet = self._sheet if kept.all() else self._sheet.only(kept)
        return {name: key.only(kept) for name, key in keys.items()}

    def _note_left_out(self, keys: dict[str, KeyLabels], places: Places) -> None:
        has_figure = self._sheet.columns[listed(places)[0]].codes > 0
        for key in keys.values():
            texts = self._sheet.columns[key.columns[-1]][(key.codes == LEFT_OUT) & has_figure].present()[0]
            self._left_out += [text or "(blank)" for text in texts]

    def _likely_people(self, places: Places) -> Floats | None:
        """Before the counts are confirmed, the first column that may hold them."""
        sheet, named = self._sheet, listed([places.get(entry, []) for entry in ("count", "denominator")])
        named += [column for column in sheet.named if is_named_for_people(sheet, column)]
        return sheet.figures(named[0], of_people=True) if named else None

    def _value_reader(self, places: Places) -> ValueReader:
        return ValueReader(
            self._sheet, self._spec, places, free_columns(self._sheet, self._spec), self._account
        )

    def _values(self, reader: ValueReader, rates: Floats, keys: dict[str, KeyLabels]) -> Values:
        spec = reader.spec
        if not (spec.numerator or spec.across or spec.scale == "count") and None in (
            spec.count,
            spec.sample_size,
        ):
            is_cell, is_total = np.ones((2, len(rates)), bool)
            for name, key in keys.items():
                is_cell &= ~np.append(kind_of(name).holds_another(key.labels), [True, True])[key.codes]
                is_total &= key.codes == TOTAL
            total = int(is_total.argmax()) if keys and is_total.sum() == 1 else None
            facts = Facts(rates[:, 0], reader.rounding, reader.out_of, is_cell, total, reader.ratio)
            reader.spec = HeadCounts(
                self._sheet, spec, free_columns(self._sheet, spec), facts, self._account
            ).completed()
            reader.places |= _places(self._sheet, reader.spec, ("count", "sample_size"))
        values = reader.read(rates)
        self._spec = reader.spec
        return values

    def _blank(self, reader: ValueReader) -> Table:
        """A table with its name and classes, and no cells yet."""
        spec = self._spec
        names: tuple[str, ...] = MEAN if spec.scale == MEANS else YES_NO
        names = (*spec.classes, *filter(None, [spec.remainder])) if spec.classes else names
        if len({name.casefold() for name in names}) < len(names):
            raise DataError.at(self._sheet.file, "two classes have the same name")
        empty = Table(spec.name or "", (), (), np.empty((0, 0), np.intp), np.empty((0, 0)), names)
        return replace(
            empty, file=spec.file, sha256=self._sha256, rounding=reader.rounding, covers=spec.covers
        )


def _places(sheet: Sheet, spec: Spec, entries: Sequence[str] = (*MEASURES, "classes")) -> Places:
    places: Places = {}
    for entry in (entry for entry in entries if spec.columns_of(entry)):
        sums = (spec.classes or {}).values() if entry == "classes" else [getattr(spec, entry)]
        places[entry] = [[sheet.place(name, entry) for name in listed(names)] for names in sums]
    return places
