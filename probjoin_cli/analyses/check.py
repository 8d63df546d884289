"""How each table was read, and how well a list matches them. Every problem is reported, not just the first."""

from dataclasses import replace
from typing import Any

from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError
from probjoin_cli.estimators import DEFAULT, estimator_named
from probjoin_cli.evidence.base_rate import as_stated
from probjoin_cli.io.people import People
from probjoin_cli.matching import Matching, available_keys, settle_dates
from probjoin_cli.matching.columns import require_columns
from probjoin_cli.matching.known import Known
from probjoin_cli.matching.matcher import Matcher
from probjoin_cli.scoring.fitting import Summariser, check_settings, fit_summary, summarise, tables_for
from probjoin_cli.scoring.job import Job, with_defaults
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.options import Settings
from probjoin_cli.scoring.report import (
    describe_base_rate,
    describe_overall,
    matches,
    shortfall,
    unmatched_warnings,
)
from probjoin_cli.scoring.scorer import Tally
from probjoin_cli.stats import Sources, survey_stats
from probjoin_cli.stats.reading import Reading

_CELLS_SHOWN = 5


class Check:
    def __init__(self, people: People | None, source: Sources | Model, chosen: Settings) -> None:
        self.problems: list[str] = []
        self.warnings: list[str] = []
        self.shortfall: str | None = None
        self._ignored: list[str] = []
        self._people: int | None = None
        settled: tuple[Settings, Matching] | None = self._passes(with_defaults, chosen, source)
        self._settings, self._matching = settled or with_defaults(chosen, [])
        self._model = source if isinstance(source, Model) else None
        readings = [] if isinstance(source, Model) else self._read(source, people)
        if isinstance(source, Model):
            self._tables = source.tables
        self._reports = {table.name: _describe(table) for table in self._tables}
        for reading in readings:
            self._reports[reading.table.name] |= _describe_reading(reading)
        if people is not None and self._tables:
            self._match(people)
        if self._model is None and self._tables:
            self._model = self._passes(self._fit, self._tables, None, None)
        if self._model is not None:
            for table, overall in zip(self._model.tables, self._model.base.overall, strict=True):
                self._reports[table.name] |= describe_overall(table, overall)

    def as_json(self) -> dict[str, Any]:
        unknown = dict.fromkeys(("base_rate", "base_rate_source", "base_rate_origin", "list_looks_selected"))
        return {
            "ok": not self.problems and not self.shortfall,
            "people": self._people,
            **(describe_base_rate(self._model) if self._model else unknown),
            "tables": list(self._reports.values()),
            "ignored": self._ignored,
            "warnings": self.warnings,
            "problems": self.problems,
        }

    def _read(self, sources: Sources, people: People | None) -> list[Reading]:
        has_key = None if people is None else available_keys(people.header, self._matching)
        stats = survey_stats(sources, has_key, self._settings.classes)
        self.problems = list(dict.fromkeys(self.problems + stats.problems))
        self._tables = tables_for(estimator_named(self._settings.estimator or DEFAULT), stats.tables)
        self.warnings, self._ignored = stats.warnings, stats.ignored
        return stats.readings

    def _fit(self, tables: list[Table], people: People | None, matcher: Matcher | None) -> Model:
        settings = replace(self._settings, weights=None)
        estimator = estimator_named(settings.estimator or DEFAULT)
        if people is None or matcher is None:
            settings = replace(settings, estimator=settings.estimator if estimator.textbook else None)
            summary = Summariser(tables, estimator).total([])
        else:
            summary = summarise(people, matcher, estimator)
        check_settings(tables, settings)
        model, warnings = fit_summary(tables, summary, settings)
        self.warnings += warnings
        return model

    def _match(self, people: People) -> None:
        matching, known = self._matching, self._settings.known
        tables = [
            each for each in self._tables if self._passes(require_columns, each, people.header, matching)
        ]
        if known and not self._passes(self._read_known, people, known):
            known = None
        if not tables or (matching := self._passes(settle_dates, people, tables, matching)) is None:
            return
        if self._model is not None and len(tables) < len(self._tables):
            return
        matcher = Matcher(tables, people.header, matching, known)
        self._model = self._model or self._passes(self._fit, tables, people, matcher)
        if self._model is None:
            return
        tally = self._passes(Tally(Job(people, self._model, matcher, self._settings, ())).read_list)
        if tally is None:
            return
        self._people = tally.misses.people
        for index, table in enumerate(tables):
            columns_used = {key: people.header[matcher.join.bound[key].place].strip() for key in table.keys}
            self._reports[table.name] |= {"person_columns": columns_used, **matches(tally.misses, index)}
        self.warnings += tally.agreement.warnings(self._model)
        self.warnings += [] if self._settings.min_match else unmatched_warnings(tables, tally.misses)
        self.shortfall = shortfall(tables, tally.misses, self._settings.min_match)

    def _read_known(self, people: People, name: str) -> bool:
        known = Known(people.header, name, self._tables[0].classes)
        for _ in people.map(known.outcomes, [known.column], again=True):
            pass
        return True

    def _passes(self, step: Any, *arguments: Any) -> Any:
        """The step's result, or None after noting its problem."""
        try:
            return step(*arguments)
        except DataError as error:
            if str(error) not in self.problems:
                self.problems.append(str(error))
            return None


def _describe(whole: Table) -> dict[str, Any]:
    table, pooled = whole.as_published(), None
    if whole.suppressed is not None:
        pooled = whole.by_class(whole.rates[whole.suppressed][0])
    first = [
        {
            "key": dict(zip(table.keys, table.labels(cell), strict=True)),
            "rate": table.by_class(table.rates[cell]),
            "count": None if table.counts is None else float(table.counts[cell]),
            "sample_size": None if table.sizes is None else round(float(table.sizes[cell]), 1),
        }
        for cell in range(min(len(table.rates), _CELLS_SHOWN))
    ]
    return {
        "name": table.name,
        "file": table.file,
        "sha256": table.sha256,
        "keys": list(table.keys),
        "cells": len(table.rates),
        "first_cells": first,
        "suppressed_cells": len(whole.rates) - len(table.rates),
        "suppressed_rate": pooled,
        **describe_overall(table, as_stated(whole)),
    }


def _describe_reading(reading: Reading) -> dict[str, Any]:
    return {
        "toml": reading.spec.as_toml(),
        "missing_cells": reading.missing_count,
        "suppressed_rate_source": reading.suppressed_from,
        "first_missing": reading.missing,
        "left_out": reading.left_out[:20],
        "pooled_over": reading.pooled_over,
    }
