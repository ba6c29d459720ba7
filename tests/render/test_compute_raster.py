"""The compute rasteriser draws what the driver's own does. `LUNCO_RASTER=compute` puts all other tests through it."""

import numpy as np
import pytest
from PIL import Image

import lunco
from lunco.gpu import get_device
from lunco.render.raster import choice, compute
from tests.helpers import at, front_camera, material, prim, shaded
from tests.render.lighting import EXPOSURE, METER, light, linear
from tests.render.placers import puppet
from tests.render.shapes import array, mesh

SIZE = (45, 27)  # no multiple of a quad
CAMERA = prim(
    "Camera", "Camera", "float focalLength = 14\nfloat2 clippingRange = (1.5, 30)", EXPOSURE, at((0, -6, 2), (75, 0, 5))
)
GROUND = "double width = 200\ndouble length = 200"
TWO_SIDED = "uniform bool doubleSided = true"
HALF = "float[] primvars:displayOpacity = [0.5]"
ADD = "fn add(n: ptr<function, f32>) -> f32 { *n += 1.0; return *n; }"


def fragment(body, given="in: VertexOutput", before=""):
    return f"{before}\n@fragment fn fragment({given}) -> @location(0) vec4f {{ {body} }}"


@pytest.fixture
def draw(simulate, monkeypatch):
    """Opens a stage whose materials are named as their shaders, with one of the rasterisers."""

    def open_with(raster, body, shaders, **options):
        monkeypatch.setenv("LUNCO_RASTER", raster)
        looks = "".join(material(name, f"{name}.wgsl") for name in shaders)
        sim = simulate(looks + body, {f"{name}.wgsl": text for name, text in shaders.items()}, **options)
        assert sim._twin.renderer
        return sim

    return open_with


def assert_same(draw, *stage, ticks=(0,), **options):
    """But for a few samples on edges, since hardware rounds vertices to 1/256 of a pixel."""
    ours, theirs = (draw(raster, *stage, **options) for raster in ("compute", "hardware"))
    for count in ticks:
        found, expected = (sim.step(count) or linear(sim, SIZE) for sim in (ours, theirs))
        assert ours._twin.renderer.rasteriser.compute and expected[..., :3].std() > 0.1
        assert (np.abs(found - expected).max(axis=2) > 0.01).mean() < 0.01
        assert np.abs(found - expected).max() < 0.3
    assert np.abs(ours.render(SIZE).astype(int) - theirs.render(SIZE)).mean() < 0.3


@pytest.mark.parametrize("room", [1 << 22, 1], ids=["listed", "no room to list"])
def test_sides_clipping_interpolation_and_derivatives(draw, monkeypatch, room):
    monkeypatch.setattr(compute, "_MOST_LARGE", room)
    shader = fragment(
        """let slope = dpdxFine(in.from_eye).x - dpdyFine(in.from_eye.y * 0.1) + fwidthFine(in.uv).x;
        let seen = vec3f(saturate(slope), in.position.z + in.position.w, in.local_position.x * 0.01 + f32(front));
        return vec4f(0.4 * material.gain * seen + 0.2 * in.world_normal * in.color.rgb, 1.0);""",
        "in: VertexOutput, @builtin(front_facing) front: bool",
        "//!@default gain 1\nstruct Material { gain: f32 }",
    )
    things = [
        shaded("Ground", GROUND, kind="Plane"),  # it reaches behind the camera, and beyond the far plane
        shaded("Mirrored", "float inputs:gain = 0.5", at((-2, 0, 1), (0, 0, 30), (-1, 1, 1))),
        shaded("Cut", TWO_SIDED, at((0.7, -4.4, 1.5), scale=(0.4, 0.4, 0.4)), kind="Sphere"),  # by the near plane
        shaded("Back", at((2, 0, 1), (-90, 0, 0)), kind="Plane"),
    ]
    assert_same(draw, CAMERA + "".join(things), {"Look": shader})


def test_blending_with_textures_holes_and_depth(draw):
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (4, 4, 3), np.uint8).repeat(16, 0).repeat(16, 1)).save(
        "t.png"
    )
    picture = fragment(
        "return vec4f(textureSample(image, wrap, uv * 0.25).rgb, colour.a);",
        "@location(3) colour: vec4f, @location(2) uv: vec2f",
        "var image: texture_2d<f32>;\nvar wrap: sampler;",
    )
    ghost = """struct Out { @builtin(frag_depth) depth: f32, @location(0) colour: vec4f }
    @fragment fn haunt(in: VertexOutput) -> Out {
        if in.local_position.z > 0.5 { discard; }
        return Out(in.position.z * 0.8, vec4f(1.0, 0.2, 0.0, 0.7));
    }"""
    image = "asset inputs:image = @t.png@"
    things = [
        shaded("Solid", image, at((0, 0.5, 1), (90, 0, 0)), kind="Plane"),
        shaded("Near", image, HALF, at((1, -1, 1), (70, 20, 0)), kind="Plane"),
        shaded("Far", image, HALF, at((1.5, 3, 1), (90, 0, 0), (2, 2, 2)), kind="Plane"),
        shaded("Ghost", "bool lunco:surface:additive = true", at((-1, 0.4, 1), (0, 0, 40)), look="Ghosts"),
    ]
    assert_same(draw, CAMERA + "".join(things), {"Look": picture, "Ghosts": ghost})


