"""`kde density`: the density of a column under some conditions, or the joint density of two."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from probjoin_cli import kde
from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import Assumption, DataError, Option, UsageError
from probjoin_cli.kde.density import covering_grid
from probjoin_cli.kde.reports.data import Observations, numbers_in, rounded

MAX_CONDITIONS = 12
MAX_POINTS = 100_000
MAX_JOINT_POINTS = 1_000
"""On each axis."""
LEVEL = 0.95
_FEW_ROWS = 3
_GIVEN = Option("given")
_REMOTE = 4
_CHART_POINTS = 400


@dataclass(frozen=True)
class Conditions:
    names: list[str]
    values: list[tuple[float, ...]]

    @classmethod
    def parse(cls, texts: Sequence[str]) -> "Conditions":
        """Options that each name one column combine in every way; ones that name several stand alone."""
        options = [_assignments(text) for text in texts]
        names = list(dict.fromkeys(name for option in options for name in option))
        if all(len(option) == 1 for option in options):
            options = [
                {name: [value for option in options for value in option.get(name, [])] for name in names}
            ]
        if any(len(option) != len(names) for option in options):
            raise UsageError((_GIVEN, f": every condition needs a value for each of {', '.join(names)}"))
        if sum(math.prod(map(len, option.values())) for option in options) > MAX_CONDITIONS:
            raise UsageError((_GIVEN, f": the limit is {MAX_CONDITIONS} conditions"))
        values = (each for option in options for each in itertools.product(*(option[name] for name in names)))
        return cls(names, list(dict.fromkeys(values)))


def _assignments(text: str) -> dict[str, list[float]]:
    """`a=1,2,b=3` as {a: [1, 2], b: [3]}. Only the first name may hold a comma."""
    name, *pieces = text.split("=")
    found: dict[str, list[float]] = {}
    for place, piece in enumerate(pieces):
        values, _, following = piece.rpartition(",") if place < len(pieces) - 1 else (piece, "", "")
        found.setdefault(name.strip(), []).extend(numbers_in(values, "given"))
        name = following
    if not found or "" in found:
        raise UsageError((_GIVEN, f" takes COLUMN=VALUE, such as poverty=50, not {text!r}"))
    return found


class DensityReport:
    def __init__(
        self,
        data: Observations,
        conditions: Conditions,
        bandwidths: Sequence[float] | None,
        bounds: tuple[float, float],
        points: int | None,
        at: Sequence[float] | None,
    ) -> None:
        if len(data.predictors) != len(conditions.names):
            raise UsageError((_GIVEN, " spells one column's name in two ways"), "use one")
        _check_points(points, MAX_POINTS)
        self.data, self.conditions = data, conditions.values
        with data.blamed():
            self.model = kde.KernelDensity(data.y, data.x, bandwidths, bounds)
        self.slices = [self.model.given(*values) for values in conditions.values]
        self.labels = [
            ", ".join(f"{name}={value:.12g}" for name, value in zip(data.predictors, values, strict=True))
            or "all rows"
            for values in conditions.values
        ]
        support = np.concatenate([each.support for each in self.slices])
        with data.blamed():
            self.grid = covering_grid(support, self.model.bandwidths[0], bounds)
        if at is not None:
            self.grid = np.array(at)
        elif points is not None:
            self.grid = np.linspace(self.grid[0], self.grid[-1], points)
        if len(self.grid) > MAX_POINTS:
            remedy = "give ", Option("points"), " or ", Option("at")
            raise DataError(f"so narrow a bandwidth needs over {MAX_POINTS:,} points", remedy)

    @property
    def warnings(self) -> list[Assumption]:
        pairs = list(zip(self.labels, self.slices, strict=True))
        remote = [label for label, each in pairs if each.remoteness > _REMOTE]
        thin = [label for label, each in pairs if each.effective_rows < _FEW_ROWS and label not in remote]
        texts = {
            "no row is near {}, so the density is that of the nearest rows": remote,
            f"fewer than {_FEW_ROWS} effective rows stand behind {{}}": thin,
        }
        return self.data.warnings + [
            Assumption(text.format("; ".join(labels))) for text, labels in texts.items() if labels
        ]

    @property
    def header(self) -> list[str]:
        return [*self.data.predictors, self.data.target, "density", "cdf", "effective_rows"]

    def rows(self) -> Iterator[list[str]]:
        for values, each in zip(self.conditions, self.slices, strict=True):
            given, effective = [f"{value:.15g}" for value in values], f"{each.effective_rows:.2f}"
            for place, density, cdf in zip(
                self.grid, each.density(self.grid), each.cdf(self.grid), strict=True
            ):
                yield [*given, f"{place:.15g}", f"{density:.8g}", f"{cdf:.8g}", effective]

    def summary(self) -> tuple[list[str], list[list[str]]]:
        scale = self.model.bandwidths[0] * 3
        body = [
            [label, f"{each.effective_rows:.1f}", *(rounded(value, scale) for value in _landmarks(each))]
            for label, each in zip(self.labels, self.slices, strict=True)
        ]
        return ["given", "effective rows", "mean", "2.5%", "median", "97.5%"], body

    def curves(self) -> tuple[Floats, dict[str, Floats]]:
        """The densities over the bulk of their mass, to be drawn."""
        ends = np.array([each.quantile([0.002, 0.998]) for each in self.slices])
        margin = self.model.bandwidths[0]
        low, high = np.clip([ends.min() - margin, ends.max() + margin], *self.model.bounds)
        fine = covering_grid(
            np.concatenate([each.support for each in self.slices]), margin, points=_CHART_POINTS
        )
        fine = fine[:: len(fine) // 2_000 + 1]
        places = np.union1d(np.linspace(low, high, _CHART_POINTS), fine[(low < fine) & (fine < high)])
        return places, {
            label: each.density(places) for label, each in zip(self.labels, self.slices, strict=True)
        }

    def as_json(self) -> dict[str, Any]:
        def described(values: tuple[float, ...], each: kde.Slice) -> dict[str, Any]:
            mean, low, median, high = _landmarks(each)
            return {
                "given": dict(zip(self.data.predictors, values, strict=True)),
                "effective_rows": each.effective_rows,
                "mean": mean,
                "median": median,
                "interval": [low, high],
                "density": each.density(self.grid).tolist(),
                "cdf": each.cdf(self.grid).tolist(),
            }

        return {
            **_described(self.data, self.model.bandwidths),
            "level": LEVEL,
            "values": self.grid.tolist(),
            "conditions": list(map(described, self.conditions, self.slices)),
        }

    @property
    def footer(self) -> str:
        return _footer(self.data, self.model.bandwidths)


class JointReport:
    """`data` has the first column as its target and the second as its one predictor."""

    def __init__(self, data: Observations, bandwidths: Sequence[float] | None, points: int | None) -> None:
        _check_points(points, MAX_JOINT_POINTS)
        self.data, self.warnings = data, data.warnings
        self.names = [data.target, *data.predictors]
        with data.blamed():
            self.model = kde.joint_density(data.y, data.x[:, 0], bandwidths)
        pairs = zip((data.y, data.x[:, 0]), self.model.bandwidths, strict=True)
        self.grids = [covering_grid(column, bandwidth, points=50) for column, bandwidth in pairs]
        if points is not None or max(map(len, self.grids)) > MAX_JOINT_POINTS:
            self.grids = [np.linspace(grid[0], grid[-1], points or MAX_JOINT_POINTS) for grid in self.grids]
        self.density = self.model.density(*self.grids)
        self.header = [*self.names, "density"]
        self.footer = _footer(data, self.model.bandwidths)

    def rows(self) -> Iterator[list[str]]:
        for (first, second), density in zip(
            itertools.product(*self.grids), self.density.ravel(), strict=True
        ):
            yield [f"{first:.15g}", f"{second:.15g}", f"{density:.8g}"]

    def bulk(self, across: int, up: int) -> tuple[Floats, Floats, Floats]:
        """Even grids over the bulk of each column, and the density on them, to be drawn."""
        grids = []
        for column, bandwidth, count in zip(
            (self.model.first, self.model.second), self.model.bandwidths, (across, up), strict=True
        ):
            low, high = np.quantile(column, [0.002, 0.998], method="nearest")
            grids.append(np.linspace(low - 2.5 * bandwidth, high + 2.5 * bandwidth, count))
        return grids[0], grids[1], self.model.density(*grids)

    def as_json(self) -> dict[str, Any]:
        values = {name: grid.tolist() for name, grid in zip(self.names, self.grids, strict=True)}
        described = _described(self.data, self.model.bandwidths)
        return {**described, "target": self.names, "values": values, "density": self.density.tolist()}


def _check_points(points: int | None, most: int) -> None:
    if points is not None and not 2 <= points <= most:
        raise UsageError((Option("points"), f" must be from 2 to {most:,}"))


def _landmarks(each: kde.Slice) -> list[float]:
    return [each.mean, *each.quantile([(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2]).tolist()]


def _described(data: Observations, bandwidths: Floats) -> dict[str, Any]:
    named = dict(zip([data.target, *data.predictors], bandwidths.tolist(), strict=True))
    return {"target": data.target, "rows": len(data.y), "bandwidths": named}


def _footer(data: Observations, bandwidths: Floats) -> str:
    named = _described(data, bandwidths)["bandwidths"]
    return f"{len(data.y):,} rows; bandwidths: " + ", ".join(
        f"{name} {rounded(value, value)}" for name, value in named.items()
    )
