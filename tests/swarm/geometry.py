"""Runs geometry.wgsl, and works out by brute force what it should find."""

import itertools
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.optimize import nnls
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from lunco.gpu.compute import make_buffer, own_program, read
from lunco.rigid.materials import Material
from lunco.rigid.shapes import Collider
from lunco.swarm.bodies import SHAPES
from lunco.swarm.colliders import lay_out

DRIVER = Path(__file__).with_name("geometry.wgsl")
MOST, SECONDS = 12, 0.01  # as the driver has them
UPRIGHT = Rotation.identity()


@dataclass
class Body:
    shape: str
    size: tuple
    position: tuple = (0, 0, 0)
    turn: Rotation = field(default_factory=Rotation.identity)

    @property
    def skin(self):
        return 0.0 if self.shape == "box" else self.size[0]

    @property
    def half(self):
        return np.multiply(self.size, {"sphere": 0, "box": 1, "capsule": (0, 0, 1)}[self.shape])

    @property
    def core(self):
        corners = np.unique(np.array(list(itertools.product((-1, 1), repeat=3))) * self.half + 0.0, axis=0)
        return self.turn.apply(corners) + self.position

    def distance(self, points):
        """Signed, of points in the world."""
        beyond = np.abs(self.turn.inv().apply(points - np.asarray(self.position))) - self.half
        return np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(axis=-1), 0) - self.skin


@dataclass
class Manifold:
    normal: np.ndarray
    #: In the world.
    points: np.ndarray
    gaps: np.ndarray
    owner: int
    friction: float


def random_body(rng, shape):
    size = rng.uniform(0.05, 0.2, 3)
    size[1:] = {"sphere": size[0], "capsule": (size[0], 2 * size[2]), "box": size[1:]}[shape]
    return Body(shape, tuple(size), turn=Rotation.random(rng=rng))


def collider(shape, size=(1, 1, 1), position=(0, 0, 0), turn=UPRIGHT, points=(), faces=(), body=None, friction=None):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = turn.as_matrix(), position
    points, faces = np.reshape(points, (-1, 3)).astype(float), np.reshape(faces, (-1, 3)).astype(np.int64)
    size = np.abs(points).max(axis=0) + 1e-9 if len(points) else np.array(size, float)
    material = friction and Material(0, friction, friction, 0)
    return Collider(shape, size, pose, points, faces, 0, "/C", body, 1, 1, np.zeros(3), np.eye(3), material, True)


def terrain(shape, height, columns=17, rows=13, **placed):
    """A heightfield or the same triangles as a mesh, from -2 to 2 m."""
    x, y = (each.ravel() for each in np.meshgrid(np.linspace(-2, 2, columns), np.linspace(-2, 2, rows)))
    grid = np.arange(len(x)).reshape(rows, columns)
    a, b, c, d = (corner.ravel() for corner in (grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]))
    points = np.column_stack([x, y, height(x, y)])
    return collider(shape, points=points, faces=np.column_stack([a, b, c, a, c, d]), **placed)


def obstacles(colliders, stops=lambda _: 1):
    """A moving collider's `body` is the number of its owner."""
    return lay_out(colliders, lambda each: each.body or 0, lambda each: each.pose, stops)


def meet(pairs, reach):
    """A manifold or None for each pair. The second body stands at the origin."""
    found = _run("pairs", *zip(*pairs, strict=True), reach, obstacles([]), (), False)
    return [each[0] if each else None for each in found]


def touch(bodies, colliders, reach, owners=(), **options):
    """The manifolds of each body. An owner is a position, a turn, a velocity and a spin."""
    spheres = all(body.shape == "sphere" for body in bodies)
    return _run("touches", bodies, bodies, reach, obstacles(colliders, **options), owners, spheres)


def _run(kernel, bodies, others, reach, laid, owners, spheres):
    cases = np.zeros((len(bodies), 5, 4), np.float32)
    for case, body, other in zip(cases, bodies, others, strict=True):
        case[:3] = (*body.size, SHAPES.index(body.shape)), body.turn.as_quat(), (*body.position, reach)
        case[3:] = (*other.size, SHAPES.index(other.shape)), other.turn.as_quat()
    rows = np.zeros((len(owners) + 1, 13, 4), np.float32)
    for row, (position, turn, velocity, spin) in zip(rows, owners, strict=False):
        row[:4] = (*position, 1), turn.as_quat(), (*velocity, 0), (*spin, 0)
    tables = {
        **laid.tables,
        "cases": cases,
        "results": np.full((len(bodies), MOST, 6, 4), np.nan, np.float32),
        "owners": np.append(np.array([len(owners), 0, 0, 0], np.uint32), rows.view(np.uint32)),
    }
    buffers = {name: make_buffer(table) for name, table in tables.items()}
    program = own_program(DRIVER, ROUND=spheres, **dict.fromkeys(laid.symbols, True))
    program.run(kernel, -(-len(bodies) // 8), buffers)
    results = read(buffers["results"], np.float32).reshape(-1, MOST, 6, 4).astype(float)
    return [
        list(_manifolds(body, rows[:1] if kernel == "pairs" else rows))
        for body, rows in zip(bodies, results, strict=True)
    ]


def _manifolds(body, rows):
    for row in itertools.takewhile(lambda row: row[0, 3] != 0, rows):
        normal, points = row[0, :3], row[1 : 1 + int(row[0, 3])]
        assert abs(np.linalg.norm(normal) - 1) < 1e-5
        assert np.abs(body.distance(points[:, :3] + body.position)).max() < 1e-5, "a point is off the surface"
        assert np.isfinite(points).all()
        yield Manifold(normal, points[:, :3] + body.position, points[:, 3], int(row[5, 0]), row[5, 1])


def distance(first, second):
    """Between the hulls of two sets of points. Where they overlap, it is minus the shortest way out."""
    differences = (first[:, np.newaxis] - second).reshape(-1, 3)
    weights, _ = nnls(np.vstack([differences.T, np.ones(len(differences))]), np.array([0, 0, 0, 1.0]))
    if (apart := np.linalg.norm(weights @ differences) / weights.sum()) > 1e-9 or len(differences) <= 4:
        return apart
    return ConvexHull(differences).equations[:, 3].max()


def parting(first, second, normal):
    """The distance between two sets of points along a normal."""
    return (first @ normal).min() - (second @ normal).max()
