"""A small change of facts makes a small change of scores, in made-up worlds of many shapes."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import probjoin_cli as pj
from probjoin_cli.matching.us.states import PEOPLE

pytestmark = pytest.mark.filterwarnings("ignore::probjoin_cli.ProbjoinWarning")
WORLDS = pytest.mark.parametrize(("seed", "classes"), [(seed, 2 + seed % 2) for seed in range(16)])


class World:
    """Two to five keys that overlap, with cells of unequal size, and tables from sources that differ a little."""

    def __init__(self, seed, classes, counted=None):
        random = self.random = np.random.default_rng(seed)
        self.names = ["rate"] if classes == 2 else ["red", "green", "blue"]
        leaning, logits = random.normal(size=30_000), random.normal(0, 0.5, classes)
        self.everyone = pd.DataFrame()
        for key in ["state", "club", "trade", "party", "creed"][random.integers(2) :][
            : random.integers(2, 6)
        ]:
            size = 40 if key == "state" else random.integers(2, 8)
            trait = random.uniform(0, 0.8) * leaning + random.normal(size=30_000)
            codes = np.digitize(trait, np.quantile(trait, np.cumsum(random.dirichlet([4] * size))[:-1]))
            self.everyone[key] = np.array(list(PEOPLE))[codes]
            logits = logits + random.normal(0, random.uniform(0.1, 0.5), (size, classes))[codes]
        self.truth = softmax(logits, axis=1)
        self.tables = {}
        for key, labels in self.everyone.items():
            rates = pd.DataFrame(self.truth).groupby(labels).mean() * np.exp(random.normal(0, 0.05, classes))
            table = (
                rates.div(rates.sum(axis=1), axis=0).iloc[:, : len(self.names)].set_axis(self.names, axis=1)
            )
            if random.random() < 0.4 if counted is None else counted:
                table["count"] = labels.value_counts()
            self.tables[key] = table.reset_index()

    def people(self, count, selected=False, blank=0.05):
        rows = self.everyone[self.truth[:, 0] > np.median(self.truth[:, 0])] if selected else self.everyone
        return rows[:count].mask(self.random.random((count, rows.shape[1])) < blank, "")

    def scores(self, people, tables=None, **options):
        return pj.score(people, tables or self.tables, **options).filter(like="probability").to_numpy()

    def base_rate(self, factor):
        rates = self.truth.mean(axis=0)
        rates[0] *= factor
        rates /= rates.sum()
        return float(rates[0]) if len(self.names) == 1 else dict(zip(self.names, rates, strict=True))


@WORLDS
def test_one_more_person(seed, classes):
    world = World(seed, classes)
    people = world.people(1001, selected=seed % 4 > 1)
    for count, most in ((29, 0.06), (99, 0.03), (200, 0.02), (1000, 0.005)):
        assert np.abs(world.scores(people[: count + 1])[:-1] - world.scores(people[:count])).max() < most


@WORLDS
def test_one_more_cell(seed, classes):
    world = World(seed, classes)
    people = world.people(500, selected=seed % 4 > 1)
    key = max(world.tables, key=lambda key: len(world.tables[key]))
    before, table = world.scores(people), world.tables[key]
    extra = table[:1].assign(**{key: "WY"}, **({"count": 20} if "count" in table else {}))
    assert np.abs(world.scores(people, world.tables | {key: pd.concat([table, extra])}) - before).max() < 0.02


@WORLDS
@pytest.mark.parametrize(
    ("counted", "people", "blank"), [(True, 1, 0), (True, 300, 0.3), (False, 3000, 0.05)]
)
def test_a_higher_base_rate_raises_every_score(seed, classes, counted, people, blank):
    world = World(seed, classes, counted)
    listed = world.people(people, blank=blank)
    scores = [world.scores(listed, base_rate=world.base_rate(factor))[:, 0] for factor in (0.9, 1, 1.1)]
    assert (np.diff(scores, axis=0) > 0).all()


def test_sets_of_tables_change_places_without_a_jump():
    world = World(3, 2, counted=True)
    for number in range(3):
        world.everyone[f"copy{number}"] = world.everyone["club"]
        world.tables[f"copy{number}"] = world.tables["club"].rename(columns={"club": f"copy{number}"})
    people = world.people(420, blank=0.25)
    assert len((people == "").drop_duplicates()) > 30
    scores = [world.scores(people[:count])[:400] for count in range(400, 420)]
    assert np.abs(np.diff(scores, axis=0)).max() < 0.02
