"""The kinds of key, and the registry that gives a key's name its kind."""

from probjoin_cli.matching.kinds.age import Age
from probjoin_cli.matching.kinds.label import Kind, Label
from probjoin_cli.matching.kinds.places import County, Locality, State, Tract, Zip, is_locality
from probjoin_cli.matching.kinds.sex import Sex
from probjoin_cli.matching.kinds.surname import Surname

KINDS: dict[str, Kind] = {
    "age": Age(),
    "county": County(),
    "sex": Sex(),
    "state": State(),
    "surname": Surname(),
    "tract": Tract(),
    "zip": Zip(),
}
_LOCALITY, _ANY_OTHER = Locality(), Label()


def kind_of(key: str) -> Kind:
    return KINDS.get(key) or (_LOCALITY if is_locality(key) else _ANY_OTHER)
