"""Ropes: beads joined by links that can only pull."""

KINDS = ("LunCoRopeAPI",)
