"""Writes runs to files."""

from lunco.record.table import record_csv, select

__all__ = ["record_csv", "select"]
