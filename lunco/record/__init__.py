"""Writes runs to files. `video` loads the encoder, so it is imported only where one is made."""

from lunco.record.table import record_csv

__all__ = ["record_csv"]
