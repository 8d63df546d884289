"""The kinds of key, and the registry that gives a key's name its kind."""

from probjoin_cli.matching.kinds.age import Age
from probjoin_cli.matching.kinds.label import Kind, Label
from probjoin_cli.matching.kinds.people_names import FirstName, Surname
from probjoin_cli.matching.kinds.places import Block, BlockGroup, County, Locality, State, Tract, is_locality
from probjoin_cli.matching.kinds.sex import Sex
from probjoin_cli.matching.kinds.zips import Zip, ZipPrefix

_PLACES = Block, BlockGroup, Tract, Zip, County, ZipPrefix, State
KINDS: dict[str, Kind] = {kind.name: kind() for kind in (Age, Sex, Surname, FirstName, *_PLACES)}
_LOCALITY, _ANY_OTHER = Locality(), Label()


def kind_of(key: str) -> Kind:
    return KINDS.get(key) or (_LOCALITY if is_locality(key) else _ANY_OTHER)


def usual_containers(key: str) -> tuple[str, ...]:
    """The keys that contain this one in the United States, finest first."""
    within = kind_of(key).within
    return () if within is None else (within, *usual_containers(within))
