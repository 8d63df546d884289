"""Finding the columns of the `pmf` and `kde` commands' tables by name."""

from collections.abc import Callable, Sequence

from probjoin_cli.errors import DataError, Option, first_few
from probjoin_cli.io.people import People
from probjoin_cli.matching.names import find_column, key_name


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
        return find_column(people.header, name)
    except DataError as error:
        raise error.but(place=people.name) from None


def missing_column(people: People, what: str, *remedy: str | Option) -> DataError:
    return DataError.at(people.name, f"no column of {what} among {first_few(people.header, 30)}", remedy)
