"""What an automatic view holds."""

import numpy as np
import pytest

from lunco.render import Extents, view_from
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


@pytest.mark.parametrize("target", [(1, 2, -3), (4, -5, 6)])
def test_a_camera_faces_a_point_of_its_parents_frame_and_stands_upright(simulate, target):
    camera = prim("Camera", "Eye", f"double3 lunco:cameraLookAt = {target}", at((4, 5, 6), (10, 20, 30)))
    sim = simulate(prim("Xform", "Rig", at((100, 0, 0), (0, 90, 0)), camera))
    pose = view_from(sim._twin.sinks, sim._engine.settled(), None, 1).pose
    x, y, z = np.subtract((4, 5, 6), target)
    assert pose[:3, 2] == pytest.approx(np.array([z, y, -x]) / np.linalg.norm([x, y, z]), abs=1e-9)
    assert pose[1, 0] == pytest.approx(0, abs=1e-9) and pose[1, 1] > -1e-9
    assert np.linalg.det(pose[:3, :3]) == pytest.approx(1) and not sim.diagnostics


def test_a_camera_cannot_face_itself(refused):
    assert "gives no direction" in refused(prim("Camera", "Eye", "double3 lunco:cameraLookAt = (0, 0, 0)"))


def test_a_vehicles_camera_is_used_only_when_named(simulate):
    carried = prim("Camera", "A", 'token lunco:cameraPose = "mounted"', at((1, 0, 0)))
    carried += prim("Camera", "B", 'token lunco:cameraRole = "sensor"') + prim("Cube", "Box", at((0, 50, 0)))

    def eye(body, path=None):
        sim = simulate(body)
        return view_from(sim._twin.sinks, sim._engine.settled(), path, 1).pose[:3, 3].tolist()

    assert eye(carried + prim("Camera", "C", at((3, 0, 0)))) == [3, 0, 0]
    assert eye(carried, "/A") == [1, 0, 0]
    assert eye(carried)[1] > 50
