"""Stats tables, from files as publishers release them."""

from probjoin_cli.stats.folder import Given, Sources, Stats, read_defaults, read_stats, survey_stats

__all__ = ["Given", "Sources", "Stats", "read_defaults", "read_stats", "survey_stats"]
