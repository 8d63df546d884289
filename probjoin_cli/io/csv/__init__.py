"""Delimited text, read and written in blocks without parsing more than the keys."""
