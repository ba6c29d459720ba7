"""Takes a run's ticks and events, for memory or for a file that `lunco.tables` writes."""
