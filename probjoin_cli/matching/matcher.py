"""A list's header bound to the tables and to the column of known outcomes."""

from collections.abc import Sequence

from probjoin_cli.core.arrays import Ints
from probjoin_cli.core.tables import Table
from probjoin_cli.io.people import Batch
from probjoin_cli.matching.columns import Matching
from probjoin_cli.matching.join import Join
from probjoin_cli.matching.known import Known


class Matcher:
    def __init__(
        self, tables: Sequence[Table], header: Sequence[str], matching: Matching, known: Known | None
    ) -> None:
        self.tables, self.matching, self.known = tables, matching, known
        self.join = Join(tables, header, matching)
        self.columns = sorted({*self.join.columns, *([known.column] if known else [])})
        """The places in the header that a pass must read."""

    def __call__(self, batch: Batch) -> tuple[Ints, Ints | None]:
        """Each person's cells, (tables, rows), and their class or -1 if there is a column of known outcomes."""
        return self.join.cells(batch), self.known.outcomes(batch) if self.known else None
