"""Writes runs as videos and layers."""
