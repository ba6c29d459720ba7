"""Small scenes of deformables, written in metres with Y up and converted as asked."""

import itertools

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from tests.solvers.prims import G

TYPES = Sdf.ValueTypeNames


class Scene:
    def __init__(self, gravity=G, metres=1.0, z_up=False):
        self.usd, self.metres = Usd.Stage.CreateInMemory(), metres
        self.turn = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]) if z_up else np.eye(3)
        UsdGeom.SetStageMetersPerUnit(self.usd, metres)
        UsdGeom.SetStageUpAxis(self.usd, "Z" if z_up else "Y")
        UsdPhysics.Scene.Define(self.usd, "/Physics").CreateGravityMagnitudeAttr(gravity / metres)

    def text(self):
        """Its prims, to go beside others."""
        layer = self.usd.GetRootLayer().ExportToString()
        return layer[layer.index("def ") :]

    def place(self, points):
        return np.array(points, float) @ self.turn.T / self.metres

    def _deformable(self, gprim, kind, points, mass, values):
        prim = gprim.GetPrim()
        gprim.CreatePointsAttr(self.place(points))
        prim.AddAppliedSchema(f"LunCo{kind[0].upper()}{kind[1:]}API")
        UsdPhysics.MassAPI.Apply(prim).CreateMassAttr(mass)
        lengths = {"length": 1, "stiffness": 1, "thickness": 1, "clearance": 1, "youngsModulus": -1}
        for name, value in values.items():
            attribute = prim.CreateAttribute(f"lunco:{'deformable' if name == 'drag' else kind}:{name}", TYPES.Double)
            attribute.Set(value / self.metres ** lengths.get(name, 0))
        return prim

    def mesh(self, path, faces):
        mesh = UsdGeom.Mesh.Define(self.usd, path)
        mesh.CreateFaceVertexCountsAttr([4] * (np.size(faces) // 4))
        mesh.CreateFaceVertexIndicesAttr(np.ravel(faces).tolist())
        return mesh

    def rope(self, start, end, count, mass, **values):
        curve = UsdGeom.BasisCurves.Define(self.usd, "/Rope")
        curve.CreateTypeAttr("linear")
        curve.CreateCurveVertexCountsAttr([count])
        curve.CreateWidthsAttr([0.01 / self.metres])
        return self._deformable(curve, "rope", np.linspace(start, end, count), mass, values)

    def cloth(self, corner, across, along, shape, mass, **values):
        """Its points go `across` first."""
        shares = itertools.product(np.linspace(0, 1, shape[1]), np.linspace(0, 1, shape[0]))
        points = np.array(list(shares)) @ [along, across] + corner
        mesh = self.mesh("/Cloth", quads(np.arange(len(points)).reshape(shape[::-1])))
        return self._deformable(mesh, "cloth", points, mass, values)

    def block(self, low, high, count, mass, **values):
        points, faces = box(low, high, count)
        return self._deformable(self.mesh("/Block", faces), "softBlock", points, mass, values)

    def attach(self, path, points, body=None):
        prim = self.usd.DefinePrim(path, "LunCoAttachment")
        prim.CreateAttribute("lunco:attachment:points", TYPES.IntArray).Set(list(points))
        if body:
            prim.CreateRelationship("lunco:attachment:body").AddTarget(body)

    def solid(self, path, centre, size, mass=None, velocity=(0, 0, 0)):
        """A box, which is static unless it has a mass."""
        cube = UsdGeom.Cube.Define(self.usd, path)
        cube.AddTranslateOp().Set(tuple(self.place(centre)))
        cube.AddScaleOp().Set(tuple(np.abs(self.place(size)) / 2))
        UsdPhysics.CollisionAPI.Apply(cube.GetPrim())
        if mass:
            UsdPhysics.RigidBodyAPI.Apply(cube.GetPrim()).CreateVelocityAttr(tuple(self.place(velocity)))
            UsdPhysics.MassAPI.Apply(cube.GetPrim()).CreateMassAttr(mass)
        return cube.GetPrim()

    def rub(self, prim, friction):
        material = self.usd.DefinePrim(f"{prim.GetPath()}_surface", "Material")
        UsdPhysics.MaterialAPI.Apply(material).CreateDynamicFrictionAttr(friction)
        prim.AddAppliedSchema("MaterialBindingAPI")
        prim.CreateRelationship("material:binding:physics").AddTarget(material.GetPath())


def quads(grid):
    return np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], -1).reshape(-1, 4)


def box(low, high, count):
    """The points and outward faces of a box with `count` points along an edge."""
    points = np.array(list(itertools.product(*np.linspace(low, high, count).T)))
    grid = np.arange(count**3).reshape(count, count, count)
    views = [grid.transpose(np.roll([0, 1, 2], -axis)) for axis in range(3)]
    faces = np.concatenate([quads(side) for view in views for side in (view[0].T, view[-1])])
    used, faces = np.unique(faces, return_inverse=True)
    return points[used], faces.reshape(-1, 4)
