"""A stats file that is open. However many tables it feeds, its body is read once."""

import hashlib
from collections.abc import Hashable, Iterable

from probjoin_cli.io.csv.heading import Expected
from probjoin_cli.io.opening import is_parquet
from probjoin_cli.io.people import People
from probjoin_cli.io.streams import Source
from probjoin_cli.stats.account import Account
from probjoin_cli.stats.body import sheet_of_columns, sheet_of_records
from probjoin_cli.stats.header_rows import find_header
from probjoin_cli.stats.records import Records, read_records
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import Spec


class TableFile:
    def __init__(self, source: Source | People) -> None:
        self._source, self.name = source, source.name
        self.sha256 = _hash(source.chunks(again=True)) if isinstance(source, Source) else ""
        self._worksheets: dict[str | None, Records] = {}
        self._sheets: dict[Hashable, tuple[Sheet, Account]] = {}

    def sheet(self, spec: Spec, expected: Expected) -> tuple[Sheet, Account]:
        """With an account of its own, which starts with what was set aside in reading it."""
        if isinstance(source := self._source, People) or is_parquet(source):
            return self._of_columns(spec), Account(self.name)
        records = self._worksheets.get(spec.sheet) or read_records(source, spec, expected)
        if records.worksheet:
            self._worksheets[spec.sheet] = records
        header = find_header(records, spec.header_row, expected, self.name)
        way = spec.sheet, spec.encoding, records.delimiter, spec.last_row, *header.lines
        if way not in self._sheets:
            account = Account(self.name)
            self._sheets[way] = sheet_of_records(records, header, spec, expected, account), account
        sheet, account = self._sheets[way]
        return sheet, Account(self.name, {}, list(account.set_aside), list(account.warnings))

    def _of_columns(self, spec: Spec) -> Sheet:
        way = spec.header_row in (None, 1), spec.last_row
        if way not in self._sheets:
            table = self._source
            if isinstance(table, Source):
                from probjoin_cli.io.arrow.parquet import parquet_people

                table = parquet_people(table, lambda share: None)
            self._sheets[way] = sheet_of_columns(table, spec), Account(self.name)
        sheet = self._sheets[way][0]
        self.sha256 = self.sha256 or _hash(
            repr(each.texts).encode() + each.codes.tobytes() for each in sheet.columns
        )
        return sheet


def _hash(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()
