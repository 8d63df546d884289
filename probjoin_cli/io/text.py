"""The text in a file or pipe, whatever its compression and encoding."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.io.streams import CHUNK, Source, open_source

_GZIP = b"\x1f\x8b"
# Real tables shrink to a fiftieth at most.
_MOST_SHRUNK, _ALWAYS_ALLOWED = 200, 64 << 20
_LATIN = re.compile("[\xa0-\u017f\u2010-\u20ac]")
_MARKUP = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)\b", re.I)
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_ARCHIVES = {b"PK\3\4": "zip", b"BZh91AY": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}


class UnreadableError(DataError):
    """Raised where only bytes are known; whoever counts the lines adds the place."""


def text_chunks(
    source: Source, encoding: str | None, again: bool = False, size: int = CHUNK
) -> Iterator[bytes]:
    """The source's text as UTF-8, without a byte-order mark."""
    chunks = source.chunks(again, size)
    is_packed = source.start().startswith(_GZIP)
    texts = _as_utf8(_only_text(_gunzipped(chunks, size) if is_packed else chunks, source.name), encoding)
    return chain([next(filter(None, texts), b"").removeprefix(codecs.BOM_UTF8)], texts)


def _only_text(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    start = next(filter(None, chunks), b"")
    for magic, form in _ARCHIVES.items():
        if start.startswith(magic):
            raise DataError.at(name, f"this is a {form} archive", "unpack it first")
    if _MARKUP.match(start):
        raise DataError.at(
            name, "this is a web page or XML", "open it in a spreadsheet, and save it as CSV or xlsx"
        )
    return chain([start], chunks)


def read_text(path: str, most: int, encoding: str | None = None) -> str:
    with open_source(path) as source:
        refuse_larger(source, most)
        try:
            return b"".join(text_chunks(source, encoding)).decode()
        except UnreadableError as error:
            raise error.but(place=source.name) from None


def refuse_larger(source: Source, most: int) -> None:
    """Of a file that is to be held in memory. What gzip or a pipe gives is counted, and not yet held."""
    is_packed = source.start().startswith(_GZIP)
    if source.size is not None and not is_packed:
        refuse_expanded(source.name, source.size, source.size, most)
        return
    chunks, size = source.chunks(again=True), 0
    try:
        for chunk in _gunzipped(chunks, CHUNK) if is_packed else chunks:
            size += len(chunk)
            refuse_expanded(source.name, source.size or source.position, size, most)
    except UnreadableError as error:
        raise error.but(place=source.name) from None


def refuse_expanded(name: str, packed: int, size: int, most: int) -> None:
    if size > most:
        unpacked = " once unpacked" if size > packed else ""
        raise DataError.at(name, f"the limit for this kind of file is {most >> 20:,} MiB{unpacked}")
    if size > max(_MOST_SHRUNK * packed, _ALWAYS_ALLOWED):
        raise DataError.at(name, f"it unpacks to more than {_MOST_SHRUNK} times its size, which is the limit")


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
    is_named, decoder = bool(encoding), _decoder(encoding) if encoding else None
    for chunk in chunks:
        if not chunk or (decoder is None and chunk.isascii() and b"\0" not in chunk[:2]):
            yield chunk
            continue
        # One stray byte must not garble the accents of UTF-8 after it, most of which start with C3.
        if decoder is None or (encoding == "cp1252" and not is_named and b"\xc3" in chunk):
            decoder = _decoder(encoding := _encoding_of(chunk))
        try:
            text = decoder.decode(chunk)
            yield chunk if encoding == "utf-8" else text.encode()
        except UnicodeError as error:
            # The text before the fault is passed on, so that the fault gets its line.
            good = chunk[: getattr(error, "start", 0)]
            yield good if encoding == "utf-8" else good.decode(str(encoding), "ignore").encode()
            raise UnreadableError(
                f"this is not {encoding} text",
                ("mend that, or name the encoding as in ", Option("encoding", "cp1252")),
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
    text, read = codecs.utf_8_decode(chunk, "ignore", False)
    valid = len(text.encode())
    # Two letters of Windows-1252 may make one of UTF-8 by chance, but hardly a Latin one.
    is_utf8 = valid - len(text) >= 3 * (read - valid) or _LATIN.search(text)
    if is_utf8 and b"\0" not in chunk[:4]:
        return "utf-8"
    from charset_normalizer import from_bytes

    best = from_bytes(chunk, cp_isolation=_WIDE if b"\0" in chunk[:8] else ["cp1252"], threshold=0.5).best()
    return best.encoding if best else "utf-8"
