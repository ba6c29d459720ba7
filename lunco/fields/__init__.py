"""Texture simulations: fields on the GPU that are stepped on the fixed clock."""
