"""The hand-written numerical pieces against scipy and slow, obvious oracles."""

from collections import Counter

import numpy as np
import pytest
from scipy import optimize, stats

from probjoin_cli.core.probability import shift_to_mean, shifted
from probjoin_cli.estimators.newton import box_quadratic
from probjoin_cli.evidence.shrinkage import prior_strength
from probjoin_cli.evidence.summary import Profiles


@pytest.mark.parametrize("seed", range(25))
def test_box_quadratic_agrees_with_bounded_least_squares(seed):
    random = np.random.default_rng(seed)
    design, target = random.normal(size=(12, 6)) + random.normal(size=(12, 1)), random.normal(size=12) * 3
    low, high = -random.random(6) * (seed % 2), random.random(6)
    expected = optimize.lsq_linear(design, target, (low, high), method="bvls").x
    assert box_quadratic(design.T @ design, -design.T @ target, low, high) == pytest.approx(
        expected, abs=1e-7
    )


@pytest.mark.parametrize("strength", [1.5, 20, 150])
def test_prior_strength_is_the_beta_binomial_estimate(strength):
    random = np.random.default_rng(0)
    sizes = random.integers(3, 400, 3000)
    yes = stats.betabinom.rvs(sizes, 0.3 * strength, 0.7 * strength, random_state=random)
    cost = lambda log_m: -stats.betabinom.logpmf(yes, sizes, 0.3 * np.exp(log_m), 0.7 * np.exp(log_m)).sum()  # noqa: E731
    expected = np.exp(optimize.minimize_scalar(cost, bounds=(-2, 10)).x)
    rates = np.stack([yes / sizes, 1 - yes / sizes], axis=1)
    found = prior_strength(rates, sizes.astype(float), np.tile([0.3, 0.7], (3000, 1)))
    assert found == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize("certainty", [0.02, 1])
def test_shift_to_mean_meets_a_distant_target(classes, certainty):
    random = np.random.default_rng(1)
    rates = np.maximum(random.dirichlet([certainty] * classes, 300), 1e-6)
    target, shares = np.append(0.995, [0.005 / (classes - 1)] * (classes - 1)), np.full(300, 1 / 300)
    assert shares @ shifted(rates, shift_to_mean(rates, shares, target)) == pytest.approx(target, rel=1e-8)


@pytest.mark.parametrize("capacity", [50, 10_000])
def test_profiles_add_up_in_any_order_with_exact_counts(capacity):
    random = np.random.default_rng(2)
    cells = random.integers(-1, 9, (3, 5000))
    whole = Profiles.of(cells, capacity)
    pieces = np.array_split(cells[:, random.permutation(5000)], [1, 1, 700, 2000], axis=1)
    joined = Profiles.of(pieces[0], capacity)
    for piece in pieces[1:]:
        joined = Profiles.joined([Profiles.of(piece, capacity, joined.limit), joined])
    assert (joined.cells == whole.cells).all() and (joined.counts == whole.counts).all()
    expected = Counter(map(tuple, cells.T))
    assert [expected[tuple(profile)] for profile in joined.cells.T] == list(joined.counts)
    assert (len(joined), joined.people) == (min(capacity, len(expected)), 5000)
