"""Bloom, anti-aliasing and depth, and whole pictures against references."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lunco.gpu import get_device
from tests.helpers import at, front_camera, material, prim, shaded, srgb
from tests.render.lighting import directions, light, write_radiance

FLAT = """struct Material { tint: vec3f }
@fragment fn fragment(in: VertexOutput) -> @location(0) vec4f { return vec4f(material.tint, 1); }"""
LIT = """#import lunco::pbr_lit
struct Material { roughness: f32, metallic: f32, glow: f32 }
@fragment fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    return lit(in, front, in.color.rgb, material.roughness, material.metallic, material.glow * in.color.rgb);
}"""
FILES = {"flat.wgsl": FLAT, "lit.wgsl": LIT}
LOOKS = material("Look", "flat.wgsl") + material("Lit", "lit.wgsl")
REFERENCES = Path(__file__).with_name("references")


def square(simulate, tint, *camera, turn=0):
    box = shaded("B", f"float3 inputs:tint = {tint}", at(rotate=(0, 0, turn)))
    return simulate(LOOKS + box + front_camera(*camera), FILES).render((128, 128))[..., :3]


def test_only_what_is_above_white_glows(simulate):
    plain = np.zeros((128, 128, 3))
    plain[48:80, 48:80] = 255, 0, 0
    assert (square(simulate, (1, 0, 0)) == plain).all()
    glowing = square(simulate, (5, 0, 0))
    assert (np.diff(glowing[64, 36:48, 0].astype(int)) > 0).all() and not glowing[:48, :, 1:].any()
    assert not square(simulate, (5, 0, 0), "float lunco:camera:bloom = 0")[:48].any()


def test_the_edge_of_something_very_bright_is_smooth(simulate):
    picture = square(simulate, (1000, 1000, 1000), "float lunco:camera:bloom = 0", turn=10)
    assert np.unique(picture) == pytest.approx(srgb(np.arange(5) / 4), abs=1)


def thing(kind, name, colour, *lines, roughness=0.8, metallic=0, glow=0):
    given = {"roughness": roughness, "metallic": metallic, "glow": glow}
    inputs = [f"float inputs:{name} = {value}" for name, value in given.items()]
    return shaded(name, f"color3f[] primvars:displayColor = [{colour}]", *inputs, *lines, kind=kind, look="Lit")


def yard(*lights, place=(0, 0, 0), exposure=-8):
    """Three balls and a gate on wide ground."""
    ground = 'uniform token axis = "Y"\ndouble width = 4000\ndouble length = 4000'
    lens = f"float focalLength = 22\nfloat2 clippingRange = (0.1, 1e7)\nfloat exposure = {exposure}"
    parts = [
        thing("Plane", "Ground", (0.4, 0.4, 0.4), ground),
        thing("Sphere", "Mirror", (0.9, 0.9, 0.9), at((-2.4, 1, 0)), roughness=0.05, metallic=1),
        thing("Sphere", "Gold", (1, 0.75, 0.3), at((0, 1, 0)), roughness=0.4, metallic=1),
        thing("Sphere", "Red", (0.7, 0.1, 0.1), at((2.4, 1, 0)), roughness=0.3),
        *(thing("Cube", f"Post{n}", (0.8,) * 3, at((n * 2 - 1, 0.4, 3), scale=(0.04, 0.4, 0.04))) for n in (0, 1)),
        thing("Cube", "Bar", (0.2, 0.6, 1), at((0, 0.8, 3), scale=(1.1, 0.04, 0.04)), glow=12),
        prim("Camera", "Camera", lens, at((0, 2.5, 10), (-9, 0, 0))),
    ]
    return LOOKS + prim("Xform", "Yard", at(place), *parts, *lights)


SUN = light("DistantLight", 1500, at(rotate=(-20, 60, 0)), name="Sun") + light("DomeLight", 10, name="Fill")
LAMPS = (
    light(
        "SphereLight",
        2e5,
        "float inputs:shaping:cone:angle = 22\nfloat inputs:shaping:cone:softness = 0.3",
        at((-2.4, 5, 1), (-90, 0, 0)),
        name="Spot",
        apis=["ShapingAPI"],
    )
    + light(
        "RectLight",
        2e3,
        "float inputs:width = 4\ncolor3f inputs:color = (0.4, 0.6, 1)",
        at((5, 0.6, 1), (0, 90, 0)),
        name="Rect",
    )
    + light("SphereLight", 4e4, "float lunco:light:range = 5\ncolor3f inputs:color = (1, 0.5, 0.2)", at((0, 1.5, -4)))
)


def test_1700_km_from_the_origin_the_picture_is_the_same(simulate):
    here, there = (
        simulate(yard(SUN, LAMPS, place=place), FILES).render((192, 108)).astype(int)
        for place in [(0, 0, 0), (1e6 + 0.123, 1.1e6 + 0.456, -0.83e6 + 0.789)]
    )
    assert np.abs(here - there).max() <= 1 and here[..., :3].std() > 30


def test_sheets_a_centimetre_apart_do_not_fight_from_5_km(simulate):
    def sheet(name, z, tint):
        size = "double width = 9000\ndouble length = 9000"
        return shaded(name, size, f"float3 inputs:tint = {tint}", at((1.7e6, 0, z), (20, 0, 0)), kind="Plane")

    camera = prim("Camera", "C", "float2 clippingRange = (0.01, 1e9)", at((1.7e6, 0, 5000)))
    sheets = sheet("A", -0.01, (0, 1, 0)) + sheet("B", 0, (1, 0, 0)) + sheet("D", -0.01, (0, 0, 1))
    assert (simulate(LOOKS + sheets + camera, FILES).render((64, 64)) == (255, 0, 0, 255)).all()


@pytest.mark.parametrize("name", ["sun", "lamps", "panorama"])
def test_reference_pictures(simulate, name):
    """With LUNCO_NEW_REFERENCES set, this writes them. Look at them before you commit them."""
    if "llvmpipe" not in get_device().adapter.info["device"]:
        pytest.skip("the references were drawn by lavapipe")
    x, y, z = directions(64)
    clouds = np.where(np.sin(6 * np.arctan2(x, z)) * np.sin(9 * y) > 0.5, 2.0, 0.6)
    write_radiance("sky.hdr", np.where(y[..., np.newaxis] > 0, np.dstack([clouds, clouds + 0.3, 2 - y / 2]), 0.3))
    lights = {"sun": SUN, "lamps": LAMPS, "panorama": light("DomeLight", 100, "asset inputs:texture:file = @sky.hdr@")}
    picture = simulate(yard(lights[name]), FILES).render((256, 144))[..., :3]
    if os.environ.get("LUNCO_NEW_REFERENCES"):
        Image.fromarray(picture).save(REFERENCES / f"{name}.png", optimize=True)
    difference = np.abs(picture.astype(int) - Image.open(REFERENCES / f"{name}.png")).max(axis=2)
    # Versions of lavapipe may give a sample on an edge to either side.
    assert (difference > 2).mean() < 0.002
