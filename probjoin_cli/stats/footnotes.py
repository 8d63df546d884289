"""The marks that publishers put on labels and headers."""

import re
from collections.abc import Iterator

SUPERSCRIPTS = re.compile(r"(?<=\S) ?[⁰¹²³⁴-⁹ᵃ-ᵛʰ-ʸᶜᶠ⁽⁾]+(?:[, ]+[⁰¹²³⁴-⁹]+)*")
_MARK = re.compile(
    r"\s*(?:[*†‡§¶#^]+|\\[\d,]+\\|\[(?:notes? ?)?[\w, ]{1,8}\]|\((?:\d{1,2}(?:, ?\d{1,2})*|[a-z])\)|\d{1,2}/"
    r"|(?:\. ?){2,}|…+)$",
    re.I,
)
_NUMBER = re.compile(r"(?:(?<=[^\W\d_])|(?<=[+)])|(?<=\S) )\d{1,2}(?:[, ]+\d{1,2})*$")
_INDENT = re.compile(r"^\.+(?=[^\W\d])|^\.{2,}")
_LONGEST_LABEL = 300


def without_marks(text: str) -> str:
    """Without what can only be a footnote's mark, or the dots that lead to the figures."""
    if len(text) > _LONGEST_LABEL:
        return text
    text = _INDENT.sub("", SUPERSCRIPTS.sub("", text)).strip()
    while (mark := _MARK.search(text)) and mark.start():
        text = text[: mark.start()]
    return text


def footnote_number(text: str) -> tuple[str, str]:
    """A label and the digits that end it, which may be a footnote's or its own."""
    found = _NUMBER.search(text)
    return (text[: found.start()], found[0].strip()) if found else (text, "")


def plainer(text: str) -> Iterator[str]:
    """What a label may be once its decoration is gone, the surest first."""
    yield (text := without_marks(text))
    yield footnote_number(text)[0]
    # `Sex: Male`, `Y15-24: From 15 to 24 years`, `Alabama (AL)`
    if re.search("[:(]", text):
        yield from filter(
            None, [text.rpartition(":")[2].strip(), *re.split(r"\s*[:(]", text, maxsplit=1)[:1]]
        )
