"""probjoin.toml: defaults for the options, and how each table is to be read. docs/stats-tables.md lists it all."""

import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from probjoin_cli.core import forms
from probjoin_cli.errors import DataError, Option, Problem, UsageError, Wording
from probjoin_cli.io.output import atomic_output
from probjoin_cli.options import OPTIONS, Settings, option_named
from probjoin_cli.stats.spec import BLANK, ENTRIES, MEANS, MEASURES, SUMS, Spec

LARGEST_CONFIG, _DEEPEST = 16 << 20, 50
# The time that tomllib takes grows with the square of a key's parts.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{_DEEPEST + 1}}}"""
)
_TABLES = forms.list_of(
    forms.Form("", lambda value: isinstance(value, dict)), "written [[table]], with two brackets"
)
_OWN_ENTRIES = {"table": _TABLES, "ignore": forms.list_of(forms.TEXT, 'a list such as ["*-Notes.txt"]')}


@dataclass(frozen=True)
class Config:
    specs: tuple[Spec, ...] = ()
    defaults: Settings = field(default_factory=Settings)
    ignore: tuple[str, ...] = ()
    by_outcome: Mapping[str, Settings] = field(default_factory=dict)
    """The defaults under each [outcome.NAME]."""

    @property
    def files(self) -> list[str]:
        """The tables and crosswalks that it names."""
        crosswalks = [str(spec.crosswalk["file"]) for spec in self.specs if spec.crosswalk]
        return [spec.file for spec in self.specs] + crosswalks


def read_config(text: str, path: str) -> Config:
    if _DEEP_KEY.search(text):
        raise DataError.at(path, f"a key has more than {_DEEPEST} dots, which is the limit")
    try:
        top = tomllib.loads(re.sub("\r\n?", "\n", text))
    except (ValueError, RecursionError) as error:
        remedy = "use straight quotes" if re.search("[“”‘’]", text) else ""
        raise DataError.at(path, f"this is not valid TOML: {error}", remedy) from None
    sections = top.pop("outcome") if isinstance(top.get("outcome"), dict) else {}
    options = {name: top.pop(name) for name in list(top) if option_named(name)}
    problems = _problems(top, _OWN_ENTRIES, path, OPTIONS, ENTRIES, "it belongs under [[table]]")

    def settings_of(entries: Any, place: str) -> Settings:
        try:
            if not isinstance(entries, dict) or (entries is not options and "outcome" in entries):
                raise UsageError('this must hold options, such as known = "column"')
            if isinstance(entries.get("calibrate"), str):
                entries["calibrate"] = str(Path(path).parent / entries["calibrate"])
            return Settings.of(entries)
        except UsageError as error:
            problems.extend(as_entries(replace(each, place=place), OPTIONS) for each in error.problems)
            return Settings()

    specs, defaults = [], settings_of(options, path)
    by_outcome = {
        name.casefold(): settings_of(each, f"{path}, [outcome.{name}]") for name, each in sections.items()
    }
    for number, entries in enumerate(top["table"] if _TABLES.test(top.get("table")) else [], 1):
        try:
            specs.append(read_spec(entries, f"{path}, [[table]] {number}"))
        except DataError as error:
            problems += error.problems
    if problems:
        raise DataError.of(problems)
    return Config(tuple(specs), defaults, tuple(top.get("ignore", ())), by_outcome)


def add_specs(path: Path, specs: Sequence[Spec]) -> None:
    """After the bytes that are there, which stay as they are."""
    old = path.read_bytes() if path.exists() else b""
    gap = "\n" * (2 - old.endswith(b"\n")) if old.strip() else ""
    text = gap + "\n\n".join(spec.as_toml() for spec in specs) + "\n"
    new = old + text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()
    try:
        tomllib.loads(new.decode("utf-8-sig"))
    except ValueError:
        remedy = "save it as UTF-8 with each table under [[table]], or paste the specs"
        raise DataError.at(path, "a [[table]] cannot be added to this file", remedy) from None
    with atomic_output(str(path)) as file:
        file.write(new)


