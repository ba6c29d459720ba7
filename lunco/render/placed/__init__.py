"""Draws what a `Placer` moves, from its rows on the device. Only `sources` is imported where nothing is drawn."""
