"""Output that replaces its file only after complete success."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

_DESCRIPTORS = Path("/proc/self/fd")


@contextmanager
def atomic_output(path: str) -> Iterator[IO[bytes]]:
    """`-` is stdout. A name that ends in .gz is compressed."""
    with naming_full_disk("stdout" if path == "-" else path), _replacing(path) as file:
        if not path.lower().endswith(".gz"):
            yield file
            return
        from isal.igzip import IGzipFile

        with IGzipFile("", "wb", 1, file, mtime=0) as packed:
            yield cast(IO[bytes], packed)


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    target = Path(path)
    if path in ("-", "/dev/stdout") or (target.exists() and not target.is_file()):
        stdout = path in ("-", "/dev/stdout")
        with open(1, "wb", closefd=False) if stdout else target.open("wb") as file:
            yield file
        return
    target = target.resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    try:
        descriptor, is_named = _open_draft(draft, 0o666 if mode is None else mode)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    try:
        with os.fdopen(descriptor, "wb") as file:
            if mode is not None:
                os.fchmod(descriptor, mode)
            yield file
            file.flush()
            if not is_named:
                _name(descriptor, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _open_draft(draft: Path, mode: int) -> tuple[int, bool]:
    """Where the system allows it the draft has no name until it is whole, so even kill -9 leaves nothing behind."""
    with suppress(OSError, AttributeError):
        if _DESCRIPTORS.is_dir():
            return os.open(draft.parent, os.O_WRONLY | os.O_TMPFILE, mode), False
    return os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), True


def _name(descriptor: int, path: Path) -> None:
    folder = os.open(_DESCRIPTORS, os.O_RDONLY)
    try:
        os.link(str(descriptor), path, src_dir_fd=folder)
    finally:
        os.close(folder)


@contextmanager
def naming_full_disk(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = error.filename or name
        raise
