"""Parquet files and data frames."""
