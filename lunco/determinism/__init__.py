"""Runs a stage in several processes, in ways that should not matter, and finds where the runs first differ."""
