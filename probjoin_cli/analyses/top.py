"""The people with the best scores, overall or in each group, in memory that does not grow with the list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probjoin_cli.analyses.groups import MOST_GROUPS, Groups
from probjoin_cli.core.arrays import Floats, Ints, Words
from probjoin_cli.errors import Option, UsageError
from probjoin_cli.io.people import Appended, Batch, Choices
from probjoin_cli.io.writing import refuse_clashes
from probjoin_cli.scoring.findings import Findings
from probjoin_cli.scoring.scorer import Scorer

_FEWEST_MERGED = 1 << 14


@dataclass(frozen=True)
class Choice:
    """Whom to pick."""

    n: int
    by: Sequence[str] = ()
    lowest: bool = False
    class_: str | None = None
    skip_known: bool = False
    seed: int = 0


@dataclass(frozen=True)
class _Candidates:
    groups: Ints
    merits: Floats
    lots: Words
    """Among equal merits, the lowest comes first."""
    kept: NDArray[Any]
    """What the list needs to give these rows again."""

    def __getitem__(self, rows: Any) -> "_Candidates":
        return _Candidates(*(each[rows] for each in vars(self).values()))


class Top:
    """Reads the list once. `people` are those who were picked: group by group, the best first."""

    def __init__(
        self, findings: Findings, choice: Choice, explain: bool = False, interval: float | None = None
    ) -> None:
        job = findings.run.job
        if choice.n < 1:
            raise UsageError((Option("n"), " must be 1 or more"))
        if choice.skip_known and job.matcher.known is None:
            raise UsageError(
                (Option("skip_known"), " needs the column of known outcomes"),
                ("name it with ", Option("known")),
            )
        self._job, self._tally, self._choice = job, findings.tallies[job], choice
        self._class = job.model.class_named(choice.class_)
        self._groups = Groups(job.people, choice.by)
        # Those who are picked are scored again for their columns, and must not be counted again.
        self._scorer = Scorer(Findings(findings.run), explain, interval)
        rank = (job.settings.prefix or "") + "rank"
        refuse_clashes(job.people.header, [*self._scorer.names, rank], job.people.name)

        self._cut = np.full(MOST_GROUPS + 1, -np.inf), np.zeros(MOST_GROUPS + 1, np.uint64)
        """By group, the merit and the lot of the last who is in so far."""
        self._runners_up = np.full(MOST_GROUPS + 1, -np.inf), np.zeros(MOST_GROUPS + 1, np.int64)
        """By group, the best merit among those who are out, and how many have it."""
        best = self._read()
        places = np.zeros(len(self._groups), np.intp)
        peopled = np.unique(best.groups).tolist()
        places[self._groups.in_order(peopled)] = range(len(peopled))
        best = best[np.argsort(places[best.groups], kind="stable")]
        self.kept, self._ranks = best.kept, _ranks(best.groups)
        self._numbers = tuple(range(1, int(self._ranks.max(initial=0)) + 2))
        self.empty = {**self._scorer.empty, rank: Choices(self._ranks[:0], self._numbers)}
        self.people = job.people.only(best.kept)
        self.summary = self._summary(best)

    def __call__(self, batch: Any) -> list[Appended]:
        """The columns of a batch of `people`."""
        return [*self._scorer(batch), Choices(self._ranks[batch.rows.start : batch.rows.stop], self._numbers)]

    def _read(self) -> _Candidates:
        people = self._job.people
        parts = [_Candidates(np.empty(0, np.intp), np.empty(0), np.empty(0, np.uint64), np.empty(0, object))]
        waiting = 0
        for candidates, losers in people.map(self._candidates, range(len(people.header))):
            self._note_out(*losers)
            parts.append(candidates)
            waiting += len(candidates.groups)
            if waiting > min(max(len(parts[0].groups), _FEWEST_MERGED), self._choice.n * len(self._groups)):
                parts, waiting = [self._best_of(parts)], 0
        return self._best_of(parts)

    def _candidates(self, batch: Batch) -> tuple[_Candidates, tuple[Ints, Floats]]:
        """Those of a batch who beat the cut so far, and the groups and merits of those who only tie with it."""
        evidence, matched = self._tally.count(batch)
        model, choice, (cut_merits, cut_lots) = self._job.model, self._choice, self._cut
        merits = model.with_known(model.score(evidence), matched)[:, self._class] * (
            -1 if choice.lowest else 1
        )
        groups = self._groups.of(batch)[slice(None) if matched.rows is None else matched.rows]
        is_in = merits >= cut_merits.take(groups)
        if choice.skip_known and matched.outcomes is not None:
            is_in &= matched.outcomes < 0
        places = np.flatnonzero(is_in)
        if not self._groups.places and len(places) > choice.n:
            places = places[merits[places] >= np.partition(merits[places], -choice.n)[-choice.n]]
        rows, groups, merits = (
            places if matched.rows is None else matched.rows[places],
            groups[places],
            merits[places],
        )
        lots = _mixed(batch.fingerprints(rows), choice.seed)
        loses = (merits == cut_merits.take(groups)) & (lots >= cut_lots.take(groups))
        wins = ~loses
        return _Candidates(groups[wins], merits[wins], lots[wins], batch.kept(rows[wins])), (
            groups[loses],
            merits[loses],
        )

    def _best_of(self, parts: Sequence[_Candidates]) -> _Candidates:
        found = _Candidates(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
        order = _best_first(found)
        ranks = _ranks(found.groups[order])
        out, last = order[ranks >= self._choice.n], order[ranks == self._choice.n - 1]
        self._note_out(found.groups[out], found.merits[out])
        # Workers must see a merit with its own lot, so both are replaced at once.
        merits, lots = (each.copy() for each in self._cut)
        merits[found.groups[last]], lots[found.groups[last]] = found.merits[last], found.lots[last]
        self._cut = merits, lots
        return found[order[ranks < self._choice.n]]

    def _note_out(self, groups: Ints, merits: Floats) -> None:
        best, counts = self._runners_up
        counts[groups[merits > best[groups]]] = 0
        np.maximum.at(best, groups, merits)
        np.add.at(counts, groups[merits == best[groups]], 1)

    def _summary(self, best: _Candidates) -> dict[str, int]:
        merits, counts = self._runners_up
        is_tied = best.merits == merits[best.groups]
        picked, left_out = int(is_tied.sum()), int(counts[np.unique(best.groups[is_tied])].sum())
        return {"picked": len(best.groups), "tied_at_the_cut": picked + left_out, "picked_by_lot": picked}


def _best_first(found: _Candidates) -> Ints:
    """By group, merit and lot. numpy sorts distinct numbers several times faster than it sorts stably."""
    order, places = np.argsort(found.lots), np.arange(len(found.lots))
    for key in (np.unique(-found.merits, return_inverse=True)[1], found.groups):
        order = order[np.sort(key[order] * len(places) + places) % max(len(places), 1)]
    return order


def _ranks(groups: Ints) -> Ints:
    """From 0 within each run of one group."""
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    return np.arange(len(groups)) - np.repeat(starts, np.diff(starts, append=len(groups)))


def _mixed(prints: Words, seed: int) -> Words:
    """Rows that differ only in an id get unrelated lots."""
    lots = prints + np.uint64(seed * 0x9E3779B97F4A7C15 % 2**64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        lots ^= lots >> np.uint64(31)
        lots *= np.uint64(factor)
    return lots ^ lots >> np.uint64(31)
