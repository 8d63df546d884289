"""Text on its way to a terminal, which must not take any of it for a command."""

import io
import re
import sys
from typing import Any

_CONTROL = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"


def printable(text: str, with_tabs: bool = False) -> str:
    return re.sub(
        f"[{_CONTROL}]" if with_tabs else f"[\t{_CONTROL}]", lambda match: repr(match[0])[1:-1], text
    )


class Screen(io.RawIOBase):
    """Takes whole characters of UTF-8. Python's own stdout shows them rightly on a console of any code page."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        sys.stdout.write(printable(bytes(data).decode(errors="replace"), with_tabs=True))
        sys.stdout.flush()
        return len(data)
