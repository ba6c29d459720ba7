"""What an automatic view holds."""

import numpy as np
import pytest

from lunco.render import Extents
from tests.helpers import at, prim
from tests.render.shapes import Shot, array, mesh

TRIANGLE = np.array([(0, 0, 0), (1, 0, 0), (0, 0, -1)], float)


def box(shot, frame=None):
    extents = Extents(shot.sinks)
    points = extents.corners(shot.slots, extents.subjects(shot.slots), frame)
    return np.array([points.min(axis=0), points.max(axis=0)])


def test_ground_and_what_a_port_hides_are_left_out(simulate):
    hidden = prim("Cube", "Hidden", 'token visibility = "invisible"', at((-9, 0, 0)))
    ground = prim("Cube", "Ground", at(scale=(500, 1, 500)))
    shot = Shot(simulate(prim("Cube", "Near") + prim("Cube", "Far", at((20, 0, 0))) + hidden + ground))
    assert box(shot).tolist() == [[-1, -1, -1], [21, 1, 1]]
    shot.write("/Far.inputs:visible", 0).write("/Hidden.inputs:visible", 1)
    assert box(shot).tolist() == [[-10, -1, -1], [1, 1, 1]]
    pose = shot.view().pose
    assert np.cross(pose[:3, 3] - [-4.5, 0, 0], pose[:3, 2]) == pytest.approx(np.zeros(3), abs=1e-9)


def test_a_deformed_mesh_is_found_where_it_is(simulate):
    sim = simulate(prim("Mesh", "Sheet", mesh(TRIANGLE, [(0, 1, 2)]), at((5, 0, 0), scale=(2, 2, 2))))
    shot = Shot(sim, TRIANGLE + np.array([0, -30, 0]), deformed={"/Sheet": 0})
    assert box(shot) == pytest.approx(np.array([[0, -30, -1], [1, -30, 0]]))
    assert box(shot, np.diag([2.0, 2, 2, 1])) == pytest.approx(np.array([[0, -15, -0.5], [0.5, -15, 0]]))


def test_driven_instances_are_found_where_they_are(simulate):
    lines = "rel prototypes = </Crowd/Cube>", "int[] protoIndices = [0, 0]", array("point3f[] positions", TRIANGLE[:2])
    sim = simulate(prim("PointInstancer", "Crowd", *lines, at((5, 0, 0)), prim("Cube", "Cube")))
    shot = Shot(sim, [(0, 10, 0), (3, 20, 0)], deformed={"/Crowd": 0})
    assert box(shot) == pytest.approx(np.array([[-1, 9, -1], [4, 21, 1]]))
