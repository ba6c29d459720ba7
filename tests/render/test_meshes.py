import math

import numpy as np
import pytest
from scipy.interpolate import BSpline

from lunco.render.meshes import Mesh
from tests.helpers import at, prim, shaded, warnings_of
from tests.render.shapes import FILES, array, looks, mesh

#: Two faces that meet in a ridge along y, each at 45°.
ROOF = [(-2, -1, 0), (0, -1, 2), (2, -1, 0), (-2, 1, 0), (0, 1, 2), (2, 1, 0)], [(0, 1, 4, 3), (1, 2, 5, 4)]
CUBE = (
    [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)],
    [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)],
)
HALF = math.sqrt(0.5)


def roof(look, *lines, scheme="none"):
    return shaded("M", mesh(*ROOF, scheme), *lines, kind="Mesh", look=look)


def surface_of(sim):
    return sim._twin.sinks.scene.gprims[0].geometry.surface


@pytest.mark.parametrize(
    ("interpolation", "values", "expected"),
    [
        ("constant", [0.25], (0.25, 0.25)),
        ("uniform", [0.25, 0.75], (0.25, 0.75)),
        ("vertex", [0, 0.5, 1] * 2, (0.25, 0.75)),
        ("varying", [0, 0.5, 1] * 2, (0.25, 0.75)),
        ("faceVarying", [0, 1, 1, 0, 0, 0.5, 0.5, 0], (0.5, 0.25)),
    ],
)
@pytest.mark.parametrize("indexed", [False, True])
def test_primvars_in_every_interpolation(simulate, shoot, interpolation, values, expected, indexed):
    def primvar(kind, name, row):
        table, chosen = np.unique(values, return_inverse=True) if indexed else (values, None)
        lines = array(f"{kind}[] primvars:{name}", [row(value) for value in table], interpolation)
        return lines + (f"\n{array(f'int[] primvars:{name}:indices', chosen)}" if indexed else "")

    def row(y, look, line):
        return shaded(f"M{y + 3}", mesh(*ROOF), at((0, y, 0)), line, kind="Mesh", look=look)

    white = "color3f[] primvars:displayColor = [(1, 1, 1)]\n"
    picture = shoot(
        row(3, "Colour", primvar("color3f", "displayColor", lambda value: (value, 0, 0)))
        + row(1, "Colour", white + primvar("float", "displayOpacity", float))
        + row(-1, "Uv", primvar("texCoord2f", "st", lambda value: (value, 0)))
        + row(-3, "Normal", primvar("normal3f", "normals", lambda value: (value / 100, 0, 1)))
    ).linear()
    for column, value in zip((75, 125), expected, strict=True):
        found = picture[25::50, column - 1 : column + 1, 0].mean(axis=1)
        assert found[:3] == pytest.approx([value] * 3, abs=2e-3)
        assert found[3] == pytest.approx(0.5 + value / 200, abs=6e-4)


@pytest.mark.parametrize(
    ("scheme", "lines", "expected"),
    [
        ("none", "", (HALF, 0, HALF)),
        ("bilinear", "", (HALF, 0, HALF)),
        ("", "", (math.sin(math.pi / 8), 0, math.cos(math.pi / 8))),
        ("", array("normal3f[] normals", [(0, 0, 1), (0, 3, 4)], "uniform"), (0, 0.6, 0.8)),
        ("none", at(scale=(1, 1, 0.75)), (0.6, 0, 0.8)),
        ("none", at(scale=(-1, 1, 0.75)), (0.6, 0, 0.8)),
        ("none", at(scale=(1, 1, 0)), (0, 0, 1)),
        ("none", at(rotate=(180, 0, 0)) + '\nuniform token orientation = "leftHanded"', (-HALF, 0, HALF)),
    ],
)
def test_normals(shoot, scheme, lines, expected):
    assert shoot(roof("Normal", lines, scheme=scheme)).normal(1) == pytest.approx(expected, abs=3e-3)


