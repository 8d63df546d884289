"""The models that a prediction averages. Each says that warp(target) = location + scale * residual."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.kde import columns
from probjoin_cli.kde.regression import Regression
from probjoin_cli.kde.shapes import KernelShape, NormalShape, Shape
from probjoin_cli.kde.warps import Warp

_WILDEST = 8.0
"""In standard units. A regression sees a target beyond this as if it were here."""
_SIZE_GAIN = 1.4
"""Undoes the softening of the residuals' sizes, which flattens their logarithm."""


@dataclass(frozen=True)
class Frame:
    """For each row, where a model puts the warped target, and how widely it spreads it."""

    location: Floats
    scale: Floats


@dataclass(frozen=True)
class Member:
    name: str
    family: "Family"
    frame: str
    shape: Shape


class Family:
    """The regressions of one warp of the target. `left_out` has the frames of the fitted rows."""

    def __init__(self, warp: Warp, target: Floats, x: Floats) -> None:
        self.warp = warp
        self._warped = warp(target)
        self._narrowest = columns.narrowest(target)
        reach = max(_WILDEST, 2 * float(np.quantile(np.abs(self._warped), 0.95)))
        tamed = np.clip(self._warped, -reach, reach)
        self._plane = Regression(x, tamed, curved=False)
        self._surface = Regression(x, tamed, curved=True)
        mean, variance = self._surface.left_out
        # The logarithm of a residual's size, softened so that lucky near misses do not dominate.
        sizes = np.log(np.minimum(np.abs(tamed - mean) / np.sqrt(variance), 6) + 0.25)
        self._usual_size = sizes.mean()
        self._sizes = Regression(x, sizes - self._usual_size, curved=True)
        self.left_out = self._frames(self._plane.left_out, self._surface.left_out, self._sizes.left_out[0])

    def frames(self, x: Floats) -> dict[str, Frame]:
        return self._frames(self._plane.predict(x), self._surface.predict(x), self._sizes.predict(x)[0])

    def residuals(self, frame: str) -> Floats:
        return (self._warped - self.left_out[frame].location) / self.left_out[frame].scale

    def members(self, x: Floats) -> Iterator[Member]:
        # Shapes depend on x alone. A left-out mean beside it would give away the very row that was left out.
        suffix = "" if self.warp.is_straight else ", warped target"
        for name, frame in self.left_out.items():
            residuals = self.residuals(name)
            if not columns.is_constant(residuals):
                narrowest = float(np.median(self._least_scale(self._warped) / frame.scale))
                shape = KernelShape(residuals, x, narrowest)
                yield Member(name + suffix, self, name, shape)
                if name == "kernel density":
                    yield Member(f"{name}, fixed bandwidth{suffix}", self, name, shape.unadapted())
        for name in ("linear", "kernel ridge, local spread"):
            size = columns.centre_and_spread(self.residuals(name))[1]
            size = max(size, float(np.median(self._least_scale(self._warped) / self.left_out[name].scale)))
            yield Member(f"{name}, normal{suffix}", self, name, NormalShape(size))
        yield Member(f"{name}, long tails{suffix}", self, name, NormalShape(0.7 * size, 1.5 * size, 3 * size))

    def _least_scale(self, location: Floats) -> Floats:
        return self._narrowest * self.warp.slope(self.warp.undo(location))

    def _frames(
        self, plane: tuple[Floats, Floats], surface: tuple[Floats, Floats], sizes: Floats
    ) -> dict[str, Frame]:
        def frame(mean: Floats, scale: Floats) -> Frame:
            return Frame(mean, np.maximum(scale, self._least_scale(mean)))

        mean, spread = surface[0], np.sqrt(surface[1])
        return {
            "kernel density": Frame(np.zeros(len(mean)), np.ones(len(mean))),
            "linear": frame(plane[0], np.sqrt(plane[1])),
            "kernel ridge": frame(mean, spread),
            "kernel ridge, local spread": frame(mean, spread * np.exp(_SIZE_GAIN * sizes + self._usual_size)),
        }
