"""Where a table lies whose counties or tracts do not say so themselves."""

from collections import Counter
from collections.abc import Sequence

from probjoin_cli.errors import DataError, first_few
from probjoin_cli.matching.us import counties, geoids
from probjoin_cli.matching.us.geoids import COUNTY, NOWHERE, STATE, Parts
from probjoin_cli.matching.us.states import BY_FIPS, FIPS


def lacks_parents(labels: Sequence[str]) -> bool:
    return not any(
        geoids.is_whole(label) and label not in FIPS for label in labels
    ) and not FIPS.keys() >= set(labels)


def home_of(labels: Sequence[str], level: int, theirs: Sequence[str]) -> Parts | None:
    """The state or county that a table's places are in, if they need one to meet these labels of people.

    The table's names may show it. Otherwise the people must leave no choice.
    """
    own_states = [label for label in labels if label in FIPS]
    if not lacks_parents(labels) or len(own_states) > 1:
        return None
    if own_states:
        return (own_states[0], *NOWHERE[1:])
    ours = [geoids.parts_of(label, level) for label in labels]
    people = [geoids.parts_of(label, level) for label in set(theirs)]
    people = [parts for parts in people if parts[STATE] and parts[level]]
    if not people or any(parts[STATE] for parts in ours):
        return None
    lacking = min(next(depth for depth, part in enumerate(parts) if part) for parts in ours)
    states = _states_with({parts[COUNTY] for parts in ours})
    if len(states) == 1:
        return (states[0], *NOWHERE[1:])

    homes = {
        (*parts[:lacking], *NOWHERE[lacking:]) for parts in people if not states or parts[STATE] in states
    }
    own_codes = {parts[level] for parts in people}
    likely = [parts for parts in ours if level == COUNTY or parts[level] in own_codes]
    meeting = [home for home in homes if not set(theirs).isdisjoint(placed(likely, level, home))]
    if len(meeting) > 1:
        places = sorted(geoids.label_of(home, lacking - 1) for home in meeting)
        raise DataError(
            f"the table does not say which {geoids.LEVELS[lacking - 1]} its places are in, "
            f"and the people have the same ones in {first_few(places, 5)}",
            'give it a column for that, or say within = "..." under its [[table]] in probjoin.toml',
        )
    choices = meeting or list(homes)
    return choices[0] if len(choices) == 1 else None


def placed(places: Sequence[Parts], level: int, home: Parts) -> list[str]:
    cities = counties.cities_among(parts[COUNTY] for parts in places)
    return [geoids.label_of(geoids.merged([home, parts], cities) or parts, level) for parts in places]


def _states_with(names: set[str]) -> list[str]:
    """The states that have nearly all of these counties. A few may be misspelt."""
    votes = Counter(state for name in names for state in {code[:2] for code in counties.named(name)})
    most = max(votes.values(), default=0)
    return [BY_FIPS[state] for state, count in votes.items() if count == most >= 0.8 * len(names)]