@pytest.mark.parametrize("name", ["UVMap", "anything"])
def test_other_names_for_texture_coordinates(shoot, name):
    line = array(f"texCoord2f[] primvars:{name}", [(0, 0), (0.25, 0.5)], "uniform")
    assert shoot(roof("Uv", line)).at(1) == pytest.approx((0.25, 0.5, 0))


def test_a_material_chooses_among_texture_coordinates(simulate):
    sets = (array(f"texCoord2f[] primvars:{name}", [(n, n)] * 2, "uniform") for n, name in enumerate(("st", "decal")))
    stage = simulate(prim("Mesh", "M", mesh(*ROOF), *sets))._twin.stage
    for name, expected in (("", 0), ("decal", 1)):
        assert (Mesh(stage, stage.usd.GetPrimAtPath("/M"), name).geometry().surface.shading[:, 3:5] == expected).all()


def test_holes(shoot):
    assert shoot(roof("White", "int[] holeIndices = [0]")).covered() == pytest.approx((4, 1, 0), abs=0.01)


def test_any_simple_outline_is_covered_once(simulate):
    random = np.random.default_rng(5)
    frame = [(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)]
    comb = [(0, 0), (2, 0), (4, 0), (5, 0), (5, 2), (4, 2), (4, 1), (3, 1), (3, 2), (2, 2), (2, 1), (1, 1), (0, 1)]
    outlines = [np.roll(each, n, axis=0) @ [1, 1j] for each in (frame, comb) for n in range(10)]
    for count in (4,) * 30 + (5, 7, 20, 200):
        outlines.append(random.uniform(0.1, 1, count) * np.exp(1j * math.tau / count * (np.arange(count) + 0.3)))
    outlines += [np.roll([0, 2 + 1j, 2j, 1 + 1j], n) for n in range(4)]
    points = np.concatenate(outlines)
    faces = np.split(np.arange(len(points)), np.cumsum([len(each) for each in outlines])[:-1])
    surface = surface_of(simulate(prim("Mesh", "M", mesh([(0, p.real, p.imag) for p in points], faces))))
    a, b, c = surface.points[surface.triangles.T]
    shoelace = sum((each.conjugate() * np.roll(each, -1)).imag.sum() for each in outlines)
    assert np.cross(b - a, c - a)[:, 0].min() >= 0
    assert np.cross(b - a, c - a)[:, 0].sum() == pytest.approx(shoelace)


def test_a_face_that_is_not_flat_has_one_normal(shoot):
    saddle = mesh([(-2, -2, 1), (2, -2, 0), (2, 2, 1), (-2, 2, 0)], [(0, 1, 2, 3)])
    shot = shoot(shaded("M", saddle, kind="Mesh", look="Normal"))
    assert [*shot.normal(1, -1), *shot.normal(-1, 1)] == pytest.approx([0, 0, 1] * 2, abs=2e-3)


def test_a_subdivided_cube_has_the_points_of_catmull_and_clark(simulate):
    """A corner moves to 5/9, between edge points at 3/4 and face points at 1. Then the rule applies again."""
    points = surface_of(simulate(prim("Mesh", "M", mesh(*CUBE, "catmullClark")))).points
    faces, edges = (3 * 5 / 9 + 4 * 3 / 4 + 1) / 12, (5 / 9 + 1 / 2) / 2
    assert len(points) == 98
    assert np.abs(points[:8]) == pytest.approx(np.full((8, 3), (faces + 2 * edges) / 3))


