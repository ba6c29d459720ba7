"""The files of a recording: CSV or Parquet, with a manifest and the events beside it."""
