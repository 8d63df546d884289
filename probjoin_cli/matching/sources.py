"""Where people's labels of a key come from: a column, dates of birth, the parts of a place, or a crosswalk."""

from collections.abc import Callable, Sequence

import numpy as np

from probjoin_cli.core.arrays import Bools, Bytes, Ints
from probjoin_cli.core.tables import Crosswalk
from probjoin_cli.io.column import JOINT, Column
from probjoin_cli.io.people import Batch, People, Shorten, as_one
from probjoin_cli.io.spans import has_shape
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.respelling import Respelling
from probjoin_cli.matching.us.columns import PlaceReader
from probjoin_cli.matching.us.geoids import BLOCK, GROUP, WIDTHS

Guard = Callable[[Batch, Column], Bools | None]
"""The people whose label, in this column, another of their columns shows to be wrong."""


class KeySource:
    is_plain = True
    """Whether the label is what one column says."""
    only_if_blank = False
    """Whether, as a fallback, it serves only people who have no label so far. Else it serves all the unmatched."""

    def __init__(self, key: str, people: People, places: Sequence[int], respellings: Sequence[Respelling]):
        self.kind, self.places = kind_of(key), tuple(places)
        self.name = " + ".join(people.header[place].strip() for place in places)
        self.guards: list[Guard] = []
        self.guard_places: list[int] = []
        self._respellings = respellings if any(respellings) else None
        self._shorten: Shorten | None = None if self._respellings else self.kind.shorten

    def of(self, batch: Batch) -> Column:
        return batch.column(as_one(self.places), self._shorten)

    def labels(self, texts: list[str]) -> list[str]:
        """People's texts in the key's standard spelling."""
        labels = self.respelled(texts).copy()
        for place in self.kind.unusual(labels):
            labels[place] = self.kind.standardise(labels[place])
        return labels

    def respelled(self, texts: list[str]) -> list[str]:
        if (steps := self._respellings) is None:
            return texts
        pieces = (zip(steps, text.split(JOINT, len(steps) - 1), strict=True) for text in texts)
        return [JOINT.join(respell(piece) for respell, piece in each) for each in pieces]

    def top(self, people: People) -> list[str]:
        """The labels at the top of the list."""
        return self.labels(self.top_texts(people))

    def top_texts(self, people: People) -> list[str]:
        return list(map(JOINT.join, zip(*map(people.top, self.places), strict=True)))

    def reading(self, batch: Batch) -> "KeySource":
        """The source to read this batch with. It raises if the batch cannot be read safely."""
        return self

    def shown(self, text: str) -> str:
        """An unmatched text, for a report."""
        return text.strip()[:40]


class PlaceSource(KeySource):
    def __init__(self, key: str, people: People, reader: PlaceReader, respellings: Sequence[Respelling]):
        super().__init__(key, people, [part.place for part in reader.parts], respellings)
        self.reader, self.is_plain = reader, [part.level for part in reader.parts] == [reader.level]
        if reader.parts[-1].level == BLOCK and key != "block" and not self._respellings:
            self._shorten = _without_block

    def labels(self, texts: list[str]) -> list[str]:
        return self.reader.labels(self.respelled(texts))

    def shown(self, text: str) -> str:
        return self.labels([text])[0].lstrip("?")[:40]


def _without_block(starts: Bytes, lengths: Ints) -> Ints:
    """There are millions of blocks, and only their block groups matter."""
    return np.where(has_shape(starts, lengths, "0" * WIDTHS[BLOCK]), WIDTHS[GROUP], lengths)


class CrosswalkSource(KeySource):
    """`key` is the one that the crosswalk leads to, or a place around that."""

    is_plain = False

    def __init__(self, key: str, people: People, start: KeySource, crosswalk: Crosswalk) -> None:
        super().__init__(key, people, start.places, ())
        self.guards, self.guard_places = start.guards, start.guard_places
        self._key, self._start, self._end = key, start, crosswalk.end
        self._targets = list(crosswalk.links.values())
        self._find = start.kind.finder(list(crosswalk.links))

    def of(self, batch: Batch) -> Column:
        return self._start.reading(batch).of(batch)

    def labels(self, texts: list[str]) -> list[str]:
        return [label and self._followed(label) for label in self._start.labels(texts)]

    def shown(self, text: str) -> str:
        return self._start.shown(text)

    def _followed(self, label: str) -> str:
        if (place := self._find(label)) < 0:
            return "not in the crosswalk"
        target = self._targets[place]
        return target if self._key == self._end else kind_of(self._end).holder(target, self._key) or ""
