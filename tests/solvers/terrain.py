"""A ridge for vehicles and characters to cross."""

from tests.helpers import prim

#: Along z, from 4 m behind the origin: level, up to 0.5 m, down, and level again.
PROFILE = (0, 0, 0, 0, 0.5, 0, 0, 0, 0, 0)


def ridge(*apis):
    points = [(x, height, 4 - 2 * row) for row, height in enumerate(PROFILE) for x in (-3, 3.5)]
    corners = [2 * row + corner for row in range(len(PROFILE) - 1) for corner in (0, 1, 3, 2)]
    faces = f"int[] faceVertexCounts = {[4] * (len(PROFILE) - 1)}", f"int[] faceVertexIndices = {corners}"
    return prim("Mesh", "Ridge", f"point3f[] points = {points}", *faces, apis=["PhysicsCollisionAPI", *apis])
