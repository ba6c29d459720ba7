"""Seas, lakes and rivers: linear waves that bodies float on."""

KINDS = ("LunCoWaterAPI", "LunCoWaterProbeAPI")
