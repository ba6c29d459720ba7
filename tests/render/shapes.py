"""What the tests of geometry share."""

import numpy as np

from lunco.graph import PortRegistry
from lunco.render import Sinks, view_from
from lunco.render.picking import pick
from lunco.render.placed.members import Sight
from lunco.render.renderer import Renderer
from tests.helpers import material

_SHADER = (
    "struct Material {{ gain: f32 }}\n@fragment fn fragment(in: VertexOutput) -> @location(0) vec4f {{ return {}; }}"
)
SHOWN = {
    "Colour": "in.color",
    "Normal": "vec4f(normalize(in.world_normal) / 2.0 + 0.5, 1.0)",
    "Uv": "vec4f(in.uv, 0.0, 1.0)",
    "White": "vec4f(1.0)",
    "Gain": "vec4f(0.0, material.gain, 0.0, 1.0)",
}
FILES = {f"{name}.wgsl": _SHADER.format(colour) for name, colour in SHOWN.items()}
SIDE = 200


def looks(body):
    """With the materials that it binds."""
    return body + "".join(material(name, f"{name}.wgsl") for name in SHOWN if f"</{name}>" in body)


def array(declaration, values, interpolation=None):
    rows = [tuple(each) if isinstance(each, list) else each for each in np.asarray(values).tolist()]
    return f"{declaration} = {rows}" + (f' (interpolation = "{interpolation}")' if interpolation else "")


def mesh(points, faces, scheme="none"):
    lines = [
        array("point3f[] points", points),
        array("int[] faceVertexCounts", [len(face) for face in faces]),
        array("int[] faceVertexIndices", [corner for face in faces for corner in face]),
    ]
    return "\n".join(lines + [f'uniform token subdivisionScheme = "{scheme}"'] * bool(scheme))


class Shot:
    """A scene with slots filled by hand, seen through `front_camera()`. The first slots are `driven`."""

    def __init__(self, sim, driven=(), **deformations):
        self.ports = PortRegistry()
        self.ports.allocate(np.ravel(driven).astype(float).tolist())
        self.sinks = Sinks(sim._twin.sinks.scene, {}, (), **deformations)
        self.sinks.declare(self.ports)
        self.slots, self.renderer = self.ports.initial_slots(), Renderer(self.sinks)

    def write(self, address, value):
        self.slots[self.ports[address].slots] = value
        return self

    def view(self):
        return view_from(self.sinks, self.slots, None, 1)

    def linear(self):
        return self.renderer.paint(self.slots, 0, self.view(), (SIDE, SIDE)).linear()[..., :3].astype(float)

    def at(self, x, y=0.0):
        """The colour at a point in metres: the mean of the four pixels round it."""
        row, column = round((0.5 - y / 8) * SIDE), round((0.5 + x / 8) * SIDE)
        return self.linear()[row - 1 : row + 1, column - 1 : column + 1].mean(axis=(0, 1))

    def normal(self, x, y=0.0):
        return 2 * self.at(x, y) - 1

    def covered(self):
        """The area in m² that white covers, and its centre."""
        white, metres = self.linear()[..., 0], (np.arange(SIDE) + 0.5) * 8 / SIDE - 4
        total = white.sum() or 1
        return white.sum() * (8 / SIDE) ** 2, white.sum(axis=0) @ metres / total, -white.sum(axis=1) @ metres / total

    def pick(self, x, y=0.0):
        return pick(self.sinks, self.slots, self.view(), (8, 8), 4 + x, 4 - y)

    def draws(self):
        sight = Sight(np.zeros(3), np.eye(4), 1.0, True)
        return list(self.renderer.batches.prepare(self.slots, self.sinks.world_matrices(self.slots), sight, None))
