"""Cloth: an elastic membrane that feels wind and can tear."""

KINDS = ("LunCoClothAPI",)
