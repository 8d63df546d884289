"""Workbooks in and out."""

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
