"""`extract` and `relabel`: the user's own steps from a text to a key's label."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from probjoin_cli.matching.kinds.label import tidy
from probjoin_cli.matching.names import key_name


@dataclass(frozen=True)
class Respelling:
    pattern: re.Pattern[str] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """By tidy text."""

    @classmethod
    def of(
        cls,
        names: set[str],
        extract: Mapping[str, str] | None,
        relabel: Mapping[str, Mapping[str, str]] | None,
    ) -> "Respelling":
        """The steps that are given under any of these standard names."""
        patterns = [re.compile(each) for name, each in (extract or {}).items() if key_name(name) in names]
        mappings = [each for name, each in (relabel or {}).items() if key_name(name) in names]
        labels = {tidy(old): str(new) for each in mappings for old, new in each.items()}
        return cls(patterns[0] if patterns else None, labels)

    def __bool__(self) -> bool:
        return bool(self.pattern or self.labels)

    def __call__(self, text: str) -> str:
        """A text in which the pattern finds nothing stays as it is, as a Total must."""
        if self.pattern and tidy(text) not in self.labels and (found := self.pattern.search(text.strip())):
            text = "".join(filter(None, found.groups())) if found.groups() else found[0]
        return self.labels.get(tidy(text), text) if self.labels else text

    def and_then(self, meanings: Mapping[str, str]) -> "Respelling":
        return Respelling(self.pattern, {**meanings, **self.labels})
