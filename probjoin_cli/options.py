"""The options of a run, each declared once. Its flag, TOML entry, keyword and place in a model come from that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date
from enum import Enum
from typing import Any, cast

from probjoin_cli.core import forms
from probjoin_cli.core.forms import Form
from probjoin_cli.errors import Option, Problem, UsageError

THRESHOLD = 0.5

Rate = float | Mapping[str, float]


class InModel(Enum):
    FIXED = "it shapes the fit, so it cannot be given with a model"
    KEPT = "it is kept as a default, which an option overrides"
    SPENT = "its effect is kept, and it may be given again"


@dataclass(frozen=True)
class Declaration:
    form: Form
    blank: str
    """What stands for the value in help."""
    in_model: InModel
    help: str
    singular: str | None = None
    """The name under which a mapping is given one pair at a time."""
    repeats: bool = False
    """Whether a list is given one item at a time."""
    letter: str | None = None
    not_for: tuple[str, ...] = ()
    """The commands that have no use for it."""


def _option(*declaration: Any, **more: Any) -> Any:
    return field(default=None, metadata={"declared": Declaration(*declaration, **more)})


def _by_key(columns: Mapping[str, Any]) -> dict[str, Any]:
    from probjoin_cli.matching.names import key_name

    standard = {key_name(key): column for key, column in columns.items()}
    if len(standard) < len(columns):
        raise ValueError("names one key twice")
    return standard


def _as_texts_by_key(relabel: Mapping[str, Mapping[Any, Any]]) -> dict[str, Any]:
    return _by_key(
        {key: {str(old): str(new) for old, new in labels.items()} for key, labels in relabel.items()}
    )


FIXED, KEPT, SPENT = InModel
OF_ONE_OUTCOME = ("known", "base_rate", "target_rate", "calibrate", "classes")
"""The options that cannot serve several outcomes at once."""
_REPORTS = ("explain", "evaluate")


@dataclass(frozen=True)
class Settings:
    """The user's choices, wherever they were made. None means that no choice was made."""

    estimator: str | None = _option(
        forms.TEXT,
        "NAME",
        FIXED,
        "How rates are combined; see 'probjoin estimators'. Default: decorrelated.",
        letter="e",
    )
    outcome: Sequence[str] | None = _option(
        forms.ONE_OR_MORE,
        "NAME",
        SPENT,
        "Use only this outcome of those that the tables name. May repeat.",
        repeats=True,
    )
    known: str | None = _option(
        forms.TEXT, "COLUMN", KEPT, "Confirmed outcomes, which are kept; blanks are estimated."
    )
    base_rate: Rate | None = _option(
        forms.RATE,
        "P",
        FIXED,
        "The rate or mean in the tables' population, or a=P,b=P. Default: from the tables.",
    )
    target_rate: Rate | None = _option(
        forms.RATE,
        "P",
        SPENT,
        "Shift the scores until their mean over this list is P.",
        not_for=("evaluate",),
    )
    calibrate: Any = _option(
        forms.SOURCE,
        "FILE",
        SPENT,
        "Known results by group, read as a stats table. Each group's mean score is pinned to its result.",
        not_for=("evaluate",),
    )
    classes: Sequence[str] | None = _option(
        forms.NAMES, "A,B,C", FIXED, "The rate columns of an outcome with several classes."
    )
    weights: Mapping[str, float] | None = _option(
        forms.pairs(forms.number("a number, 0 or more", lambda weight: 0 <= weight <= 1e12), "table"),
        "TABLE=W",
        FIXED,
        "Fix a table's weight. May repeat.",
        singular="weight",
    )
    threshold: float | None = _option(
        forms.number("at least 0 and below 1", lambda threshold: 0 <= threshold < 1),
        "P",
        KEPT,
        f"Predict true above this score. Default: {THRESHOLD}.",
        not_for=("explain", "total"),
    )
    applies_to: Mapping[str, Any] | None = _option(
        replace(forms.pairs(forms.LABEL | forms.list_of(forms.LABEL, "several"), "key"), standard=_by_key),
        "KEY=LABELS",
        KEPT,
        "Whom the outcome is about, as in age=18+ or 'state=IL|IN'. Others get no score. May repeat.",
        singular="applies_to",
    )
    columns: Mapping[str, str | Sequence[str]] | None = _option(
        replace(forms.pairs(forms.TEXT | forms.NAMES, "key", may_be_blank=True), standard=_by_key),
        "KEY=COLUMN",
        KEPT,
        "The person column that holds a key; after commas, its fallbacks. May repeat.",
        singular="column",
    )
    relabel: Mapping[str, Mapping[str, str]] | None = _option(
        replace(forms.RELABELLING, standard=_as_texts_by_key),
        "KEY:TEXT=LABEL",
        KEPT,
        "Read a text in the people's column of a key, or of 'known', as this label. May repeat.",
        singular="relabel",
    )
    extract: Mapping[str, str] | None = _option(
        replace(forms.PATTERNS, standard=_by_key),
        "KEY=PATTERN",
        KEPT,
        "Keep the part of the people's texts that this regular expression finds. May repeat.",
        singular="extract",
    )
    within: str | None = _option(
        replace(forms.LABEL, standard=str), "PLACE", KEPT, "The US state or county that the people are in."
    )
    zip_digits: int | None = _option(
        replace(forms.among(3, 5), parse=int), "3|5", KEPT, "Whether 606 is a ZIP prefix, or the code 00606."
    )
    as_of: date | None = _option(
        forms.DATE, "YYYY-MM-DD", KEPT, "The day on which ages are taken. Default: today."
    )
    date_order: str | None = _option(
        forms.among("dmy", "mdy"), "dmy|mdy", KEPT, "How to read birth dates such as 03/04/1990."
    )
    min_match: float | None = _option(
        forms.number("a fraction from 0 to 1", lambda share: 0 <= share <= 1),
        "FRACTION",
        KEPT,
        "Fail with status 3 if any table matches less than this share.",
        not_for=_REPORTS,
    )
    prefix: str | None = _option(
        forms.TEXT, "TEXT", KEPT, "Start the new columns' names with this.", not_for=_REPORTS
    )

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Settings":
        """From keywords, or from the entries of probjoin.toml or of a model."""
        values, problems = {}, []
        for given, value in options.items():
            name = option_named(given)
            try:
                if name is None:
                    problems.append(Problem(f"there is no option {given!r}", forms.nearest(given, OPTIONS)))
                elif value is not None:
                    values[name] = OPTIONS[name].form.read(value)
            except ValueError as error:
                key, is_pair, _ = OPTIONS[str(name)].blank.partition("=")
                example = ("as in ", Option(str(name), {key: ...})) if is_pair and ":" not in key else ""
                problems.append(Problem((Option(str(name)), f" {error}"), example))
        if problems:
            raise UsageError.of(problems)
        return cls(**values)

    def over(self, defaults: "Settings") -> "Settings":
        """These settings, with `defaults` wherever no choice was made."""
        from probjoin_cli.matching.names import key_served

        merged = vars(defaults) | {name: value for name, value in vars(self).items() if value is not None}
        for name in (name for name in OPTIONS if OPTIONS[name].singular):
            if (chosen := getattr(self, name)) and (usual := getattr(defaults, name)):
                # A column of birth dates takes the place of a column of ages, and the other way round.
                subject = key_served if name == "columns" else str.casefold
                taken = set(map(subject, chosen))
                merged[name] = {each: usual[each] for each in usual if subject(each) not in taken} | chosen
        return Settings(**merged)

    def chosen(self, in_model: InModel) -> dict[str, Any]:
        """The choices that were made, among the options that a model treats in this way."""
        names = (name for name, declared in OPTIONS.items() if declared.in_model is in_model)
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


OPTIONS = {each.name: cast(Declaration, each.metadata["declared"]) for each in fields(Settings)}


def option_named(text: str) -> str | None:
    name = text.replace("-", "_")
    return next((each for each, declared in OPTIONS.items() if name in (each, declared.singular)), None)
