"""Vehicles on ray-cast wheels."""

KINDS = ("LunCoVehicleAPI", "LunCoWheelAPI")