def read_spec(entries: Mapping[str, Any], place: str) -> Spec:
    entries = {name.replace("-", "_"): value for name, value in entries.items()}
    entries = _with_margins_apart(entries)
    problems = _problems(
        entries, ENTRIES, place, (), [*OPTIONS, "ignore"], "it belongs above the first [[table]]"
    )
    if "file" not in entries:
        problems.append(Problem('name its file, as in file = "turnout.csv"', place=place))
    if problems := problems or [Problem(conflict, place=place) for conflict in _conflicts(entries)]:
        raise DataError.of(problems)
    for name in ("keys", "classes"):
        if isinstance(entries.get(name), list):
            entries[name] = {each: each for each in entries[name]}
    if isinstance(entries.get("crosswalk"), str):
        entries["crosswalk"] = {"file": entries["crosswalk"]}
    if "mean" in entries:
        entries |= {"rate": entries.pop("mean"), "scale": MEANS}
    return Spec(**entries)


def _with_margins_apart(entries: dict[str, Any]) -> dict[str, Any]:
    """Beside a numerator, a margin of error is the numerator's, and a pair of them is of both counts."""
    if not ("numerator" in entries and entries.get("margin_of_error")):
        return entries
    margins = entries.pop("margin_of_error")
    if isinstance(margins, dict) and set(margins) <= {"numerator", "denominator"}:
        return entries | {f"{entry}_margin": columns for entry, columns in margins.items()}
    if isinstance(margins, list) and len(margins) == 2 and not isinstance(entries["numerator"], list):
        return entries | {"numerator_margin": margins[0], "denominator_margin": margins[1]}
    return entries | {"numerator_margin": margins}


def as_entries(problem: Problem, names: Collection[str]) -> Problem:
    """The problem, with these options spoken of as entries of probjoin.toml."""

    def entries(words: Wording) -> Wording:
        parts = words if isinstance(words, tuple) else (words,)
        return tuple(
            f"{part.name} in probjoin.toml" if isinstance(part, Option) and part.name in names else part
            for part in parts
        )

    return replace(problem, what=entries(problem.what), remedy=entries(problem.remedy))


def _problems(
    entries: Mapping[str, Any],
    known: Mapping[str, forms.Form],
    place: str,
    also_known: Collection[str],
    misplaced: Collection[str],
    its_place: str,
) -> list[Problem]:
    problems = []
    for name, value in entries.items():
        if name not in known:
            remedy = its_place if name in misplaced else forms.nearest(name, [*known, *also_known])
            problems.append(Problem(f"unknown entry {name!r}", remedy, place))
        elif value == BLANK and not known[name].test(value):
            problems.append(
                Problem(f"{name} has a blank to fill in", f"it must be {known[name].wanted}", place)
            )
        elif not known[name].test(value):
            problems.append(Problem(f"{name} must be {known[name].wanted}", place=place))
    return problems


def _conflicts(entries: Mapping[str, Any]) -> list[str]:
    has = {name for name, value in entries.items() if value not in ("", False)}
    several = [
        name
        for name in (*MEASURES, "mean")
        if isinstance(entries.get(name), dict if name in SUMS else list | dict)
    ]
    rules = {
        "give only one of rate, mean, numerator and classes": len(
            has & {"rate", "mean", "numerator", "classes"}
        )
        > 1,
        "a mean is in its own units, and takes no scale, kernel or suppressed_below": "mean" in has
        and has & {"scale", "kernel", "suppressed_below"},
        "standard_deviation goes with mean": "standard_deviation" in has and "mean" not in has,
        "an outcome needs a name": not entries.get("outcome", "?").strip(),
        "numerator and denominator go together": len(has & {"numerator", "denominator"}) == 1,
        "low and high go together": len(has & {"low", "high"}) == 1,
        "give only one of margin_of_error, standard_error and low": len(
            has & {"margin_of_error", "standard_error", "low"}
        )
        > 1,
        "only a numerator and a denominator have margins of their own": "numerator" not in has
        and has & {"numerator_margin", "denominator_margin"},
        "a numerator over a denominator has no scale": {"numerator", "scale"} <= has,
        "there must be at least two classes": "classes" in has
        and len(entries["classes"]) + ("remainder" in has) < 2,
        'several columns need the key that they differ in, as in across = "age"': several
        and "across" not in has,
        "across needs the columns of rate, or of numerator and denominator": "across" in has
        and not has & {"rate", "mean", "numerator"},
        "bandwidth needs kernel = true": "bandwidth" in has and "kernel" not in has,
        "kernel matching takes no across, pivot or crosswalk": "kernel" in has
        and has & {"across", "pivot", "crosswalk"},
    }
    return [rule for rule, broken in rules.items() if broken]
