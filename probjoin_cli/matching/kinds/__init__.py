"""The kinds of key, and the registry that gives a key's name its kind."""

from collections.abc import Iterable

from probjoin_cli.matching.kinds.age import Age
from probjoin_cli.matching.kinds.label import Kind, Label
from probjoin_cli.matching.kinds.places import County, Locality, State, Tract, Zip, is_locality
from probjoin_cli.matching.kinds.sex import Sex
from probjoin_cli.matching.kinds.surname import Surname

KINDS: dict[str, Kind] = {kind.name: kind() for kind in (Age, County, Sex, State, Surname, Tract, Zip)}
_LOCALITY, _ANY_OTHER = Locality(), Label()


def kind_of(key: str) -> Kind:
    return KINDS.get(key) or (_LOCALITY if is_locality(key) else _ANY_OTHER)


def containers(key: str) -> tuple[str, ...]:
    """The keys that contain this one, finest first."""
    within = kind_of(key).within
    return () if within is None else (within, *containers(within))


def outermost(keys: Iterable[str]) -> list[str]:
    """Those of the keys that none of the others contains."""
    keys = list(keys)
    return [key for key in keys if set(keys).isdisjoint(containers(key))]


def places_among(keys: Iterable[str]) -> list[str]:
    """Finest first."""
    return sorted((key for key in keys if kind_of(key).is_place), key=lambda key: -len(containers(key)))
