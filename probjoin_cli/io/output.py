"""Output that replaces its file only after complete success."""

import errno
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from probjoin_cli.errors import DataError
from probjoin_cli.io import system
from probjoin_cli.io.terminal import Screen

STDOUT, STDERR = 1, 2
_STANDARD = {"-": STDOUT, "/dev/stdout": STDOUT, "/dev/stderr": STDERR}


@contextmanager
def atomic_output(path: str) -> Iterator[IO[bytes]]:
    """`-` is stdout. A name that ends in .gz is compressed."""
    with naming_full_disk("stdout" if path == "-" else path), _opened(path) as file:
        if not path.lower().endswith(".gz"):
            yield file
            return
        from isal.igzip import IGzipFile

        with IGzipFile("", "wb", 1, file, mtime=0) as packed:
            yield cast(IO[bytes], packed)


def descriptor_named(path: str) -> int | None:
    """A file that is open already, such as cron's log, is written where it stands and never replaced."""
    if path in _STANDARD:
        return _STANDARD[path]
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,6})", path):
        return int(numbered[1])
    return next((each for each in (STDOUT, STDERR) if is_same_file(path, each)), None)


def is_same_file(one: str | Path | int, other: str | Path | int) -> bool:
    """Of paths or descriptors. Only a file on a disk counts."""
    with suppress(OSError, ValueError):
        first, second = os.stat(one), os.stat(other)  # noqa: PTH116
        return stat.S_ISREG(first.st_mode) and os.path.samestat(first, second)
    return False


def _opened(path: str) -> AbstractContextManager[IO[bytes]]:
    descriptor = descriptor_named(path)
    if descriptor == STDOUT and sys.stdout.isatty():
        return cast(IO[bytes], Screen())
    if descriptor is not None:
        with _naming(path):
            return open(descriptor, "wb", closefd=False)
    with suppress(FileNotFoundError):
        if not stat.S_ISREG(Path(path).stat().st_mode):
            return Path(path).open("wb")
    return _replacing(path)


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    target = Path(os.path.realpath(path))
    is_new = not target.exists()
    if not (is_new or os.access(target, os.W_OK)):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.tmp")
    with _naming(path):
        descriptor, is_named = system.open_draft(draft, 0o666 if is_new else 0o600)
    try:
        with os.fdopen(descriptor, "wb") as file:
            if not is_new:
                system.copy_access(target, descriptor)
            yield file
            file.flush()
            if not is_named:
                system.name_draft(descriptor, draft)
        with _naming(path):
            _put_in_place(draft, target, path)
    finally:
        draft.unlink(missing_ok=True)


def _put_in_place(draft: Path, target: Path, name: str) -> None:
    try:
        draft.replace(target)
    except OSError as error:
        if system.is_held_open(error):
            what = "it cannot be replaced, most likely because another program such as Excel has it open"
            raise DataError.at(name, what, "close it there, or write to another file") from None
        raise


@contextmanager
def _naming(path: str) -> Iterator[None]:
    """An error names what the user named, and not our draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


@contextmanager
def naming_full_disk(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = error.filename or name
        raise
