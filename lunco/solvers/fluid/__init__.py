"""A liquid of particles, which colliders hold and which pushes them back."""

KINDS = ("LunCoFluidAPI",)
