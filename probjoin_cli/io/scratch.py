"""Temporary files. They go where the user said, since another folder may not be meant for people's data."""

import os
import tempfile
from pathlib import Path

from probjoin_cli.errors import DataError


def scratch_folder() -> str:
    chosen = os.environ.get("TMPDIR")
    if chosen and not (Path(chosen).is_dir() and os.access(chosen, os.W_OK)):
        raise DataError(
            f"TMPDIR is {chosen}, which is no folder that can be written to", "make it, or name another"
        )
    return tempfile.gettempdir()


class Scratch(tempfile.SpooledTemporaryFile[bytes]):
    """In memory while it is small, and then in a file that has no name."""

    def rollover(self) -> None:
        scratch_folder()
        super().rollover()
