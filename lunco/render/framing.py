"""Where a picture is taken from, and how bright it is."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lunco.errors import refusal
from lunco.render.extents import Extents
from lunco.render.optics import BLOOM
from lunco.render.panoramas import mean_level
from lunco.render.scene import Array, Scene
from lunco.render.sinks import Sinks
from lunco.text import suggest

#: Right, up and towards the viewer: where an automatic view looks from.
THREE_QUARTERS = (0.5, 0.4, 1.0)
_HALF_ANGLE = math.radians(17)  # of the narrower side of an automatic view
_ROOM_LUX = 100.0


@dataclass(frozen=True)
class View:
    """Looks along −z of `pose`, with +y up. The picture's width is fixed, and its height follows."""

    pose: Array
    half_width: float
    orthographic: bool
    near: float
    far: float
    exposure: float
    #: The share of the light above white that spreads.
    bloom: float = BLOOM

    def projection(self, aspect: float) -> Array:
        """Depth runs from 1 at the near plane to 0 at the far one, which suits floating point."""
        near, far = self.near, self.far
        matrix = np.diag([1 / self.half_width, aspect / self.half_width, 0.0, 0.0])
        if self.orthographic:
            matrix[2:, 2:] = [[1 / (far - near), far / (far - near)], [0, 1]]
        else:
            matrix[2:, 2:] = [[near / (far - near), near / (1 - near / far)], [-1, 0]]
        return matrix


def view_from(sinks: Sinks, slots: Array, path: str | None, aspect: float) -> View:
    """Through the camera at `path`, else through the first camera, else framing the scene."""
    scene = sinks.scene
    if (path := scene.first_camera if path is None else path) is not None:
        return look_through(scene, sinks.world_matrices(slots), path)
    # Where things started and where they are now, so that movement shows as movement.
    subjects = (extents := Extents(sinks)).subjects(slots)
    return frame(scene, np.vstack([extents.authored(subjects), extents.corners(slots, subjects)]), aspect)


def look_through(scene: Scene, world: Array, path: str) -> View:
    cameras = {camera.path: camera for camera in scene.cameras}
    if path not in cameras:
        raise refusal(f"there is no camera {path}", suggest(path, cameras, "The stage has no Camera prim."))
    camera = cameras[path]
    left, _, right = np.linalg.svd(world[camera.node, :3, :3])
    pose = world[camera.node].copy()
    pose[:3, :3] = left @ right @ camera.turn
    exposure = _automatic_exposure(scene) if camera.exposure is None else camera.exposure
    return View(pose, camera.half_width, camera.orthographic, camera.near, camera.far, exposure, camera.bloom)


def frame(scene: Scene, points: Array, aspect: float, side: Sequence[float] = THREE_QUARTERS) -> View:
    """A view that holds all the points, from a `side` given as right, up and front."""
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(3), np.zeros(3))
    radius = float(np.linalg.norm(high - low)) / 2 or 1.0
    back = np.array([[1.0, 0, 0], scene.up, np.cross([1.0, 0, 0], scene.up)]).T @ side
    back /= np.linalg.norm(back)
    right = np.cross(scene.up, back) / np.linalg.norm(np.cross(scene.up, back))
    pose = np.eye(4)
    pose[:3] = np.column_stack(
        [right, np.cross(back, right), back, (low + high) / 2 + back * radius / math.sin(_HALF_ANGLE)]
    )
    half_width = math.tan(_HALF_ANGLE) * max(aspect, 1)
    return View(pose, half_width, False, radius / 100, radius * 1e6, _automatic_exposure(scene))


def _automatic_exposure(scene: Scene) -> float:
    """White that faces the lights as authored comes out white. Wires play no part, so a driven light shows."""
    lights = [light for light in scene.lights if light.visible]
    lux = sum(light.intensity for light in lights if light.kind == "distant")
    for dome in (light for light in lights if light.kind == "dome"):
        lux += math.pi * dome.intensity * (mean_level(dome.texture) if dome.texture else 1)
    if not lux and scene.gprims:
        centre = scene.places.mean(axis=0)
        for light in lights:
            distance = float(np.linalg.norm(scene.nodes[light.node].world[:3, 3] - centre))
            candela = light.intensity / (4 * math.pi if light.kind == "sphere" else math.pi)
            lux += candela / max(distance, *light.size, 0.1) ** 2
    return math.pi / (lux if lux > 0 else _ROOM_LUX)
