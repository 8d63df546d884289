"""Running the installed command on a list."""

import io
import subprocess
import sys
from pathlib import Path

import pandas as pd

COMMAND = Path(sys.executable).with_name("probjoin")


class RefusalError(Exception):
    """The command found the data unfit."""


def probjoin(command: str, people: pd.DataFrame, *options: object) -> pd.DataFrame | None:
    """The CSV that it prints, if any."""
    done = subprocess.run(
        [COMMAND, command, "-", "-q", *map(str, options)],
        input=people.to_csv(index=False),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise (RefusalError if done.stderr.startswith("probjoin: error") else RuntimeError)(done.stderr)
    if not done.stdout:
        return None
    return pd.read_csv(io.StringIO(done.stdout), dtype=dict.fromkeys(people, str), keep_default_na=False)