def test_a_subdivided_grid_is_a_b_spline_surface(simulate):
    """Knot insertion, in each direction. An open edge acts as if the grid were mirrored in its end points."""
    heights = np.random.default_rng(1).integers(-8, 8, (5, 5)) / 8
    points = [(x, y, heights[x, y]) for x in range(5) for y in range(5)]
    faces = [(n, n + 5, n + 6, n + 1) for n in range(19) if n % 5 < 4]
    uv = array("texCoord2f[] primvars:st", [points[n][:2] for face in faces for n in face], "faceVarying")
    surface = surface_of(simulate(prim("Mesh", "M", mesh(points, faces, "catmullClark"), uv)))

    def refined(rows):
        padded = np.vstack([2 * rows[0] - rows[1], rows, 2 * rows[-1] - rows[-2]])
        fine = BSpline.design_matrix(x := np.linspace(0, 4, 99), np.arange(-3, 20) / 4, 3).toarray()
        return np.linalg.lstsq(fine, BSpline(np.arange(-3, 8), padded, 3)(x))[0][1:-1]

    x, y = np.rint(4 * surface.points[:, :2].T).astype(int)
    assert surface.points[:, 2] == pytest.approx(refined(refined(heights).T).T[x, y], abs=1e-9)
    assert surface.shading[:, 3:5] == pytest.approx(surface.points[:, :2])


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (mesh(*CUBE, "loop"), "the cage is drawn, not subdivided: Loop"),
        (mesh(*CUBE, "catmullClark") + "\nint[] creaseIndices = [0, 1]", "the cage is drawn, not subdivided: creases"),
        (mesh(*ROOF) + "\nnormal3f[] normals = [(0, 0, 1)]", "has 1 value, but its interpolation, vertex, needs 6"),
        (mesh(*ROOF) + "\n" + array("float[] primvars:st", [0, 1], "uniform"), "each value needs 2 numbers"),
        (
            mesh(*ROOF)
            + "\n"
            + array("float2[] primvars:st", [(0, 1)], "uniform")
            + "\nint[] primvars:st:indices = [0, 1]",
            "has an index outside its 1 value",
        ),
        ("point3f[] points.timeSamples = {0: [(0, 0, 0)], 9: [(1, 0, 0)]}", "its animation is not played"),
    ],
)
def test_what_is_not_drawn_as_authored_is_reported(simulate, lines, expected):
    sim = simulate(prim("Mesh", "M", lines))
    assert expected in warnings_of(sim) and np.isfinite(surface_of(sim).shading).all()


def subset(name, indices, *lines, look="Gain"):
    return shaded(name, array("int[] indices", indices), *lines, kind="GeomSubset", look=look)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (mesh(ROOF[0], [(0, 1, 6)]), "/M.faceVertexIndices: names point 6, but there are 6 points"),
        (mesh([(0, 0, 0), (0, math.inf, 0)], []), "/M.points: point 1 is not finite"),
        ("int[] faceVertexCounts = [3]", "has 0 faceVertexIndices, but its faceVertexCounts add up to 3"),
        ("int[] faceVertexCounts = [3, -3]", "has the count -3"),
        ('uniform token orientation = "left"', "leftHanded"),
        (mesh(*ROOF) + "\nint[] holeIndices = [2]", "names face 2, but there are 2 faces"),
        (mesh(*ROOF) + "\n" + subset("A", [-1]), "/M/A.indices: names face -1"),
        (mesh(*ROOF) + "\n" + subset("A", [1]) + subset("B", [0, 1]), "/M/B.indices: names face 1, to which another"),
    ],
)
def test_a_faulty_mesh_is_refused(refused, lines, expected):
    assert expected in refused(prim("Mesh", "M", lines))


@pytest.mark.parametrize("scheme", ["none", "catmullClark"])
def test_a_subset_has_its_own_material_and_uniforms(shoot, scheme):
    shot = shoot(roof("White", subset("Right", [1]), prim("GeomSubset", "Other", "int[] indices = [0]"), scheme=scheme))
    shot.write("/M/Right.inputs:gain", 0.5)
    assert [*shot.at(-1), *shot.at(1)] == [1, 1, 1, 0, 0.5, 0]
    assert (shot.pick(-1).path, shot.pick(1).path) == ("/M", "/M/Right")
    assert not shot.write("/M.inputs:visible", 0).linear().any()


