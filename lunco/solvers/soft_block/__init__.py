"""Soft blocks: boxes of elastic tetrahedra."""

KINDS = ("LunCoSoftBlockAPI",)
