"""Finding the columns of the `pmf` and `kde` commands' tables by name."""

from collections.abc import Callable, Sequence

from probjoin_cli.errors import DataError, Option
from probjoin_cli.io.people import People
from probjoin_cli.matching.births import is_date
from probjoin_cli.matching.claims import mostly
from probjoin_cli.matching.kinds import KINDS, kind_of
from probjoin_cli.matching.kinds.age import BIRTH
from probjoin_cli.matching.names import columns_hint, find_column, key_name, key_served


def matcher(names: Sequence[str]) -> Callable[[str], bool]:
    """A test of whether a header's text is one of these names, whatever its case and spacing."""
    wanted = set(map(key_name, names))
    return lambda text: key_name(text) in wanted


def usual_column(people: People, names: Sequence[str]) -> int | None:
    """The column that has the earliest of these names."""
    found = (name for name in names if any(map(matcher([name]), people.header)))
    name = next(found, None)
    return None if name is None else named_column(people, next(filter(matcher([name]), people.header)))


def named_column(people: People, name: str) -> int:
    try:
        return find_column(people, name)
    except DataError as error:
        raise error.but(place=people.name) from None


def missing_column(people: People, what: str, *remedy: str | Option) -> DataError:
    return DataError.at(people.name, (f"there is no column of {what}; ", *columns_hint(people, what)), remedy)


def bears_out(name: str, values: Sequence[str]) -> bool:
    """Whether a text names a standard key, and these values are of that key."""
    key = key_served(key_name(name)) if len(name) < 100 else ""
    fits = is_date if key_name(name) == BIRTH else kind_of(key).fits
    return key in KINDS and not kind_of(key).long_tailed and mostly(fits, values)
