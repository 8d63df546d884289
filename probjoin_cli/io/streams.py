"""Bytes coming in: files and pipes."""

import io
import os
import stat
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import IO

from probjoin_cli.errors import DataError
from probjoin_cli.io.output import STDOUT, is_same_file, naming_full_disk
from probjoin_cli.io.scratch import Scratch
from probjoin_cli.io.system import wait_for_input, widen_pipe

CHUNK = 1 << 20
_PATIENCE = 0.05  # seconds
_IN_MEMORY = 8 << 20


class Source:
    """A file or a pipe that can be read more than once. What a pipe gave is kept in a file with no name."""

    def __init__(self, file: IO[bytes], name: str, size: int | None) -> None:
        self.file, self.name, self.size = file, name, size
        self.position = 0
        self._start = 0 if size is None else file.tell()
        self._kept = Scratch(_IN_MEMORY) if size is None else io.BytesIO()

    @classmethod
    def of(cls, data: bytes, name: str) -> "Source":
        return cls(io.BytesIO(data), name, len(data))

    def chunks(self, again: bool = False, size: int = CHUNK) -> Iterator[bytes]:
        """Everything from the start. An empty chunk says that the pipe has nothing more for the moment."""
        self.position = 0
        replayed = self._kept if self.size is None else self.file
        replayed.seek(self._start)
        # Rows that are added meanwhile, as by `>>`, are no part of any pass.
        while chunk := replayed.read(size if self.size is None else min(size, self.size - self.position)):
            self.position += len(chunk)
            yield chunk
        if self.size is None:
            for chunk in _from_pipe(self.file, size):
                if again:
                    with naming_full_disk(f"a temporary copy of {self.name} in {tempfile.gettempdir()}"):
                        self._kept.write(chunk)
                self.position += len(chunk)
                yield chunk

    def start(self) -> bytes:
        """The first few bytes, which tell the format."""
        start = b""
        for chunk in self.chunks(again=True, size=1 << 16):
            if len(start := start + chunk) >= 8:
                break
        return start[:8]

    def close(self) -> None:
        self._kept.close()


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    if path == "-" and sys.stdin is None:
        raise DataError("stdin is closed")
    with open(0 if path == "-" else path, "rb", buffering=0, closefd=path != "-") as file:
        status = os.fstat(file.fileno())
        size = max(status.st_size - file.tell(), 0) if stat.S_ISREG(status.st_mode) else None
        source = Source(file, "stdin" if path == "-" else path, size)
        with closing(source), unchanged(source.name, [] if size is None else [file.fileno()]):
            yield source


@contextmanager
def unchanged(name: str, files: Sequence[int | str]) -> Iterator[None]:
    """Files that change while they are read give a mixed list, or an error that blames the wrong thing."""

    def marks() -> list[tuple[int, int]]:
        # What we add ourselves, as with >>, is never read.
        found = (os.stat(file) for file in files if not is_same_file(file, STDOUT))  # noqa: PTH116
        return [(status.st_size, status.st_mtime_ns) for status in found]

    before, changed = marks(), DataError.at(name, "the file was changed while it was being read", "run again")
    try:
        yield
    except Exception:
        if marks() == before:
            raise
        raise changed from None
    if marks() != before:
        raise changed


def _from_pipe(file: IO[bytes], size: int) -> Iterator[bytes]:
    """Whole chunks while data flows, and whatever there is when it pauses."""
    widen_pipe(file, CHUNK)
    parts: list[bytes] = []
    missing = size
    while True:
        if not wait_for_input(file, _PATIENCE):
            yield from [b"".join(parts), b""]
            parts, missing = [], size
            wait_for_input(file, None)
        part = file.read(missing)
        parts.append(part)
        missing -= len(part)
        if not (part and missing):
            yield b"".join(parts)
            parts, missing = [], size
        if not part:
            return
