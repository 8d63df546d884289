"""Finding each person's cell in each table."""

from probjoin_cli.matching.columns import Matching, available_keys, refuse_unused, settle_dates
from probjoin_cli.matching.join import Join, Misses

__all__ = ["Join", "Matching", "Misses", "available_keys", "refuse_unused", "settle_dates"]
