"""How the command spells an option that a message mentions."""

import shlex
from collections.abc import Mapping
from typing import Any

from probjoin_cli.errors import Option
from probjoin_cli.options import OPTIONS


def flag_of(name: str) -> str:
    singular = OPTIONS[name].singular if name in OPTIONS else None
    return {"output": "-o", "n": "-n"}.get(name) or "--" + (singular or name).rstrip("_").replace("_", "-")


def as_flag(option: Option) -> str:
    """So that it can be pasted into a shell."""
    if option.value is None:
        return flag_of(option.name)

    def typed(value: Any) -> str:
        return OPTIONS[option.name].blank.rpartition("=")[2] if value is ... else str(value)

    def pair(name: str, value: Any) -> str:
        if isinstance(value, Mapping):
            return ",".join(f"{name}:{pair(*each)}" for each in value.items())
        return f"{name}={typed(value)}"

    if isinstance(option.value, Mapping):
        text = ",".join(pair(*each) for each in option.value.items())
    else:
        text = typed(option.value)
    return f"{flag_of(option.name)} {shlex.quote(text)}"
