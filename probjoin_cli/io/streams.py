"""Bytes coming in: files and pipes, gzip, and text encodings."""

import codecs
import io
import os
import select
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import IO

from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.io.output import naming_full_disk

CHUNK = 1 << 20
_PATIENCE = 0.05  # seconds
_IN_MEMORY = 8 << 20
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_ARCHIVES = {b"PK\3\4": "zip", b"BZh91AY": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}


class UnreadableError(DataError):
    """Raised where only bytes are known; whoever counts the lines adds the place."""


class Source:
    """A file or a pipe that can be read more than once. What a pipe gave is kept in a file with no name."""

    def __init__(self, file: IO[bytes], name: str, size: int | None) -> None:
        self.file, self.name, self.size = file, name, size
        self.position = 0
        self._written = self._last_written()
        self._start = 0 if size is None else file.tell()
        self._kept = tempfile.SpooledTemporaryFile(_IN_MEMORY) if size is None else io.BytesIO()  # noqa: SIM115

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
                yield chunk

    def start(self) -> bytes:
        """The first few bytes, which tell the format."""
        start = b""
        for chunk in self.chunks(again=True, size=1 << 16):
            if len(start := start + chunk) >= 8:
                break
        return start[:8]

    def has_changed(self) -> bool:
        return self._last_written() != self._written

    def _last_written(self) -> int | None:
        return (
            None
            if self.size is None or isinstance(self.file, io.BytesIO)
            else os.fstat(self.file.fileno()).st_mtime_ns
        )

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
        try:
            yield source
        finally:
            source.close()


def _from_pipe(file: IO[bytes], size: int) -> Iterator[bytes]:
    """Whole chunks while data flows, and whatever there is when it pauses."""
    import fcntl

    with suppress(OSError, AttributeError):
        fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, CHUNK)
    parts: list[bytes] = []
    missing = size
    while True:
        if not select.select([file], [], [], _PATIENCE)[0]:
            yield from [b"".join(parts), b""]
            parts, missing = [], size
            select.select([file], [], [])
        part = file.read(missing)
        parts.append(part)
        missing -= len(part)
        if not (part and missing):
            yield b"".join(parts)
            parts, missing = [], size
        if not part:
            return


def text_chunks(
    source: Source, encoding: str | None, again: bool = False, size: int = CHUNK
) -> Iterator[bytes]:
    """The source's text as UTF-8, without a byte-order mark."""
    start = source.start()
    for magic, form in _ARCHIVES.items():
        if start.startswith(magic):
            raise DataError.at(source.name, f"this is a {form} archive", "unpack it first, or use gzip")
    chunks = source.chunks(again, size)
    texts = _as_utf8(_gunzipped(chunks, size) if start.startswith(b"\x1f\x8b") else chunks, encoding)
    return chain([next(filter(None, texts), b"").removeprefix(codecs.BOM_UTF8)], texts)


def read_text(path: str, encoding: str | None = None) -> str:
    with open_source(path) as source:
        try:
            return b"".join(text_chunks(source, encoding)).decode()
        except UnreadableError as error:
            raise error.but(place=source.name) from None


def _gunzipped(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    from isal import isal_zlib

    member = isal_zlib.decompressobj(31)
    try:
        for chunk in chunks:
            text = b""
            if not chunk:
                yield chunk
            while chunk or len(text) == size:
                if member.eof:
                    if not chunk.strip(b"\0"):
                        break
                    member = isal_zlib.decompressobj(31)
                if text := member.decompress(chunk, size):
                    yield text
                chunk = member.unused_data if member.eof else member.unconsumed_tail
    except isal_zlib.error:  # type: ignore[misc]
        raise UnreadableError("the gzip data is damaged; copy or download it again") from None
    if not member.eof:
        raise UnreadableError("the gzip data is truncated; copy or download it again")


def _as_utf8(chunks: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    """The encoding is left open for as long as the text is ASCII, which it may be for millions of rows."""
    decoder = _decoder(encoding) if encoding else None
    for chunk in chunks:
        if not chunk or (decoder is None and chunk.isascii() and b"\0" not in chunk[:2]):
            yield chunk
            continue
        if decoder is None:
            decoder = _decoder(encoding := _encoding_of(chunk))
        try:
            text = decoder.decode(chunk)
            yield chunk if encoding == "utf-8" else text.encode()
        except UnicodeError as error:
            # The text before the fault is passed on, so that the fault gets its line.
            good = chunk[: getattr(error, "start", 0)]
            yield good if encoding == "utf-8" else good.decode(str(encoding), "ignore").encode()
            raise UnreadableError(
                f"this is not {encoding} text", ("name the encoding with ", Option("encoding"))
            ) from None
    if decoder is not None and decoder.getstate()[0]:
        raise UnreadableError(f"the {encoding} text ends in the middle of a character")


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        b"a".decode(encoding, "ignore")
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, UnicodeError):
        raise UsageError(
            (Option("encoding"), f": {encoding!r} is unknown"), "try utf-8, cp1252 or utf-16"
        ) from None


def _encoding_of(chunk: bytes) -> str:
    with suppress(UnicodeDecodeError):
        if "\0" not in _decoder("utf-8").decode(chunk)[:2]:
            return "utf-8"
    from charset_normalizer import from_bytes

    best = from_bytes(chunk, cp_isolation=_WIDE if b"\0" in chunk[:8] else ["cp1252"], threshold=0.5).best()
    return best.encoding if best else "utf-8"
