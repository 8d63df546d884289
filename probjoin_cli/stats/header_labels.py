"""The labels that stand in a table's headers."""

import re
from collections.abc import Sequence
from itertools import takewhile

from probjoin_cli.errors import DataError
from probjoin_cli.matching.kinds import KINDS, kind_of
from probjoin_cli.stats.footnotes import plainer

Labels = tuple[str, ...]
"""One for each key."""

_WORD = re.compile(r"[^\W\d_]+|\d+\+?|[<>≤≥]=?")


def labels_in(headers: list[list[str]], keys: Sequence[str], file: str) -> list[Labels]:
    """Each header's label of each key, from the part in which the headers differ."""
    shared = set(headers[0]).intersection(*headers)
    rest = [[part for part in parts if part not in shared] for parts in headers]
    found: dict[str, list[str | None]] = {}
    for key in (key for key in keys if key in KINDS):
        labels = [_whole_part(key, own) for own in rest]
        if not any(labels):
            labels = [_within_part(key, own) for own in rest]
        if not any(labels):
            labels = [_whole_part(key, list(parts)) or _within_part(key, list(parts)) for parts in headers]
        found[key] = labels

    others = [key for key in keys if key not in found or not any(found[key])]
    if len(others) > 1 and {len(own) for own in rest} != {len(others)}:
        what = f"the headers do not show which part is {' and which '.join(others)}"
        raise DataError.at(file, what, 'map each label to its column, as in { a = { x = "column" } }')
    for number, key in enumerate(others, -len(others)):
        own_parts = [
            own.pop(number) if own else "".join(parts[-1:]) for own, parts in zip(rest, headers, strict=True)
        ]
        found[key] = list(_without_shared_words(own_parts))
    shared_words = set.intersection(*(set(_WORD.findall(" ".join(parts))) for parts in headers))
    return [
        tuple(found[key][n] or _left_over(key, own, shared_words) for key in keys)
        for n, own in enumerate(rest)
    ]


def _left_over(key: str, parts: list[str], shared_words: set[str]) -> str:
    """What is left of a header that lacks a key's label says whether it is a Total, or about something else."""
    own = [word for word in _WORD.findall("".join(parts[-1:])) if word not in shared_words]
    return parts[-1] if own and not kind_of(key).is_total(" ".join(own)) else "Total"


def _is_label(key: str, text: str) -> bool:
    kind = kind_of(key)
    return kind.fits(text) or (len(text) > 1 and kind.recognises(kind.table_label(text)))


def _whole_part(key: str, parts: list[str]) -> str | None:
    """The last part that is a label of the key. It is taken out of `parts`."""
    for place in range(len(parts) - 1, -1, -1):
        if label := next((text for text in plainer(parts[place]) if _is_label(key, text)), None):
            del parts[place]
            return label
    return None


def _within_part(key: str, parts: list[str]) -> str | None:
    """The longest run of words that is one, as in `pct_male_18_24`. It is taken out of its part."""
    for place, part in reversed(list(enumerate(parts))):
        words = list(_WORD.finditer(part[:200]))[:20]
        runs = [(first.start(), last.end()) for n, first in enumerate(words) for last in words[n:]]
        for start, end in sorted(runs, key=lambda run: run[0] - run[1]):
            text = re.sub(r"(?<!\d)_|_(?!\d)", " ", part[start:end])
            if kind_of(key).fits(text):
                parts[place : place + 1] = filter(None, [f"{part[:start]} {part[end:]}".strip(" _,/-")])
                return text
    return None


def _without_shared_words(texts: list[str]) -> list[str]:
    """Of `pct_white` and `pct_black`, white and black. Labels that are words in prose stay whole."""
    if any(" " in text or "_" not in text for text in texts) or len(set(texts)) < 2:
        return texts
    words = [text.split("_") for text in texts]
    start, end = _shared_words(words), _shared_words([each[::-1] for each in words])
    return ["_".join(each[start : len(each) - end]) or "Total" for each in words]


def _shared_words(texts: list[list[str]]) -> int:
    """How many they all start with."""
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*texts, strict=False))))
