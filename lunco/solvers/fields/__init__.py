"""Gravity volumes, force fields, and the probes that feel them."""

KINDS = ("LunCoGravityAPI", "LunCoForceFieldAPI", "LunCoEnvironmentProbeAPI")
