"""Texture simulations: fields on the GPU that are stepped on the fixed clock."""

from lunco.fields.participant import Fields
from lunco.fields.read import read_fields

__all__ = ["Fields", "read_fields"]
