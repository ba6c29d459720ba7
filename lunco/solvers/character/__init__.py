"""Upright capsules that walk."""

KINDS = ("LunCoCharacterAPI",)
