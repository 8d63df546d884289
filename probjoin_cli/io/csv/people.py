"""People in a delimited file. Only the key columns are ever parsed; each row's own bytes are written back."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from copy import copy
from typing import Any

from numpy.typing import NDArray

from probjoin_cli.errors import DataError
from probjoin_cli.io.csv.batch import CsvBatch
from probjoin_cli.io.csv.blocks import Block, cut_blocks, padded, whole_rows, with_last_break
from probjoin_cli.io.csv.dialect import HEAD_LINES, LONGEST_ROW, Dialect, find_dialect, top_rows
from probjoin_cli.io.csv.heading import BearsOut, Expected
from probjoin_cli.io.csv.replay import Note, Notebook, ReplayedBatch
from probjoin_cli.io.interning import Interner, Interners
from probjoin_cli.io.people import TOP_ROWS, Batch, People, Progress, Result
from probjoin_cli.io.streams import Source
from probjoin_cli.io.text import UnreadableError, text_chunks
from probjoin_cli.io.threads import in_order

ROWS_PER_BATCH = 55_000
SMALLEST_BLOCK, LARGEST_BLOCK = 1 << 14, 4 << 20
_HEAD_BYTES = 1 << 16


class CsvPeople(People):
    def __init__(
        self,
        source: Source,
        delimiter: str | None,
        encoding: str | None,
        names: Sequence[str] | None,
        expected: Expected,
        progress: Progress,
        bears_out: BearsOut = lambda name, values: False,
    ) -> None:
        self._source, self._encoding, self._progress = source, encoding, progress
        self.name = source.name

        def dialect_of(head: bytes) -> Dialect:
            return find_dialect(head, self.name, delimiter, names, expected, bears_out)

        def starts_plainly(head: bytes) -> bool:
            """A pipe that pauses after a plain header and a row is not waited for."""
            lines = head.splitlines()
            if len(lines) < 2 or not lines[0].strip():
                return False
            dialect = dialect_of(head)
            widths = {line.count(dialect.delimiter.encode()) + 1 for line in lines[:2]}
            return (
                dialect.lines_above <= 1
                and widths == {len(dialect.header)}
                and all(dialect.header)
                and any(map(expected, dialect.header))
            )

        head = read_head(source, encoding, starts_plainly)
        self.dialect = dialect_of(head)
        self.header, self.shows_header = self.dialect.header, self.dialect.shows_header
        self.readers: dict[int, Callable[[str], Any]] = {}
        """For the columns that were not text in a workbook."""
        self.batch_rows = ROWS_PER_BATCH
        self._line_bytes = len(head) / max(len(head.splitlines()), 1)
        self.is_pipe = source.size is None
        self._top = top_rows(head, self.dialect)
        self._notebook: Notebook | None = None
        self._interners: Interners = defaultdict(Interner)
        self._kept: NDArray[Any] | None = None

    def top(self, place: int) -> list[str]:
        return [row[place] for row in self._top]

    def map(
        self, work: Callable[[Batch], Result], columns: Sequence[int], *, again: bool = False
    ) -> Iterator[Result]:
        if self._kept is not None:
            yield from in_order(work, self._kept_batches(self._kept))
            return
        source = self._source
        size = min(max(int(self.batch_rows * self._line_bytes), SMALLEST_BLOCK), LARGEST_BLOCK)
        chunks = text_chunks(source, self._encoding, again, size)
        for results in self._replay(work, chunks) if self._notebook else self._parse(work, chunks, again):
            self._progress(source.position / source.size if source.size else None)
            yield from results

    def values(self, batch: Batch, place: int) -> list[Any]:
        texts = super().values(batch, place)
        if (read := self.readers.get(place)) is None:
            return texts
        return [text if text[:1] in ("", "#") else read(text) for text in texts]

    def only(self, kept: NDArray[Any]) -> "CsvPeople":
        some = copy(self)
        some._kept = kept
        return some

    def close(self) -> None:
        if self._notebook:
            self._notebook.close()

    def _kept_batches(self, kept: NDArray[Any]) -> Iterator[CsvBatch]:
        for start in range(0, len(kept), self.batch_rows):
            rows = range(start, min(start + self.batch_rows, len(kept)))
            text = b"\n".join(kept[rows.start : rows.stop]) + b"\n"
            block = whole_rows(padded([text], len(text)), len(text), self.dialect, self.name, 1)
            batch = CsvBatch(block, self.dialect, self._interners)
            batch.rows = rows
            yield batch

    def _parse(
        self, work: Callable[[Batch], Result], chunks: Iterator[bytes], again: bool
    ) -> Iterator[list[Result]]:
        def on_block(block: Block) -> tuple[list[Result], str | None, Note | None]:
            batch = CsvBatch(block, self.dialect, self._interners)
            results, total_row = ([work(batch)], batch.total_row()) if len(batch) else ([], None)
            return results, total_row, batch.note() if again else None

        last_total = None
        with ExitStack() as unfinished:
            notebook = unfinished.enter_context(closing(Notebook()))
            for results, total_row, note in in_order(on_block, cut_blocks(chunks, self.dialect, self.name)):
                last_total = total_row if results else last_total
                if note:
                    notebook.add(note)
                yield results
            if last_total:
                raise DataError.at(last_total, "the last row is a total of the others", "remove it")
            if again and notebook.is_whole:
                self.close()
                self._notebook = notebook
                unfinished.pop_all()

    def _replay(self, work: Callable[[Batch], Result], chunks: Iterator[bytes]) -> Iterator[list[Result]]:
        def on_block(block: tuple[bytes, Note]) -> list[Result]:
            text, note = block

            def parse() -> CsvBatch:
                rows = whole_rows(text, note.size, self.dialect, self.name, note.first_line)
                return CsvBatch(rows, self.dialect, self._interners)

            return [work(ReplayedBatch(text, note, parse))] if note.rows else []

        assert self._notebook is not None
        yield from in_order(
            on_block, self._notebook.blocks(with_last_break(chunks), self.dialect.bytes_above, self.name)
        )


def read_head(
    source: Source, encoding: str | None, is_enough: Callable[[bytes], bool] = lambda head: False
) -> bytes:
    """The first whole lines. A fault further down is left for the pass to find."""
    head, breaks = bytearray(), 0

    def whole_lines() -> bytes:
        return bytes(head[: max(head.rfind(b"\n"), head.rfind(b"\r", 0, -1)) + 1])

    try:
        for chunk in text_chunks(source, encoding, again=True, size=_HEAD_BYTES):
            head += chunk
            breaks += max(chunk.count(b"\n"), chunk.count(b"\r"))
            if (
                len(head) > LONGEST_ROW
                or breaks > HEAD_LINES + TOP_ROWS
                or (not chunk and is_enough(whole_lines()))
            ):
                break
        else:
            return bytes(head)
    except UnreadableError as error:
        if breaks < 2:
            raise error.but(place=f"{source.name}:{breaks + 1}") from None
    if not breaks:
        raise DataError.at(
            f"{source.name}:1", f"this line is longer than the limit of {LONGEST_ROW >> 20} MiB"
        )
    return whole_lines()
