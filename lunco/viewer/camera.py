"""The viewer's eye: one of the stage's cameras, or free to orbit a point. All of it is float64, in metres."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from lunco.render import View, frame, look_through
from lunco.render.scene import Array, Scene

_STEEPEST = math.radians(89.5)
_HALF_WIDTH = 0.45  # the tangent of half the horizontal angle, unless a stage's camera gave another


class Camera:
    def __init__(self) -> None:
        #: The stage's camera that it looks through. Empty if it is free.
        self.through = ""
        #: The prim that it moves with while it is free. Empty if there is none.
        self.following = ""
        self._lens = ""  # the stage's camera whose exposure it keeps
        self._target, self._anchor = np.zeros(3), np.zeros(3)
        self._azimuth, self._elevation, self._distance, self._half_width = 0.46, 0.34, 10.0, _HALF_WIDTH

    def load(self, scene: Scene, world: Array, *, first: bool) -> None:
        """Take a new scene, and keep the place as far as it can be kept."""
        self._scene, self._world = scene, world
        self._nodes = {node.path: number for number, node in enumerate(scene.nodes)}
        self._axes = np.column_stack([[1.0, 0, 0], scene.up, np.cross([1.0, 0, 0], scene.up)])
        #: The stage's cameras.
        self.choices = [camera.path for camera in scene.cameras]
        if self._lens not in self.choices:
            self._lens = scene.first_camera or ""
            self.through = self._lens if first or self.through else ""
        self._base = look_through(scene, world, self._lens) if self._lens else frame(scene, np.zeros((0, 3)), 1)
        if self.node_of(self.following) is None:
            self.following = ""

    def node_of(self, path: str) -> int | None:
        """The node of a prim or, if it has no place of its own, of the nearest ancestor that has."""
        while path and path not in self._nodes:
            path = path.rpartition("/")[0]
        return self._nodes.get(path)

    def track(self, world: Array) -> None:
        """Once a frame, with the nodes' matrices."""
        self._world = world
        if (node := self.node_of(self.following)) is not None and np.isfinite(world[node]).all():
            self._target = self._target + (world[node, :3, 3] - self._anchor)
            self._anchor = world[node, :3, 3].copy()

    def follow(self, path: str) -> None:
        """Keep the present offset from a prim. An empty path ends that."""
        node = self.node_of(path)
        self.following = "" if node is None else path
        if node is not None:
            self._anchor = self._world[node, :3, 3].copy()

    def look_through(self, path: str) -> None:
        self.through, self._lens, self.following = path, path, ""
        self._base = look_through(self._scene, self._world, path)

    def view(self) -> View:
        if self.through:
            return look_through(self._scene, self._world, self.through)
        flat = math.cos(self._elevation)
        back = self._axes @ [flat * math.sin(self._azimuth), math.sin(self._elevation), flat * math.cos(self._azimuth)]
        right = self._axes @ [math.cos(self._azimuth), 0, -math.sin(self._azimuth)]
        pose = np.eye(4)
        pose[:3] = np.column_stack([right, np.cross(back, right), back, self._target + back * self._distance])
        near, far = self._distance / 200, max(self._distance * 1e6, self._base.far)
        return replace(self._base, pose=pose, half_width=self._half_width, orthographic=False, near=near, far=far)

    def set_free(self, subject: Array | None) -> None:
        """Leave the stage's camera where it stands, to orbit at the depth of a point, and move as it would have."""
        if not self.through:
            return
        view, parent = self.view(), self.through.rpartition("/")[0]
        eye, back = view.pose[:3, 3], view.pose[:3, 2]
        depth = 10.0 if subject is None else max(float((eye - subject) @ back), view.near)
        x, y, z = self._axes.T @ back
        self._azimuth, self._elevation = math.atan2(x, z), math.atan2(y, math.hypot(x, z))
        self._half_width = _HALF_WIDTH if view.orthographic else view.half_width
        self._distance = view.half_width / _HALF_WIDTH if view.orthographic else depth
        self._target, self.through = eye - back * depth, ""
        self.follow(parent)

    def orbit(self, right: float, down: float) -> None:
        """By a drag, in radians."""
        self._azimuth -= right
        self._elevation = min(max(self._elevation + down, -_STEEPEST), _STEEPEST)

    def pan(self, right: float, down: float) -> None:
        """By a drag, in widths of the picture. What is at the target's depth stays under the pointer."""
        self._target = self._target + self.view().pose[:3, :2] @ [-right, down] * 2 * self._half_width * self._distance

    def zoom(self, factor: float) -> None:
        self._distance = min(max(self._distance / factor, 1e-5), 1e12)

    def frame(self, points: Array, aspect: float) -> None:
        """Fill the picture with (n, 3) points, from the present direction."""
        if len(points := points[np.isfinite(points).all(axis=1)]):
            self.set_free(None)
            low, high = points.min(axis=0), points.max(axis=0)
            radius = float(np.linalg.norm(high - low)) / 2 or 1.0
            self._target = (low + high) / 2
            self._distance = 1.1 * radius / math.sin(math.atan(self._half_width / max(aspect, 1)))