@pytest.mark.parametrize("whole", [False, True])
def test_points_far_from_their_own_origin_do_not_jitter(shoot, whole):
    """In float32, these points and the eye are 0.125 m apart at best. A `whole` mesh also holds its origin."""
    far = 1.7e6
    points = [(far - 1, -1, 0), (far + 1, -1, 0), (far + 1, 1, 0), (far - 1, 1, 0), (-far, 0, 0), (-far, 1, 0)]
    lines = mesh(points[: 6 if whole else 4], [(0, 1, 2, 3), (4, 5, 5)][: 1 + whole])
    shot = shoot(shaded("M", lines, kind="Mesh", look="White"), position=(far, 0, 10))
    for shift in (0.01, 0.04, 0.07):
        shot.write("/Camera.inputs:translation_x", far + shift)
        assert shot.covered() == pytest.approx((4, -shift, 0), abs=0.006)


def curve(points, *lines, look="White", kind="linear", width=0.4):
    shape = 'type = "linear"' if kind == "linear" else f'basis = "{kind}"'
    lines = (*lines, array("point3f[] points", points), f"int[] curveVertexCounts = [{len(points)}]")
    widths = width if isinstance(width, str) else array("float[] widths", [width], "constant")
    return shaded("C", f"uniform token {shape}", widths, *lines, kind="BasisCurves", look=look)


LINE = [(x, 1, 0) for x in (-3, -1, 1, 3)]
SQUARE = [(-2, -2, 0), (2, -2, 0), (2, 2, 0), (-2, 2, 0)]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (curve(LINE), (6 * 0.4, 0, 1)),
        (curve(LINE, kind="bezier"), (6 * 0.4, 0, 1)),
        (curve(LINE, kind="bspline"), (2 * 0.4, 0, 1)),
        (curve(LINE, kind="catmullRom"), (2 * 0.4, 0, 1)),
        (curve(LINE, 'uniform token wrap = "pinned"', kind="bspline"), (6 * 0.4, 0, 1)),
        (curve(LINE, kind="bezier", width=array("float[] widths", [0, 1], "varying")), (3, 1, 1)),
        (curve(SQUARE, 'uniform token wrap = "periodic"'), (16 * 0.4, 0, 0)),
        (curve([(1, 0, 0), (1, 0, 1)], width=2), (8 * math.sin(math.pi / 8), 1, 0)),
        (curve([(1, 0, 1), (1, 0, 0)], width=2), (8 * math.sin(math.pi / 8), 1, 0)),
        (
            shaded(
                "P", "point3f[] points = [(-2, 0, 0), (2, 0, 0)]\nfloat[] widths = [1, 2]", kind="Points", look="White"
            ),
            (1.25 * 16 * math.sin(math.pi / 16), 1.2, 0),
        ),
        (
            shaded("C", 'double radiusTop = 0.5\nuniform token axis = "Y"', kind="Cylinder_1", look="White"),
            (3, 0, -1 / 9),
        ),
        (prim("BasisCurves", "C") + prim("Points", "P") + prim("PointInstancer", "I"), (0, 0, 0)),
    ],
)
def test_curves_and_points_have_their_widths(shoot, body, expected):
    assert shoot(body).covered() == pytest.approx(expected, rel=0.006, abs=0.005)


@pytest.mark.parametrize(("kind", "reach"), [("bspline", 2 * 11 / 12), ("catmullRom", 2 * 5 / 4)])
def test_a_closed_cubic_passes_where_its_basis_says(shoot, kind, reach):
    """Midway along a segment the weights are (1, 23, 23, 1) / 48, or (-1, 9, 9, -1) / 16."""
    shot = shoot(curve(SQUARE, 'uniform token wrap = "periodic"', kind=kind, look="Normal"))
    assert shot.pick(reach).point == pytest.approx((reach, 0, 0.2), abs=1e-3)
    assert shot.normal(0, -reach) == pytest.approx((0, 0, 1), abs=0.11)


def test_a_curve_with_too_few_points_is_refused(refused):
    assert "a nonperiodic bezier curve has 4, 7, 10 or more" in refused(looks(curve(LINE[:3], kind="bezier")), FILES)
