"""Writes runs to files."""

from lunco.record.table import record_csv

__all__ = ["record_csv"]
