"""Runs a stage many times over grids and random samples. Nothing is imported here, so that workers start early."""