def test_private_variables_a_loop_that_a_discard_ends_and_functions_named_like_builtins(draw):
    shader = fragment(
        """calls += 1.0;
        var steps = 0.0;
        loop {
            steps += 1.0;
            if steps > 3.0 && in.uv.x < 0.5 { break; }
            if steps > 5.0 { discard; }
        }
        return vec4f(fwidth(calls, 0.25), fma(steps), start.x, 0.75);""",
        before="""var<private> calls: f32;
        var<private> start = vec2f(0.5);
        fn fwidth(a: f32, b: f32) -> f32 { start.x *= 2.0; return a * b; }
        fn fma(a: f32) -> f32 { return a / 8.0; }""",
    )
    sheets = (shaded(f"Sheet{n}", HALF, at((0, 0, n)), kind="Plane") for n in range(2))
    sim = draw("compute", "".join(sheets) + front_camera(width=2), {"Look": shader})
    found = linear(sim, (8, 8))[..., :3]
    assert (found[:, :4] == np.array([0.25, 0.5, 1.0]) * (1 - 0.25**2)).all() and not found[:, 4:].any()
    assert sim._twin.renderer.rasteriser.compute


def test_shadows_of_a_crowd_and_of_a_mesh_that_moves_under_a_sky(draw):
    balls = np.random.default_rng(2).uniform((-4, -2, 0.3), (4, 4, 2), (70, 3))
    sheet = [(-3, -2, 0.5), (-1, -2, 0.5), (-1, 0, 1.5), (-3, 0, 1.5)]
    ball = shaded("Ball", "double radius = 0.3", kind="Sphere")
    things = [
        shaded("Ground", GROUND, kind="Plane"),
        prim("PointInstancer", "Balls", "rel prototypes = [<Ball>]", ball),
        shaded("Sheet", mesh(sheet, [(0, 1, 2, 3)]), kind="Mesh"),
        light("DistantLight", 700, at(rotate=(20, 40, 0))) + light("DomeLight", 30, name="Sky"),
    ]
    placed = {"instancers": {"/Balls": (0, np.zeros(70, int))}, "meshes": {"/Sheet": 70}}
    moving = puppet([*balls, *sheet], velocity=(60, 0, 0), **placed)
    assert_same(draw, CAMERA + "".join(things), {"Look": METER}, ticks=(0, 1), participants=moving)


def test_a_sample_on_an_edge_or_a_corner_is_taken_once(draw):
    # A pixel is a metre, and every vertex lies on the first sample of one.
    points = [(2 * x - 6 + 0.375, 2 * y - 6 - 0.125, 0) for y in range(7) for x in range(7)]
    squares = [(n, n + 1, n + 8, n + 7) if n % 3 else (n + 1, n + 8, n + 7, n) for n in range(42) if n % 7 < 6]
    sheet = shaded(
        "Sheet", mesh(points, squares), HALF, array("color3f[] primvars:displayColor", [(1, 1, 1)]), kind="Mesh"
    )
    sim = draw("compute", sheet + front_camera(), {"Look": fragment("return in.color;")})
    assert (linear(sim, (8, 8)) == 0.5).all() and sim._twin.renderer.rasteriser.compute


@pytest.mark.parametrize(
    ("shader", "reason"),
    [
        (fragment("if in.uv.x > 9.0 { discard; } return vec4f(1.0);"), "is opaque, and discards"),
        (fragment("return vec4f(f32(n < 4u));", "@builtin(sample_index) n: u32"), "uses @builtin(sample_index)"),
        (fragment("return vec4f(1.0 + dpdx(n));", before="var<private> n: f32;"), "calls dpdx on what may have side"),
        (fragment("var n = 0.0; let p = &n; return vec4f(dpdy(add(p)) + n);", before=ADD), "calls dpdy on what may"),
        (fragment("return vec4f(f32(textureNumLayers(lunco_map_layers)));"), "does not compile as a kernel"),
    ],
    ids=["discard", "samples", "side effects", "pointer", "shadow maps"],
)
def test_what_kernels_cannot_draw_is_named_and_left_to_the_hardware(draw, caplog, shader, reason):
    sim = draw("compute", shaded("Box") + front_camera(width=1), {"Look": shader})
    assert (sim.render((2, 2)) == 255).all() and f"Look.wgsl {reason}" in caplog.text


def test_so_is_a_picture_with_too_many_blended_triangles(draw, caplog, monkeypatch):
    monkeypatch.setattr(compute, "_MOST_BLENDED", 11)
    sim = draw(
        "compute", shaded("Box", HALF) + front_camera(width=1), {"Look": fragment("return vec4f(1, 1, 1, 0.5);")}
    )
    assert (linear(sim, (2, 2)) == 0.5).all() and "over 11 blended triangles" in caplog.text


def test_a_picture_that_is_interrupted_does_not_spoil_the_next(draw, monkeypatch):
    def interrupt(entry):
        raise KeyboardInterrupt

    sim = draw("compute", shaded("Box") + front_camera(width=1), {"Look": fragment("return vec4f(1.0);")})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(compute, "own_kernel", interrupt)
        sim.render((2, 2))
    assert (sim.render((2, 2)) == 255).all()


def test_an_unknown_rasteriser_is_refused(draw):
    with pytest.raises(lunco.InputError, match="LUNCO_RASTER is 'fast'"):
        draw("fast", front_camera(), {})


@pytest.mark.parametrize(("name", "expected"), [("NVIDIA H100 80GB HBM3", True), ("NVIDIA GeForce RTX 4090", False)])
def test_by_default_the_name_of_the_gpu_decides(monkeypatch, name, expected):
    monkeypatch.delenv("LUNCO_RASTER", raising=False)
    monkeypatch.setitem(get_device().adapter.info, "device", name)
    assert choice.wants_compute() is expected
