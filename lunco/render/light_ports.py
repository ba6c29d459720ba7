"""The ports of lights."""

from __future__ import annotations

import functools
import math

import numpy as np

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.render.optics import Light
from lunco.render.scene import Array, Scene

_RADIUS = [PortSpec("light_radius", Role.SINK, "m")]
_OWN = {
    "sphere": ("lm", _RADIUS),
    "disk": ("lm", _RADIUS),
    "rect": ("lm", [PortSpec(name, Role.SINK, "m") for name in ("light_width", "light_height")]),
    "dome": ("cd/m2", []),
    # The sun is no local light: a model may read where it stands.
    "distant": (
        "lx",
        [PortSpec(name, Role.INPUT, "rad", aliases=(f"outputs:{name}",)) for name in ("sun_azimuth", "sun_elevation")],
    ),
}


@functools.cache
def _layout(kind: str, shaped: bool) -> PortLayout:
    unit, own = _OWN[kind]
    colour = PortSpec("light_color", Role.SINK, "1", "linear", (1.0,) * 3, "rgb", split=True)
    cone = [PortSpec("light_cone_angle", Role.SINK, "rad", "from the axis to the edge")] if shaped else []
    return PortLayout([PortSpec("light_intensity", Role.SINK, unit), colour, *own, *cone])


class LightPorts:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        #: The first slot of each light.
        self.slots: list[int] = []

    def declare(self, ports: PortRegistry) -> None:
        for light in self.scene.lights:
            values = [light.intensity, *light.colour, *self._further(light)]
            layout = _layout(light.kind, light.cone is not None)
            self.slots.append(ports.declare(light.path, layout, {"inputs:light_intensity": values}))

    def moving_slots(self) -> list[int]:
        """The suns' angles, which are no sinks."""
        lights = zip(self.scene.lights, self.slots, strict=True)
        return [first + n for light, first in lights if light.kind == "distant" for n in (4, 5)]

    def _further(self, light: Light) -> tuple[float, ...]:
        if light.kind != "distant":
            return light.size if light.cone is None else (*light.size, light.cone)
        x, y, z = self._to_y_up @ self.scene.nodes[light.node].world[:3, 2]
        return math.atan2(x, z), math.atan2(y, math.hypot(x, z))

    @functools.cached_property
    def _to_y_up(self) -> Array:
        return np.array([[1.0, 0, 0], self.scene.up, np.cross([1.0, 0, 0], self.scene.up)])

    def is_aimed(self, number: int, slots: Array) -> bool:
        """Whether a sun's azimuth or elevation has been changed."""
        return tuple(slots[self.slots[number] + 4 :][:2]) != self._further(self.scene.lights[number])

    def towards_sun(self, number: int, slots: Array, world: Array) -> Array:
        """Along the prim's +z, unless its azimuth or elevation has been changed."""
        light = self.scene.lights[number]
        azimuth, elevation = slots[self.slots[number] + 4 :][:2]
        if not self.is_aimed(number, slots):
            return np.asarray(world[light.node, :3, 2] / (np.linalg.norm(world[light.node, :3, 2]) or 1))
        flat = math.cos(elevation)
        return self._to_y_up.T @ [flat * math.sin(azimuth), math.sin(elevation), flat * math.cos(azimuth)]
