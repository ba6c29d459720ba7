"""Where a picture is taken from, and how bright it is."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lunco.errors import refusal
from lunco.render.optics import BLOOM
from lunco.render.panoramas import mean_level
from lunco.render.scene import Array, Gprim, Scene
from lunco.text import suggest

#: Right, up and towards the viewer: where an automatic view looks from.
THREE_QUARTERS = (0.5, 0.4, 1.0)
_HALF_ANGLE = math.radians(17)  # of the narrower side of an automatic view
_ROOM_LUX = 100.0
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))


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


def view_from(scene: Scene, world: Array, path: str | None, aspect: float) -> View:
    """Through the camera at `path`, else through the first camera, else framing the scene."""
    cameras = {camera.path: camera for camera in scene.cameras}
    if path is not None and path not in cameras:
        raise refusal(f"there is no camera {path}", suggest(path, cameras, "The stage has no Camera prim."))
    if not cameras:
        # Where things started and where they are now, so that movement shows as movement.
        authored = np.array([node.world for node in scene.nodes])
        subjects = _subjects(scene, authored)
        return frame(scene, np.vstack([corners(subjects, authored), corners(subjects, world)]), aspect)
    camera = cameras[path] if path else scene.cameras[0]
    left, _, right = np.linalg.svd(world[camera.node, :3, :3])
    pose = world[camera.node].copy()
    pose[:3, :3] = left @ right
    exposure = _automatic_exposure(scene) if camera.exposure is None else camera.exposure
    return View(pose, camera.half_width, camera.orthographic, camera.near, camera.far, exposure, camera.bloom)


def corners(gprims: Sequence[Gprim], world: Array) -> Array:
    """The corners of the gprims' boxes in the world, as (n, 3)."""
    boxes = [(gprim.geometry.bounds[_CORNERS, [0, 1, 2]], world[gprim.node]) for gprim in gprims]
    return np.array([box @ matrix[:3, :3].T + matrix[:3, 3] for box, matrix in boxes]).reshape(-1, 3)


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


def _subjects(scene: Scene, world: Array) -> list[Gprim]:
    """The visible gprims, less ground: what is flat, and wide beside the things that are not."""
    visible = [gprim for gprim in scene.gprims if gprim.visible]
    sizes = [np.ptp(corners([gprim], world), axis=0) for gprim in visible]
    flat = [size @ scene.up < 0.1 * size.max() for size in sizes]
    solid = [gprim for gprim, is_flat in zip(visible, flat, strict=True) if not is_flat]
    widest = 5 * np.ptp(corners(solid, world), axis=0).max() if solid else math.inf
    return [g for g, size, is_flat in zip(visible, sizes, flat, strict=True) if not is_flat or size.max() < widest]


def _automatic_exposure(scene: Scene) -> float:
    """White that faces the lights as authored comes out white. Wires play no part, so a driven light shows."""
    lights = [light for light in scene.lights if light.visible]
    lux = sum(light.intensity for light in lights if light.kind == "distant")
    for dome in (light for light in lights if light.kind == "dome"):
        lux += math.pi * dome.intensity * (mean_level(dome.texture) if dome.texture else 1)
    if not lux and scene.gprims:
        centre = np.mean([scene.nodes[gprim.node].world[:3, 3] for gprim in scene.gprims], axis=0)
        for light in lights:
            distance = float(np.linalg.norm(scene.nodes[light.node].world[:3, 3] - centre))
            candela = light.intensity / (4 * math.pi if light.kind == "sphere" else math.pi)
            lux += candela / max(distance, *light.size, 0.1) ** 2
    return math.pi / (lux if lux > 0 else _ROOM_LUX)
